"""Files that the commands without a database read and write."""

import json
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.tables import limits, persons
from release.tables.conform import conform, expected_names
from release.tables.reading import read_sheet
from release.tables.schema import Schema


def read(path: Path, limit: int) -> bytes:
    """One byte past the limit is enough for the file to be refused."""
    with Path(path).open("rb") as file:
        return file.read(limit + 1)


def load(path: Path, schema: Schema, sheet: str | None, header_row: int | None) -> pl.DataFrame:
    """As the gateway hands a method its rows: no person is more than one unit."""
    data = read(path, limits.MAX_UPLOAD_BYTES)
    cells = read_sheet(data, sheet=sheet, header_row=header_row, expected=expected_names(schema))
    table = conform(cells, schema, consume=True).table
    persons.check_rows_are_people(table, schema, cells.row_numbers, cells.frame)
    if schema.unit is None:
        return table
    return table.with_columns(persons.bounded_units(table[schema.unit], persons.owners(table, schema)))


def check_destination(out: Path, sources: tuple[Path, ...]) -> None:
    if out.is_dir() or not out.parent.is_dir():
        problem = Message("--out must name a file in a folder that exists, not “%(path)s”.", path=out)
    elif out.exists() and any(out.samefile(source) for source in sources):
        problem = Message("--out would overwrite the input “%(path)s”.", path=out)
    else:
        return
    raise Invalid("invalid_destination", problem, field="out")


def write(out: Path, data: bytes) -> None:
    """All or nothing: the file gets its name only once it is whole."""
    if out.exists() and not out.is_file():
        # A pipe or a device is written to, never replaced.
        out.write_bytes(data)
        return
    out = out.resolve()
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".trial-") as folder:
        draft = Path(folder, out.name)
        draft.write_bytes(data)
        draft.replace(out)


def check_folder(out: Path) -> None:
    """It must be new, or empty, or hold nothing but the package of an earlier trial."""
    if out.parent.is_dir() and (not out.exists() or (out.is_dir() and set(out.iterdir()) <= _earlier(out))):
        return
    problem = Message(
        "--out must name a .zip file, or a new or empty folder, in a folder that exists, not “%(path)s”.",
        path=out,
    )
    raise Invalid("invalid_destination", problem, field="out")


def _earlier(folder: Path) -> set[Path]:
    descriptor = folder / "datapackage.json"
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        package = json.loads(read(descriptor, limits.MAX_UPLOAD_BYTES))
        if "forecast" in package["privacy"]:
            return {descriptor, *(folder / each["path"] for each in package["resources"])}
    return set()


def write_folder(out: Path, contents: Mapping[str, bytes]) -> None:
    """Every file is whole before any takes its place."""
    check_folder(out)
    with tempfile.TemporaryDirectory(dir=out.resolve().parent, prefix=".trial-") as folder:
        for name, data in contents.items():
            Path(folder, name).write_bytes(data)
        out.mkdir(exist_ok=True)
        for earlier in out.iterdir():
            earlier.unlink()
        for name in contents:
            Path(folder, name).replace(out / name)
