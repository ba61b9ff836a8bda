"""The broker, the workers and the schedule."""

from datetime import timedelta

from gateway.settings.environment import HOME, env
from gateway.settings.keys import KEY_RING_ID

JOB_LEASE = timedelta(seconds=env.int("SHUZHA_JOB_LEASE_SECONDS", 30))
BROKER_FOLDER = HOME / "broker"
CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", "") or "filesystem://localhost"
_embedded = CELERY_BROKER_URL.startswith("filesystem")
CELERY_BROKER_TRANSPORT = "gateway.jobs.broker:Transport" if _embedded else None
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {
        "data_folder_in": str(BROKER_FOLDER),
        "data_folder_out": str(BROKER_FOLDER),
        "polling_interval": 0.2,
    }
    if _embedded
    else {"socket_connect_timeout": 2, "socket_timeout": 10}
)
# Installations that share a broker must not take each other's messages.
CELERY_TASK_DEFAULT_QUEUE = f"shuzha-{KEY_RING_ID}"
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BEAT_SCHEDULE = {
    "sweep": {"task": "gateway.jobs.tasks.sweep", "schedule": 5, "options": {"expires": 5}},
    "tick": {"task": "gateway.jobs.tasks.tick", "schedule": 30, "options": {"expires": 30}},
    "tidy": {"task": "gateway.jobs.tasks.tidy", "schedule": 3600, "options": {"expires": 3600}},
}
