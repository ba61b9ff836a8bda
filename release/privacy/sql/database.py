"""DuckDB, shut off from files and the network. A query sees only the frames that it is handed."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from threading import Timer

import duckdb
import polars as pl

from gateway.errors import Invalid
from release.privacy.sql.refusals import refuse

MAX_SECONDS = 20
MAX_MEMORY = "1GB"
SHUT_OFF: dict[str, str | bool | int | float | list[str]] = {
    "enable_external_access": False,
    "python_enable_replacements": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    # Rows would rest there in clear text.
    "temp_directory": "",
}
# The first two skip work by what the rows hold. The compiler orders joins itself, from public sizes.
_BY_THE_ROWS = "statistics_propagation,join_filter_pushdown,join_order,build_side_probe_side"


class _Stream:
    """A frame without its type, for which DuckDB would ask for PyArrow."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__()


@cache
def _database(_process: int, private: bool) -> duckdb.DuckDBPyConnection:
    """One for true rows and one for the rest. A forked child has none of its parent's threads."""
    database = duckdb.connect(config=SHUT_OFF | ({} if private else {"memory_limit": MAX_MEMORY}))
    if private:
        database.execute(f"SET disabled_optimizers = '{_BY_THE_ROWS}'")
    database.execute("SET lock_configuration = true")
    return database


def _fetch(cursor: duckdb.DuckDBPyConnection, sql: str, frames: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    for name, frame in frames.items():
        cursor.register(name, _Stream(frame))
    return pl.DataFrame(cursor.sql(sql))


def on_true_rows(sql: str, frames: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """With no limit that a row could reach: the worst case was weighed before the charge."""
    with _database(os.getpid(), True).cursor() as cursor:
        return _fetch(cursor, sql, frames)


def too_costly() -> Invalid:
    return refuse(
        "The query needs more than %(seconds)s seconds or %(memory)s. Ask for less.",
        seconds=MAX_SECONDS,
        memory=MAX_MEMORY,
    )


def failed(cause: str) -> Invalid:
    return refuse("The query failed: %(cause)s", cause=cause.partition("\n")[0][:200])


@contextmanager
def refusing() -> Iterator[None]:
    """Where there are no true rows, so that an error tells nothing."""
    try:
        yield
    # Polars reports an error that comes in the middle of the stream.
    except (duckdb.Error, pl.exceptions.PolarsError) as error:
        if re.search("Out of Memory|Interrupt", str(error), re.IGNORECASE):
            raise too_costly() from None
        raise failed(str(error)) from None


def on_open_rows(sql: str, frames: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """For public or noisy rows, whose errors tell nothing."""
    with refusing(), _database(os.getpid(), False).cursor() as cursor:
        timer = Timer(MAX_SECONDS, cursor.interrupt)
        timer.start()
        try:
            return _fetch(cursor, sql, frames)
        finally:
            timer.cancel()
