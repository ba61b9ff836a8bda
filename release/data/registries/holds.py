"""Why a delivery waits for a steward, and which of its lines do not wait."""

from collections import Counter
from collections.abc import Sequence
from datetime import date

from django.db.models import Q
from django.utils import timezone

from gateway.errors import Conflict, Refusal
from gateway.messages import Message
from release.data.registries.differences import WRITTEN, Line, Outcome
from release.data.registries.models import Change, CredentialType
from release.data.registries.records import current
from release.tables.deliveries import FEW, is_mass_loss

HELD = Message(
    "These rows are held, and the registry answers as before. "
    "Only the revocations and deletions among them have been applied."
)


def _is_missing(line: Line) -> bool:
    return line.row is None and line.outcome is Outcome.REVOKED


def _mass_loss(kind: CredentialType, lines: Sequence[Line]) -> Message | None:
    if not (lost := sum(map(_is_missing, lines))):
        return None
    today = timezone.localdate()
    held = current(kind).exclude(Q(revoked_on__lte=today) | Q(valid_until__lt=today)).count()
    message = Message(
        "Records in force that are no longer listed: %(lost)s of %(held)s. "
        "That is so many that they are revoked only if you apply this.",
        lost=f"{lost:,}",
        held=f"{held:,}",
    )
    return message if is_mass_loss(lost, held) else None


def _is_overtaken(change: Change) -> bool:
    later = change.credential_type.changes.filter(
        state=Change.State.APPLIED, created_at__gt=change.created_at
    )
    return later.exclude(mode__in=[Change.Mode.CORRECTION, Change.Mode.REVOCATIONS]).exists()


def reasons(change: Change, lines: Sequence[Line]) -> list[Message]:
    kind, counts, found = change.credential_type, Counter(line.outcome for line in lines), []
    if errors := counts[Outcome.ERROR]:
        found.append(Message("Rows with errors: %(count)s. Applying leaves them out.", count=errors))
    if overlaps := counts[Outcome.OVERLAPPING]:
        found.append(Message("Rows that may repeat a record of the registry: %(count)s.", count=overlaps))
    if loss := _mass_loss(kind, lines):
        found.append(loss)
    if (changed := counts[Outcome.CHANGED]) > FEW and not current(kind)[2 * changed - 1 :].exists():
        found.append(Message("Over half of the registry's records would change."))
    if kind.is_behind:
        found.append(
            Message("The registry was restored from a backup. Check that these rows are up to date.")
        )
    if any(counts[outcome] for outcome in WRITTEN) and _is_overtaken(change):
        found.append(Message("A later import has been applied, so these rows may be out of date."))
    return found


def refusal(why: list[Message]) -> Refusal:
    return Conflict("held", HELD, details=why)


def revocations(change: Change, lines: Sequence[Line]) -> list[Line]:
    """Each sets a revocation date and nothing else, so none can turn a "no" into a "yes"."""
    # A list that is cut short, or older than the registry, says nothing of those whom it lacks.
    kind = change.credential_type
    is_doubted = kind.is_behind or _is_overtaken(change) or _mass_loss(kind, lines)
    return [
        Line(line.row, Outcome.REVOKED, old._replace(revoked_on=day), old, line.old_id)
        for line in lines
        if line.outcome in WRITTEN
        and (old := line.old)
        and (day := line.new and line.new.revoked_on)
        and day < (old.revoked_on or date.max)
        and not (is_doubted and _is_missing(line))
    ]
