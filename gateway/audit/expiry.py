"""Removing entries that have been kept long enough, a whole batch at a time and oldest first."""

import time
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from gateway.audit import canonical, chain, log
from gateway.audit.models import Batch, Event

SECONDS_A_TIDY = 20
ENTRIES_A_STEP, BATCHES_A_STEP = 5000, 500
# Budgets are for life, so what was charged outlives its entry, in the chain.
CHARGED = "budget.charged"


def boundary() -> tuple[int, int]:
    """The number of the last batch that has expired, and its last id."""
    return next(((note["batch"], note["last_id"]) for _, note in chain.notes(Batch.Kind.EXPIRY)), (0, 0))


def expired_charges() -> Iterator[list[Any]]:
    """The target, ε and δ of each expired entry for a charge."""
    for _, note in chain.notes(Batch.Kind.EXPIRY):
        yield from note["charges"]


def _is_due(batch: Batch, head: Batch) -> bool:
    """By the clock, and by the time that the chain has seen pass, which no jump of the clock adds to."""
    keep, age = timedelta(days=settings.AUDIT_KEEP_DAYS), timezone.now() - batch.sealed_at
    witnessed = timedelta(seconds=head.elapsed - batch.elapsed) - chain.LONGEST_STEP
    # One sealed while the clock was far ahead would otherwise hold up all that follow it.
    return witnessed >= keep and (age >= keep or age < -chain.LONGEST_STEP)


def _last_due(head: Batch, after: int) -> Batch | None:
    """Stops at anything that is not as it was sealed, since that is evidence."""
    last, count, ready = chain.batches().filter(number=after).first(), 0, None
    for batch in chain.batches().filter(number__gt=after)[:BATCHES_A_STEP]:
        if not (chain.is_genuine(batch) and chain.follows(batch, last) and _is_due(batch, head)):
            break
        entries = list(canonical.digests(batch.after_id, batch.last_id))
        if chain.entries_digest(entries) != batch.entries_digest:
            break
        last = ready = batch
        if (count := count + len(entries)) >= ENTRIES_A_STEP:
            break
    return ready


def _remove_some() -> bool:
    head, (after, after_id) = chain.head(), boundary()
    if head is None or not chain.is_genuine(head) or (last := _last_due(head, after)) is None:
        return False
    entries = Event.objects.filter(id__gt=after_id, id__lte=last.last_id)
    charged = entries.filter(action=CHARGED).values_list("target", "detail")
    note = {
        "batch": last.number,
        "last_id": last.last_id,
        "charges": [[target, detail.get("epsilon"), detail.get("delta")] for target, detail in charged],
    }
    with transaction.atomic():
        if chain.append(head, Batch.Kind.EXPIRY, note=note):
            entries.only("id").delete()
            Batch.objects.filter(number__gt=after, number__lte=last.number).update(marks=b"")
            log.record(None, "audit.expired", last, sealed_at=last.sealed_at)
    return True


def remove_expired(**_: object) -> None:
    started = time.monotonic()
    while _remove_some() and time.monotonic() - started < SECONDS_A_TIDY:
        pass
