"""From the bytes of an uploaded file to a table of text. Nothing is written to disk."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.tables import deliveries, headers, limits
from release.tables.decoding import utf8_blocks
from release.tables.delimited import read_delimited
from release.tables.grid import Grid
from release.tables.headers import Header
from release.tables.html_tables import is_markup, read_webpage
from release.tables.merged_cells import count_amounts_once
from release.tables.non_data_rows import REASONS, find_non_data
from release.tables.progress import Progress, stage, unreported
from release.tables.row_kinds import Row, figure_columns
from release.tables.units import UNIT_COLUMN, Stated, Unit, parse_unit, split_heading, stated_units
from release.tables.words import fold
from release.tables.workbooks import is_workbook, read_workbook

# With its titles and units, a header has no more rows than this.
_HEADER_ROWS = 10
_SUSPECTS = 200


@dataclass(frozen=True, slots=True)
class Skipped:
    row: int
    reason: Message
    # What a title, a banner or a note says.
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
    # By column. What the header, a row of units or a caption says that its numbers are in.
    units: Mapping[str, Stated] = field(default_factory=dict)
    # By column, the first row that repeats a figure merged down from above. Amounts are not repeated.
    merged: Mapping[str, int] = field(default_factory=dict)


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
    if deliveries.is_packed(data):
        return sheet_of(deliveries.unpack(data))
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
    top = cells.head(start).tail(_HEADER_ROWS)
    cells, numbers = cells.slice(start), numbers.slice(start)

    names = dict(zip(cells.columns, header.names or [""] * cells.width, strict=True))
    used = _used_columns(cells, names)
    owns = dict(zip(cells.columns, header.stated or [None] * cells.width, strict=True))
    cells = cells.select(used)
    non_data = find_non_data(
        cells, top.select(used).rows(), numbers.is_in([row + 1 for row in grid.spanning_rows])
    )
    if header.position is not None:
        _check_one_table(cells, numbers, non_data, tuple(names[key] for key in used))
    aside = non_data.is_not_null()
    if aside.any():
        found = zip(numbers.filter(aside), non_data.drop_nulls(), aside.arg_true(), strict=True)
        skipped += [_skipped(row, kind, cells, position) for row, kind, position in found]
        cells, numbers = cells.filter(~aside), numbers.filter(~aside)
        cells = cells.select(_used_columns(cells, names) or cells.columns)

    limits.check_rows(cells.height)
    _check_overflow(grid, cells, numbers, header_row)
    named = dict(
        zip(cells.columns, headers.column_names(tuple(names[key] for key in cells.columns)), strict=True)
    )
    cells.columns = list(named.values())
    titles = [line.text for line in skipped if line.reason is REASONS["title"]]
    notes = [line.text for line in skipped if line.reason in (REASONS["note"], REASONS["continued"])]
    units = stated_units(
        {name: owns[key] for key, name in named.items()}, titles, notes, _units_by_row(cells)
    )
    copies = {
        named[str(key)]: [row + 1 for row in rows] for key, rows in grid.copies.items() if str(key) in named
    }
    cells, merged = count_amounts_once(cells, numbers, copies, units)
    return Sheet(cells, numbers, skipped, grid.name, grid.sheets, header_row, grid.separator, units, merged)


def sheet_of(cells: pl.DataFrame) -> Sheet:
    """For text whose columns are known. Its rows are numbered from 1, as in a list."""
    numbers = pl.int_range(1, cells.height + 1, eager=True).alias("row")
    units = stated_units({name: split_heading(name)[1] for name in cells.columns}, [], [], ())
    return Sheet(cells, numbers, [], None, [], 1, ",", units)


def split_deleted(sheet: Sheet) -> tuple[Sheet, Sheet]:
    """The rows to add or replace, and those to remove."""
    flags = sheet.frame.get_column(deliveries.DELETED, default=pl.repeat("", sheet.frame.height, eager=True))
    if not flags.is_in(["", "1"]).all():
        message = Message("The column “#deleted” holds 1 in a row to remove, and is otherwise blank.")
        raise Invalid("unknown_flag", message, field="file")
    cells = sheet.frame.drop(deliveries.DELETED, strict=False)
    kept, gone = (
        replace(sheet, frame=cells.filter(rows), row_numbers=sheet.row_numbers.filter(rows))
        for rows in (flags == "", flags != "")
    )
    return kept, gone


def _units_by_row(cells: pl.DataFrame) -> tuple[Unit, ...]:
    """Units of money, from a column such as 计量单位. One named 单位 more often holds organizations."""
    columns = (column for column in cells if UNIT_COLUMN.fullmatch(fold(column.name)))
    short = (cell for each in columns for cell in each.filter(each.str.len_chars() < 8).unique().sort())
    return tuple(dict.fromkeys(unit for unit in map(parse_unit, short) if unit and unit.is_money))


def _check_one_table(cells: pl.DataFrame, numbers: pl.Series, non_data: pl.Series, names: Row) -> None:
    """A continuation with other columns would put its figures under the first part's names."""
    if cells.width < 2:
        return
    records = non_data.is_null()
    # The row after each 续表 and its captions, which is no record if the same header is repeated.
    rows = (~non_data.is_in(["note", "banner"]).fill_null(False)).arg_true()
    announced = rows.filter((non_data.gather(rows) == "continued").shift(1).fill_null(False)).head(_SUSPECTS)
    restarts = (cells.to_series() == names[0]) & bool(names[0])
    suspects = [p for p in sorted({*announced, *restarts.arg_true().head(_SUSPECTS)}) if records[p]]
    for position in suspects:
        figures = figure_columns(cells.head(min(position, headers.SAMPLE_ROWS)).rows())
        after_gap = position and numbers[position] - numbers[position - 1] > 1
        renamed = restarts[position] and (after_gap or position in announced)
        if renamed or headers.is_another_header(cells.row(position), names, figures):
            message = Message(
                "Row %(row)s begins a continued or second table, with other columns than the first. "
                "Put its columns beside the first part, under one header, or give it a file of its own.",
                row=numbers[position],
            )
            raise Invalid("second_table", message, field="file")


def _skipped(row: int, kind: str, cells: pl.DataFrame, position: int) -> Skipped:
    text = (
        " ".join(filter(None, cells.row(position)))
        if kind in ("title", "banner", "note", "continued")
        else ""
    )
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
    top = max(0, position - _HEADER_ROWS)
    header = headers.header_at(cells.slice(top, headers.SAMPLE_ROWS).rows(), position - top, expected)
    return replace(header, position=position, first=header.first + top, body=header.body + top)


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
