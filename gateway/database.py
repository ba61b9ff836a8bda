"""What each new session on PostgreSQL is told, and what is learnt of the way to it."""

from typing import Any

from django.conf import settings

_SET_UP = "SELECT pg_backend_pid(), " + ", ".join(
    ["set_config(%s, %s, false)"] * len(settings.DATABASE_KEEPALIVES)
)


def set_up_session(*, connection: Any, **_: object) -> None:
    if connection.vendor != "postgresql":
        return
    # Left alone, the server would keep a dead machine's locks for two hours. Not sent with the login, since
    # poolers refuse options there.
    names = (f"tcp_{name.removeprefix('tcp_')}" for name in settings.DATABASE_KEEPALIVES)
    values = [
        str(each) for pair in zip(names, settings.DATABASE_KEEPALIVES.values(), strict=True) for each in pair
    ]
    with connection.wrap_database_errors:
        process, *_set = connection.connection.execute(_SET_UP, values).fetchone()
    # A pooler makes up the process id that it gives at login.
    if process != connection.connection.info.backend_pid:
        connection.settings_dict["DISABLE_SERVER_SIDE_CURSORS"] = True


def is_pooled(connection: Any) -> bool:
    """Behind a pooler, nothing that outlasts a transaction can be counted on: no cursor, plan or lock."""
    return connection.settings_dict.get("DISABLE_SERVER_SIDE_CURSORS", False)
