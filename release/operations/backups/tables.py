"""Rows in a form that SQLite and PostgreSQL both take. They pass by the ORM, so nothing is decrypted."""

import base64
import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any
from uuid import UUID

from django.apps import apps
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper

from gateway.database import insert_rows

BATCH = 500


@dataclass(frozen=True)
class Table:
    name: str
    # Each column's name, with Django's name for its type.
    columns: dict[str, str]
    # The column that counts itself, if any, and the last number that it gave out.
    counter: str
    last_count: int


def _quoted(name: str) -> str:
    return connection.ops.quote_name(name)


def _is_sqlite() -> bool:
    return connection.vendor == "sqlite"


@contextmanager
def snapshot() -> Iterator[BaseDatabaseWrapper]:
    """A connection that sees one moment throughout. `atomic` would take SQLite's write lock."""
    with closing(connection.copy()) as source:
        with source.cursor() as cursor:
            if _is_sqlite():
                cursor.execute("BEGIN DEFERRED")
            else:
                cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
                cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            cursor.execute("SELECT count(*) FROM django_migrations")  # The first read fixes the moment.
        yield source


def select(source: BaseDatabaseWrapper, sql: str, *parameters: str) -> list[tuple[Any, ...]]:
    with source.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall()


def _last_count(source: BaseDatabaseWrapper, table: str, column: str) -> int:
    if _is_sqlite():
        found = select(source, "SELECT max(seq) FROM sqlite_sequence WHERE name = %s", table)
    else:
        sql = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
        found = select(source, sql, _quoted(table), column)
    return found[0][0] or 0


def describe(source: BaseDatabaseWrapper) -> Iterator[Table]:
    present = source.introspection.table_names()
    for model in apps.get_models(include_auto_created=True):
        meta = model._meta
        if meta.db_table in present and not meta.proxy:
            columns = {str(field.column): field.get_internal_type() for field in meta.local_concrete_fields}
            counter = str(meta.auto_field.column) if meta.auto_field else ""
            last_count = _last_count(source, meta.db_table, counter) if counter else 0
            yield Table(meta.db_table, columns, counter, last_count)


def _plain(value: object) -> str | int:
    """As Django spells it for SQLite, which compares the text."""
    match value:
        case bytes():
            return base64.b64encode(value).decode()
        case UUID():
            return value.hex
        case datetime():
            return str(value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value)
        case date():
            return str(value)
        case timedelta():
            return value // timedelta(microseconds=1)
    raise TypeError(f"A backup cannot hold a {type(value).__name__}.")


def dump(source: BaseDatabaseWrapper, table: Table) -> Iterator[tuple[int, bytes]]:
    """Batches of rows as JSON, each with its number of rows."""
    columns = (
        f"CAST({_quoted(name)} AS TEXT)" if kind == "JSONField" else _quoted(name)
        for name, kind in table.columns.items()
    )
    with source.chunked_cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(columns)} FROM {_quoted(table.name)}")  # noqa: S608
        while rows := cursor.fetchmany(BATCH):
            yield len(rows), json.dumps(rows, default=_plain, separators=(",", ":")).encode()


def is_empty() -> bool:
    """Of rows. Its tables may have been made."""
    names = set(connection.introspection.table_names()) - {"django_migrations"}
    return not any(select(connection, f"SELECT 1 FROM {_quoted(name)} LIMIT 1") for name in names)  # noqa: S608


def begin(table: Table) -> None:
    """Clears what a migration put there, and sets the counter so that no id is given out twice."""
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {_quoted(table.name)}")  # noqa: S608
        if not table.last_count:
            return
        if _is_sqlite():
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table.name])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table.name, table.last_count])
        else:
            sql = "SELECT setval(pg_get_serial_sequence(%s, %s), %s)"
            cursor.execute(sql, [_quoted(table.name), table.counter, table.last_count])


def load(table: Table, batch: bytes) -> None:
    readers: dict[str, Callable[[Any], object]] = {"BinaryField": base64.b64decode}
    if _is_sqlite():
        readers["JSONField"] = lambda text: json.dumps(json.loads(text))
    else:
        readers["DurationField"] = lambda count: timedelta(microseconds=count)
    rows = json.loads(batch)
    for place, kind in enumerate(table.columns.values()):
        if read := readers.get(kind):
            for row in rows:
                row[place] = None if row[place] is None else read(row[place])
    insert_rows(table.name, list(table.columns), rows)
