"""Queueing, claiming and retrying jobs.

A job may run more than once, even at once, so each kind stores its outcome under a lock on its target.
"""

import logging
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from uuid import UUID

from django.conf import settings
from django.db import DatabaseError, InterfaceError, OperationalError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from gateway import deadlines, manifests
from gateway.audit import log
from gateway.errors import Refusal, TooLarge
from gateway.jobs import limits
from gateway.jobs.app import app
from gateway.jobs.models import Job
from gateway.messages import Message
from gateway.outages import outage_behind
from gateway.workflow import Transition, Workflow

logger = logging.getLogger(__name__)
# Those that an outage ended do not count, until the job is as old as PATIENCE.
MAX_ATTEMPTS = 10
PATIENCE = timedelta(days=1)
LONGEST_PAUSE_IN_LEASES = 10
GIVING_UP_SECONDS = 300
# A job for later is sent this long before its time, which is over the sweeper's period. A timer keeps it.
NOTICE = timedelta(seconds=15)
# By how much that timer may be early.
SLACK = timedelta(seconds=1)
Progress = Callable[[float], None]
UNFINISHED = (Job.State.QUEUED, Job.State.RUNNING)
WORKFLOW = Workflow(
    "job.",
    {
        "claimed": Transition(UNFINISHED, Job.State.RUNNING, logged=False),
        "done": Transition([Job.State.RUNNING], Job.State.DONE, logged=False),
        "failed": Transition(UNFINISHED, Job.State.FAILED, logged=False),
        "stopped": Transition(UNFINISHED, Job.State.STOPPED, logged=False),
    },
)


class Lane(StrEnum):
    """Each has a queue and processes of its own, so that no long job waits for one of another lane."""

    LONG = "long"
    # And deletions.
    IMPORTS = "imports"
    # Those that callers wait to download.
    FILES = "files"

    @property
    def queue(self) -> str:
        return f"{settings.CELERY_TASK_DEFAULT_QUEUE}-{self}"


@dataclass(frozen=True)
class Kind:
    name: str
    run: Callable[[UUID, Progress], None]
    give_up: Callable[[UUID], None]
    # A long job has its own queue and process, and limits. A quick one takes seconds and reads no table.
    long: bool = True
    # Called in place of `give_up` for a job that went over a limit, where its owner may be told why.
    refuse: Callable[[UUID, Refusal], None] | None = None
    # Called in its place by a restore, for a kind that otherwise gives up in its own time.
    abandon: Callable[[UUID], None] | None = None
    lane: Lane = Lane.LONG
    # Called once a long job that was stopped has been killed, to remove what it left.
    clear: Callable[[UUID], None] | None = None


KINDS = manifests.by_name(Kind)


def enqueue(kind: str, target_id: UUID) -> None:
    job = Job.objects.create(kind=kind, target_id=target_id)
    transaction.on_commit(lambda: _send(job.id, kind))


def schedule(kind: str, target_id: UUID, at: datetime) -> None:
    """Queues a quick job that runs at `at`."""
    job = Job.objects.create(kind=kind, target_id=target_id, not_before=at, overdue_at=at - NOTICE)
    if job.overdue_at <= timezone.now():
        transaction.on_commit(lambda: _send(job.id, kind, at))


def stop(target_id: UUID) -> None:
    """Its long jobs never run again, and one that is running is killed within a second of the commit."""
    long = [name for name, kind in KINDS.items() if kind.long]
    WORKFLOW.update(Job.objects.filter(target_id=target_id, kind__in=long), "stopped")


def percent_done(target_id: UUID) -> int:
    """0 once retention has removed the job."""
    latest = Job.objects.filter(target_id=target_id).order_by("created_at").last()
    return latest.percent if latest else 0


@transaction.atomic
def abandon(job: Job) -> None:
    """Ends a job without running it again."""
    kind = KINDS[job.kind]
    (kind.abandon or kind.give_up)(job.target_id)
    WORKFLOW.update(Job.objects.filter(id=job.id), "failed")


def _send(job_id: UUID, kind: str, at: datetime | None = None) -> bool:
    task, queue = "run_long", (KINDS[kind].lane if kind in KINDS else Lane.LONG).queue
    if kind in KINDS and not KINDS[kind].long:
        task, queue = "run", settings.CELERY_TASK_DEFAULT_QUEUE
    try:
        with app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
            app.send_task(
                f"gateway.jobs.tasks.{task}",
                [str(job_id)],
                eta=at,
                queue=queue,
                connection=broker,
                retry=False,
                confirm_timeout=5,
            )
    except Exception as error:  # Each transport has errors of its own, and the sweeper covers them all.
        logger.warning("Job %s waits for the broker (%s).", job_id, type(error).__name__)
        return False
    _postpone(Job.objects.filter(id=job_id, state=Job.State.QUEUED), at)
    return True


def _postpone(job: QuerySet[Job], at: datetime | None = None) -> None:
    now = timezone.now()
    with suppress(DatabaseError, InterfaceError):  # At worst the job is sent twice.
        job.update(overdue_at=max(now, at or now) + settings.JOB_LEASE)


def sweep() -> None:
    overdue = Job.objects.filter(state__in=UNFINISHED, overdue_at__lte=timezone.now())
    for job_id, kind, at in overdue.order_by("created_at").values_list("id", "kind", "not_before"):
        if not _send(job_id, kind, at):
            return


@contextmanager
def _heartbeat(attempt: QuerySet[Job]) -> Iterator[None]:
    stopped = threading.Event()

    def beat() -> None:
        while not stopped.wait(settings.JOB_LEASE.total_seconds() / 5):
            _postpone(attempt)
            connection.close()

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def _claim(job_id: UUID) -> Job | None:
    now = timezone.now()
    free = Job.objects.filter(Q(state=Job.State.QUEUED) | Q(overdue_at__lte=now), id=job_id)
    claimed = WORKFLOW.update(
        free, "claimed", attempts=F("attempts") + 1, overdue_at=now + settings.JOB_LEASE
    )
    return Job.objects.get(id=job_id) if claimed else None


def _attempt(job: Job) -> QuerySet[Job]:
    """Empty once a later attempt has begun."""
    return Job.objects.filter(id=job.id, attempts=job.attempts)


@transaction.atomic
def _give_up(job: Job) -> None:
    kind = KINDS[job.kind]
    if job.problem and kind.refuse:
        kind.refuse(job.target_id, TooLarge(job.problem["code"], Message.from_json(job.problem["message"])))
    else:
        kind.give_up(job.target_id)
    if WORKFLOW.update(_attempt(job), "failed") and job.problem:
        log.record(None, "job.over_limit", job, kind=job.kind, code=job.problem["code"])


def _excuse(job: Job) -> None:
    """Giving up could waste a charge, so the job waits for the outage to end, a little longer each time."""
    now, outages = timezone.now(), job.outages + 1
    if now < job.created_at + PATIENCE:
        pause = settings.JOB_LEASE * min(outages, LONGEST_PAUSE_IN_LEASES)
        with suppress(DatabaseError, InterfaceError):  # No attempt is made while the database is out.
            if not connection.in_atomic_block:
                connection.close_if_unusable_or_obsolete()
            _attempt(job).update(outages=outages, overdue_at=now + pause)


def _work(job: Job) -> None:
    kind, attempt = KINDS[job.kind], _attempt(job)

    def progress(share: float) -> None:
        attempt.update(percent=round(100 * share))

    if job.attempts - job.outages <= MAX_ATTEMPTS and not job.problem:
        try:
            kind.run(job.target_id, progress)
        except (OperationalError, InterfaceError, OSError) as error:
            logger.warning("Job %s was interrupted (%s) and will run again.", job.id, type(error).__name__)
            if outage_behind(error) and not isinstance(error, FileNotFoundError):
                _excuse(job)
            return
        except Exception as error:
            # Not retried, since it may follow from what was drawn. Its text could quote a row.
            where = "".join(traceback.format_tb(error.__traceback__))
            logger.error("Job %s failed with %s:\n%s", job.id, type(error).__name__, where)
        else:
            WORKFLOW.update(attempt, "done", percent=100)
            return
    _give_up(job)


def run(job_id: UUID) -> None:
    """In this process and at once, with no limits."""
    if job := _claim(job_id):
        with _heartbeat(_attempt(job)):
            _work(job)


def run_when_due(job_id: UUID) -> None:
    """A message that comes too soon is dropped, and the sweeper sends another."""
    if at := Job.objects.filter(id=job_id).values_list("not_before", flat=True).first():
        if at > timezone.now() + SLACK:
            Job.objects.filter(id=job_id, state=Job.State.QUEUED).update(overdue_at=at - NOTICE)
            return
        deadlines.wait_until(at)
    run(job_id)


def _is_stopped(job: Job) -> bool:
    try:
        return Job.objects.filter(id=job.id, state=Job.State.STOPPED).exists()
    except (DatabaseError, InterfaceError):
        connection.close()
        return False


def run_within_limits(job_id: UUID) -> None:
    """In a process of its own. One that dies otherwise than by a limit runs again when its lease ends."""
    if not (job := _claim(job_id)):
        return
    try:
        child = limits.Child(lambda: _work(job))
        with _heartbeat(_attempt(job)):
            mib = None if job.problem else settings.JOB_MIB
            child.wait(seconds=settings.JOB_SECONDS, mib=mib, stop_if=lambda: _is_stopped(job))
        if _is_stopped(job) and (clear := KINDS[job.kind].clear):
            clear(job.target_id)
    except TooLarge as refusal:
        logger.error("Job %s (%s) is over a limit. %s", job.id, job.kind, refusal)
        job.problem = refusal.to_json()
        if _attempt(job).filter(state=Job.State.RUNNING).update(problem=job.problem):
            limits.Child(lambda: _give_up(job)).wait(seconds=GIVING_UP_SECONDS)
