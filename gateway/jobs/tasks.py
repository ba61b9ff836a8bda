"""What workers run. Only `run_long` is sent down the lanes; the time limits free a process that is stuck."""

from uuid import UUID

from django.core.management import call_command
from django.dispatch import Signal, receiver

from gateway.jobs import actions
from gateway.jobs.app import app
from gateway.manifests import ticking, tidying


def _tell_all(signal: Signal) -> None:
    """A receiver that fails is logged, and fails the task only once the others have run."""
    for _, outcome in signal.send_robust(sender=None):
        if isinstance(outcome, Exception):
            raise outcome


@receiver(tidying)
def _forget_sessions(**_: object) -> None:
    call_command("clearsessions")


@app.task(time_limit=600)
def run(job_id: str) -> None:
    actions.run_when_due(UUID(job_id))


@app.task
def run_long(job_id: str) -> None:
    actions.run_within_limits(UUID(job_id))


@app.task(time_limit=600)
def sweep() -> None:
    actions.sweep()


@app.task(time_limit=3000)
def tidy() -> None:
    _tell_all(tidying)


@app.task(time_limit=600)
def tick() -> None:
    _tell_all(ticking)
