"""Dates. No step moves one by over 300 years, so none leaves DuckDB's range."""

import re
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from release.privacy.sql import numbers, texts
from release.privacy.sql.casts import FIRST_DAY, LAST_DAY, cast, need, parsed_date
from release.privacy.sql.refusals import refuse, unsupported
from release.privacy.sql.terms import EPOCH, Term, Type, call, constant

_CYCLES = {
    "quarter": (1, 4),
    "month": (1, 12),
    "week": (1, 53),
    "day": (1, 31),
    "doy": (1, 366),
    "dow": (0, 6),
    "isodow": (1, 7),
}
# The most days in each.
_SPANS = {"decade": 3653, "year": 366, "quarter": 92, "month": 31, "week": 7, "day": 1}
_MONTHS = {"decade": 120, "year": 12, "quarter": 3, "month": 1}
_MAX_DAYS = 110_000
_PATTERNS = {"YYYY": "%Y", "YY": "%y", "MM": "%m", "DD": "%d", "Q": "%q"}
# MySQL's, which DuckDB spells otherwise.
_LETTERS = {"%c": "%-m", "%e": "%-d", "%M": "%B", "%W": "%A"}


def _unit(name: object, known: Any) -> str:
    if (unit := str(name).strip().lower().removesuffix("s")) not in known:
        raise refuse(
            "A date has no part “%(name)s” here. Use one of: %(known)s.",
            name=str(name)[:40],
            known=", ".join(known),
        )
    return unit


def _year(days: float) -> int:
    return int(np.datetime64(int(np.clip(days, -1e8, 1e8)), "D").astype("datetime64[Y]").astype(int)) + 1970


def part(name: object, term: Term) -> Term:
    if str(name).lower() == "year_month":
        return numbers.add(numbers.multiply(part("year", term), constant(100)), part("month", term))
    unit, day = _unit(name, ("decade", "year", *_CYCLES)), need(term, Type.DATE)
    low, high = _CYCLES.get(unit) or (_year(end) // (_MONTHS[unit] // 12) for end in (day.low, day.high))
    template = f"CAST(DATE_PART('{unit}', {{0}}) AS DOUBLE)"
    return call(template, Type.NUMBER, day, low=low, high=high, step=1, effort=40)


def truncated(name: object, term: Term) -> Term:
    unit, day = _unit(name, _SPANS), need(term, Type.DATE)
    template = f"CAST(DATE_TRUNC('{unit}', {{0}}) AS DATE)"
    return call(template, Type.DATE, day, low=day.low - _SPANS[unit] + 1, high=day.high, step=1, effort=60)


def in_days(term: Term) -> Term:
    day = need(term, Type.DATE)
    if day.value is not None:
        return constant(day.low)
    template = "CAST({0} - DATE '1970-01-01' AS DOUBLE)"
    return call(template, Type.NUMBER, day, low=day.low, high=day.high, step=1)


def from_days(days: Term) -> Term:
    within = f"CASE WHEN {{0}} BETWEEN {FIRST_DAY} AND {LAST_DAY} THEN CAST({{0}} AS INT) END"
    low, high = np.clip([np.floor(days.low), np.ceil(days.high)], FIRST_DAY, LAST_DAY).tolist()
    if days.value is not None and low == high == days.value:
        return constant(date.fromordinal(int(low) + EPOCH))
    facts = {"low": low, "high": high, "nullable": days.nullable or low > days.low or high < days.high}
    return call(f"(DATE '1970-01-01' + {within})", Type.DATE, days, step=1, effort=20, **facts)


def moved(term: Term, amount: Term, name: object = "day") -> Term:
    unit, day, count = _unit(name, _SPANS), need(term, Type.DATE), need(amount, Type.NUMBER)
    if unit not in _MONTHS:
        return from_days(numbers.add(in_days(day), numbers.multiply(count, constant(_SPANS[unit]))))
    most = _MAX_DAYS // _SPANS[unit]
    months = f"CASE WHEN ABS({{1}}) <= {most} THEN CAST({{1}} AS INT) * {_MONTHS[unit]} END"
    reach = np.ceil(min(count.magnitude, most)) * _SPANS[unit]
    shifted = call(f"CAST({{0}} + TO_MONTHS({months}) AS DATE)", Type.DATE, day, count, effort=100)
    bounds: dict[str, Any] = {
        "low": day.low - reach * (count.low < 0),
        "high": day.high + reach * (count.high > 0),
    }
    bounds["nullable"] = shifted.nullable or count.magnitude > most
    return from_days(call("{0}", Type.NUMBER, in_days(shifted), **bounds))


def between(name: object, start: Term, end: Term, *, whole: bool) -> Term:
    """`whole` counts the periods that have passed, and otherwise the boundaries that were crossed."""
    unit, days = _unit(name, _SPANS), numbers.subtract(in_days(end), in_days(start))
    if unit == "day":
        return days
    ends = [each / length for each in (days.low, days.high) for length in (_SPANS[unit], _SPANS[unit] * 0.9)]
    bounds = {"low": np.floor(min(ends)), "high": np.ceil(max(ends))}
    template = f"CAST({'DATE_SUB' if whole else 'DATE_DIFF'}('{unit}', {{0}}, {{1}}) AS DOUBLE)"
    return call(
        template, Type.NUMBER, need(start, Type.DATE), need(end, Type.DATE), step=1, effort=200, **bounds
    )


def _pattern(pattern: Term, *, words: bool) -> str:
    """`words` is for a pattern such as YYYY-MM, and otherwise it is one such as %Y-%m."""
    text = str(pattern.value)
    if words:
        found = re.compile(f'"([^"%]*)"|{"|".join(_PATTERNS)}', re.IGNORECASE)
        is_read = not re.search("[%A-Za-z]", found.sub("", text))
        text = found.sub(lambda each: _PATTERNS.get(each[0].upper(), each[1]), text) if is_read else ""
    if not isinstance(pattern.value, str) or not re.fullmatch(r"(?:%[YymdqceMWbaj]|[^%]){1,20}", text):
        raise refuse("A date's pattern may hold its year, month and day, such as 'YYYY-MM' in TO_CHAR.")
    return re.sub("%.", lambda each: _LETTERS.get(each[0], each[0]), text)


def named(pattern: str, term: Term) -> Term:
    return call(
        "STRFTIME({0}, {1})",
        Type.TEXT,
        need(term, Type.DATE),
        constant(pattern),
        low=0,
        high=5 * len(pattern),
    )


def formatted(term: Term, pattern: Term, *, words: bool = False) -> Term:
    pieces = filter(None, re.split("(%q)", _pattern(pattern, words=words)))
    return texts.joined(*(part("quarter", term) if each == "%q" else named(each, term) for each in pieces))


def parsed(term: Term, pattern: Term, *, words: bool = False) -> Term:
    if "%q" in (text := _pattern(pattern, words=words)):
        raise unsupported(pattern.value)
    return parsed_date("CAST(TRY_STRPTIME({0}, {1}) AS DATE)", cast(term, Type.TEXT), constant(text))


def month_end(term: Term) -> Term:
    return moved(moved(truncated("month", term), constant(1), "month"), constant(-1))


def made(year: Term, month: Term, day: Term) -> Term:
    parts, dash = [year, month, day], constant("-")
    if all(isinstance(each.value, float) for each in parts):
        return cast(constant("-".join(f"{each.value:.0f}" for each in parts)), Type.DATE)
    year, month, day = map(numbers.to_whole, parts)
    found = parsed_date("TRY_CAST({0} AS DATE)", texts.joined(year, dash, month, dash, day))
    if not 100 <= year.low <= year.high <= 9999:
        return found
    low, high = constant(date(int(year.low), 1, 1)), constant(date(int(year.high), 12, 31))
    return replace(found, low=low.low, high=high.high)
