"""The bytes that stand for an entry, the same on SQLite and PostgreSQL.

Values are read as text, so that a damaged one gives another digest and not an error.
"""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal

from django.db import connection
from django.db.models import F, Func, TextField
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


def _check_spelling(reference: str, organization: str | None, at: str, detail: str) -> None:
    """SQLite searches by the text, so the same value spelled otherwise would hide its entry."""
    spelled = (_uuid(reference), _uuid(organization), str(datetime.fromisoformat(at).replace(tzinfo=None)))
    if spelled != (reference, organization, at) or json.dumps(json.loads(detail)) != detail:
        raise ValueError


def form(row: tuple, *, as_spelled: bool) -> bytes:
    *plain, reference, organization, at, detail = row
    try:
        if as_spelled:
            _check_spelling(reference, organization, at, detail)
        return encode(
            [FORMAT, *plain, _uuid(reference), _uuid(organization), _moment(at), _decode(detail)]
        ).encode()
    except (ValueError, TypeError, OverflowError, RecursionError):
        return encode(["unreadable", *row]).encode()


def chunk(after_id: int, last_id: int, size: int) -> list[tuple[int, bytes]]:
    """The id and digest of the first `size` entries in a range."""
    entries = Event.objects.filter(id__gt=after_id, id__lte=last_id).order_by("id")
    is_sqlite = connection.vendor == "sqlite"
    # The plus gives the value as SQLite holds it. A cast would pass bytes off as text.
    typed = (
        Func(F(name), template="+%(expressions)s", output_field=TextField())
        if is_sqlite
        else Cast(name, TextField())
        for name in TYPED
    )
    rows = entries.values_list("id", *TEXTS, *typed)
    return [(row[0], sm3.digest(form(row, as_spelled=is_sqlite))) for row in rows[:size]]


def digests(after_id: int, last_id: int) -> Iterator[tuple[int, bytes]]:
    while after_id < last_id and (found := chunk(after_id, last_id, CHUNK)):
        yield from found
        after_id = found[-1][0]
