"""A restore loses the log's tail, for which checkpoints exist. A link in the chain declares the gap."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from gateway import keys
from gateway.audit import chain, checkpoints, log
from gateway.audit.checkpoints import Checkpoint
from gateway.audit.models import Batch

# How far the clocks of the machine that signs and the one that backs up may differ.
SKEW = timedelta(minutes=1)


@dataclass(frozen=True)
class Gap:
    batch: Batch
    reason: str
    # What was written between these two times may be lost.
    since: datetime | None
    until: datetime
    # Its own digest and those of later gaps: it cannot excuse a checkpoint that was signed after it.
    later: Collection[str]

    def explains(self, checkpoint: Checkpoint) -> bool:
        was_backed_up = self.since is not None and checkpoint.signed_at < self.since - SKEW
        return (
            not was_backed_up
            and checkpoint.signed_at <= self.until
            and checkpoint.since_gap not in self.later
        )


def declared() -> list[Gap]:
    """Oldest first."""
    found: list[Gap] = []
    for batch, note in chain.notes(Batch.Kind.GAP):
        since = datetime.fromisoformat(note["since"]) if note["since"] else None
        later = {batch.digest, *(gap.batch.digest for gap in found)}
        found.append(Gap(batch, note["reason"], since, datetime.fromisoformat(note["until"]), later))
    return found[::-1]


@transaction.atomic
def declare_gap(*, backup_made_at: datetime | None, reason: str = "") -> Batch:
    """`backup_made_at` is when the backup's snapshot began, if that is known. No reason means a restore."""
    log.check_no_id_number(reason, field="reason")
    trusted = keys.public_signing_keys()
    signed = [each.signed_at for each in checkpoints.latest().values() if each.is_signed_by(trusted)]
    # The lost machine's clock may have been ahead of this one's.
    until = max([timezone.now(), *signed])
    note = {
        "since": backup_made_at and backup_made_at.isoformat(),
        "until": until.isoformat(),
        "reason": reason,
    }
    gap = chain.append_note(Batch.Kind.GAP, note)
    log.record(None, "audit.gap_declared", gap, **note)
    # If the storage fails now, the sealer's next pass signs it.
    transaction.on_commit(checkpoints.write, robust=True)
    return gap
