"""What a cell's text means. The parsers take a whole column, since its cells explain one another."""

import re
from collections.abc import Sequence
from datetime import date, timedelta

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.tables.progress import SLICE_ROWS, in_slices
from release.tables.words import PADDING, fold, whole_digits


def tidy(cells: pl.Series) -> pl.Series:
    return cells.str.normalize("NFKC").str.strip_chars(PADDING + "'")


def distinct_cells(cells: pl.Series) -> pl.Series:
    """In the order in which they first appear, and without null."""
    parts = [part.unique(maintain_order=True) for part in in_slices(cells)]
    return pl.concat(parts).unique(maintain_order=True).drop_nulls()


def looked_up(cells: pl.Series, spelled: pl.Series, values: pl.Series) -> pl.Series:
    """For each cell, the value that stands beside its spelling, or null."""
    parts = in_slices(cells) if len(spelled) < SLICE_ROWS else [cells]
    found = (part.replace_strict(spelled, values, default=None, return_dtype=values.dtype) for part in parts)
    return pl.concat([part.cast(values.dtype) for part in found], rechunk=False)


def ambiguous(template: str, /, **values: object) -> Invalid:
    return Invalid("ambiguous_values", Message(template, **values), field="file")


# Numbers

_WITH_POINT = r"^[+-]?(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d*)?(?:[eE][+-]?\d+)?$"
_UNIT = r"\s*[%‰\p{Han}]+$"
_WITH_COMMA = r"^[+-]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,\d+)?(?:[eE][+-]?\d+)?$"


def parse_numbers(cells: pl.Series, *, decimal: str | None = ".", cast: pl.Series | None = None) -> pl.Series:
    """Finite Float64, null where unreadable. Raises Invalid rather than guess between two readings.

    `decimal` is the mark that settles `1,234` and `1.234`, or None to refuse them.
    `cast` is the cells as floats, if the caller has them. Units are for `amounts.parse_amounts`.
    """
    numbers = cells.cast(pl.Float64, strict=False) if cast is None else cast
    unusual = (numbers.is_null() & (cells != "")).fill_null(False)
    if decimal != "." or unusual.any():
        # Among decimal points, a few dashes or thousands separators leave the plain numbers as they are.
        apart = decimal == "." and not _has_decimal_commas(cells.filter(unusual))
        spelled = distinct_cells(cells.filter(unusual) if apart else cells)
        values = _parse_spelled_numbers(spelled, decimal)
        read = looked_up(cells, spelled, values)
        numbers = numbers.fill_null(read) if apart else read
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def decimal_marks(cells: pl.Series) -> set[str]:
    """The decimal marks that some cell shows beyond doubt."""
    parts = in_slices(cells)
    return {mark for part in parts for mark in _evidence(_bare(part.unique()).str.replace(_UNIT, ""))}


def assumed_decimal(columns: Sequence[pl.Series], separator: str | None) -> str | None:
    """What a file's number columns, taken together, give `parse_numbers` as `decimal`."""
    # Semicolons separate the cells where commas mark decimals, so there `1,234` needs evidence.
    if separator == ";":
        marks = {mark for cells in columns for mark in decimal_marks(cells)}
        return marks.pop() if len(marks) == 1 else None
    commas = any(map(_has_decimal_commas, columns))
    return None if commas and not any("." in decimal_marks(cells) for cells in columns) else "."


def _has_decimal_commas(cells: pl.Series) -> bool:
    candidates = cells.filter(cells.str.contains("[,，﹐︐]"))
    return not candidates.is_empty() and "," in decimal_marks(candidates)


def has_thousands_points(cells: pl.Series) -> bool:
    """Whether a column of whole numbers holds a `1.500`, beside which `2.000` may well not be 2."""
    dotted = cells.filter(cells.str.contains(r"^[+-]?[1-9]\d{0,2}\.\d{3}$"))
    return not dotted.str.ends_with("000").all() and "." not in decimal_marks(cells)


def _bare(cells: pl.Series) -> pl.Series:
    """Without currency signs and spaces, and with a plain leading minus."""
    return (
        tidy(cells)
        .str.replace_all(r"[−–‐]", "-")
        .str.replace(r"\s*[¥$€£]\s*", "")
        .str.replace(r"^\(\s*(\d[^()]*)\)$|^(\d.*)-$", "-${1}${2}")
        .str.replace_all(r"[ '’](\d{3})\b", "${1}")
        .str.replace(r"^([+-])\s+", "${1}")
    )


def _evidence(text: pl.Series) -> dict[str, str]:
    """For each decimal mark, a value that can be read only with it."""
    point, comma = text.str.contains(_WITH_POINT), text.str.contains(_WITH_COMMA)
    digits = text.str.contains(r"\d")
    only = {".": text.filter(point & ~comma & digits), ",": text.filter(comma & ~point)}
    return {mark: values[0] for mark, values in only.items() if len(values)}


def _parse_spelled_numbers(spelled: pl.Series, decimal: str | None) -> pl.Series:
    text = _bare(spelled)
    if _decimal_mark(text, decimal) == ",":
        readable = text.str.contains(_WITH_COMMA)
        text = text.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    else:
        readable = text.str.contains(_WITH_POINT)
        text = text.str.replace_all(",", "", literal=True)
    return text.cast(pl.Float64, strict=False).set(~readable, None)


def _decimal_mark(text: pl.Series, assumed: str | None) -> str:
    shown = _evidence(text)
    if len(shown) > 1:
        raise ambiguous(
            "The numbers mix two decimal marks, as in “%(point)s” and “%(comma)s”. "
            "Write them all with a decimal point and no thousands separators.",
            point=shown["."],
            comma=shown[","],
        )
    mark = next(iter(shown), assumed or ".")
    # One person's 1,5 must not change what everyone else's 1,200 means: that would be a leak.
    either = text.filter(text.str.contains(r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"))
    if mark != assumed and len(either):
        raise ambiguous(
            "The mark in “%(value)s” could stand for decimals or thousands. Write the numbers with a "
            "decimal point and no thousands separators, or declare decimal commas with “decimalChar”.",
            value=either[0],
        )
    return mark


# Dates

_ZONED = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)$"
_TIME = r"(?:[T\s,]+|(日)\s*)(?:[上下]午\s*)?\d{1,2}[:时点].*$"
_WEEKDAY = r"(?i)\s*\(?(?:星期|周)[一二三四五六日天]\)?|^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+"
_YEAR_FIRST = re.compile(r"(\d{4})\s*[-/.年 ]\s*(\d\d?)\s*[-/.月 ]\s*(\d\d?)\s*[日号.]?")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:\.0+|T?\d{6})?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})")
# Shorter serials, from before 1927, cannot be told from years.
_SERIAL = re.compile(r"([1-7]\d{4})(?:\.\d+)?")
_NAMED = (
    re.compile(r"(?P<day>\d\d?)(?:st|nd|rd|th)?[-/. ]*(?P<month>[a-z]{3,9})[-/., ]*(?P<year>\d{4})"),
    re.compile(r"(?P<month>[a-z]{3,9})[-/. ]*(?P<day>\d\d?)(?:st|nd|rd|th)?[-/., ]+(?P<year>\d{4})"),
)
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_NUMERALS = str.maketrans("〇○零一二三四五六七八九", "000123456789")
_YEAR = re.compile(r"'?(\d{4})(?:年度?|[届级]|[-/年](?:0?[1-9]|1[0-2])月?)?")
_EXCEL_EPOCH = date(1899, 12, 30)


def parse_dates(cells: pl.Series, *, day_first: bool | None = None) -> pl.Series:
    """Date, null where unreadable. Raises Invalid if the column does not show whether day or month leads.

    A time of day is dropped, after moving one that names its zone to China's.
    """
    spelled = distinct_cells(cells)
    days = _without_times(tidy(spelled))
    distinct = days.unique(maintain_order=True)
    if day_first is None:
        day_first = _is_day_first(distinct)
    dates = pl.Series([_parse_date(text, day_first) for text in distinct], dtype=pl.Date)
    return looked_up(cells, spelled, looked_up(days, distinct, dates))


def parse_years(cells: pl.Series) -> pl.Series:
    """Int64, null where unreadable. A month or a date gives its year, whichever of day and month leads."""
    spelled = distinct_cells(cells)
    days = parse_dates(spelled, day_first=True).fill_null(parse_dates(spelled, day_first=False))
    matches = (_YEAR.fullmatch(whole_digits(fold(text).translate(_NUMERALS))) for text in spelled)
    years = pl.Series([match and int(match[1]) for match in matches], dtype=pl.Int64)
    return looked_up(cells, spelled, years.fill_null(days.dt.year().cast(pl.Int64)))


def _without_times(text: pl.Series) -> pl.Series:
    zoned = text.str.contains(_ZONED)
    if zoned.any():
        moments = text.str.replace(" ", "T").str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", strict=False)
        local = moments.dt.convert_time_zone("Asia/Shanghai").dt.to_string("%Y-%m-%d").fill_null("")
        text = local.zip_with(zoned, text)
    return text.str.replace(_WEEKDAY, "").str.replace(_TIME, "${1}")


def _is_day_first(texts: pl.Series) -> bool:
    day_first, month_first, doubtful = [], [], []
    for text in texts.filter(texts.str.contains(f"^{_YEAR_LAST.pattern}$")):
        first, second, year = map(int, re.findall(r"\d+", text))
        as_day, as_month = _date(year, second, first), _date(year, first, second)
        if as_day and not as_month:
            day_first.append(text)
        elif as_month and not as_day:
            month_first.append(text)
        elif as_day != as_month:
            doubtful.append(text)
    if day_first and month_first:
        raise ambiguous(
            "Some dates put the day first, as in “%(day)s”, and some the month, as in “%(month)s”. "
            "Write them all year first, like 2024-01-31.",
            day=day_first[0],
            month=month_first[0],
        )
    if doubtful and not day_first and not month_first:
        raise ambiguous(
            "The date “%(value)s” could put the day or the month first, and no other date shows which. "
            "Write the dates year first, like 2024-01-31.",
            value=doubtful[0],
        )
    return bool(day_first)


def _parse_date(text: str, day_first: bool) -> date | None:
    if "年" in text:
        text = re.sub(
            r"(\d?)十(\d?)", lambda ten: (ten[1] or "1") + (ten[2] or "0"), text.translate(_NUMERALS)
        )
    if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        return _date(*map(int, match.groups()))
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, match.groups())
        return _date(year, second, first) if day_first else _date(year, first, second)
    if match := _SERIAL.fullmatch(text):
        return _EXCEL_EPOCH + timedelta(days=int(match[1]))
    for pattern in _NAMED:
        if match := pattern.fullmatch(text.lower()):
            month = next((n for n, name in enumerate(_MONTHS, 1) if name.startswith(match["month"])), 0)
            return _date(int(match["year"]), month, int(match["day"]))
    return None


def _date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day)
    except ValueError:
        return None
