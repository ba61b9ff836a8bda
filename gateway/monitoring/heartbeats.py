"""Signs of life: the scheduler's as it sends a probe down each queue, and a worker's as it takes one."""

from contextlib import closing, suppress
from datetime import datetime, timedelta

from django.db import Error, connection
from django.utils import timezone

from gateway.jobs import actions as jobs
from gateway.jobs.app import app
from gateway.jobs.models import Job
from gateway.monitoring.models import Pulse

ROLES = ("scheduler", "worker", "long-worker")
SILENCE = timedelta(minutes=2)


@app.task(name="gateway.monitoring.pulses.pulse", time_limit=120)  # Queues hold this name.
def heartbeat(role: str) -> None:
    row = Pulse(role=role, at=timezone.now())
    Pulse.objects.bulk_create([row], update_conflicts=True, unique_fields=["role"], update_fields=["at"])


def note_scheduler(sender: str, **_: object) -> None:
    if sender == heartbeat.name:
        with suppress(Error), closing(connection):
            heartbeat.run("scheduler")


def last_seen() -> dict[str, datetime | None]:
    """A worker too busy to take a probe shows itself by renewing the lease on its job."""
    now = timezone.now()
    seen: dict[str, datetime | None] = dict.fromkeys(ROLES)
    seen.update(Pulse.objects.values_list("role", "at"))
    leased = Job.objects.filter(state=Job.State.RUNNING, overdue_at__gt=now)
    for kind in set(leased.values_list("kind", flat=True)):
        seen["worker" if kind in jobs.KINDS and not jobs.KINDS[kind].long else "long-worker"] = now
    return seen
