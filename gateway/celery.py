import os

import django
from celery import Celery, signals

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "gateway.settings")
app = Celery("shuzha", include=["gateway.jobs.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")


@signals.worker_init.connect
@signals.beat_init.connect
def _exit_unless_fit(**_: object) -> None:
    django.setup()
    from gateway.installation.roles import exit_unless_fit

    exit_unless_fit()
