"""Rows sent as JSON, packed as a source's are."""

import json
import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.data.uploads import Upload
from release.tables.deliveries import CELL_END, DELETED, ROW_END, Delivery
from release.tables.schema import Field
from release.tables.words import fold

MAX_ROWS, MAX_COLUMNS = 10_000, 500
_SEPARATORS = re.compile(f"[{CELL_END}{ROW_END}]")
Rows = Sequence[dict[str, Any]]


def _text(cell: Any, number: int, field: str) -> str:
    text = cell.strip() if isinstance(cell, str) else "" if cell is None else json.dumps(cell)
    if isinstance(cell, list | dict) or _SEPARATORS.search(text):
        message = Message("Row %(row)s holds a list, an object or a control character.", row=number)
        raise Invalid("invalid_rows", message, field=field)
    return text


def _frame(rows: Rows, columns: list[str], field: str) -> pl.DataFrame:
    for number, row in enumerate(rows, 1):
        # A name that is misspelt in one row would blank that cell.
        if row.keys() != rows[0].keys() or not row:
            message = Message("Row %(row)s must name the same columns as the others.", row=number)
            raise Invalid("invalid_rows", message, field=field)
    cells = {name: [_text(row.get(name), n, field) for n, row in enumerate(rows, 1)] for name in columns}
    return pl.DataFrame(cells, dict.fromkeys(columns, pl.String))


def pack(rows: Rows, deleted: Rows, fields: Sequence[Field] = ()) -> Upload:
    """Where there are only deletions, which need only their key, a dataset's other `fields` are added."""
    columns = [*dict.fromkeys(name for part in (rows, deleted) for row in part[:1] for name in row)]
    if not columns:
        raise Invalid("invalid_rows", Message("Send at least one row."), field="rows")
    odd = any(name in ("", DELETED) or name != name.strip() or not name.isprintable() for name in columns)
    if odd or len(columns) > MAX_COLUMNS:
        message = Message("A row has at most %(limit)s columns, each with a plain name.", limit=MAX_COLUMNS)
        raise Invalid("invalid_rows", message, field="rows")
    if rows and len(columns) > len(rows[0]):
        raise Invalid(
            "invalid_rows", Message("A deletion names a column that the rows lack."), field="deleted"
        )
    if not rows:
        named = set(map(fold, columns))
        columns += [each.name for each in fields if named.isdisjoint((fold(each.name), fold(each.title)))]
    kept, gone = _frame(rows, columns, "rows"), _frame(deleted, columns, "deleted")
    return Upload(Delivery(kept, deleted=gone).pack())
