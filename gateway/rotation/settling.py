"""Waiting until no process can still be acting on what it knew before a change of keys."""

from datetime import datetime, timedelta
from time import sleep

from django.db import connection
from django.utils import timezone

from gateway import keys
from gateway.jobs.models import Job
from gateway.keys.models import KeyState

REENCRYPT = "reseal"
# The lease, and time for a request that began just before it ended.
GRACE = timedelta(seconds=keys.LEASE_SECONDS + 12)
# A job whose lease ended this long ago will start afresh, under the keys of that time.
DEAD_AFTER = timedelta(minutes=2)
_OLDER_WRITERS = """
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'
        AND backend_xid IS NOT NULL AND xact_start < clock_timestamp() - make_interval(secs => %s)
"""


def _has_writer_from(moment: datetime) -> bool:
    """On SQLite the next write waits for such a one anyway."""
    if connection.vendor != "postgresql":
        return False
    with connection.cursor() as cursor:
        cursor.execute(_OLDER_WRITERS, [(timezone.now() - moment).total_seconds()])
        return bool(cursor.fetchone()[0])


def wait() -> None:
    sleep(GRACE.total_seconds())
    heard = timezone.now()
    while _has_writer_from(heard):
        sleep(1)


def is_settled(*purposes: str) -> bool:
    """A job may encrypt something, and store it minutes later."""
    switched = KeyState.objects.filter(state=KeyState.State.CURRENT, purpose__in=purposes)
    heard = max((state.since + GRACE for state in switched), default=None)
    if heard is None:
        return True
    running = Job.objects.filter(state=Job.State.RUNNING, overdue_at__gt=timezone.now() - DEAD_AFTER)
    jobs = running.filter(created_at__lt=heard).exclude(kind=REENCRYPT)
    return heard <= timezone.now() and not jobs.exists() and not _has_writer_from(heard)
