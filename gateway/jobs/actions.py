"""Queueing, claiming and retrying jobs.

A job may run more than once, even at once, so each kind stores its outcome under a lock on its target.
"""

import logging
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from uuid import UUID

from django.conf import settings
from django.db import DatabaseError, InterfaceError, OperationalError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from gateway.celery import app
from gateway.jobs.models import Job

logger = logging.getLogger(__name__)
MAX_ATTEMPTS = 3
Progress = Callable[[float], None]

# Sent hourly, for whoever keeps rows that expire.
tidying = Signal()
# Sent twice a minute, for whoever has work on a schedule.
ticking = Signal()


@dataclass(frozen=True)
class Kind:
    name: str
    run: Callable[[UUID, Progress], None]
    give_up: Callable[[UUID], None]


_kinds: dict[str, Kind] = {}


def register(*kinds: Kind) -> None:
    _kinds.update({kind.name: kind for kind in kinds})


def enqueue(kind: str, target_id: UUID) -> None:
    job = Job.objects.create(kind=kind, target_id=target_id)
    transaction.on_commit(lambda: _send(job.id))


def percent_done(target_id: UUID) -> int:
    return Job.objects.filter(target_id=target_id).latest("created_at").percent


@transaction.atomic
def abandon(job: Job) -> None:
    """Ends a job without running it again."""
    _kinds[job.kind].give_up(job.target_id)
    Job.objects.filter(id=job.id).update(state=Job.State.FAILED)


def _send(job_id: UUID) -> None:
    try:
        with app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
            app.send_task("gateway.jobs.tasks.run", [str(job_id)], connection=broker, retry=False)
    except Exception as error:  # Each transport has errors of its own, and the sweeper covers them all.
        logger.warning("Job %s waits for the broker (%s).", job_id, type(error).__name__)
    else:
        _postpone(Job.objects.filter(id=job_id, state=Job.State.QUEUED))


def _postpone(job: QuerySet[Job]) -> None:
    with suppress(DatabaseError):  # At worst the job is sent twice.
        job.update(overdue_at=timezone.now() + settings.JOB_LEASE)


def sweep() -> None:
    overdue = Job.objects.filter(
        state__in=[Job.State.QUEUED, Job.State.RUNNING], overdue_at__lte=timezone.now()
    )
    for job_id in overdue.values_list("id", flat=True):
        _send(job_id)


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


def run(job_id: UUID) -> None:
    now = timezone.now()
    claimable = Q(state=Job.State.QUEUED) | Q(state=Job.State.RUNNING, overdue_at__lte=now)
    if not Job.objects.filter(claimable, id=job_id).update(
        state=Job.State.RUNNING, attempts=F("attempts") + 1, overdue_at=now + settings.JOB_LEASE
    ):
        return
    job = Job.objects.get(id=job_id)
    kind = _kinds[job.kind]
    attempt = Job.objects.filter(id=job_id, attempts=job.attempts)

    def progress(share: float) -> None:
        attempt.update(percent=round(100 * share))

    if job.attempts <= MAX_ATTEMPTS:
        try:
            with _heartbeat(attempt):
                kind.run(job.target_id, progress)
        except (OperationalError, InterfaceError, OSError) as error:
            logger.warning("Job %s was interrupted (%s) and will run again.", job_id, type(error).__name__)
            return
        except Exception as error:
            # Not retried, since it may follow from what was drawn. Its text could quote a row.
            where = "".join(traceback.format_tb(error.__traceback__))
            logger.error("Job %s failed with %s:\n%s", job_id, type(error).__name__, where)
        else:
            attempt.update(state=Job.State.DONE, percent=100)
            return
    with transaction.atomic():
        kind.give_up(job.target_id)
        attempt.update(state=Job.State.FAILED)
