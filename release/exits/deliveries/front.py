"""A delivery's two tables in the front database: one of changes, and one with a row for each batch."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError, SQLAlchemyError

from gateway.errors import Conflict
from gateway.messages import Message
from release.data.connections import drivers
from release.data.connections.models import Connection
from release.exits.deliveries.changes import Changes
from release.exits.deliveries.layout import Layout
from release.tables.limits import MAX_ROWS

SECONDS = 300
PIECE = 5000
NUMBER_LENGTH = 14
_TYPES: dict[str, Any] = {"integer": sa.BigInteger, "number": sa.Double, "date": sa.Date, "text": sa.Text}
# A dead worker's transaction must end, and a value that does not fit must not be cut short.
_OPENING = {
    "postgresql": [
        f"SET {name}_timeout = {SECONDS}000" for name in ("statement", "idle_in_transaction_session")
    ],
    "mysql": [f"SET SESSION sql_mode = 'STRICT_ALL_TABLES', wait_timeout = {SECONDS}"],
}


def _table(name: str, *parts: Any) -> sa.Table:
    schema, _, name = name.rpartition(".")
    options: dict[str, Any] = {"mysql_engine": "InnoDB", "mysql_charset": "utf8mb4"}
    return sa.Table(name, sa.MetaData(), *parts, schema=schema or None, **options)


def tables(layout: Layout) -> tuple[sa.Table, sa.Table]:
    """As they are made where they are missing. The columns are keyed by what they are for."""
    source = [sa.Column(layout.source_column, sa.String(300), key="source")] if layout.source_column else []
    changes = _table(
        layout.table,
        sa.Column(layout.batch_column, sa.String(NUMBER_LENGTH), key="batch", primary_key=True),
        sa.Column(layout.id_column, sa.String(32), key="id", primary_key=True),
        sa.Column(layout.operation_column, sa.String(10), key="operation", nullable=False),
        sa.Column(layout.time_column, sa.DateTime, key="time", nullable=False),
        *(sa.Column(each.front, _TYPES[each.kind], key=str(n)) for n, each in enumerate(layout.columns)),
    )
    batches = _table(
        layout.batch_table,
        sa.Column(layout.table_column, sa.String(128), key="table", primary_key=True),
        sa.Column(layout.batch_column, sa.String(NUMBER_LENGTH), key="batch", primary_key=True),
        sa.Column(layout.count_column, sa.BigInteger, key="count", nullable=False),
        sa.Column(layout.time_column, sa.DateTime, key="time", nullable=False),
        *source,
    )
    return changes, batches


def definitions(layout: Layout, connection: Connection) -> str:
    """For the owner of a database in which the gateway may not make tables."""
    dialect = sa.URL.create(drivers.DRIVERS[connection.product].family).get_dialect()()
    made = (str(sa.schema.CreateTable(table).compile(dialect=dialect)) for table in tables(layout))
    return "\n".join(text.strip().replace("\t", "  ").replace("%%", "%") + ";" for text in made)


def _unfit(message: Message) -> Conflict:
    return Conflict("front_table_unfit", message)


def _rounds(there: Any) -> bool:
    return isinstance(there, sa.Integer) or (isinstance(there, sa.Numeric) and there.scale == 0)


def _fitted(line: sa.Connection, wanted: sa.Table) -> sa.Table:
    """Made if it is missing, and otherwise checked and spelled as the database spells it."""
    wanted.create(line, checkfirst=True)
    found, place = sa.inspect(line), (wanted.name, wanted.schema)
    columns = {column["name"].casefold(): column for column in found.get_columns(*place)}
    for column in wanted.columns:
        names: dict[str, Any] = {"table": wanted.name, "name": column.name}
        if (there := columns.get(column.name.casefold())) is None:
            raise _unfit(Message("Table “%(table)s” has no column “%(name)s”.", **names))
        if isinstance(column.type, sa.Double) and _rounds(there["type"]):
            raise _unfit(Message("Column “%(name)s” of table “%(table)s” would round its values.", **names))
    if line.dialect.name == "mysql" and found.get_table_options(*place).get("mysql_engine") != "InnoDB":
        raise _unfit(Message("Table “%(table)s” must be an InnoDB table.", table=wanted.name))
    spelled = (sa.Column(columns[c.name.casefold()]["name"], c.type, key=c.key) for c in wanted.columns)
    return _table(wanted.fullname, *spelled)


def _check_refuses_twins(line: sa.Connection, batches: sa.Table) -> None:
    found, place = sa.inspect(line), (batches.name, batches.schema)
    keys: list[Any] = [found.get_pk_constraint(*place)["constrained_columns"]]
    keys += [each["column_names"] for each in found.get_unique_constraints(*place)]
    keys += [each["column_names"] for each in found.get_indexes(*place) if each["unique"]]
    names = [batches.c["table"].name, batches.c["batch"].name]
    if not any({*key} == {*names} for key in keys):
        message = Message(
            "Table “%(table)s” needs a unique key on %(names)s, which is what keeps a batch from being "
            "written twice.",
            table=batches.name,
            names=", ".join(names),
        )
        raise _unfit(message)


class Front:
    def __init__(self, line: sa.Connection, layout: Layout) -> None:
        self.line, self.layout = line, layout
        self.changes, self.batches = (_fitted(line, table) for table in tables(layout))
        _check_refuses_twins(line, self.batches)
        line.commit()

    def counts(self, after: str) -> dict[str, int]:
        """Of the batches for this table that are numbered later."""
        known = self.batches.c
        asked = sa.select(known["batch"], known["count"]).where(known["table"] == self.layout.table)
        found = self.line.execute(asked.where(known["batch"] > (after or "0"))).all()
        self.line.rollback()
        numbers = ((str(number).strip(), int(count or 0)) for number, count in found)
        return {
            number: count for number, count in numbers if len(number) == NUMBER_LENGTH and number.isdecimal()
        }

    def entries(self, after: str, through: str) -> pl.DataFrame:
        known = self.changes.c
        asked = sa.select(known["id"], known["operation"]).order_by(known["batch"]).limit(MAX_ROWS)
        found = self.line.execute(asked.where(known["batch"] > (after or "0"), known["batch"] <= through))
        rows = [(str(id).strip(), str(flag).strip() == self.layout.delete_flag) for id, flag in found]
        self.line.rollback()
        return pl.DataFrame(rows, {"id": pl.String, "is_deleted": pl.Boolean}, orient="row")

    def write(self, number: str, at: datetime, changes: Changes | None, source: str) -> bool:
        """Whether the batch is there now, by this call or another. Without `changes`, it is made void.

        The batch's own row goes first, and the rest in its transaction. Its unique key lets one attempt in.
        """
        common, layout = {"batch": number, "time": at}, self.layout
        row = common | {"table": layout.table, "count": sum(changes.counts.values()) if changes else 0}
        try:
            self.line.execute(
                self.batches.insert(), row | ({"source": source} if layout.source_column else {})
            )
        except IntegrityError:
            self.line.rollback()
            if (count := self.counts(str(int(number) - 1)).get(number)) is None:
                raise
            return count > 0
        flags = layout.delete_flag, layout.update_flag, layout.insert_flag
        parts = (changes.deleted, changes.updated, changes.inserted) if changes else ()
        for flag, rows in zip(flags, parts, strict=False):
            for piece in rows.iter_slices(PIECE):
                self.line.execute(self.changes.insert().values(**common, operation=flag), piece.to_dicts())
        self.line.commit()
        return changes is not None


@contextmanager
def opened(connection: Connection, layout: Layout) -> Iterator[Front]:
    with drivers.opened(connection, seconds=SECONDS, writing=True) as line:
        try:
            for statement in _OPENING.get(drivers.DRIVERS[connection.product].family, ()):
                line.exec_driver_sql(statement)
            yield Front(line, layout)
        except SQLAlchemyError as error:
            message = Message("The front database said: %(reason)s", reason=drivers.reason(error, connection))
            raise Conflict("front_refused", message) from None
