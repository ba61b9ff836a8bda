"""Reading a table or a query as text, in one read-only transaction that sees one snapshot."""

import re
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from functools import cached_property, reduce
from itertools import islice
from operator import add
from typing import Any

import polars as pl
import sqlalchemy as sa
from django.conf import settings
from sqlalchemy.exc import SQLAlchemyError

from gateway.errors import Conflict, Invalid, Refusal, TooLarge
from gateway.messages import Message
from release.data.connections import drivers
from release.data.connections.models import Connection
from release.tables import limits
from release.tables.deliveries import CELL_END, DELETED, ROW_END

BATCH = 20_000
# The server joins each row's cells with this. One value a row costs a driver a fraction of what many do.
_JOINT = "\x1d~\x1c"
_ENDS = f"[{CELL_END}{ROW_END}]"
# Polars would take the last two for patterns.
_ODD_NAME = re.compile(rf"{_ENDS}|^$|^\^|^\*$")
_QUERY = re.compile(r"(?:\s|\(|--[^\n]*\n)*(?:select|with)\b[^;]*", re.IGNORECASE)
# They hold the server's passwords, and what its other users run.
_SYSTEM_TABLE = re.compile(
    r"pg_|(?:information_schema|performance_schema|mysql|sys|sys_catalog)\.", re.IGNORECASE
)
_READS_FILES = """
    SELECT count(*) FROM pg_catalog.pg_roles WHERE pg_catalog.pg_has_role(oid, 'MEMBER') AND (rolsuper
    OR rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program'))"""
_GRANTS_FILES = re.compile(r"GRANT .*\b(ALL PRIVILEGES|FILE|SUPER)\b.* ON \*\.\* ")


def _relation(table: str, query: str) -> Any:
    if bool(table) == bool(query):
        raise Invalid("invalid_source", Message("Give either a table or a query."), field="table")
    if table:
        if _SYSTEM_TABLE.match(table):
            message = Message("“%(name)s” is one of the server's own tables.", name=table)
            raise Invalid("invalid_source", message, field="table")
        schema, _, name = table.rpartition(".")
        return sa.table(name, schema=schema or None)
    if not _QUERY.fullmatch(query := query.rstrip("; \t\r\n")):
        message = Message("Give one SELECT statement, with no semicolon inside it.")
        raise Invalid("invalid_query", message, field="query")
    # A colon is no parameter, and a closing comment must not swallow the bracket after it.
    return sa.text(query.replace(":", r"\:") + "\n").columns().subquery("followed")


def _opening(line: sa.Connection, family: str, seconds: int) -> list[str]:
    if family == "postgresql":
        return [
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
            f"SET LOCAL statement_timeout = {1000 * seconds}",
            f"SET LOCAL TIME ZONE '{settings.TIME_ZONE}'",
            "SET LOCAL DateStyle = 'ISO'",
            "SET LOCAL cursor_tuple_fraction = 1",
        ]
    if family == "mysql":
        is_mariadb = getattr(line.dialect, "is_mariadb", False)
        limit = f"max_statement_time = {seconds}" if is_mariadb else f"max_execution_time = {1000 * seconds}"
        return [
            f"SET SESSION {limit}",
            "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
            "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
        ]
    return ["SET TRANSACTION READ ONLY" if family == "oracle" else "BEGIN"]


def _may_read_files(line: sa.Connection, family: str) -> bool:
    if family == "postgresql":
        return bool(line.scalar(sa.text(_READS_FILES)))
    return family == "mysql" and any(map(_GRANTS_FILES.match, line.scalars(sa.text("SHOW GRANTS"))))


def _as_text(cell: object) -> str:
    return "" if cell is None or isinstance(cell, bytes) else re.sub(_ENDS, " ", str(cell))


def _out_of_time(seconds: int) -> Refusal:
    message = Message(
        "Reading the source took more than %(seconds)s seconds, and was stopped.", seconds=seconds
    )
    return TooLarge("time_limit", message)


def _check_size(rows: int, columns: int, size: float) -> None:
    if rows > limits.MAX_ROWS or rows * columns > limits.MAX_CELLS or size > limits.MAX_UPLOAD_BYTES:
        message = Message("The source is over the limits of a file. Follow fewer rows or columns.")
        raise TooLarge("source_too_large", message)


class Reader:
    def __init__(self, line: sa.Connection, relation: Any, family: str, seconds: int) -> None:
        self.line, self.relation, self.seconds = line, relation, seconds
        self.deadline = time.monotonic() + seconds
        # Oracle's own text depends on the session's locale, and ends at 4,000 bytes.
        self.joins_cells = family in ("postgresql", "mysql")
        # Faster still, and the server writes the next rows while these are parsed.
        self.copies = line.dialect.driver == "psycopg"

    @cached_property
    def columns(self) -> list[str]:
        """Asked for with no rows."""
        with self.line.execute(sa.select(sa.text("*")).select_from(self.relation).where(sa.false())) as found:
            names = list(found.keys())
        limits.check_extent(0, len(names), limits.MAX_CELLS)
        if not names or len({*names, DELETED}) <= len(names) or any(map(_ODD_NAME.search, names)):
            raise Invalid(
                "invalid_query", Message("Give each column a plain name of its own."), field="query"
            )
        return names

    def _select(self, names: Sequence[str]) -> Any:
        columns: list[Any] = [sa.column(name) for name in names]
        if self.copies:
            # With a first cell, no row is an empty line. With a parameter, the driver always undoes `%%`.
            texts = (sa.cast(column, sa.Text) for column in columns)
            return sa.select(sa.literal(0), *texts).select_from(self.relation)
        if not self.joins_cells:
            return sa.select(*columns).select_from(self.relation)
        cells = [sa.func.coalesce(sa.cast(column, sa.Text), "") for column in columns]
        joint = sa.literal(_JOINT, sa.Text)
        return sa.select(reduce(add, [part for cell in cells for part in (joint, cell)][1:])).select_from(
            self.relation
        )

    def _frame(self, batch: Sequence[Any], names: Sequence[str]) -> pl.DataFrame:
        if self.joins_cells:
            joined = pl.Series(batch, dtype=pl.String)
            if joined.has_nulls() or (joined.str.count_matches(_JOINT, literal=True) != len(names) - 1).any():
                message = Message("A row is too long, or is not text. Leave out the columns that hold files.")
                raise Invalid("unreadable_row", message)
            parts = joined.str.replace_all(_ENDS, " ").str.split_exact(_JOINT, len(names) - 1)
            frame = parts.struct.rename_fields(names).struct.unnest()
        else:
            texts = [[*map(_as_text, row)] for row in batch]
            frame = pl.DataFrame(texts, dict.fromkeys(names, pl.String), orient="row")
        return frame.select(pl.all().str.strip_chars())

    def _fetched(
        self, statement: Any, names: Sequence[str], each: int
    ) -> Generator[pl.DataFrame, None, None]:
        result = self.line.execute(statement, execution_options={"yield_per": each})
        for batch in (result.scalars() if self.joins_cells else result).partitions(each):
            yield self._frame(batch, names)

    def _copied(self, statement: Any, names: Sequence[str], each: int) -> Generator[pl.DataFrame, None, None]:
        compiled, cursor = statement.compile(self.line), self.line.connection.cursor()
        with cursor.copy(f"COPY ({compiled}) TO STDOUT (FORMAT csv)", compiled.params) as copy:
            lines = iter(copy)
            while text := b"".join(islice(lines, each)):
                schema = dict.fromkeys([DELETED, *names], pl.String)
                cells = pl.read_csv(text, has_header=False, schema=schema).drop(DELETED).fill_null("")
                if CELL_END.encode() in text or ROW_END.encode() in text:
                    cells = cells.select(pl.all().str.replace_all(_ENDS, " "))
                yield cells.select(pl.all().str.strip_chars())

    def _bound(self, text: str) -> Any:
        """Untyped, so that the server reads it as it would a literal for that column."""
        is_moment = not self.joins_cells and self.line.dialect.name != "sqlite" and text[4:5] == "-"
        return sa.bindparam("since", datetime.fromisoformat(text) if is_moment else text, sa.types.NullType())

    def rows(self, names: Sequence[str], *, column: str = "", since: str = "") -> pl.DataFrame:
        """With `since`, only those whose `column` is no less, or is null."""
        statement = self._select(names)
        if since:
            order: Any = sa.column(column)
            statement = statement.where((order >= self._bound(since)) | order.is_(None))
        frames, count, size = [pl.DataFrame(schema=dict.fromkeys(names, pl.String))], 0, 0.0
        # In batches of about the same number of cells, however wide the table is.
        each = min(BATCH, 10 * BATCH // len(names))
        with closing((self._copied if self.copies else self._fetched)(statement, names, each)) as batches:
            for batch in batches:
                frames.append(batch)
                count, size = count + batch.height, size + batch.estimated_size()
                _check_size(count, len(names), size)
                if time.monotonic() > self.deadline:
                    raise _out_of_time(self.seconds)
        return pl.concat(frames)


@contextmanager
def reader(connection: Connection, *, table: str, query: str, seconds: int) -> Iterator[Reader]:
    relation, family = _relation(table, query), drivers.DRIVERS[connection.product].family
    field, described = "query" if query else "table", False
    with drivers.opened(connection, seconds=seconds) as line:
        made = Reader(line, relation, family, seconds)
        try:
            for statement in _opening(line, family, seconds):
                line.exec_driver_sql(statement)
            if query and _may_read_files(line, family):
                message = Message(
                    "This connection's account can reach the server's files, so it may follow tables but not "
                    "queries. Ask for an account that can only read."
                )
                raise Invalid("account_too_powerful", message, field="query")
            described = bool(made.columns)
            yield made
        except (SQLAlchemyError, line.dialect.loaded_dbapi.Error) as error:
            if time.monotonic() > made.deadline:
                raise _out_of_time(seconds) from None
            if not described:
                message = Message(
                    "The database refused it: %(reason)s", reason=drivers.reason(error, connection)
                )
                raise Invalid("source_refused", message, field=field) from None
            # Its text could now quote a row.
            name = type(getattr(error, "orig", error)).__name__
            message = Message("The database failed while it was being read (%(error)s).", error=name)
            raise Conflict("source_failed", message) from None
