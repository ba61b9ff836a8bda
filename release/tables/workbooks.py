"""XLSX and XLS workbooks, opened in a process of their own."""

import io
import json
import re
import signal
import subprocess
import sys
import zipfile
from collections.abc import Collection
from pathlib import Path

import polars as pl

from gateway.errors import Invalid, TooLarge
from gateway.messages import Message
from release.tables import limits
from release.tables.grid import Grid, cells_from_csv

_ZIP = b"PK\x03\x04"
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _COMPOUND_FILE))


def read_workbook(data: bytes, sheet: str | None, expected: Collection[str]) -> Grid:
    unpacked = _unpacked_size(data) if data.startswith(_ZIP) else len(data)
    line, _, body = _convert(data, sheet, expected, unpacked).partition(b"\n")
    facts = json.loads(line)
    if refusal := facts.get("refusal"):
        kind = TooLarge if facts["status"] == TooLarge.status else Invalid
        raise kind(refusal["code"], Message.from_json(refusal["message"]), field=refusal["field"])
    cells = cells_from_csv(body, width=facts["width"]) if body else pl.DataFrame()
    copies: dict[int, list[int]] = {}
    for column, top, bottom in sorted(facts["merged_down"]):
        rows = copies.setdefault(column, [])
        # From the last one on, since a damaged file's merges may overlap without end.
        rows += range(max(top, rows[-1] if rows else 0) + 1, min(bottom + 1, cells.height))
    return Grid(cells, facts["name"], facts["sheets"], facts["spanning_rows"], copies)


def _unpacked_size(data: bytes) -> int:
    """Trusts the declared sizes. An archive that lies meets the limits on memory and time instead."""
    if limits.has_too_many_members(data):
        raise _damaged()
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise _damaged() from None
    if size > (most := limits.workbook_unpacked(len(data))):
        raise limits.too_large(
            "The workbook unpacks to more than the limit of %(limit)s MiB. Save the sheet as CSV.",
            limit=most // limits.MIB,
        )
    return size


def _convert(data: bytes, sheet: str | None, expected: Collection[str], unpacked: int) -> bytes:
    memory, seconds = limits.workbook_memory(unpacked), limits.workbook_seconds(unpacked)
    request = [sheet, list(expected), memory, seconds, limits.workbook_text(unpacked)]
    try:
        done = subprocess.run(
            [sys.executable, "-m", "release.tables.workbook_process"],
            input=json.dumps(request).encode() + b"\n" + data,
            capture_output=True,
            cwd=Path(__file__).parents[2],
            timeout=limits.MAX_WORKBOOK_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise _too_slow(limits.MAX_WORKBOOK_SECONDS) from None
    if done.returncode == -signal.SIGXCPU:
        raise _too_slow(seconds)
    if done.returncode == 0:
        return done.stdout
    if missing := re.search(rb"(?m)^ModuleNotFoundError: (.*)", done.stderr):  # No fault of the file's.
        raise ImportError(missing[1].decode())
    if b"Cell limit exceeded" in done.stderr:
        raise limits.too_many_cells(limits.MAX_WORKBOOK_CELLS)
    if b"memory allocation" in done.stderr or b"MemoryError" in done.stderr:
        raise limits.too_large(
            "Opening the workbook needs more than the limit of %(limit)s MiB of memory for its size. "
            "Delete any stray cells far below or beside the table, or save the sheet as CSV.",
            limit=memory // limits.MIB,
        )
    raise _damaged()


def _too_slow(seconds: int) -> TooLarge:
    return limits.too_large(
        "The workbook takes longer to open than the limit of %(limit)s seconds. Save the sheet as CSV.",
        limit=seconds,
    )


def _damaged() -> Invalid:
    message = Message(
        "The file is a damaged workbook, or another kind of document or archive. "
        "Open the table in a spreadsheet program and save it as XLSX or CSV."
    )
    return Invalid("unreadable_file", message, field="file")
