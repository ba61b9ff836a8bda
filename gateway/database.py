"""What each new session on PostgreSQL is told, what is learnt of the way to it, and loading many rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from django import db
from django.conf import settings

ANALYZE_AFTER_ROWS = 10_000
_SET_UP = "SELECT pg_backend_pid(), " + ", ".join(
    ["set_config(%s, %s, false)"] * len(settings.DATABASE_KEEPALIVES)
)


@contextmanager
def django_errors() -> Iterator[None]:
    """Around a call on psycopg itself. Both name their errors as PEP 249 does."""
    try:
        yield
    except psycopg.Error as error:
        kind = next(getattr(db, each.__name__) for each in type(error).__mro__ if hasattr(db, each.__name__))
        raise kind(*error.args) from error


def set_up_session(*, connection: Any, **_: object) -> None:
    if connection.vendor != "postgresql":
        return
    # Left alone, the server would keep a dead machine's locks for two hours. Not sent with the login, since
    # poolers refuse options there.
    names = (f"tcp_{name.removeprefix('tcp_')}" for name in settings.DATABASE_KEEPALIVES)
    values = [
        str(each) for pair in zip(names, settings.DATABASE_KEEPALIVES.values(), strict=True) for each in pair
    ]
    with django_errors():
        process, *_set = connection.connection.execute(_SET_UP, values).fetchone()
    # A pooler makes up the process id that it gives at login.
    if process != connection.connection.info.backend_pid:
        connection.settings_dict["DISABLE_SERVER_SIDE_CURSORS"] = True


def is_pooled(connection: Any) -> bool:
    """Behind a pooler, nothing that outlasts a transaction can be counted on: no cursor, plan or lock."""
    return connection.settings_dict.get("DISABLE_SERVER_SIDE_CURSORS", False)


def insert_rows(table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Many rows of values ready for the database. `bulk_create` takes several times as long."""
    table, *names = (f'"{name}"' for name in (table, *columns))
    target = f"{table} ({', '.join(names)})"
    with db.connection.cursor() as cursor:
        if db.connection.vendor != "postgresql":
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(names))})", rows)  # noqa: S608
            return
        with django_errors(), cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def load(table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """`insert_rows`, into a table that is in use."""
    insert_rows(table, columns, rows)
    # Plans made for the table as it was could read the whole of it for each query.
    if db.connection.vendor == "postgresql" and len(rows) >= ANALYZE_AFTER_ROWS:
        with db.connection.cursor() as cursor:
            cursor.execute(f"ANALYZE {table}")
