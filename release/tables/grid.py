"""A file's cells as a spreadsheet would show them, before any row is taken for the header."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest

import polars as pl

from release.tables import limits
from release.tables.words import PADDING

# Short of memory, Polars spills frames to a temporary folder in clear. No frame reaches this size.
os.environ["POLARS_OOC_SPILL_MIN_BYTES"] = str(2**50)
pl.Config.reload_env_vars()

_BATCH = 5_000
_TRIMMED = pl.all().fill_null("").str.strip_chars(PADDING)


@dataclass(frozen=True)
class Grid:
    """`cells` is trimmed text with no nulls, and its first row is the file's row 1."""

    cells: pl.DataFrame
    name: str | None = None
    sheets: list[str] = field(default_factory=list)
    # Rows, counted from 0, that hold a cell merged across several columns.
    spanning_rows: Sequence[int] = ()
    # By column, the rows that only repeat a cell merged down from above. Both are counted from 0.
    copies: Mapping[int, Sequence[int]] = field(default_factory=dict)
    # Delimited text only: the separator, and how many fields each of the first rows has.
    separator: str | None = None
    field_counts: Sequence[int] = ()


def stacked(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Narrower parts are filled with blanks. No cell is copied."""
    parts = [part for part in parts if part.height]
    if not parts:
        return pl.DataFrame()
    names = max(parts, key=lambda part: part.width).columns
    filled = (part.with_columns(pl.lit("").alias(name) for name in names[part.width :]) for part in parts)
    return pl.concat(filled, rechunk=False)


def cells_from_rows(rows: Iterable[Sequence[str]], most: int, *, above: int = 0) -> pl.DataFrame:
    """Takes rows of any lengths, in batches so that few Python strings are alive at once.

    With the rows `above` them they may span `most` cells.
    """
    source = _within(rows, most, above)
    parts = []
    while batch := list(islice(source, _BATCH)):
        columns = list(zip_longest(*batch, fillvalue="")) or [("",) * len(batch)]
        part = pl.DataFrame([pl.Series(str(i), c, pl.String) for i, c in enumerate(columns)])
        parts.append(part.select(_TRIMMED))
    return stacked(parts)


def _within(rows: Iterable[Sequence[str]], most: int, above: int) -> Iterator[Sequence[str]]:
    width = 1
    for height, row in enumerate(rows, above + 1):
        if len(row) > width or height * width > most or height > limits.MAX_ROWS:
            width = max(width, len(row))
            limits.check_extent(height, width, most)
        yield row


def cells_from_csv(data: bytes, *, width: int, separator: str = ",") -> pl.DataFrame:
    """Takes well-formed UTF-8 CSV. Raises a Polars error if a row is wider than `width`."""
    names = [str(index) for index in range(width)]
    rows = pl.scan_csv(
        # Polars would unpack text that begins like a compressed file, as `x^2` does.
        separator.join(names).encode() + b"\n" + data,
        separator=separator,
        schema=dict.fromkeys(names, pl.String),
        truncate_ragged_lines=False,
        empty_string_is_null=False,
    )
    return rows.select(_TRIMMED).collect()
