"""The process that `public` starts. It has a limit on memory, since some functions pass DuckDB's."""

import json
import pickle
import resource
import sys
from decimal import Decimal
from typing import Any

import duckdb

_MAX_BYTES = 2 * 2**30


class _Stream:
    def __init__(self, frame: Any) -> None:
        self.__arrow_c_stream__ = lambda requested_schema=None: frame.__arrow_c_stream__()


def _run(sql: str, tables: dict[str, Any], settings: dict[str, Any], most_rows: int, most_bytes: int) -> str:
    database = duckdb.connect(config=settings)
    for name, frame in tables.items():
        database.register(name, _Stream(frame))
    try:
        if [each.type for each in database.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
            return json.dumps({"error": "It is not one SELECT."})
        found = database.sql(sql)
        rows = found.limit(most_rows + 1).fetchall()
    except duckdb.Error as error:
        return json.dumps({"error": str(error)})
    answer = {"columns": found.columns, "rows": rows if len(rows) <= most_rows else None}
    text = json.dumps(answer, default=lambda each: float(each) if isinstance(each, Decimal) else str(each))
    return text if len(text) <= most_bytes else json.dumps({"rows": None})


if __name__ == "__main__":
    job = pickle.load(sys.stdin.buffer)  # noqa: S301 - its parent wrote it
    resource.setrlimit(resource.RLIMIT_DATA, (_MAX_BYTES, _MAX_BYTES))
    sys.stdout.write(_run(*job))
