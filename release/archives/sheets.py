"""A section's spreadsheet: the template, and reading one that has been filled in."""

import io
import re
from typing import Any

import polars as pl
import xlsxwriter
from django.utils.translation import gettext

from gateway.errors import Invalid
from gateway.messages import Message
from gateway.web.text import say
from release.archives import entries
from release.archives.columns import Choice, Column, Number, Year
from release.archives.sections import Section
from release.tables import limits
from release.tables.cells import assumed_decimal, parse_dates, parse_numbers
from release.tables.headers import copy_name
from release.tables.reading import Sheet, read_sheet
from release.tables.words import fold, is_placeholder, whole_digits
from release.tables.writing import to_csv
from release.uploads import Upload

MAX_ROWS = 100_000
MAX_BYTES = 50 * limits.MIB
FORMATS = ("xlsx", "csv")
# Another unit or currency, which the general reader of numbers would drop without a word.
_OTHER_MONEY = r"[元$€£]"
_YEAR = re.compile(r"'?(\d{4})(?:\.0+|年度?|[-/年](?:0?[1-9]|1[0-2])月?)?")


def template(section: Section, file_format: str) -> bytes:
    columns = entries.columns_of(section)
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


def check_size(upload: Upload) -> None:
    if len(upload.content) > MAX_BYTES:
        raise _too_large()


def _too_large() -> Exception:
    return limits.too_large(
        Message(
            "A file for the archives has at most %(rows)s rows and %(size)s MiB. Send it in parts.",
            rows=f"{MAX_ROWS:,}",
            size=MAX_BYTES // limits.MIB,
        )
    )


def _spellings(column: Column) -> list[str]:
    return [column.title.chinese, column.title.english, column.name]


def _match(columns: list[Column], sheet: Sheet) -> dict[str, str]:
    """Every column must be there: a misspelt one would blank its values in every record sent again."""
    present, headings = sheet.frame.columns, {}
    for column in columns:
        spellings = set(map(fold, _spellings(column)))
        found = [heading for heading in present if fold(heading).strip("*") in spellings]
        if found[1:] or (found and copy_name(found[0], 2) in present):
            message = Message(
                "The file has more than one column named “%(column)s”. Rename or delete the wrong one.",
                column=found[0],
            )
            raise Invalid("repeated_column", message, field="file")
        if found:
            headings[column.name] = found[0]
    if absent := [c.title.chinese for c in columns if c.name not in headings and c is not entries.ACTION]:
        message = Message(
            "The file lacks these columns: %(columns)s. Use the headings of this section's template.",
            columns=", ".join(absent),
        )
        raise Invalid("missing_column", message, field="file")
    return headings


def _years(cells: pl.Series, column: Column) -> list[Any]:
    """A month or a whole date gives its year, whichever of day and month comes first."""
    distinct = cells.unique()
    days = parse_dates(distinct, day_first=True).fill_null(parse_dates(distinct, day_first=False))
    years: dict[str, Any] = {"": None}
    for text, day in zip(distinct, days, strict=True):
        if match := _YEAR.fullmatch(whole_digits(fold(text))):
            years[text] = int(match[1])
        elif text:
            years[text] = day.year if day else column.hint
    return [years[text] for text in cells]


def _numbers(cells: pl.Series, column: Number, decimal: str | None) -> list[Any]:
    bare = cells if column.whole else cells.str.replace(r"(\d)\s*万元?$", "${1}")
    wrong = bare.str.contains(_OTHER_MONEY) | bare.str.contains("[%％]")
    numbers = parse_numbers(bare.set(wrong, ""), decimal=decimal)
    return [
        column.hint if text and number is None else number
        for text, number in zip(cells, numbers, strict=True)
    ]


def _typed(cells: pl.Series, column: Column, decimal: str | None) -> list[Any]:
    """Values as JSON would give them, and a message in place of each that cannot be read."""
    if column is entries.ID or not column.required:
        # “无” and “—” are blanks, but "NA" may be an id.
        blanks = [text for text in cells.unique() if is_placeholder(text)]
        blanks = [
            text for text in blanks if column is not entries.ID or not (text.isascii() and text.isalpha())
        ]
        cells = cells.set(cells.is_in(blanks), "")
    if isinstance(column, Year):
        return _years(cells, column)
    if isinstance(column, Number):
        return _numbers(cells, column, decimal)
    return cells.str.strip_prefix("'").to_list()


def read(section: Section, upload: Upload) -> tuple[list[entries.Entry], dict[str, Any]]:
    """The entries, and what was passed over."""
    columns = entries.columns_of(section)
    expected = [spelling for column in columns for spelling in _spellings(column)]
    sheet = read_sheet(upload.content, sheet=upload.sheet, header_row=upload.header_row, expected=expected)
    if sheet.frame.height > MAX_ROWS:
        raise _too_large()
    headings = _match(columns, sheet)
    if sheet.frame.is_empty():
        raise Invalid("empty_file", Message("The file has a header but no rows of data."), field="file")
    figures = [sheet.frame[headings[c.name]] for c in columns if isinstance(c, Number)]
    decimal = assumed_decimal(figures, sheet.separator)
    typed = {c.name: _typed(sheet.frame[headings[c.name]], c, decimal) for c in columns if c.name in headings}
    rows = (dict(zip(typed, cells, strict=True)) for cells in zip(*typed.values(), strict=True))
    skipped = sheet.skipped[: entries.MAX_NAMED]
    return entries.check_all(section, zip(sheet.row_numbers, rows, strict=True), headings, "file"), {
        "sheet": sheet.name,
        "ignored_columns": [name for name in sheet.frame.columns if name not in headings.values()],
        "skipped": [{"row": row.row, "reason": row.reason.to_json()} for row in skipped],
    }
