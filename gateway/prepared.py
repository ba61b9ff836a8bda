"""Queries for the busiest paths, compiled once and planned once. Nothing that they read is remembered.

Building a query's SQL takes Django several times as long as PostgreSQL takes to answer it. Only documented
interfaces are used: a custom expression, an execute wrapper, a cursor, and SQL's own PREPARE.
"""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import DateTimeField, Expression, F, Lookup, Model, QuerySet, Value

from gateway.database import django_errors, is_pooled

M = TypeVar("M", bound=Model)
Row = Sequence[Any]
_SLOT = "\N{OBJECT REPLACEMENT CHARACTER}slot "
# For each PostgreSQL session, the statements that it has prepared, and what executes each.
_plans: WeakKeyDictionary[Any, dict[str, str]] = WeakKeyDictionary()


def database() -> Any:
    """This thread's connection. `django.db.connection` would look it up anew for each attribute."""
    return connections[DEFAULT_DB_ALIAS]


def _planned(session: Any, sql: str, count: int) -> str:
    plans = _plans.setdefault(session, {})
    if sql not in plans:
        name, numbered = f"shuzha_{len(plans)}", sql % tuple(f"${place + 1}" for place in range(count))
        with django_errors():
            session.execute(f"PREPARE {name} AS {numbered}")
        plans[sql] = f"EXECUTE {name}({', '.join(['%s'] * count)})"
    return plans[sql]


def run(sql: str, values: Sequence[Any]) -> list[Row]:
    """The rows of a statement that takes values and returns rows."""
    db = database()
    with db.cursor() as cursor:
        # SQLite keeps plans by itself, and a pooler hands over another session each time.
        if db.vendor == "postgresql" and not is_pooled(db):
            sql = _planned(cursor.connection, sql, len(values))
        cursor.execute(sql, values)
        return cursor.fetchall()


class _Slot(Expression):
    """Stands in a query for the value at this place among its arguments."""

    def __init__(self, place: int, example: object) -> None:
        super().__init__(Value(example).output_field)
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (f"{_SLOT}{self.place}",)


class Among(Lookup):
    """A text column's `__in`, with one statement for lists of any length. The list is passed as `listed`."""

    prepare_rhs = False
    listed = staticmethod(json.dumps)

    def __init__(self, column: Any, texts: Any) -> None:
        super().__init__(F(column) if isinstance(column, str) else column, texts)

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        (column, before), (texts, after) = compiler.compile(self.lhs), compiler.compile(self.rhs)
        if connection.vendor == "postgresql":
            return f"{column} = ANY(ARRAY(SELECT json_array_elements_text({texts})))", (*before, *after)
        return f"{column} IN (SELECT value FROM json_each({texts}))", (*before, *after)  # noqa: S608


def _field(model: Any, path: str) -> Any:
    for name in path.split("__"):
        field = model._meta.get_field(name)
        model = field.related_model
    return field


def _reader(field: Any, db: Any) -> Callable[[Any], Any] | None:
    """What turns the driver's value into the field's. SQLite has no UUIDs or time zones."""
    field = field.target_field if field.is_relation else field
    if hasattr(field, "from_db_value"):
        return lambda value: field.from_db_value(value, None, db)
    if db.vendor == "postgresql":
        return None
    if isinstance(field, DateTimeField):
        return lambda value: datetime.replace(field.to_python(value), tzinfo=UTC)
    return field.to_python


class _Select:
    """One query's SQL, as seen on its way to the database the first time that the ORM ran it."""

    def __init__(self, query: QuerySet[Any], names: Sequence[str], slots: list[_Slot]) -> None:
        self.query, self.sql = query.values_list(*names), ""
        self.slots = {f"{_SLOT}{slot.place}": (slot.place, slot.output_field) for slot in slots}
        self.params: Sequence[Any] = ()
        readers = (_reader(_field(query.model, name), database()) for name in names)
        self.readers = [(place, read) for place, read in enumerate(readers) if read]

    def _filled(self, values: Sequence[Any]) -> list[Any]:
        db, filled = database(), list(self.params)
        for at, param in enumerate(filled):
            if type(param) is str and param in self.slots:
                place, field = self.slots[param]
                filled[at] = field.get_db_prep_value(values[place], db)
        return filled

    def _first(self, values: Sequence[Any]) -> list[Row]:
        def watch(execute: Any, sql: str, params: Any, *more: Any) -> Any:
            # Decrypting a row may read the keys' states, in a query of its own.
            if self.slots.keys().isdisjoint(each for each in params or () if type(each) is str):
                return execute(sql, params, *more)
            self.params, self.sql = params, sql
            return execute(sql, self._filled(values), *more)

        with database().execute_wrapper(watch):
            return list(self.query.all())

    def __call__(self, values: Sequence[Any]) -> list[Row]:
        if not self.sql:
            return self._first(values)
        rows: list[Any] = [list(row) for row in run(self.sql, self._filled(values))]
        for row in rows:
            for place, read in self.readers:
                if row[place] is not None:
                    row[place] = read(row[place])
        return rows


class Rows:
    """Makes a function that builds a query into one that returns these fields of its rows.

    It is called once for each number of arguments, with stand-ins for them. So it may only pass them to
    filters, and whatever varies, such as today's date, must be one of them. None may be None.
    """

    def __init__(self, build: Callable[..., QuerySet[Any]], *names: str) -> None:
        self.build, self.names = build, names
        self._selects: dict[int, _Select] = {}

    def __call__(self, *values: Any) -> list[Row]:
        if len(values) not in self._selects:
            slots = [_Slot(place, value) for place, value in enumerate(values)]
            self._selects[len(values)] = _Select(self.build(*slots), self.names, slots)
        return self._selects[len(values)](values)


class Prepared(Generic[M]):
    """`Rows` as instances. `related` and `defer` stand in for the query's `select_related` and `defer`."""

    def __init__(
        self,
        model: type[M],
        build: Callable[..., QuerySet[M]],
        *,
        related: Collection[str] = (),
        defer: Collection[str] = (),
    ) -> None:
        self.model, self.build, self.defer = model, build, defer
        steps = (tuple(path.split("__")) for path in related)
        self.paths = sorted({(), *(path[: end + 1] for path in steps for end in range(len(path)))})

    @cached_property
    def _parts(self) -> list[tuple[tuple[str, ...], Any, list[str]]]:
        """For each path, the model at its end and the attributes that are read."""
        parts = []
        for path in self.paths:
            model: Any = _field(self.model, "__".join(path)).related_model if path else self.model
            fields = (
                field for field in model._meta.get_fields() if field.concrete and not field.many_to_many
            )
            kept = [field.attname for field in fields if "__".join((*path, field.name)) not in self.defer]
            parts.append((path, model, kept))
        return parts

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.build, *("__".join((*path, name)) for path, _, kept in self._parts for name in kept))

    def instances(self, rows: Iterable[Row]) -> list[M]:
        return [self._instance(row) for row in rows]

    def _instance(self, row: Row) -> M:
        made, start = {}, 0
        for path, model, kept in self._parts:
            values, start = row[start : start + len(kept)], start + len(kept)
            if values.count(None) < len(values):
                made[path] = model.from_db(DEFAULT_DB_ALIAS, kept, values)
                if path:
                    setattr(made[path[:-1]], path[-1], made[path])
        return made[()]

    def __call__(self, *values: Any) -> list[M]:
        return self.instances(self.rows(*values))
