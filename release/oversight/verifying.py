"""The whole verification: on demand, and on a schedule."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from gateway.audit import checking, gaps, log
from gateway.audit.report import Report
from gateway.jobs import actions as jobs
from gateway.manifests import declared
from gateway.messages import Message
from gateway.policies import Comparison
from gateway.roles import Actor, Role, require_role
from release.oversight.alerts import actions
from release.oversight.alerts.models import Alert, Verification

EVERY = timedelta(days=1)
# A few minutes' work, so that a job's time limit is never near.
ENTRIES_A_RUN = 2_000_000
LISTED_IN_ALERT = 10


def verify(
    *,
    checkpoints: Mapping[str, bytes] | None = None,
    signers: Sequence[bytes] = (),
    after_id: int = 0,
    most_entries: int | None = None,
) -> Report:
    """Writes nothing. `checkpoints` are files kept elsewhere, by name."""
    report = Report()
    checking.check_checkpoints(report, checkpoints or {}, signers)
    checking.check_chain(report, after_id=after_id, most_entries=most_entries)
    for comparison in declared(Comparison):
        try:
            for problem in comparison.run(after_id=after_id, last_id=report.stopped_at_id):
                report.add(problem)
        except (ValueError, TypeError, AttributeError, ArithmeticError, ValidationError):
            # SQLite stores anything in any column. What was found so far must still be told.
            report.add(
                Message("A stored value is too damaged to compare (%(error)s).", error=comparison.title)
            )
    return report


def latest() -> Verification | None:
    """A failure stands until the whole log has been read again without one."""
    finished = Verification.objects.exclude(finished_at=None)
    if failed := finished.exclude(problem_count=0).last():
        fresh = finished.filter(created_at__gt=failed.created_at, after_id=0).first()
        if not (fresh and finished.filter(created_at__gte=fresh.created_at, stopped_at_id=None).exists()):
            return failed
    return finished.last()


def _is_running() -> bool:
    return Verification.objects.filter(finished_at=None).exists()


def state() -> dict[str, Any]:
    return {"running": _is_running(), "latest": latest()}


def _enqueue(last: Verification | None) -> Verification:
    run = Verification.objects.create(after_id=(last and last.stopped_at_id) or 0)
    jobs.enqueue(VERIFY.name, run.id)
    return run


@transaction.atomic
def schedule(**_: object) -> None:
    now = timezone.now()
    # Those dated ahead are from before the clock was put back.
    Verification.objects.exclude(created_at__range=(now - 30 * EVERY, now + timedelta(hours=1))).delete()
    last = Verification.objects.last()
    if last is None or last.stopped_at_id or now - last.created_at >= EVERY:
        _enqueue(last)


@transaction.atomic
def start(*, actor: Actor) -> None:
    """Unless one is running. A long log that is half read is read on, or its end might never be reached."""
    require_role(actor, Role.AUDITOR)
    if not _is_running():
        log.record(actor, "audit.verification_started", _enqueue(Verification.objects.last()))


@transaction.atomic
def _finish(id: UUID, report: Report) -> None:
    outcome = {"problem_count": report.problem_count, "stopped_at_id": report.stopped_at_id}
    notes = [note.to_json() for note in report.notes]
    if Verification.objects.filter(id=id, finished_at=None).update(
        finished_at=timezone.now(), notes=notes, **outcome
    ):
        log.record(None, "audit.verified", entries=report.entries, problems=report.problem_count)
        if not report.ok:
            listed = report.problems[:LISTED_IN_ALERT]
            actions.raise_alert(Alert.Kind.VERIFICATION, "log", size=report.problem_count, messages=listed)


def _run(id: UUID, progress: jobs.Progress) -> None:
    if run := Verification.objects.filter(id=id, finished_at=None).first():
        _finish(id, verify(after_id=run.after_id, most_entries=ENTRIES_A_RUN))


def _give_up(id: UUID) -> None:
    # A restore ends every job that the backup caught. That is no failure, and the next tidy starts anew.
    for gap in gaps.declared()[-1:]:
        Verification.objects.filter(id=id, finished_at=None, created_at__lte=gap.batch.sealed_at).delete()
    report = Report()
    report.add(Message("The verification could not finish. Ask the operator to run `shuzha audit verify`."))
    _finish(id, report)


VERIFY = jobs.Kind("verify_log", _run, _give_up)
