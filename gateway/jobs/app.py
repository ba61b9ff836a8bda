import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "gateway.settings")
app = Celery("shuzha", include=["gateway.jobs.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
