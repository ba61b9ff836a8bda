"""Sealing, which follows the writers and never makes one wait."""

import time
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from gateway.audit import canonical, chain, checkpoints, watermarks
from gateway.audit.models import Batch, CheckpointCopy, Event

BATCH_SIZE = 5000
# A third of the time between ticks. A backlog is worked off over several.
SECONDS_A_TICK = 10
LONGEST_WAIT = timedelta(minutes=10)
MOST_COUNTED = 1_000_000


def seal(*, seconds: float = float("inf")) -> int:
    """Returns how many entries it sealed. Of two sealers at once, one gives way."""
    settled, sealed, started = watermarks.settled_id(), 0, time.monotonic()
    head = chain.head()
    while entries := canonical.chunk(head.last_id if head else 0, settled, BATCH_SIZE):
        if (head := chain.append(head, Batch.Kind.ENTRIES, entries=entries)) is None:
            break
        sealed += len(entries)
        if time.monotonic() - started >= seconds:
            break
    checkpoints.write()
    return sealed


def on_tick(**_: object) -> None:
    seal(seconds=SECONDS_A_TICK)


@dataclass(frozen=True)
class State:
    head: Batch | None
    checkpoint: CheckpointCopy | None
    # Counted up to MOST_COUNTED.
    unsealed: int
    waiting_since: datetime | None

    @property
    def is_behind(self) -> bool:
        return self.waiting_since is not None and timezone.now() - self.waiting_since > LONGEST_WAIT


def state() -> State:
    head = chain.head()
    waiting = Event.objects.filter(id__gt=head.last_id if head else 0).order_by("id")
    return State(
        head=head,
        checkpoint=CheckpointCopy.objects.order_by("batch").last(),
        unsealed=waiting[:MOST_COUNTED].count(),
        waiting_since=waiting.values_list("at", flat=True).first(),
    )
