"""Bulletins that are proposed from a schema alone, for the steward to change or to send as they are."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any

from gateway.messages import Message
from release.privacy import domain
from release.privacy.bulletins import axes, reading
from release.privacy.bulletins.lookups import Lookups, Schemas
from release.tables.schema import Field, Kind

Say = Callable[[Message], str]
Json = dict[str, Any]

TABLES = 20
TREND_YEARS = 5
# The ready bulletin of this many columns has 176 tables.
MAX_READY_COLUMNS = 10
_MAX_CATEGORIES = 40
_MAX_AXES = 6
_UNIT = re.compile(r"(.+?)\s*[(（]([^()（）]{1,20})[)）]")
_MONEY = re.compile(
    r"[元额费]|收入|投入|支出|资金|产值|利润|amount|fund|revenue|spend|expen|cost|sales|r&d|\brd\b"
)
_NO_TOTAL = re.compile(r"[率%龄]|比重|占比|强度|\bage\b|rate|ratio|share")
_AGE = re.compile(r"年龄|\bage\b")


def without_unit(column: Field) -> tuple[str, str]:
    """A title such as 金额（万元） in its two parts."""
    found = _UNIT.fullmatch(column.label)
    return (found[1], found[2]) if found else (column.label, "")


def _words(column: Field) -> str:
    return f"{column.name} {column.title}".casefold()


def _amount(columns: Sequence[Field]) -> Field | None:
    """Only money is sure to make sense as a total."""
    numbers = (each for each in columns if each.kind in (Kind.INTEGER, Kind.NUMBER) and not each.is_time)
    money = (each for each in numbers if _MONEY.search(_words(each)) and not _NO_TOTAL.search(_words(each)))
    return next(money, None)


def _axis(column: Field) -> Json | None:
    if 1 < len(column.categories) <= _MAX_CATEGORIES and not axes.years_of(column):
        return {"column": column.name}
    if column.kind is Kind.INTEGER and _AGE.search(_words(column)) and column.minimum is not None:
        low, high = domain.bounds(column)
        bins = [edge for edge in (30, 40, 50, 60) if low < edge <= high]
        return {"column": column.name, "bins": bins} if bins else None
    return None


def _size(column: Field) -> int:
    return len(column.categories) or 5


def period_among(columns: Sequence[Field], year: int) -> Field | None:
    """A date of birth tells of no year's work."""
    timed = [each for each in columns if axes.years_of(each) and not re.search("出生|birth", _words(each))]
    return next((each for each in timed if year in axes.years_of(each)), next(iter(timed), None))


def measured(measure: str, name: str = "") -> Message:
    return {
        "count": Message("Number of records"),
        "units": Message("Number of people or organizations"),
        "sum": Message("Total of %(name)s", name=name),
        "mean": Message("Mean of %(name)s", name=name),
    }[measure]


def titled(what: Message, columns: Sequence[Field]) -> Message:
    if not columns:
        return Message("%(what)s, in all", what=what)
    return Message("%(what)s by %(columns)s", what=what, columns=" × ".join(each.label for each in columns))


def _shapes(lookups: Lookups, period: Field | None, year: int) -> Iterator[tuple[list[Field], Json]]:
    """From the broadest to the finest: the columns that a table is by, and its pivot less the measure."""
    chosen = [each for each in lookups.schema.fields if _axis(each)][:_MAX_AXES]
    timed: Json = {}
    if period:
        known = axes.years_of(period)
        timed = {"period": period.name, "growth": year - 1 in known}
        yield [period], timed | {"rows": [period.name], "years": min(TREND_YEARS, year - known[0] + 1)}
    else:
        yield [], {}
    for column in chosen:
        yield [column], timed | {"rows": [_axis(column)], "shares": True}
    for pair in sorted(combinations(chosen, 2), key=lambda pair: _size(pair[0]) * _size(pair[1])):
        across, down = sorted(pair, key=_size)
        crossed = {"rows": [_axis(down)], "columns": [_axis(across)], "growth": False}
        yield [down, across], timed | crossed


def yearly(dataset: str, schemas: Schemas, year: int, say: Say = str) -> Json:
    """Counts and totals of money, with shares and growth. The year is the nearest that the schema allows."""
    lookups, own = Lookups(dataset, schemas), schemas[dataset]
    columns = [each for each in own.attributes if each.name != own.unit]
    period, amount = period_among(columns, year), _amount(columns)
    if period:
        year = min(max(year, axes.years_of(period)[0]), axes.years_of(period)[-1])
    measures: list[tuple[Message, str, Json]] = [(Message("Number of records"), "", {"measure": "count"})]
    if amount:
        name, unit = without_unit(amount)
        measures.append(
            (Message("Total of %(name)s", name=name), unit, {"measure": "sum", "of": amount.name})
        )
    tables = [
        {"title": say(titled(what, by)), "unit": unit, "pivot": {"dataset": dataset, **shape, **measure}}
        for by, shape in _shapes(lookups, period, year)
        for what, unit, measure in measures
    ]
    title = Message("Statistical bulletin of science and technology, %(year)s", year="{year}")
    return {"title": say(title), "year": year, "tables": tables[:TABLES]}


def ready(dataset: str, schemas: Schemas, columns: Sequence[Any], say: Say = str) -> Json:
    """The counts by every choice of up to three of the columns, each of which is an axis."""
    lookups = Lookups(dataset, schemas)
    given = reading.listed(columns, "columns", MAX_READY_COLUMNS, 1)
    chosen = {axes.read(each, lookups).column: each for each in given}
    tables = [
        {
            "title": say(titled(Message("Number of records"), [lookups.field(name) for name in names])),
            "pivot": {
                "dataset": dataset,
                "rows": [chosen[name] for name in names[:-1] or names],
                "columns": [chosen[name] for name in names[1:][-1:]],
                "subtotals": False,
            },
        }
        for size in range(4)
        for names in combinations(chosen, size)
    ]
    return {"title": say(Message("All tables of up to three columns")), "tables": tables}
