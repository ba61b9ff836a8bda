"""The broker, the workers and the schedule."""

import ssl
from datetime import timedelta

from django.core.exceptions import ImproperlyConfigured

from gateway.settings.environment import HOME, env, whole
from gateway.settings.keys import KEY_RING_ID

WEB_PROCESSES = whole("SHUZHA_WEB_PROCESSES", 2, 1, 256)
WEB_THREADS = whole("SHUZHA_WEB_THREADS", 8, 1, 64)
LOOKUP_PROCESSES = whole("SHUZHA_LOOKUP_PROCESSES", 2, 1, 256)
LOOKUP_THREADS = whole("SHUZHA_LOOKUP_THREADS", 8, 1, 64)
# What the lookup processes answer. deploy/nginx/shuzha.conf has the same list.
LOOKUP_PATHS = frozenset(
    f"/api/v1/{path}" for path in ("lookups", "lookups/batch", "oauth/token", "receipts/check")
)
REQUESTS_AT_ONCE = whole("SHUZHA_REQUESTS_AT_ONCE", 4, 1, 1000)
# A file that takes longer to write is left to a worker.
QUICK_FILE_SECONDS = 0.2
QUICK_JOBS_AT_ONCE = whole("SHUZHA_QUICK_JOBS", 4, 2, 64)
LONG_JOBS_AT_ONCE = whole("SHUZHA_LONG_JOBS", 2, 1, 64)
IMPORT_JOBS_AT_ONCE = whole("SHUZHA_IMPORT_JOBS", 2, 1, 64)
FILE_JOBS_AT_ONCE = whole("SHUZHA_FILE_JOBS", 2, 1, 64)
JOB_LEASE = timedelta(seconds=whole("SHUZHA_JOB_LEASE_SECONDS", 30, 1, 3600))
JOB_SECONDS = whole("SHUZHA_JOB_SECONDS", 6 * 3600, 1, 30 * 24 * 3600)
JOB_MIB = whole("SHUZHA_JOB_MIB", 6144, 1, 2**22)
JOB_NICENESS = whole("SHUZHA_JOB_NICENESS", 15, 0, 19)
SOURCE_SECONDS = whole("SHUZHA_SOURCE_SECONDS", 1800, 1, 24 * 3600)
DEADLINE_PERCENT = whole("SHUZHA_DEADLINE_PERCENT", 100, 100, 10_000)
QUESTIONS_A_MINUTE = whole("SHUZHA_QUESTIONS_A_MINUTE", 120, 1, 1_000_000)

BROKER_FOLDER = HOME / "broker"
CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", "") or "filesystem://localhost"
# A request that queues a job must not wait long for a broker that is silent.
_OPTIONS: dict[str, dict[str, object]] = {
    "filesystem": {
        "data_folder_in": str(BROKER_FOLDER),
        "data_folder_out": str(BROKER_FOLDER),
        "polling_interval": 0.1,
    },
    "redis": {"socket_connect_timeout": 2, "socket_timeout": 10, "socket_keepalive": True},
    "amqp": {"read_timeout": 10, "write_timeout": 10, "confirm_publish": True},
}
_scheme = CELERY_BROKER_URL.partition("://")[0]
_transport = {"rediss": "redis", "amqps": "amqp"}.get(_scheme, _scheme)
if _transport not in _OPTIONS:
    raise ImproperlyConfigured("CELERY_BROKER_URL must begin redis://, rediss://, amqp:// or amqps://.")
CELERY_BROKER_TRANSPORT = "gateway.jobs.broker:Transport" if _transport == "filesystem" else None
CELERY_BROKER_TRANSPORT_OPTIONS = _OPTIONS[_transport]
# Left to itself, Kombu takes any certificate from Redis, and one for any name from RabbitMQ.
_authorities = env.str("SHUZHA_BROKER_CA_FILE", "") or None
CELERY_BROKER_USE_SSL = {
    "rediss": {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True, "ssl_ca_certs": _authorities},
    # With None for the name, it takes the address's.
    "amqps": {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": None, "ca_certs": _authorities},
}.get(_scheme, False)
CELERY_BROKER_CONNECTION_TIMEOUT = 2
# RabbitMQ closes the channel of a worker that holds a message for half an hour, as a busy one does.
CELERY_BROKER_CHANNEL_ERROR_RETRY = True
# Installations that share a broker must not take each other's messages.
CELERY_TASK_DEFAULT_QUEUE = f"shuzha-{KEY_RING_ID}"
LONG_QUEUE = f"{CELERY_TASK_DEFAULT_QUEUE}-long"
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
