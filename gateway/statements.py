"""Statements for the busiest paths, written once and prepared once. Nothing that they read is remembered.

Building a query's SQL takes Django several times as long as PostgreSQL takes to answer it.
"""
# ruff: noqa: S608 (only the models' own names are written into SQL)

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.models import Expression, Model, QuerySet, Value
from django.db.models.query import get_related_populators  # type: ignore[attr-defined]
from psycopg import Cursor

M = TypeVar("M", bound=Model)
ANALYZE_AFTER_ROWS = 10_000


def database() -> Any:
    """This thread's connection. `django.db.connection` would look it up anew for each attribute."""
    return connections[DEFAULT_DB_ALIAS]


def run(db: Any, sql: str, values: Sequence[Any]) -> list[tuple[Any, ...]]:
    """The rows of a statement that returns some. PostgreSQL keeps its plan, as SQLite always does."""
    if db.vendor != "postgresql":
        with db.cursor() as cursor:
            return cursor.execute(sql, values).fetchall()
    db.close_if_health_check_failed()
    db.ensure_connection()
    session = db.connection
    if db.queries_logged:  # Django's own logging finds no text in a prepared statement.
        db.queries_log.append({"sql": sql, "time": "0"})
    # Django's own cursors write values into the SQL, so theirs are never worth preparing.
    usual, session.prepare_threshold = session.prepare_threshold, 0
    try:
        with db.wrap_database_errors, Cursor(session) as cursor:
            db.make_cursor(cursor).execute(sql, values)
            return cursor.fetchall()
    finally:
        session.prepare_threshold = usual


class _Slot(Expression):
    """Stands in a query for the value at this place among its arguments."""

    def __init__(self, place: int, example: object) -> None:
        super().__init__(Value(example).output_field)
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


class _Select:
    def __init__(self, query: QuerySet[Any]) -> None:
        compiler: Any = query.query.get_compiler(DEFAULT_DB_ALIAS)
        self.sql, self.params = compiler.as_sql()
        self.model, own = query.model, compiler.klass_info["select_fields"]
        self.own = slice(own[0], own[-1] + 1)
        columns = [column for column, *_ in compiler.select]
        self.names = [column.target.attname for column in columns[self.own]]
        self.converters = compiler.get_converters(columns).items()
        self.related = get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)
        self.annotations = compiler.annotation_col_map.items()

    def __call__(self, values: list[Any]) -> Iterator[Any]:
        db = database()
        params = [
            param.output_field.get_db_prep_value(values[param.place], db) if type(param) is _Slot else param
            for param in self.params
        ]
        for row in map(list, run(db, self.sql, params)):
            for place, (converters, column) in self.converters:
                for convert in converters:
                    row[place] = convert(row[place], column, db)
            found = self.model.from_db(DEFAULT_DB_ALIAS, self.names, row[self.own])
            for relation in self.related:
                relation.populate(row, found)
            for name, place in self.annotations:
                setattr(found, name, row[place])
            yield found


class Prepared(Generic[M]):
    """Makes a function that builds a query into one that returns its rows.

    It is called once for each number of arguments, with stand-ins for them. So it may only pass them to
    filters, and whatever varies, such as today's date, must be one of them. None may be None.
    """

    def __init__(self, build: Callable[..., QuerySet[M]]) -> None:
        self.build = build
        self._selects: dict[int, _Select] = {}

    def __call__(self, *values: Any) -> list[M]:
        if len(values) not in self._selects:
            slots = [_Slot(place, value) for place, value in enumerate(values)]
            self._selects[len(values)] = _Select(self.build(*slots))
        return list(self._selects[len(values)](list(values)))


@dataclass(frozen=True)
class _Insert:
    """Every column but the primary key."""

    table: str
    key: str
    columns: str
    marks: str
    fields: list[Any]

    def values(self, row: Model, db: Any) -> list[Any]:
        return [field.get_db_prep_save(field.pre_save(row, True), db) for field in self.fields]


@cache
def _insert(model: type[Model]) -> _Insert:
    meta: Any = model._meta
    fields = [field for field in meta.concrete_fields if not field.primary_key]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    return _Insert(meta.db_table, meta.pk.column, columns, ", ".join(["%s"] * len(fields)), fields)


def create_pair(row: Model, companion: Model) -> None:
    """Inserts a row, and one whose primary key refers to it: both or neither."""
    db, one, other = database(), _insert(type(row)), _insert(type(companion))
    first = f"INSERT INTO {one.table} ({one.columns}) VALUES ({one.marks}) RETURNING {one.key}"
    second = f"INSERT INTO {other.table} ({other.key}, {other.columns}) VALUES ({{}}, {other.marks})"
    second += f" RETURNING {other.key}"
    if db.vendor == "postgresql":
        # One statement needs no BEGIN or COMMIT, so this is one round trip for four.
        both = f"WITH made AS ({first}) {second.format('(TABLE made)')}"
        ((key,),) = run(db, both, one.values(row, db) + other.values(companion, db))
    else:
        with transaction.atomic(savepoint=False):
            ((key,),) = run(db, first, one.values(row, db))
            run(db, second.format("%s"), [key, *other.values(companion, db)])
    row.pk = companion.pk = key


def load(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Inserts many rows of values ready for the database. `bulk_create` takes several times as long."""
    db, target = database(), f"{model._meta.db_table} ({', '.join(columns)})"
    with db.cursor() as cursor:
        if db.vendor != "postgresql":
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", rows)
            return
        with db.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
        # Plans made for the table as it was could read the whole of it for each query.
        if len(rows) >= ANALYZE_AFTER_ROWS:
            cursor.execute(f"ANALYZE {model._meta.db_table}")
