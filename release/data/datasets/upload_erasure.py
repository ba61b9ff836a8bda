"""Uploaded files that wait for their steward. They are as they came, so any cell may hold the number."""

import io
from collections.abc import Collection, Iterator
from contextlib import suppress

import polars as pl

from gateway import vault
from gateway.errors import Refusal
from release.data.datasets.members import is_number
from release.data.staging import StagedUpload
from release.data.suppression.erasure import DeletedSubject
from release.data.suppression.files import Changes
from release.tables.reading import Sheet, read_sheet
from release.tables.units import as_note


def _compact(cells: pl.Series) -> pl.Series:
    return cells.str.normalize("NFKC").str.replace_all(r"[\s\p{Cf}'‘’-]", "").str.to_uppercase()


def holds(cells: pl.Series, subject: DeletedSubject) -> pl.Series:
    compact = _compact(cells)
    found = compact.str.contains(subject.number, literal=True)
    if subject.is_person and subject.number[6:8] == "19":
        found |= compact == subject.number[:6] + subject.number[8:17]
    return found.fill_null(False)


def _whole_sheets(content: bytes, names: list[str]) -> Iterator[Sheet]:
    for name in names or [""]:
        with suppress(Refusal):  # Such as an empty sheet.
            yield read_sheet(content, sheet=name or None, header_row=0)


def _as_csv(sheet: Sheet, table: pl.DataFrame, rows: pl.Series) -> bytes:
    """Each row keeps its number, by which the steward finds it in their own copy."""
    if sheet.header_row:
        header = pl.DataFrame({name: [name] for name in table.columns})
        table, rows = pl.concat([header, table]), pl.Series([sheet.header_row, *rows])
    blank = pl.repeat(None, rows[-1] if len(rows) else 0, dtype=pl.String, eager=True)
    laid_out = pl.DataFrame([blank.alias(cells.name).clone().scatter(rows - 1, cells) for cells in table])
    out = io.BytesIO()
    laid_out.write_csv(out, include_header=False, include_bom=True, separator=sheet.separator or ",")
    # The rows that gave the units are gone, and without them 元 would be read as the schema's 万元.
    note = as_note(sheet.units) if table.width > 1 else ""
    return out.getvalue() + note.encode()


def without(
    staged: StagedUpload, subject: DeletedSubject, *, owner: str = "", expected: Collection[str] = ()
) -> Changes:
    """For a draft or a registry's change: the one table that is read, as CSV, if the file has the number.

    A row goes if the column `owner` has it, or if it is a person's and `owner` names nobody else.
    Elsewhere the cell is blanked.
    """
    if not staged.upload:
        return {}
    upload = staged.as_upload()
    try:
        sheet = upload.read(expected)
    except Refusal:  # It was read before, so an earlier deletion has emptied it.
        return {}
    everything = (cells for each in _whole_sheets(upload.content, sheet.sheets) for cells in each.frame)
    found = {cells.name: holds(cells, subject) for cells in sheet.frame}
    if not any(held.any() for held in found.values()) and not any(
        holds(cells, subject).any() for cells in everything
    ):
        return {}
    kept = pl.repeat(True, sheet.frame.height, eager=True)
    someone_else = is_number(_compact(sheet.frame[owner])) if owner else ~kept
    for name, held in found.items():
        if name == owner:
            kept &= ~held
        elif subject.is_person:
            kept &= ~held | someone_else
    table = pl.DataFrame([cells.set(found[cells.name], "") for cells in sheet.frame]).filter(kept)
    stored = vault.put(staged.folder, _as_csv(sheet, table, sheet.row_numbers.filter(kept)))
    return {"upload": stored, "sheet": "", "header_row": sheet.header_row}
