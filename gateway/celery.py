"""What workers and the scheduler start from: `celery --app=gateway.celery`."""

import django
from celery import signals

from gateway.jobs.app import app

__all__ = ["app"]


@signals.worker_init.connect
@signals.beat_init.connect
def _exit_unless_fit(**_: object) -> None:
    django.setup()
    from gateway.processes.roles import exit_unless_fit

    exit_unless_fit()
