"""A section's spreadsheet: the template, and reading one that has been filled in."""

import io
from typing import Any

import polars as pl
import xlsxwriter
from django.utils.translation import gettext

from gateway.messages import Message
from gateway.translation import say
from release.data.archives import validation
from release.data.archives.columns import Choice, Column, Number, Year
from release.data.archives.sections import Section
from release.data.uploads import Upload, bad_file, check_has_rows
from release.tables import limits
from release.tables.amounts import Scale, parse_amounts, unit_of
from release.tables.cells import assumed_decimal, parse_years
from release.tables.conform import in_another_unit
from release.tables.headers import copy_name
from release.tables.reading import Sheet, split_deleted
from release.tables.units import COUNT, Unit
from release.tables.words import fold, is_placeholder
from release.tables.writing import to_csv

MAX_ROWS = 100_000
MAX_BYTES = 50 * limits.MIB
FORMATS = ("xlsx", "csv")
_UNREAD_AMOUNT = Message(
    "Write a plain number in the column's unit, or one that ends in 元, 万元 or 亿元. "
    "A currency sign does not tell which is meant."
)


def template(section: Section, file_format: str) -> bytes:
    columns = validation.columns_of(section)
    if file_format == "csv":
        return to_csv(pl.DataFrame(schema={column.title.chinese: pl.String for column in columns}))
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        bold, text = book.add_format({"bold": True}), book.add_format({"num_format": "@"})
        sheet = book.add_worksheet(section.title.chinese)
        sheet.freeze_panes(1, 0)
        for place, column in enumerate(columns):
            # As text, or a spreadsheet rounds an ID number to 15 digits.
            sheet.set_column(place, place, 22, None if isinstance(column, Number | Year) else text)
            sheet.write_string(0, place, column.title.chinese, bold)
            rule: dict[str, Any] = {"validate": "any"}
            if isinstance(column, Choice):
                rule = {"validate": "list", "source": [option.title.chinese for option in column.options]}
            advice = {"input_message": say(column.hint)}
            if not column.required:
                advice["input_title"] = gettext("(optional)")
            sheet.data_validation(1, place, MAX_ROWS, place, rule | advice)
    return out.getvalue()


def check_size(size: int = 0, rows: int = 0) -> None:
    if size > MAX_BYTES or rows > MAX_ROWS:
        raise limits.too_large(
            "A file for the archives has at most %(rows)s rows and %(size)s MiB. Send it in parts.",
            rows=f"{MAX_ROWS:,}",
            size=MAX_BYTES // limits.MIB,
        )


def _spellings(column: Column) -> list[str]:
    return [column.title.chinese, column.title.english, column.name]


def _match(columns: list[Column], sheet: Sheet) -> dict[str, str]:
    """Every column must be there: a misspelt one would blank its values in every record sent again."""
    present, headings = sheet.frame.columns, {}
    for column in columns:
        spellings = set(map(fold, _spellings(column)))
        found = [heading for heading in present if fold(heading).strip("*") in spellings]
        if not found and isinstance(column, Number):
            found = in_another_unit(sheet, column.title.chinese, column.title.english)
        if found[1:] or (found and copy_name(found[0], 2) in present):
            message = Message(
                "The file has more than one column named “%(column)s”. Rename or delete the wrong one.",
                column=found[0],
            )
            raise bad_file("repeated_column", message)
        if found:
            headings[column.name] = found[0]
    if absent := [c.title.chinese for c in columns if c.name not in headings and c is not validation.ACTION]:
        message = Message(
            "The file lacks these columns: %(columns)s. Use the headings of this section's template.",
            columns=", ".join(absent),
        )
        raise bad_file("missing_column", message)
    return headings


def id_column(section: Section, sheet: Sheet) -> str:
    return _match(validation.columns_of(section), sheet)["id"]


def _figures(cells: pl.Series, column: Year | Number, sheet: Sheet, decimal: str | None) -> list[Any]:
    if isinstance(column, Year):
        figures = parse_years(cells)
    else:
        scale = Scale(unit_of(column.title.chinese) or Unit(COUNT), sheet.units[cells.name])
        figures = parse_amounts(cells, scale, decimal=decimal, strict=False)
    unread = column.hint if isinstance(column, Year) or column.whole else _UNREAD_AMOUNT
    return [
        unread if text and figure is None else figure for text, figure in zip(cells, figures, strict=True)
    ]


def _typed(cells: pl.Series, column: Column, sheet: Sheet, decimal: str | None) -> list[Any]:
    """Values as JSON would give them, and a message in place of each that cannot be read."""
    if column is validation.ID or not column.required:
        # “无” and “—” are blanks, but "NA" may be an id.
        blanks = [text for text in cells.unique() if is_placeholder(text)]
        blanks = [
            text for text in blanks if column is not validation.ID or not (text.isascii() and text.isalpha())
        ]
        cells = cells.set(cells.is_in(blanks), "")
    if isinstance(column, Year | Number):
        return _figures(cells, column, sheet, decimal)
    return cells.str.strip_prefix("'").to_list()


def read(
    section: Section, upload: Upload, *, may_be_empty: bool = False
) -> tuple[list[validation.SentRecord], dict[str, Any]]:
    """The entries, and what was passed over."""
    columns: list[Column] = [*validation.columns_of(section)]
    sheet = upload.read([spelling for column in columns for spelling in _spellings(column)])
    check_size(rows=sheet.frame.height)
    kept, gone = split_deleted(sheet)
    if kept.frame.is_empty() and not gone.frame.is_empty():  # Deletions need only their ids.
        columns = [validation.ID]
    headings = _match(columns, sheet)
    if not may_be_empty:
        check_has_rows(sheet)
    figures = [sheet.frame[headings[c.name]] for c in columns if isinstance(c, Number)]
    decimal = assumed_decimal(figures, sheet.separator)
    typed = {
        c.name: _typed(sheet.frame[headings[c.name]], c, sheet, decimal)
        for c in columns
        if c.name in headings
    }
    if deleted := set(gone.row_numbers):
        actions = zip(sheet.row_numbers, typed.get("action", [""] * sheet.frame.height), strict=True)
        typed["action"] = ["remove" if row in deleted else action for row, action in actions]
    rows = (dict(zip(typed, cells, strict=True)) for cells in zip(*typed.values(), strict=True))
    skipped = sheet.skipped[: validation.MAX_NAMED]
    return validation.check_all(section, zip(sheet.row_numbers, rows, strict=True), headings, "file"), {
        "sheet": sheet.name,
        "ignored_columns": [name for name in kept.frame.columns if name not in headings.values()],
        "skipped": [{"row": row.row, "reason": row.reason.to_json()} for row in skipped],
    }
