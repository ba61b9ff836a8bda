"""From a sheet of text to a table within its schema's domains, with a report of what was changed."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.tables import formulas, id_spelling
from release.tables.amounts import Scale, parse_amounts, unit_of
from release.tables.cells import (
    ambiguous,
    assumed_decimal,
    distinct_cells,
    has_thousands_points,
    looked_up,
    parse_dates,
    parse_numbers,
    parse_years,
)
from release.tables.headers import copy_name
from release.tables.limits import MAX_BOUND
from release.tables.merged_cells import is_shared
from release.tables.progress import Progress, stage, unreported
from release.tables.reading import Sheet
from release.tables.schema import Field, Kind, Role, Schema
from release.tables.units import Stated, split_heading
from release.tables.words import fold, is_placeholder

MAX_DETAILS = 50
_FIRST_ROWS = 5
_OTHER = ("其他", "其它", "other", "others")
# Fewer than for other columns: "Nan" and "NA" can be someone's name or code.
_NO_IDENTIFIER = r"^(?:[-—–/\\?]+|暂?无|未知|不详|(?i:#?n/a|null)|NaN|#[A-Z/0]+[!?])$"


@dataclass(frozen=True)
class ColumnReport:
    """Each cell is in one count at most.

    `first_rows` are rows where a value was changed or, if none was, where one is missing.
    """

    name: str
    missing: int
    clamped: int
    # What clamping took off a number column's sum.
    clamped_off: float | None
    undeclared: int
    unreadable: int
    first_rows: list[int]
    # Years and dates beyond the bounds, which become missing. Stored reports may lack these last two.
    outside: int = 0
    # How far clamping moved the values, as a share of their total. Signs are dropped, so nothing cancels.
    clamped_share: float = 0.0


@dataclass(frozen=True)
class ImportReport:
    rows: int
    ignored_columns: list[str]
    columns: list[ColumnReport]


@dataclass(frozen=True)
class Conformed:
    table: pl.DataFrame
    report: ImportReport


def expected_names(schema: Schema) -> list[str]:
    """What to give `read_sheet` as `expected`."""
    return [name for field in schema.in_file for name in (field.name, field.title) if name]


def other_category(field: Field) -> str | None:
    """Where undeclared categories go, if the schema has such a place."""
    return next((name for name in field.categories if fold(name) in _OTHER), None)


def conform(
    sheet: Sheet,
    schema: Schema,
    progress: Progress = unreported,
    *,
    consume: bool = False,
    partial: bool = False,
    empty: bool = False,
) -> Conformed:
    """`consume` takes each column out of the sheet once it is read, which frees its memory.

    A unit that is looked up is left for `linked_rows.link_rows` to add. If the sheet is a `partial` table,
    its few rows may all have a new value in one column. It may have no rows if `empty`.
    """
    schema = replace(schema, fields=schema.in_file)
    sources = match_columns(sheet, schema)
    if sheet.frame.is_empty() and not empty:
        message = Message("The file has a header but no rows of data.")
        raise Invalid("empty_file", message, field="file")

    def text_of(field: Field) -> pl.Series:
        return _text(sheet.frame.get_column(sources[field.name]), field, schema)

    numeric = [field for field in schema.fields if field.kind in (Kind.INTEGER, Kind.NUMBER)]
    for field in numeric:
        _check_unmerged(field, sheet.merged.get(sources[field.name]))
    decimal = assumed_decimal(list(map(text_of, numeric)), sheet.separator)
    ignored = [name for name in sheet.frame.columns if name not in sources.values()]
    columns, reports = [], []
    for done, field in enumerate(schema.fields):
        text = text_of(field)
        if consume:
            sheet.frame.drop_in_place(sources[field.name])
        step = stage(progress, done / len(schema.fields), (done + 1) / len(schema.fields))
        if field.name == schema.unit:
            values, report = _unit(text, field, sheet.row_numbers, step)
        else:
            values, report = _column(
                text, field, sheet.row_numbers, decimal, sheet.units.get(sources[field.name]), partial=partial
            )
        columns.append(values.cast(field.dtype).alias(field.name))
        reports.append(report)
        step(1)
    return Conformed(pl.DataFrame(columns), ImportReport(len(sheet.row_numbers), ignored, reports))


def parse_columns(sheet: Sheet, schema: Schema, names: Iterable[str]) -> pl.DataFrame:
    """Some columns as the file has them: null where unreadable, and never moved to a bound."""
    sources, fields = match_columns(sheet, replace(schema, fields=schema.in_file)), map(schema.field, names)
    texts = {field: _text(sheet.frame[sources[field.name]], field, schema) for field in fields}
    return pl.DataFrame(
        {f.name: parse_cells(text, f, ".").cast(f.dtype, strict=False) for f, text in texts.items()}
    )


def match_columns(sheet: Sheet, schema: Schema) -> dict[str, str]:
    """For each field, the file's column."""
    headers = sheet.frame.columns
    by_key = defaultdict(list)
    for header in headers:
        by_key[fold(header)].append(header)
    names = {fold(field.name) for field in schema.fields}
    sources: dict[str, str] = {}
    for field in schema.fields:
        found = by_key[fold(field.name)]
        if not found and field.title and fold(field.title) not in names:
            found = [header for header in by_key[fold(field.title)] if header not in sources.values()]
        if not found and field.kind in (Kind.INTEGER, Kind.NUMBER):
            taken = {*names, *(fold(other.title) for other in schema.fields), *map(fold, sources.values())}
            found = [
                each for each in in_another_unit(sheet, field.title, field.name) if fold(each) not in taken
            ]
        if not found:
            continue
        copy = copy_name(found[0], 2)
        rivals = found[1:] + ([copy] if copy in headers and fold(copy) not in names else [])
        if any(not sheet.frame[rival].equals(sheet.frame[found[0]]) for rival in rivals):
            message = Message(
                "The file has more than one column named “%(column)s”. Rename or delete the wrong one.",
                column=found[0],
            )
            raise Invalid("repeated_column", message, field="file")
        sources[field.name] = found[0]

    if not sources and sheet.header_row == 0 and len(headers) == len(schema.fields):
        return {field.name: header for field, header in zip(schema.fields, headers, strict=True)}
    # The file's own headers are not quoted: if the wrong row was taken for them, they are someone's data.
    if absent := [field.label for field in schema.fields if field.name not in sources]:
        message = Message(
            "The file lacks columns that the schema names: %(columns)s. "
            "Add or rename them, or choose the right sheet and header row.",
            columns=", ".join(absent[:10]) + (", …" if absent[10:] else ""),
        )
        details = [Message("There is no column “%(column)s”.", column=name) for name in absent[:MAX_DETAILS]]
        raise Invalid("missing_column", message, field="file", details=details)
    return sources


def in_another_unit(sheet: Sheet, *names: str) -> list[str]:
    """The file's columns that differ from one of these names only by a unit that can be converted."""
    wanted, stems = unit_of(*names), {split_heading(name)[0] for name in names if name}
    return [
        heading
        for heading, stated in sheet.units.items()
        if wanted
        and split_heading(heading)[0] in stems
        and any(unit.converts_to(wanted) for unit in ([stated.own] if stated.own else stated.general))
    ]


def _check_unmerged(field: Field, row: int | None) -> None:
    if row and not field.is_time and not is_shared(field.name, field.title):
        raise ambiguous(
            "A number in “%(column)s” is merged over row %(row)s and the row above, so it could count once "
            "or for each. Unmerge the cells, and give each row its own value or none.",
            column=field.label,
            row=row,
        )


def _text(cells: pl.Series, field: Field, schema: Schema) -> pl.Series:
    """The column with null for what the schema calls missing."""
    return _blanked(cells, cells.is_in(["", *schema.missing_values, *field.missing_values]))


def _blanked(cells: pl.Series, where: pl.Series) -> pl.Series:
    """Spares a copy of the column if there is nothing to blank."""
    return cells.set(where, None) if where.any() else cells


def _unit(
    text: pl.Series, field: Field, rows: pl.Series, progress: Progress
) -> tuple[pl.Series, ColumnReport]:
    text = _blanked(text, text.str.contains(_NO_IDENTIFIER).fill_null(False))
    values, causes = id_spelling.unify(text, field.format, progress)
    refused = values.is_null()
    if refused.any():
        blank = Message("The identifier is blank.")
        details = [
            Message("Row %(row)s: %(cause)s", row=row, cause=causes.get(cell, blank))
            for row, cell in zip(rows.filter(refused).head(MAX_DETAILS), text.filter(refused), strict=False)
        ]
        message = Message(
            "Column “%(column)s” must tell whose each row is. Rows where it does not: %(count)s. %(first)s",
            column=field.label,
            count=refused.sum(),
            first=details[0],
        )
        raise Invalid("invalid_unit", message, field="file", details=details)
    return values, ColumnReport(field.name, 0, 0, None, 0, 0, [])


def _column(
    text: pl.Series,
    field: Field,
    rows: pl.Series,
    decimal: str | None,
    stated: Stated | None,
    *,
    partial: bool,
) -> tuple[pl.Series, ColumnReport]:
    try:
        values = parse_cells(text, field, decimal, stated)
    except Invalid as error:
        message = Message("Column “%(column)s”: %(cause)s", column=field.label, cause=error.message)
        raise Invalid(error.code, message, field="file") from None
    failed = values.is_null() & text.is_not_null()
    if failed.any():
        failed &= ~text.is_in([cell for cell in text.filter(failed).unique() if is_placeholder(cell)])
    if failed.any() and values.null_count() == len(values) and not partial:
        raise _nothing_readable(field, rows.filter(failed))
    missing, changed = values.is_null() & ~failed, failed

    outside, clamped, clamped_off, share = 0, 0, None, 0.0
    if field.minimum is not None:
        bounded = values.clip(field.minimum, field.maximum)
        beyond = bounded.ne_missing(values)
        changed = failed | beyond
        if field.is_time:
            values, outside = _blanked(values, beyond), int(beyond.sum())
        else:
            # Each part is capped, so that absurd cells cannot add up to an infinity.
            capped = values.clip(-1e100, 1e100)
            moved = (capped - bounded).filter(beyond)
            values, clamped, clamped_off = bounded, len(moved), float(moved.sum())
            if clamped:
                distance = float(moved.abs().sum())
                share = distance / max(float(capped.abs().sum()), distance)
    elif other := other_category(field):
        values = pl.select(pl.when(failed).then(pl.lit(other, field.dtype)).otherwise(values)).to_series()
    count = int(failed.sum())
    undeclared, unreadable = (count, 0) if field.kind is Kind.CATEGORY else (0, count)
    first_rows = rows.filter(changed if changed.any() else missing).head(_FIRST_ROWS).to_list()
    return values, ColumnReport(
        field.name,
        int(missing.sum()),
        clamped,
        clamped_off,
        undeclared,
        unreadable,
        first_rows,
        outside,
        share,
    )


def parse_cells(
    text: pl.Series, field: Field, decimal: str | None, stated: Stated | None = None
) -> pl.Series:
    if field.kind is Kind.TEXT:
        return id_spelling.unify(text, field.format)[0] if field.role is Role.IDENTIFIER else text
    if field.kind is Kind.CATEGORY:
        return _categories(text, field)
    if field.kind is Kind.DATE:
        if not field.format:
            return parse_dates(text)
        dates = text.str.to_date(field.format, strict=False)
        dates = dates.set((dates.dt.year() < 1000).fill_null(False), None)  # Polars takes "23" for a year.
        day_first = field.format.index("%d") < field.format.index("%m")
        return dates.fill_null(parse_dates(text.set(dates.is_not_null(), None), day_first=day_first))
    if field.kind is Kind.INTEGER and decimal == "." and has_thousands_points(text):
        decimal = None
    decimal = "," if field.decimal_comma else decimal
    if field.is_time:
        numbers = parse_numbers(text, decimal=decimal)
        if isinstance(field.maximum, int | float) and field.maximum < 10_000 and numbers.has_nulls():
            numbers = numbers.fill_null(parse_years(text.set(numbers.is_not_null(), None)))
    else:
        numbers = parse_amounts(text, Scale.of(field, stated), decimal=decimal)
    if field.kind is not Kind.INTEGER:
        return numbers
    unreadable = numbers % 1 != 0
    if field.maximum is None:
        unreadable |= numbers.abs() > MAX_BOUND
    return numbers.set(unreadable.fill_null(False), None)


def _categories(text: pl.Series, field: Field) -> pl.Series:
    """An exact match wins. A looser one counts only if it points to a single category."""
    names = list(field.categories)
    pairs = [*zip(names, names, strict=True), *zip(formulas.unguard_all(names), names, strict=True)]
    pairs += field.spellings
    exact = dict(reversed(pairs))
    folded, numeric = _index(pairs, fold), _index(pairs, _as_number)
    distinct = distinct_cells(text)
    found = [exact.get(cell) or folded.get(fold(cell)) or numeric.get(_as_number(cell)) for cell in distinct]
    return looked_up(text, distinct, pl.Series(found, dtype=field.dtype))


def _index(pairs: Iterable[tuple[str, str]], key: Callable[[str], object]) -> dict[object, str]:
    groups = defaultdict(set)
    for spelling, category in pairs:
        groups[key(spelling)].add(category)
    return {value: group.pop() for value, group in groups.items() if value is not None and len(group) == 1}


def _as_number(text: str) -> Decimal | None:
    """Spreadsheets turn the code 0012 into 12, and other programs turn 1 into 1.0. 2016年 is 2016."""
    text = re.sub(r"^(\d{4})年度?$", r"\1", fold(text))
    return Decimal(text) if re.fullmatch(r"[+-]?[0-9]{1,15}(\.[0-9]+)?", text) else None


def _nothing_readable(field: Field, rows: pl.Series) -> Invalid:
    causes = {
        Kind.INTEGER: Message("The value is not a whole number."),
        Kind.NUMBER: Message("The value is not a number."),
        Kind.DATE: Message("The value is not a date with a day, a month and a four-digit year."),
        Kind.CATEGORY: Message("The value is not one of the schema's categories."),
        Kind.TEXT: Message("The identifier is invalid, or lost digits by being saved as a number."),
    }
    details = [
        Message("Row %(row)s: %(cause)s", row=r, cause=causes[field.kind]) for r in rows.head(MAX_DETAILS)
    ]
    message = Message(
        "Nothing in column “%(column)s” can be read as the schema declares it. "
        "Correct the column or the schema. %(first)s",
        column=field.label,
        first=details[0],
    )
    return Invalid("unreadable_column", message, field="file", details=details)
