"""The chain of batches. Each digest covers the one before, and a MAC keeps it from being made afresh."""

import json
import struct
from collections.abc import Iterator, Sequence
from datetime import UTC, timedelta
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from gateway import keys
from gateway.audit import canonical
from gateway.audit.models import Batch
from gateway.crypto import VerificationError, sm3
from gateway.crypto.keyring import Key, Purpose

MARK = struct.Struct(">q8s")
# The daily verification writes an entry, so a running gateway never goes this long between batches.
LONGEST_STEP = timedelta(days=2)


def batches() -> QuerySet[Batch]:
    return Batch.objects.defer("marks").order_by("number")


def head() -> Batch | None:
    return batches().last()


def walk(after: int = 0) -> Iterator[Batch]:
    while found := list(batches().filter(number__gt=after)[:1000]):
        yield from found
        after = found[-1].number


def _digest(batch: Batch) -> str:
    moment = batch.sealed_at and batch.sealed_at.astimezone(UTC).isoformat(timespec="microseconds")
    place = [batch.format, batch.number, batch.previous, batch.kind, batch.after_id, batch.last_id]
    content = [moment, batch.elapsed, batch.marks_digest, batch.entries_digest, batch.note]
    return sm3.hex_digest(canonical.encode(place + content))


def _mac(key: Key, digest: str) -> str:
    return sm3.hmac(key.secret, f"audit batch:{digest}".encode()).hex()


def is_genuine(batch: Batch) -> bool:
    try:
        key = keys.ring().find(Purpose.RECEIPTS, batch.key_id)
    except VerificationError:
        return False
    return batch.digest == _digest(batch) and constant_time_compare(batch.mac, _mac(key, batch.digest))


def follows(batch: Batch, previous: Batch | None) -> bool:
    expected = (previous.number + 1, previous.digest, previous.last_id) if previous else (1, "", 0)
    return (batch.number, batch.previous, batch.after_id) == expected


def notes(kind: Batch.Kind) -> Iterator[tuple[Batch, dict[str, Any]]]:
    """What the genuine batches of one kind say, newest first."""
    remaining = marked = batches().filter(kind=kind).reverse()
    while found := list(remaining[:20]):
        yield from ((batch, json.loads(batch.note)) for batch in found if is_genuine(batch))
        remaining = marked.filter(number__lt=found[-1].number)


def entries_digest(entries: Sequence[tuple[int, bytes]]) -> str:
    return sm3.digest(b"".join(digest for _, digest in entries)).hex()


def append(
    previous: Batch | None,
    kind: Batch.Kind,
    *,
    entries: Sequence[tuple[int, bytes]] = (),
    note: dict[str, Any] | None = None,
) -> Batch | None:
    """None if someone else has appended to `previous` first."""
    now, marks = timezone.now(), b"".join(MARK.pack(*entry) for entry in entries)
    batch = Batch(number=1, after_id=0, elapsed=0, format=canonical.FORMAT, kind=kind, sealed_at=now)
    if previous:
        batch.number, batch.previous, batch.after_id = previous.number + 1, previous.digest, previous.last_id
        # A step back counts too, so that two machines whose clocks differ gain nothing by taking turns.
        step = int(now.timestamp()) - int((previous.sealed_at or now).timestamp())
        batch.elapsed = previous.elapsed + (step if abs(step) <= LONGEST_STEP.total_seconds() else 0)
    batch.last_id = entries[-1][0] if entries else batch.after_id
    batch.marks, batch.marks_digest = marks, sm3.digest(marks).hex()
    batch.entries_digest, batch.note = entries_digest(entries), canonical.encode(note) if note else ""
    key = keys.ring().current(Purpose.RECEIPTS)
    batch.digest = _digest(batch)
    batch.key_id, batch.mac = key.id, _mac(key, batch.digest)
    try:
        with transaction.atomic():
            batch.save(force_insert=True)
    except IntegrityError:
        return None
    return batch


def append_note(kind: Batch.Kind, note: dict[str, Any]) -> Batch:
    while (batch := append(head(), kind, note=note)) is None:
        pass
    return batch
