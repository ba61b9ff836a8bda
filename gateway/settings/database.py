"""PostgreSQL, or SQLite in the home folder."""

from typing import Any

from django.core.exceptions import ImproperlyConfigured

from gateway.settings.environment import HOME, env

_url = env.str("DATABASE_URL", "")
if _url and not _url.startswith(("postgres://", "postgresql://", "sqlite://")):
    raise ImproperlyConfigured("DATABASE_URL must look like postgres://user:password@host/database.")

# Each end gives up within a minute on a peer that has vanished. Keepalives cover a quiet connection, and the
# timeout one with something sent and not acknowledged.
DATABASE_KEEPALIVES = {
    "keepalives_idle": 20,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 40_000,
}
DATABASES: dict[str, dict[str, Any]] = {
    "default": env.db_url("DATABASE_URL")
    if _url
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "shuzha.sqlite3"}
}
DATABASES["default"] |= {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # IMMEDIATE takes the write lock at BEGIN, which is what SELECT FOR UPDATE does on PostgreSQL.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
else:
    DATABASES["default"]["OPTIONS"] = {
        "connect_timeout": 5,
        **DATABASE_KEEPALIVES,
        **DATABASES["default"].get("OPTIONS", {}),
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
