"""A column whose values head a table's rows or columns, perhaps in bins or with categories merged."""

from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise
from typing import Any

from release.privacy import domain
from release.privacy.bulletins import reading
from release.privacy.bulletins.lookups import Lookups
from release.privacy.bulletins.reading import refuse
from release.tables.schema import Field, Kind

# Of a whole number or a date that is listed value by value, or year by year.
MAX_STEPS = 200
MAX_BINS = 100


def literal(value: Any) -> str:
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else repr(value)


def constant(column: Field, value: Any) -> str:
    """A value of the column, as a filter spells it."""
    if column.spellings:
        return str(value).upper()
    return f"DATE {literal(value)}" if column.kind is Kind.DATE else literal(value)


def years_of(column: Field) -> range:
    """Empty unless it holds years or dates."""
    low, high = column.minimum, column.maximum
    if isinstance(low, date) and isinstance(high, date):
        return range(low.year, high.year + 1)
    if isinstance(low, int | float) and isinstance(high, int | float):
        is_year = column.kind is Kind.INTEGER and column.is_time and high < 10_000
        return range(int(low), int(high) + 1) if is_year else range(0)
    years = [int(each) for each in column.categories if len(each) == 4 and each.isascii() and each.isdigit()]
    if years and len(years) == len(column.categories) and 1900 <= min(years) <= max(years) <= 2100:
        return range(min(years), max(years) + 1)
    return range(0)


def year_sql(column: Field, sql: str) -> str:
    forms = {Kind.DATE: f"EXTRACT(YEAR FROM {sql})", Kind.CATEGORY: f"CAST({sql} AS INTEGER)"}
    return forms.get(column.kind, sql)


def is_axis(column: Field) -> bool:
    """Whether it can be grouped by without bins."""
    if column.kind is Kind.INTEGER:
        return column.minimum is not None and column.maximum is not None and domain.width(column) < MAX_STEPS
    return column.kind is Kind.CATEGORY or 0 < len(years_of(column)) <= MAX_STEPS


@dataclass(frozen=True)
class Axis:
    column: str
    # Where each bin after the first starts.
    bins: list[float] = field(default_factory=list)
    # The categories that go under each new label.
    merge: dict[str, list[str]] = field(default_factory=dict)

    def _bin_labels(self, column: Field) -> list[str]:
        edges, step = self.bins, int(column.kind is Kind.INTEGER)
        spans = ((start, end - step) for start, end in pairwise(edges))
        inner = [f"{start:.15g}–{end:.15g}" if end != start else f"{start:.15g}" for start, end in spans]
        return [f"<{edges[0]:.15g}", *inner, f"≥{edges[-1]:.15g}"]

    def labels(self, lookups: Lookups) -> list[str]:
        """In their order. Empty where they sort as numbers."""
        column = lookups.field(self.column)
        if self.bins:
            return self._bin_labels(column)
        merged = {category: label for label, members in self.merge.items() for category in members}
        return list(dict.fromkeys(merged.get(category, category) for category in column.categories))

    def sql(self, lookups: Lookups) -> str:
        column, sql = lookups.field(self.column), lookups.sql(self.column)
        if self.bins:
            tests = [*(f"< {edge!r}" for edge in self.bins), f">= {self.bins[-1]!r}"]
            pairs = zip(tests, self._bin_labels(column), strict=True)
            return f"CASE {' '.join(f'WHEN {sql} {test} THEN {literal(label)}' for test, label in pairs)} END"
        if self.merge:
            cases = (
                f"WHEN {sql} IN ({', '.join(map(literal, members))}) THEN {literal(label)}"
                for label, members in sorted(self.merge.items())
            )
            return f"CASE {' '.join(cases)} ELSE {sql} END"
        return year_sql(column, sql) if column.kind is Kind.DATE else sql


def _bins(value: Any, column: Field) -> list[float]:
    if not (edges := reading.listed(value, "bins", MAX_BINS)):
        return []
    if column.kind not in (Kind.INTEGER, Kind.NUMBER):
        raise refuse("Only numbers go in bins, and “%(name)s” holds none.", name=column.label)
    read: Any = reading.whole if column.kind is Kind.INTEGER else reading.number
    low, high = (-domain.MAX_BOUND, domain.MAX_BOUND) if column.minimum is None else domain.bounds(column)
    return sorted({read(edge, "bins", low, high) for edge in edges})


def _merged(value: Any, column: Field) -> dict[str, list[str]]:
    free = [] if column.spellings else list(column.categories)
    wrong = refuse(
        "To merge, list categories of “%(name)s” under each new label, and none twice.", name=column.label
    )
    if not isinstance(value, dict):
        raise wrong
    merged: dict[str, list[str]] = {}
    for label, members in value.items():
        chosen = [each for each in free if each in members] if isinstance(members, list) else []
        if not chosen or len(chosen) != len(members):
            raise wrong
        merged.setdefault(reading.text(label, "merge", 100, 1), []).extend(chosen)
        free = [each for each in free if each not in chosen]
    return merged


def read(value: Any, lookups: Lookups) -> Axis:
    given = {"column": value} if isinstance(value, str) else value
    given = reading.parts(given, "axis", ("column", "bins", "merge"))
    column = lookups.field(given.get("column"))
    axis = Axis(column.name, _bins(given.get("bins", []), column), _merged(given.get("merge", {}), column))
    if not axis.bins and not is_axis(column):
        raise refuse("“%(name)s” has too many values to list. Put them in bins.", name=column.label)
    return axis
