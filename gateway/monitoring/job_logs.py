"""Carries a request's id through the broker, so that a job's lines can be traced to what asked for it."""

import logging
from typing import Any

from celery import signals

from gateway.log_context import job_id, request_id

logger = logging.getLogger("gateway.jobs")
HEADER = "request_id"


def _keep_our_logging(**_: object) -> None:
    """Celery sets up handlers of its own unless something listens for this."""


def _sending(headers: dict[str, Any], **_: object) -> None:
    headers[HEADER] = request_id.get()


def _starting(task: Any, args: list[str], **_: object) -> None:
    if task.name.startswith("gateway.jobs.tasks.run"):
        request_id.set((task.request.headers or {}).get(HEADER, ""))
        job_id.set(args[0])
        logger.info("A job was received.")


def _finished(**_: object) -> None:
    request_id.set("")
    job_id.set("")


def connect() -> None:
    signals.setup_logging.connect(_keep_our_logging)
    signals.before_task_publish.connect(_sending)
    signals.task_prerun.connect(_starting)
    signals.task_postrun.connect(_finished)
