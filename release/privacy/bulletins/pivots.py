"""A table described by its rows, columns and measure, and the SQL that makes it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import product
from typing import Any

from release.privacy import filters
from release.privacy.bulletins import axes, reading
from release.privacy.bulletins.axes import Axis, is_axis
from release.privacy.bulletins.lookups import Lookups, Schemas, quoted
from release.privacy.bulletins.reading import refuse
from release.tables.schema import Field, Kind

__all__ = ["MEASURES", "Pivot", "is_axis", "offered", "read", "to_sql"]

MEASURES = ("count", "units", "sum", "mean")
MAX_AXES = 3
MAX_YEARS = 50
_SIGNS = {"gte": ">=", "gt": ">", "lte": "<=", "lt": "<"}


@dataclass(frozen=True)
class Pivot:
    dataset: str
    rows: list[Axis]
    columns: list[Axis]
    measure: str
    # The column that is summed or averaged, and what turns its unit into the table's.
    of: str | None
    divide_by: float
    subtotals: bool
    shares: bool
    growth: bool
    where: filters.Where
    # A column of years or dates. The table keeps to the `years` years that end in the bulletin's.
    period: str | None
    years: int

    @property
    def axes(self) -> list[Axis]:
        return [*self.rows, *self.columns]

    @property
    def names(self) -> list[str]:
        """Of all the columns that it reads."""
        named = [*(axis.column for axis in self.axes), self.of, self.period, *self.where]
        return [name for name in named if name]

    @property
    def summed_over(self) -> list[int]:
        """The places of the axes that have totals. The years of a period have none."""
        return [place for place, axis in enumerate(self.axes) if axis != Axis(self.period or "")]

    @property
    def has_year_axis(self) -> bool:
        return Axis(self.period or "") in self.axes

    @property
    def figures(self) -> list[str]:
        return ["value", *["share"] * self.shares, *["growth"] * self.growth]


def offered(dataset: str, schemas: Schemas) -> dict[str, Field]:
    return {each.name: each for each in Lookups(dataset, schemas).schema.fields}


def _check_measure(pivot: Pivot, lookups: Lookups) -> None:
    if pivot.measure not in MEASURES:
        raise refuse("“measure” must be one of: %(known)s.", known=", ".join(MEASURES))
    is_number = pivot.of is not None and lookups.field(pivot.of).kind in (Kind.INTEGER, Kind.NUMBER)
    if not is_number if pivot.measure in ("sum", "mean") else pivot.of:
        raise refuse("A sum or a mean needs a column of numbers, and a count needs none.")
    if pivot.shares and (pivot.measure == "mean" or not pivot.summed_over):
        raise refuse("Shares need a count or a sum, and something other than years to divide it by.")


def _check_period(pivot: Pivot, lookups: Lookups, year: int | None) -> None:
    if pivot.period is None:
        if pivot.growth:
            raise refuse("Growth needs a period: the column that says which year a row belongs to.")
        return
    column = lookups.field(pivot.period)
    if not (known := axes.years_of(column)):
        raise refuse(
            "“%(name)s” holds neither years nor dates, so it cannot be the period.", name=column.label
        )
    if year is None:
        raise refuse("This table needs the bulletin's year.")
    if year not in known or year - pivot.growth not in known:
        raise refuse(
            "This table needs the year %(year)s, but “%(name)s” runs from %(first)s to %(last)s. Change the "
            "bulletin's year, or revise the dataset's schema.",
            year=year if year not in known else year - 1,
            name=column.label,
            first=known[0],
            last=known[-1],
        )
    if pivot.growth and pivot.years > 1 and not pivot.has_year_axis:
        raise refuse("Growth over several years needs the period among the rows or columns.")


def read(value: Any, schemas: Schemas, dataset: str, year: int | None) -> Pivot:
    """`dataset` is taken where it names none."""
    given = reading.parts(value, "pivot", [each.name for each in fields(Pivot)])
    dataset = reading.text(given.get("dataset", dataset), "dataset", 80, 1)
    if dataset not in schemas:
        raise refuse("“%(name)s” is not a dataset that this bulletin can use.", name=dataset)
    lookups = Lookups(dataset, schemas)
    rows, columns = (
        [axes.read(each, lookups) for each in reading.listed(given.get(side, []), side, MAX_AXES)]
        for side in ("rows", "columns")
    )
    of, period = (lookups.field(given[key]).name if given.get(key) else None for key in ("of", "period"))
    pivot = Pivot(
        dataset=dataset,
        rows=rows,
        columns=columns,
        measure=reading.text(given.get("measure", "count"), "measure", 10),
        of=of,
        divide_by=reading.number(given.get("divide_by", 1), "divide_by", 1e-6, 1e12),
        subtotals=reading.flag(given.get("subtotals", True), "subtotals"),
        shares=reading.flag(given.get("shares", False), "shares"),
        growth=reading.flag(given.get("growth", False), "growth"),
        where=filters.parse(lookups.schema, given.get("where")),
        period=period,
        years=reading.whole(given.get("years", 1), "years", 1, MAX_YEARS),
    )
    if len({axis.column for axis in pivot.axes}) < len(pivot.axes):
        raise refuse("A column can be among the rows and columns only once.")
    _check_measure(pivot, lookups)
    _check_period(pivot, lookups, year)
    return pivot


def _test(column: Field, sql: str, condition: Any) -> str:
    if isinstance(condition, dict):
        ends = sorted(condition.items())
        return " AND ".join(f"{sql} {_SIGNS[sign]} {axes.constant(column, end)}" for sign, end in ends)
    values = condition if isinstance(condition, list) else [condition]
    listed = ", ".join(axes.constant(column, value) for value in values if value is not None)
    tests = [f"{sql} IN ({listed})"] * bool(listed) + [f"{sql} IS NULL"] * (None in values)
    return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"


def _value(pivot: Pivot, lookups: Lookups) -> str:
    unit = lookups.schemas[pivot.dataset].unit
    if pivot.of:
        sql = f"{'SUM' if pivot.measure == 'sum' else 'AVG'}({lookups.sql(pivot.of)})"
    elif pivot.measure == "units" and unit:
        sql = f"COUNT(DISTINCT {quoted(pivot.dataset)}.{quoted(unit)})"
    else:
        sql = "COUNT(*)"
    return sql if pivot.divide_by == 1 else f"{sql} / {float(pivot.divide_by)!r}"


def _sets(pivot: Pivot) -> list[list[int]]:
    """The axes that are kept apart in the cells, in each subtotal and in the total."""
    summed = pivot.summed_over
    if not pivot.subtotals:
        return [summed, []] if pivot.shares else [summed]
    sides = [[at for at in summed if at < len(pivot.rows)], [at for at in summed if at >= len(pivot.rows)]]
    rolled = ([side[:length] for length in range(len(side), -1, -1)] for side in sides)
    return [rows + columns for rows, columns in product(*rolled)]


def _derived(pivot: Pivot, cells: str, year: str) -> str:
    """`year` is the alias of the period's key, if it is one."""
    groups = ", ".join(["totals", *(f"k{place}" for place in pivot.summed_over)])
    total = f"FIRST_VALUE(value) OVER ({f'PARTITION BY {year} ' if year else ''}ORDER BY totals DESC)"
    figures = {
        "share": f"100 * value / {total}",
        "growth": f"100 * (value / LAG(value) OVER (PARTITION BY {groups} ORDER BY {year}) - 1)",
    }
    listed = ["*", *(f"{figures[name]} AS {name}" for name in pivot.figures[1:])]
    return f"SELECT {', '.join(listed)}\nFROM ({cells}) AS cells" if listed[1:] else cells


def _years_read(pivot: Pivot, beside: Sequence[Pivot]) -> int:
    """As many as the tables beside it, since only tables of the same rows are made to add up."""
    alike = [
        each
        for each in (pivot, *beside)
        if (each.dataset, each.period, each.where) == (pivot.dataset, pivot.period, pivot.where)
        and each.measure != "units"
        and (each.years == 1 or each.has_year_axis)
    ]
    return max(each.years + each.growth for each in (alike if pivot in alike else [pivot]))


def to_sql(pivot: Pivot, schemas: Schemas, year: int | None, beside: Sequence[Pivot] = ()) -> str:
    """Its columns are a key for each axis, the bits of GROUPING, and its figures."""
    lookups = Lookups(pivot.dataset, schemas)
    keys = {f"k{place}": axis.sql(lookups) for place, axis in enumerate(pivot.axes)}
    shown = ", ".join([*keys, "totals", *pivot.figures])
    summed = {place: keys[f"k{place}"] for place in pivot.summed_over}
    tests = [
        _test(lookups.field(name), lookups.sql(name), each) for name, each in sorted(pivot.where.items())
    ]
    alias = recent = ""
    if pivot.period and year:
        period = axes.year_sql(lookups.field(pivot.period), lookups.sql(pivot.period))
        years = _years_read(pivot, beside)
        tests.append(f"{period} BETWEEN {year - years + 1} AND {year}")
        if pivot.has_year_axis or years > pivot.years:
            alias = f"k{pivot.axes.index(Axis(pivot.period))}" if pivot.has_year_axis else "k"
            keys[alias] = period
        recent = f"{alias} > {year - pivot.years}" if years > pivot.years else ""
    sets = [[*([keys[alias]] if alias else []), *(summed[place] for place in each)] for each in _sets(pivot)]
    totals = f"GROUPING({', '.join(summed.values())})" if len(sets) > 1 else "0"
    listed = [*(f"{sql} AS {name}" for name, sql in keys.items()), f"{totals} AS totals"]
    lines = [
        f"SELECT {', '.join(listed)}, {_value(pivot, lookups)} AS value",
        f"FROM {lookups.joined(set(map(lookups.table_of, pivot.names)))}",
        *[f"WHERE {' AND '.join(tests)}"] * bool(tests),
    ]
    if len(sets) > 1:
        spelled = (f"({', '.join(each)})" for each in sets)
        lines.append(f"GROUP BY GROUPING SETS ({', '.join(spelled)})")
    elif sets[0]:
        lines.append(f"GROUP BY {', '.join(sets[0])}")
    sql = _derived(pivot, "\n".join(lines), alias)
    return f"SELECT {shown}\nFROM ({sql}) AS years\nWHERE {recent}" if recent else sql
