"""SQL on public tables that is beyond the compiler. DuckDB runs it as it stands, in a process of its own."""

import json
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

import polars as pl

from release.privacy.sql import database
from release.privacy.sql.refusals import Unsupported, refuse
from release.privacy.sql.sources import Source
from release.privacy.sql.statement import MAX_CHARACTERS, MAX_ROWS, Statement
from release.privacy.sql.text import folded


def _rows(source: Source) -> pl.DataFrame:
    """A frame of its own, under the columns' names, with whole numbers as such."""
    columns = {}
    for place, field in enumerate(source.schema.fields):
        cells = source.public[f"c{place}"]
        columns[field.name] = cells.cast(pl.Int64) if field.dtype.is_integer() else cells
    return pl.DataFrame(columns)


def answer(statement: Statement) -> tuple[list[str], list[list[Any]]]:
    tables: dict[str, pl.DataFrame] = {}
    for source in statement.sources:
        tables |= dict.fromkeys((folded(source.name), source.name.lower()), _rows(source))
    settings = database.SHUT_OFF | {
        "memory_limit": database.MAX_MEMORY,
        "threads": 1,
        "lock_configuration": True,
    }
    job = pickle.dumps((statement.text, tables, settings, MAX_ROWS, MAX_CHARACTERS))
    command = [sys.executable, "-P", str(Path(__file__).with_name("public_process.py"))]
    try:
        # With no environment, where the keys may be.
        done = subprocess.run(  # noqa: S603 - a fixed command
            command,
            input=job,
            capture_output=True,
            timeout=database.MAX_SECONDS,
            env={"POLARS_MAX_THREADS": "1"},
            check=True,
        )
    except subprocess.SubprocessError:
        raise database.too_costly() from None
    found = json.loads(done.stdout, parse_constant=lambda _: None)
    if "error" in found:
        # The compiler names a mistake better, and in the reader's language.
        is_beyond = found.get("began") or isinstance(statement.refusal, Unsupported)
        raise (None if is_beyond else statement.refusal) or database.failed(found["error"])
    if found["rows"] is None:
        raise refuse(
            "The answer has more than %(limit)s rows. Add a filter, or LIMIT.", limit=f"{MAX_ROWS:,}"
        )
    return found["columns"], found["rows"]
