"""The bytes that stand for an entry, the same on SQLite and PostgreSQL.

Values are read as text, so that a damaged one gives another digest and not an error.
"""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal

from django.db.models import TextField
from django.db.models.functions import Cast

from gateway.audit.models import Event
from gateway.crypto import sm3

FORMAT = 1
TEXTS = (
    "actor_id",
    "actor_name",
    "organization_name",
    "end_department",
    "address",
    "action",
    "target",
    "subject",
)
TYPED = ("reference", "organization_id", "at", "detail")
CHUNK = 5000


def _number(text: str) -> int | float:
    """PostgreSQL writes 1e+22 out in full and drops the sign of -0.0, so whole numbers are integers."""
    value = float(text)
    return int(Decimal(repr(value))) if value.is_integer() else value


_decode = json.JSONDecoder(parse_float=_number).decode
encode = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=repr).encode


def _uuid(text: str | None) -> str | None:
    return text and text.replace("-", "")


def _moment(text: str) -> str:
    moment = datetime.fromisoformat(text)
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="microseconds")


def form(row: tuple) -> bytes:
    *plain, reference, organization, at, detail = row
    try:
        return encode(
            [FORMAT, *plain, _uuid(reference), _uuid(organization), _moment(at), _decode(detail)]
        ).encode()
    except (ValueError, TypeError, OverflowError, RecursionError):
        return encode(["unreadable", *row]).encode()


def chunk(after_id: int, last_id: int, size: int) -> list[tuple[int, bytes]]:
    """The id and digest of the first `size` entries in a range."""
    entries = Event.objects.filter(id__gt=after_id, id__lte=last_id).order_by("id")
    rows = entries.values_list("id", *TEXTS, *(Cast(name, TextField()) for name in TYPED))
    return [(row[0], sm3.digest(form(row))) for row in rows[:size]]


def digests(after_id: int, last_id: int) -> Iterator[tuple[int, bytes]]:
    while after_id < last_id and (found := chunk(after_id, last_id, CHUNK)):
        yield from found
        after_id = found[-1][0]
