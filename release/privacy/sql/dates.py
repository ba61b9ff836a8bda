"""Dates. No step moves one by over 300 years, so none leaves DuckDB's range."""

import re
from typing import Any

import numpy as np

from release.privacy.sql import numbers
from release.privacy.sql.casts import FIRST_DAY, LAST_DAY, cast, need
from release.privacy.sql.refusals import refuse
from release.privacy.sql.terms import Term, Type, call, constant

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
_PATTERNS = {"YYYY": "%Y", "YY": "%y", "MM": "%m", "DD": "%d"}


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
    unit, day = _unit(name, ("year", *_CYCLES)), need(term, Type.DATE)
    low, high = _CYCLES.get(unit) or (_year(day.low), _year(day.high))
    template = f"CAST(DATE_PART('{unit}', {{0}}) AS DOUBLE)"
    return call(template, Type.NUMBER, day, low=low, high=high, step=1, effort=40)


def truncated(name: object, term: Term) -> Term:
    unit, day = _unit(name, _SPANS), need(term, Type.DATE)
    template = f"CAST(DATE_TRUNC('{unit}', {{0}}) AS DATE)"
    return call(template, Type.DATE, day, low=day.low - _SPANS[unit] + 1, high=day.high, step=1, effort=60)


def in_days(term: Term) -> Term:
    day = need(term, Type.DATE)
    template = "CAST({0} - DATE '1970-01-01' AS DOUBLE)"
    return call(template, Type.NUMBER, day, low=day.low, high=day.high, step=1)


def from_days(days: Term) -> Term:
    template = f"(DATE '1970-01-01' + CASE WHEN {{0}} BETWEEN {FIRST_DAY} AND {LAST_DAY} THEN CAST({{0}} AS INT) END)"
    bounds = {"low": max(days.low, FIRST_DAY), "high": min(days.high, LAST_DAY)}
    return call(template, Type.DATE, days, step=1, effort=20, **bounds)


def moved(term: Term, amount: Term, name: object = "day") -> Term:
    unit, day, count = _unit(name, _SPANS), need(term, Type.DATE), need(amount, Type.NUMBER)
    if unit not in _MONTHS:
        return from_days(numbers.add(in_days(day), numbers.multiply(count, constant(_SPANS[unit]))))
    most = _MAX_DAYS // _SPANS[unit]
    months = f"CASE WHEN ABS({{1}}) <= {most} THEN CAST({{1}} AS INT) * {_MONTHS[unit]} END"
    reach = min(count.magnitude, most) * _SPANS[unit]
    shifted = call(f"CAST({{0}} + TO_MONTHS({months}) AS DATE)", Type.DATE, day, count, effort=100)
    bounds = {"low": day.low - reach, "high": day.high + reach}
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


def formatted(term: Term, pattern: Term, *, words: bool = False) -> Term:
    """`words` is for a pattern such as YYYY-MM, and otherwise it is one such as %Y-%m."""
    text = str(pattern.value)
    if words:
        text = re.sub(
            "|".join(_PATTERNS), lambda found: _PATTERNS[found[0].upper()], text, flags=re.IGNORECASE
        )
    if not isinstance(pattern.value, str) or not re.fullmatch(r"(?:%[Yymd]|[^%A-Za-z]){1,20}", text):
        raise refuse("A date's pattern may hold its year, month and day, such as 'YYYY-MM' in TO_CHAR.")
    return call("STRFTIME({0}, {1})", Type.TEXT, need(term, Type.DATE), constant(text), low=0, high=100)


def made(year: Term, month: Term, day: Term) -> Term:
    texts = [cast(numbers.to_whole(each), Type.TEXT) for each in (year, month, day)]
    if all(each.is_constant for each in (year, month, day)):
        return cast(
            constant("-".join(str(cast(each, Type.TEXT).value) for each in (year, month, day))), Type.DATE
        )
    return cast(call("({0} || '-' || {1} || '-' || {2})", Type.TEXT, *texts, low=0, high=80), Type.DATE)
