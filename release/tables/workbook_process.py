"""The process that opens a workbook: the file on standard input, one sheet on standard output.

Calamine builds a sheet's whole rectangle, and aborts its process when memory runs out. A tiny file can ask
for gigabytes, so it runs here, under a memory limit, and not in a server or worker.
The output is a line of JSON and then the cells as CSV. Polars is not imported: this has to start quickly.
"""

import csv
import io
import json
import re
import resource
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from gateway.errors import Invalid, Refusal
from gateway.messages import Message
from release.tables import limits, number_formats
from release.tables.words import fold

Merge = tuple[tuple[int, int], tuple[int, int]]

# Excel encrypts a workbook with this when only its structure is protected, and opens it without asking.
_BUILT_IN_KEY = "VelvetSweatshop"
_EMPTY, _COVER, _TABLE, _WANTED = range(4)
_COVER_NAME = re.compile(r"封面|(?:填[表写报]|使用|数据)?说明|readme|cover|instructions|about")
_TITLE = re.compile(r"\S+ \S+ \S|[\u4e00-\u9fff]{11}|[:：]")  # Too wordy for a column's name.


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        # A spreadsheet keeps 15 digits. Padding the rest with zeros would pass off a damaged ID as whole.
        text = f"{value:.15G}"
        return f"{Decimal(text):f}" if "E-" in text else text
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ", "seconds")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, CellError):
        return str(value)
    return str(value.isoformat())


def _open_sheet(book: CalamineWorkbook, name: str) -> tuple[CalamineSheet, list[Merge]]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def _choose(
    book: CalamineWorkbook, wanted: str | None, expected: set[str]
) -> tuple[list[str], CalamineSheet, list[Merge]]:
    tabs = [tab for tab in book.sheets_metadata if tab.typ == SheetTypeEnum.WorkSheet]
    names = [tab.name for tab in tabs]
    if wanted is None:
        candidates = [tab.name for tab in tabs if tab.visible == SheetVisibleEnum.Visible] or names
    else:
        loose = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
        candidates = [wanted] if wanted in names else loose
    if not candidates:
        message = Message(
            "The workbook has no sheet named “%(name)s”. Choose one of: %(sheets)s.",
            name=wanted or "",
            sheets=", ".join(names),
        )
        raise Invalid("no_such_sheet", message, field="sheet")
    best, merit = candidates[0], 0
    for name in candidates:
        sheet, merges = _open_sheet(book, name)
        found = _merit(sheet, expected)
        if found == _WANTED or len(candidates) == 1:
            return names, sheet, merges
        if found > merit:
            best, merit = name, found
    return names, *_open_sheet(book, best)


def _merit(sheet: CalamineSheet, expected: set[str]) -> int:
    """A sheet with the expected names beats a table, which beats a cover, which beats an empty sheet."""
    if sheet.end is None:
        return _EMPTY
    limits.check_extent(sheet.end[0] + 1, sheet.width, limits.MAX_WORKBOOK_CELLS)
    rows = [{fold(cell_text(value)) for value in row} - {""} for row in sheet.to_python(nrows=50)]
    if expected and any(len(row & expected) >= min(2, len(expected), sheet.width) for row in rows):
        return _WANTED
    lines = [row for row in rows if row]
    brief = len(lines) <= 10 and all(len(row) == 1 for row in lines)
    titled = len(lines) < 2 or any(_TITLE.search(cell_text(value)) for value in sheet.to_python(nrows=1)[0])
    if _COVER_NAME.fullmatch(fold(sheet.name)) or (brief and titled):
        return _COVER
    return _TABLE if expected else _WANTED


def _merged_down(sheet: CalamineSheet, merges: list[Merge]) -> list[tuple[int, int, int]]:
    """Each one's column, counted from the first that is used, and its first and last rows."""
    left = sheet.start[1] if sheet.start else 0
    down = ((column - left, top, bottom) for (top, column), (bottom, _) in merges if bottom > top)
    return [merge for merge in down if 0 <= merge[0] < sheet.width]


def _rows(
    sheet: CalamineSheet, merges: list[Merge], displays: number_formats.Displays, room: int
) -> Iterator[list[str]]:
    """From row 1 and the first used column. A cell merged down several rows is given in each of them."""
    left = sheet.start[1] if sheet.start else 0
    starting = defaultdict(list)
    for column, top, bottom in _merged_down(sheet, merges):
        starting[top].append((column, bottom))
    carried: list[tuple[int, int, str]] = []
    cells: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for index, values in enumerate(cells):
        row = [value if type(value) is str else cell_text(value) for value in values]
        for column, display in displays.pop(index, {}).items():
            if 0 <= column - left < len(row) and type(values[column - left]) in (int, float):
                row[column - left] = display.text(row[column - left])
        carried = [entry for entry in carried if entry[1] >= index]
        for column, _, text in carried:
            row[column] = row[column] or text
        # Shared strings and merged cells multiply text, which would pile up in the uncapped parent process.
        room -= sum(map(len, row))
        if room < 0:
            raise MemoryError
        carried += [(column, bottom, row[column]) for column, bottom in starting.get(index, ())]
        yield row


def _decrypted(data: bytes) -> bytes:
    import msoffcrypto

    # It would pass the clear workbook through a temporary file.
    vars(tempfile)["TemporaryFile"] = io.BytesIO
    file, out = msoffcrypto.OfficeFile(io.BytesIO(data)), io.BytesIO()
    try:
        file.load_key(password=_BUILT_IN_KEY)
        file.decrypt(out)
    except msoffcrypto.exceptions.InvalidKeyError:
        message = Message("The workbook is protected by a password. Save a copy without one.")
        raise Invalid("unreadable_file", message, field="file") from None
    return out.getvalue()


def _open(data: bytes) -> tuple[CalamineWorkbook, bytes]:
    try:
        return CalamineWorkbook.from_filelike(io.BytesIO(data)), data
    except CalamineError:  # It takes some encrypted workbooks for damaged ones.
        data = _decrypted(data)
        return CalamineWorkbook.from_filelike(io.BytesIO(data)), data


def _convert(data: bytes, wanted: str | None, expected: set[str], room: int, out: io.TextIOBase) -> None:
    book, data = _open(data)
    names, sheet, merges = _choose(book, wanted, expected)
    spanning = [top for (top, left), (_, right) in merges if right - left + 1 > max(1, sheet.width / 2)]
    facts = {"name": sheet.name, "sheets": names, "width": sheet.width, "spanning_rows": spanning}
    print(json.dumps(facts | {"merged_down": _merged_down(sheet, merges)}), file=out)
    if sheet.end is not None:
        rows = _rows(sheet, merges, number_formats.displays(data, sheet.name), room)
        csv.writer(out, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(rows)


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would put the file on disk in clear.
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))  # And so would any library's temporary file.
    wanted, expected, memory, seconds, room = json.loads(sys.stdin.buffer.readline())
    with suppress(ValueError):  # A stricter limit is already in force.
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 1))
    with io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8", errors="replace", newline="") as out:
        try:
            _convert(sys.stdin.buffer.read(), wanted, set(map(fold, expected)), room, out)
        except Refusal as error:
            refusal = {"code": error.code, "field": error.field, "message": error.message.to_json()}
            print(json.dumps({"refusal": refusal, "status": error.status}), file=out)


if __name__ == "__main__":
    main()
