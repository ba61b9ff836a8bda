"""Logs and metrics."""

import os
import socket
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from gateway.settings.environment import HOME, env
from gateway.settings.jobs import CELERY_BEAT_SCHEDULE, CELERY_TASK_DEFAULT_QUEUE, LONG_QUEUE


def _one_of(name: str, default: str, *choices: str) -> str:
    if (value := env.str(name, "").lower() or default) not in choices:
        raise ImproperlyConfigured(f"{name} must be one of: {', '.join(choices)}.")
    return value


_format = _one_of("SHUZHA_LOG_FORMAT", "text" if os.isatty(2) else "json", "json", "text")
_level = _one_of("SHUZHA_LOG_LEVEL", "info" if _format == "json" else "warning", "info", "warning", "error")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {"()": "gateway.monitoring.logs.Json"},
        "text": {"()": "gateway.monitoring.logs.Text"},
    },
    "handlers": {"console": {"()": "gateway.monitoring.logs.Handler", "formatter": _format}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        **{package: {"level": _level.upper()} for package in ("gateway", "accounts", "release")},
        # Named so that they lose their own handlers, which would print whatever they are given.
        "django": {"level": "WARNING"},
        "gunicorn.error": {"propagate": True},
        # Each request has a line of its own already; only a crash adds to it.
        "django.request": {"level": "ERROR", "filters": [lambda record: bool(record.exc_info)]},
        "django.security": {"level": "CRITICAL"},
    },
}

METRICS_TOKEN = env.str("SHUZHA_METRICS_TOKEN", "")
if METRICS_TOKEN and not (len(METRICS_TOKEN) >= 20 and METRICS_TOKEN.isascii()):
    raise ImproperlyConfigured("SHUZHA_METRICS_TOKEN must be at least 20 ASCII characters.")
# By host, so that machines which share a home folder do not each report the others' requests.
METRICS_FOLDER = Path(env.str("SHUZHA_METRICS_FOLDER", "") or HOME / "metrics" / socket.gethostname())

CELERY_BEAT_SCHEDULE.update(
    {
        f"pulse-{role}": {
            "task": "gateway.monitoring.pulses.pulse",
            "args": [role],
            "schedule": 20,
            "options": {"queue": queue, "expires": 20},
        }
        for role, queue in (("worker", CELERY_TASK_DEFAULT_QUEUE), ("long-worker", LONG_QUEUE))
    }
)
