"""Statements for the busiest paths, written once and prepared once. Nothing that they read is remembered.

Building a query's SQL takes Django several times as long as PostgreSQL takes to answer it.
"""
# ruff: noqa: S608 (only the models' own names are written into SQL)

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Generic, TypeVar

import psycopg
from django.db import DEFAULT_DB_ALIAS, InterfaceError, OperationalError, connections, transaction
from django.db.models import Expression, Model, QuerySet, Value
from django.db.models.base import ModelState
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult

from gateway.database import is_pooled

M = TypeVar("M", bound=Model)
ANALYZE_AFTER_ROWS = 10_000


def database() -> Any:
    """This thread's connection. `django.db.connection` would look it up anew for each attribute."""
    return connections[DEFAULT_DB_ALIAS]


class _Plan:
    """A statement that one PostgreSQL session has prepared.

    It goes to libpq directly: a cursor's own work would be several times the server's.
    """

    def __init__(self, session: psycopg.Connection[Any], name: str, sql: str) -> None:
        self.name, self.values, self.described = name.encode(), Transformer(session), False
        self.formats = [PyFormat.TEXT] * sql.count("%s")
        numbered = sql % tuple(f"${place + 1}" for place in range(len(self.formats)))
        self._check(session, session.pgconn.prepare(self.name, numbered.encode()))

    def _check(self, session: psycopg.Connection[Any], result: PGresult) -> None:
        if result.status not in (ExecStatus.TUPLES_OK, ExecStatus.COMMAND_OK):
            if session.broken:
                raise psycopg.OperationalError(session.pgconn.get_error_message())
            raise psycopg.errors.error_from_result(result)

    def __call__(self, session: psycopg.Connection[Any], values: Sequence[Any]) -> list[tuple[Any, ...]]:
        sent: Any = self.values.dump_sequence(values, self.formats)
        result = session.pgconn.exec_prepared(self.name, sent)
        self._check(session, result)
        self.values.set_pgresult(result, set_loaders=not self.described)
        self.described = True
        return self.values.load_rows(0, result.ntuples, tuple)


def _run_planned(
    sql: str, values: Sequence[Any], many: bool, context: dict[str, Any]
) -> list[tuple[Any, ...]]:
    db = context["connection"]
    session = db.connection
    plans = vars(session).setdefault("shuzha_plans", {})
    with db.wrap_database_errors:
        if not session.autocommit and session.pgconn.transaction_status == TransactionStatus.IDLE:
            session.execute("SELECT")  # psycopg sends BEGIN only before a statement of its own.
        if sql not in plans:
            plans[sql] = _Plan(session, f"shuzha_{len(plans)}", sql)
        return plans[sql](session, values)


def run(db: Any, sql: str, values: Sequence[Any]) -> list[tuple[Any, ...]]:
    """The rows of a statement that returns some. PostgreSQL keeps its plan, as SQLite always does."""
    # What Django does around a cursor.
    db.close_if_health_check_failed()
    if db.connection is None:
        db.ensure_connection()
    if db.vendor != "postgresql" or is_pooled(db):
        with db.cursor() as cursor:
            cursor.execute(sql, values)
            return cursor.fetchall()
    db.validate_no_broken_transaction()
    if db.queries_logged:
        db.queries_log.append({"sql": sql, "time": "0"})
    execute = _run_planned
    for wrapper in reversed(db.execute_wrappers):
        execute = partial(wrapper, execute)
    return execute(sql, values, False, {"connection": db})


def _read(db: Any, sql: str, values: Sequence[Any]) -> list[tuple[Any, ...]]:
    """A read can be repeated, so a request's first stands in for Django's check of a kept connection."""
    if db.health_check_done or db.connection is None or db.in_atomic_block:
        return run(db, sql, values)
    db.health_check_done = True
    try:
        return run(db, sql, values)
    except (OperationalError, InterfaceError):
        if db.is_usable():
            raise
    db.close()
    return run(db, sql, values)


class _Slot(Expression):
    """Stands in a query for the value at this place among its arguments."""

    def __init__(self, place: int, example: object) -> None:
        super().__init__(Value(example).output_field)
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class _Instances:
    """Makes a model's instances from its columns of a row, as unpickling does: `__init__` is slow."""

    def __init__(self, described: dict[str, Any], columns: list[Any]) -> None:
        self.model, own = described["model"], described["select_fields"]
        self.own = slice(own[0], own[-1] + 1)
        self.names = [column.target.attname for column in columns[self.own]]
        self.key = own[0] + self.names.index(self.model._meta.pk.attname)
        self.related = [
            (each["local_setter"], _Instances(each, columns))
            for each in described.get("related_klass_infos", ())
        ]

    def __call__(self, row: list[Any]) -> Any:
        if row[self.key] is None:
            return None
        found, state = self.model.__new__(self.model), ModelState()
        state.db, state.adding = DEFAULT_DB_ALIAS, False
        vars(found).update(zip(self.names, row[self.own], strict=True), _state=state)
        for attach, instances in self.related:
            attach(found, instances(row))
        return found


class _Select:
    def __init__(self, query: QuerySet[Any]) -> None:
        compiler: Any = query.query.get_compiler(DEFAULT_DB_ALIAS)
        self.sql, self.params = compiler.as_sql()
        columns = [column for column, *_ in compiler.select]
        self.converters = compiler.get_converters(columns).items()
        self.instances = _Instances(compiler.klass_info, columns)
        self.annotations = compiler.annotation_col_map.items()

    def __call__(self, values: list[Any]) -> Iterator[Any]:
        db = database()
        params = [
            param.output_field.get_db_prep_value(values[param.place], db) if type(param) is _Slot else param
            for param in self.params
        ]
        for row in map(list, _read(db, self.sql, params)):
            for place, (converters, column) in self.converters:
                for convert in converters:
                    row[place] = convert(row[place], column, db)
            found = self.instances(row)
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
    first = f"INSERT INTO {one.table} ({one.columns}) VALUES ({one.marks})"
    second = f"INSERT INTO {other.table} ({other.key}, {other.columns}) VALUES ({{}}, {other.marks})"
    if db.vendor == "postgresql":
        # One statement needs no BEGIN or COMMIT, so this is one round trip for four.
        both = f"WITH made AS ({first} RETURNING {one.key}) {second.format('(TABLE made)')}"
        both += f" RETURNING {other.key}"
        ((key,),) = run(db, both, one.values(row, db) + other.values(companion, db))
    else:
        # RETURNING needs SQLite 3.35, and RHEL 9 has 3.34.
        with transaction.atomic(savepoint=False), db.cursor() as cursor:
            key = cursor.execute(first, one.values(row, db)).lastrowid
            cursor.execute(second.format("%s"), [key, *other.values(companion, db)])
    row.pk = companion.pk = key


def insert_rows(table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Many rows of values ready for the database. `bulk_create` takes several times as long."""
    db = database()
    target = f"{db.ops.quote_name(table)} ({', '.join(map(db.ops.quote_name, columns))})"
    with db.cursor() as cursor:
        if db.vendor != "postgresql":
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", rows)
            return
        with db.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def load(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """`insert_rows`, into a table that is in use."""
    db, table = database(), model._meta.db_table
    insert_rows(table, columns, rows)
    # Plans made for the table as it was could read the whole of it for each query.
    if db.vendor == "postgresql" and len(rows) >= ANALYZE_AFTER_ROWS:
        with db.cursor() as cursor:
            cursor.execute(f"ANALYZE {table}")
