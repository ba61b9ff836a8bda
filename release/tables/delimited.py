"""Text with commas, semicolons, tabs or pipes between its cells."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.tables import formulas, limits
from release.tables.grid import Grid, cells_from_csv, cells_from_rows, stacked
from release.tables.progress import Progress, stage
from release.tables.words import fold

# On a tie the earlier wins: commas turn up inside cells more often than the others do.
_SEPARATORS = "\t;|,"
_DECLARATION = re.compile(r'"?sep=([,;|\t])"?[,;\t ]*\n', re.IGNORECASE)
# From inside a quoted cell.
_REST_OF_ROW = re.compile(rb'[^"]*+"(?:[^"\n]++|"[^"]*+")*+\n')
_SAMPLE_ROWS = 200
_SAMPLE_LENGTH = 2**20


def read_delimited(source: Iterable[bytes], size: int, expected: Collection[str], progress: Progress) -> Grid:
    """Takes blocks of UTF-8 from a file of `size` bytes, and frees each once its cells are built."""
    blocks, lines = _gather(source, size, stage(progress, 0, 0.3))
    head = blocks[0][:_SAMPLE_LENGTH].decode(errors="ignore")
    if declared := _DECLARATION.match(head):
        # A spreadsheet hides this line, so it has no row number.
        separator, head = declared[1], head[declared.end() :]
        blocks[0] = blocks[0][len(declared[0].encode()) :]
    else:
        separator = _find_separator(head, {fold(name) for name in expected})
    counts = [len(row) for row in _sample(head, separator)]
    width, most = max([1, *counts]), limits.text_cells(size)
    limits.check_extent(lines, width, most)
    guarded = any(b"'" in block or b'="' in block for block in blocks)

    parts: list[pl.DataFrame] = []
    total, building = len(blocks), stage(progress, 0.3, 1)
    while blocks and (part := _plain_cells(blocks, width, separator)) is not None:
        parts.append(part)
        building(1 - len(blocks) / total)
    rest = _lines(blocks, lambda: building(1 - len(blocks) / total))
    done = sum(map(len, parts))
    cells = stacked([*parts, cells_from_rows(_rows(rest, separator, done), most, above=done)])
    if guarded:
        marked = [c.name for c in cells if c.str.starts_with("'").any() or c.str.starts_with("=").any()]
        cells = cells.with_columns(formulas.unguard(pl.col(marked)))
    return Grid(cells, separator=separator, field_counts=counts)


def _gather(source: Iterable[bytes], size: int, progress: Progress) -> tuple[deque[bytes], int]:
    """The blocks, and how many lines they hold."""
    blocks: deque[bytes] = deque()
    lines = 0
    for block in source:
        if blocks and not blocks[-1].endswith(b"\n"):
            raise limits.cell_too_long(lines + 1)
        blocks.append(block)
        lines += block.count(b"\n")
        limits.check_extent(lines, 1, limits.MAX_CELLS)
        progress(min(1, sum(map(len, blocks)) / (size or 1)))
    if blocks[-1].endswith(b"\n\n"):
        last = blocks.pop()
        blocks.append(last.rstrip(b"\n") + b"\n")
        lines -= len(last) - len(blocks[-1])
    return blocks, lines


def _plain_cells(blocks: deque[bytes], width: int, separator: str) -> pl.DataFrame | None:
    """Takes the first block, if Polars can read it."""
    if len(blocks) > 1 and blocks[0].count(b'"') % 2 and (rest := _REST_OF_ROW.match(blocks[1])):
        blocks[0], blocks[1] = blocks[0] + rest[0], blocks[1][rest.end() :]
    if _is_well_quoted(blocks[0], separator):
        with suppress(pl.exceptions.PolarsError):  # A later row is wider than the sample.
            cells = cells_from_csv(blocks[0], width=width, separator=separator)
            blocks.popleft()
            return cells
    return None


def _lines(blocks: deque[bytes], after_each: Callable[[], None]) -> Iterator[str]:
    while blocks:
        yield from io.TextIOWrapper(io.BytesIO(blocks.popleft()), encoding="utf-8", newline="")
        after_each()


def _sample(text: str, separator: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    with suppress(csv.Error):  # The full reading reports it, with its row.
        rows.extend(islice(reader, _SAMPLE_ROWS))
    return rows


def _find_separator(text: str, expected: set[str]) -> str:
    """The one that uncovers the expected names, or else cuts most rows into the same number of cells."""

    def score(separator: str) -> tuple[int, int, int]:
        rows = [row for row in _sample(text, separator) if any(row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        names = (
            max((len(expected.intersection(map(fold, row))) for row in rows), default=0) if expected else 0
        )
        if not widths or widths.total() * 3 < len(rows):
            return names, 0, separator == ","
        return names, *max((count, width) for width, count in widths.items())

    return max(filter(lambda mark: mark == "," or mark in text, _SEPARATORS), key=score)


def _is_well_quoted(data: bytes, separator: str) -> bool:
    """Polars is fast, but takes the inch mark in `5" disk` for a quote and would join rows."""
    if b'"' not in data:
        return True
    cell = f'(?:"(?:[^"]|"")*"|[^"\\n{separator}]*)'
    text = pl.Series([data]).cast(pl.String)
    return bool(text.str.contains(f"^{cell}(?:[\\n{separator}]{cell})*$").item())


def _rows(lines: Iterable[str], separator: str, done: int) -> Iterator[list[str]]:
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            done += 1
            yield row
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.cell_too_long(done + 1) from None
        message = Message(
            "A quotation mark in row %(row)s opens a cell but does not close it at the cell's end. "
            "Close or remove it, or save the file again from a spreadsheet.",
            row=done + 1,
        )
        raise Invalid("unreadable_file", message, field="file") from None
