"""The process that `public` starts. It has a limit on memory, since some functions pass DuckDB's."""

import json
import pickle
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from typing import Any

import duckdb
import sqlglot
from sqlglot.dialects.mysql import MySQL
from sqlglot.errors import ErrorLevel, SqlglotError

_MAX_BYTES = 2 * 2**30


class _Stream:
    def __init__(self, frame: Any) -> None:
        self.__arrow_c_stream__ = lambda requested_schema=None: frame.__arrow_c_stream__()


class _MySQL(MySQL):
    """With the standard's quotes, which the statement has by now."""

    class Tokenizer(MySQL.Tokenizer):
        QUOTES, IDENTIFIERS = ["'"], ['"']


def _spellings(sql: str) -> Iterator[str]:
    """As it stands, and then as if it were another database's. To MySQL, || means OR."""
    yield sql
    for dialect in ("postgres", _MySQL)[: 1 + ("||" not in sql)]:
        with suppress(SqlglotError):
            yield ";".join(sqlglot.transpile(sql, dialect, "duckdb", unsupported_level=ErrorLevel.RAISE))


def _answer(database: duckdb.DuckDBPyConnection, sql: str, most_rows: int) -> dict[str, Any]:
    if [each.type for each in database.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
        raise duckdb.InvalidInputException("It is not one SELECT.")
    found = database.sql(sql)
    rows = found.limit(most_rows + 1).fetchall()
    return {"columns": found.columns, "rows": _plain(rows) if len(rows) <= most_rows else None}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, datetime) and value.time() == time.min:
        return str(value.date())
    return float(value) if isinstance(value, Decimal) else value


def _run(sql: str, tables: dict[str, Any], settings: dict[str, Any], most_rows: int, most_bytes: int) -> str:
    database, errors = duckdb.connect(config=settings), []
    for name, frame in tables.items():
        database.register(name, _Stream(frame))
    for each in _spellings(sql):
        try:
            text = json.dumps(_answer(database, each, most_rows), default=str)
            return text if len(text) <= most_bytes else json.dumps({"rows": None})
        except (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException) as error:
            errors.append(error)
        except duckdb.Error as error:
            return json.dumps({"error": str(error), "began": True})
    return json.dumps({"error": str(errors[0])})


if __name__ == "__main__":
    job = pickle.load(sys.stdin.buffer)  # noqa: S301 - its parent wrote it
    resource.setrlimit(resource.RLIMIT_DATA, (_MAX_BYTES, _MAX_BYTES))
    sys.stdout.write(_run(*job))
