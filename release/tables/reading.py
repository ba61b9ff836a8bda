"""From the bytes of an uploaded file to a table of text. Nothing is written to disk."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.tables import headers, limits
from release.tables.asides import REASONS, find_asides
from release.tables.decoding import utf8_blocks
from release.tables.delimited import read_delimited
from release.tables.grid import Grid
from release.tables.headers import Header
from release.tables.progress import Progress, stage, unreported
from release.tables.webpages import is_markup, read_webpage
from release.tables.workbooks import is_workbook, read_workbook


@dataclass(frozen=True, slots=True)
class Skipped:
    row: int
    reason: Message
    # What a title or a banner says.
    text: str = field(default="", compare=False, repr=False)


@dataclass(frozen=True)
class Sheet:
    """`frame` is trimmed text with "" for blank. Rows are numbered as a spreadsheet shows them."""

    frame: pl.DataFrame
    row_numbers: pl.Series
    skipped: list[Skipped]
    name: str | None
    sheets: list[str]
    header_row: int
    separator: str | None = None


def read_sheet(
    data: bytes,
    *,
    sheet: str | None = None,
    header_row: int | None = None,
    expected: Collection[str] = (),
    progress: Progress = unreported,
) -> Sheet:
    """`header_row` is 0 for a file with no header. If it is None, `expected` names help to find it.

    A caller that keeps no reference to `data` lets a text file be freed before its cells are built.
    """
    limits.check_upload(len(data))
    if is_workbook(data):
        grid = read_workbook(data, sheet or None, expected)
    elif sheet:
        message = Message("The file is not a workbook, so it has no sheets. Leave the sheet's name blank.")
        raise Invalid("no_such_sheet", message, field="sheet")
    else:
        blocks, size = utf8_blocks(data), len(data)
        del data
        grid = _read_text(blocks, size, expected, stage(progress, 0, 0.85))
    progress(0.85)
    cells, numbers = _used_cells(grid)
    header = _locate_header(cells, numbers, header_row, expected)
    header_row = 0 if header.position is None else numbers[header.position]

    start = header.body + header.units
    above = {position: "title" if position < header.first else "tier" for position in range(header.body)}
    above |= {header.body: "units"} if header.units else {}
    skipped = [_skipped(numbers[p], kind, cells, p) for p, kind in above.items() if p != header.position]
    repeated = None if header.position is None else cells.row(header.position)
    cells, numbers = cells.slice(start), numbers.slice(start)

    names = dict(zip(cells.columns, header.names or [""] * cells.width, strict=True))
    used = _used_columns(cells, names)
    repeated = repeated and tuple(cell for key, cell in zip(names, repeated, strict=True) if key in used)
    cells = cells.select(used)
    asides = find_asides(cells, repeated, numbers.is_in([row + 1 for row in grid.spanning_rows]))
    aside = asides.is_not_null()
    if aside.any():
        found = zip(numbers.filter(aside), asides.drop_nulls(), aside.arg_true(), strict=True)
        skipped += [_skipped(row, kind, cells, position) for row, kind, position in found]
        cells, numbers = cells.filter(~aside), numbers.filter(~aside)
        cells = cells.select(_used_columns(cells, names) or cells.columns)

    limits.check_rows(cells.height)
    _check_overflow(grid, cells, numbers, header_row)
    cells.columns = headers.column_names(tuple(names[key] for key in cells.columns))
    return Sheet(cells, numbers, skipped, grid.name, grid.sheets, header_row, grid.separator)


def _skipped(row: int, kind: str, cells: pl.DataFrame, position: int) -> Skipped:
    text = " ".join(filter(None, cells.row(position))) if kind in ("title", "banner") else ""
    return Skipped(row, REASONS[kind], text)


def _read_text(blocks: Iterator[bytes], size: int, expected: Collection[str], progress: Progress) -> Grid:
    first = next(blocks, b"")
    blocks = chain([first], blocks)
    return (
        read_webpage(blocks, size) if is_markup(first) else read_delimited(blocks, size, expected, progress)
    )


def _used_cells(grid: Grid) -> tuple[pl.DataFrame, pl.Series]:
    """The rows that are not blank, and their numbers."""
    cells = grid.cells
    used = cells.select(pl.any_horizontal(pl.all() != "")).to_series() if cells.width else pl.Series([False])
    if not used.any():
        raise Invalid("empty_file", Message("The file is empty. Export or save it again."), field="file")
    if max(cells.select(pl.all().str.len_bytes().max()).row(0)) > limits.MAX_CELL_LENGTH:
        long = cells.select(pl.any_horizontal(pl.all().str.len_chars() > limits.MAX_CELL_LENGTH)).to_series()
        if long.any():
            raise limits.cell_too_long(long.arg_true()[0] + 1)
    return cells if used.all() else cells.filter(used), (used.arg_true().cast(pl.Int64) + 1).alias("row")


def _locate_header(
    cells: pl.DataFrame, numbers: pl.Series, header_row: int | None, expected: Collection[str]
) -> Header:
    if header_row is None:
        return headers.find_header(cells.head(headers.SAMPLE_ROWS).rows(), expected)
    if header_row == 0:
        return Header(None, (), 0, 0)
    position = numbers.index_of(header_row) if 0 < header_row <= numbers[-1] else None
    if position is None:
        message = Message(
            "Row %(row)s is blank or outside the table, so it cannot be the header. "
            "Give the number of the row that names the columns, or 0 if there is none.",
            row=header_row,
        )
        raise Invalid("no_such_row", message, field="header_row")
    return headers.header_at(cells.slice(position, headers.SAMPLE_ROWS).rows(), position)


def _used_columns(cells: pl.DataFrame, names: dict[str, str]) -> list[str]:
    return [key for key in cells.columns if names[key] or (cells[key] != "").any()]


def _check_overflow(grid: Grid, cells: pl.DataFrame, numbers: pl.Series, header_row: int) -> None:
    """An unquoted separator moves the rest of its row into the wrong columns."""
    if not 0 < header_row <= len(grid.field_counts):
        return
    beyond = [key for key in cells.columns if int(key) >= grid.field_counts[header_row - 1]]
    if beyond:
        message = Message(
            "Row %(row)s has more cells than the header in row %(header)s. "
            "Put quotation marks around any value that holds the separator, or name every column.",
            row=numbers.filter(cells.select(pl.any_horizontal(pl.col(beyond) != "")).to_series()).first(),
            header=header_row,
        )
        raise Invalid("ragged_row", message, field="file")
