"""A query as SQL that a person can read, and the way back from its groups to their labels."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np

from release.privacy import domain, filters
from release.privacy.cost import plain
from release.privacy.queries.groups import Group, spelled
from release.tables.schema import Field, Kind

if TYPE_CHECKING:
    from release.privacy.queries.query import Query

# No keyword has a Chinese character in it.
_BARE = re.compile(r"(?!\d)[A-Za-z0-9_]*[\u4e00-\u9fff][A-Za-z0-9_\u4e00-\u9fff]*")
_LONG_LIST = 100
_SIGNS = {"gte": ">=", "gt": ">", "lte": "<=", "lt": "<"}
_CYCLES = {
    "quarter_of_year": "QUARTER({})",
    "month_of_year": "MONTH({})",
    "weekday": "EXTRACT(ISODOW FROM {})",
}
_FUNCTIONS = {"sum": "SUM", "mean": "AVG", "variance": "VAR_POP", "median": "MEDIAN"}


def quoted(name: str) -> str:
    return name if _BARE.fullmatch(name) else '"' + name.replace('"', '""') + '"'


def constant(value: Any) -> str:
    return repr(value) if isinstance(value, int | float) else "'" + str(value).replace("'", "''") + "'"


def _test(field: Field, condition: Any) -> str:
    name = quoted(field.name)
    if isinstance(condition, dict):
        return " AND ".join(f"{name} {_SIGNS[sign]} {constant(end)}" for sign, end in condition.items())
    listed = filters.listed(field, condition)
    values = [constant(value) for value in listed if value is not None]
    if not values or len(values) == len(field.categories):
        return f"{name} IS NOT NULL" if values else f"{name} IS NULL"
    test = f"{name} = {values[0]}" if len(values) == 1 else f"{name} IN ({', '.join(values)})"
    # The engine takes time for each value, so a long list is written as what it leaves out if that is less.
    if len(values) > _LONG_LIST and 2 * len(values) > len(field.categories) > 0:
        kept = set(listed)
        test = f"{name} NOT IN ({', '.join(constant(each) for each in field.categories if each not in kept)})"
    return f"({test} OR {name} IS NULL)" if None in listed else test


@dataclass(frozen=True)
class Key:
    """What a group is in SQL, and the label of each value that this takes, other than null."""

    sql: str
    label: Callable[[Any], str | None] = str


def key(group: Group, where: filters.Where) -> Key:
    field, name = group.field, quoted(group.field.name)
    if not domain.is_numeric(field):
        return Key(name, lambda value: str(value).lower() if isinstance(value, bool) else value)
    if group.part in _CYCLES:
        return Key(_CYCLES[group.part].format(name), lambda turn: str(int(turn)))
    if group.part == "year":
        return Key(f"YEAR({name})", lambda year: f"{int(year):04}")

    def label(start: Any) -> str | None:
        return group.label_of(date.fromisoformat(start) if field.kind is Kind.DATE else start)

    if domain.is_whole(field) and len(group.cuts) == domain.width(field):
        return Key(name, label)
    if group.part:
        return Key(f"DATE_TRUNC('{group.part}', {name})", label)
    if (
        field.kind is Kind.INTEGER
        and isinstance(where.get(field.name, {}), dict)
        and (width := _width(group))
    ):
        return Key(f"FLOOR({name} / {width}) * {width}", label)
    return Key(_bins(group, blanks=field.name not in where or None in group.labels))


def _width(group: Group) -> int | None:
    """If its bins start at every multiple of one."""
    if len(group.cuts) < 2:
        return None
    width, (low, high) = int(group.cuts[1] - group.cuts[0]), domain.bounds(group.field)
    first, last = int(low) // width + 1, int(high) // width
    fits = last - first + 1 == len(group.cuts) and np.array_equal(
        np.arange(first, last + 1) * width, group.cuts
    )
    return width if fits else None


def _bins(group: Group, *, blanks: bool) -> str:
    """Only those that the filter leaves. With `blanks` there is no ELSE, which would take them in."""
    field, name = group.field, quoted(group.field.name)
    labels = [constant(label) for label in group.labels if label is not None]
    if not labels:
        return "NULL"
    if len(labels) == 1:
        return f"CASE WHEN {name} IS NOT NULL THEN {labels[0]} END" if blanks else labels[0]
    places = (group.only or range(group.present))[: len(labels) - 1]
    ends = [constant(spelled(field, group.cuts[place])) for place in places]
    branches = [f"WHEN {name} < {end} THEN {label}" for end, label in zip(ends, labels, strict=False)]
    last = f"WHEN {name} >= {ends[-1]} THEN" if blanks else "ELSE"
    return "\n    ".join(["CASE", *branches, f"{last} {labels[-1]}"]) + "\n  END"


def _figure(query: "Query") -> str:
    if query.statistic == "people":
        return f"COUNT(DISTINCT {quoted(str(query.schema.unit))})"
    if query.field is None:
        return "COUNT(*)"
    if query.statistic == "quantile":
        return f"PERCENTILE_CONT({plain(query.q)}) WITHIN GROUP (ORDER BY {quoted(query.field.name)})"
    return f"{_FUNCTIONS[query.statistic]}({quoted(query.field.name)})"


def select(query: "Query", table: str, *, ranking: bool = True) -> str:
    """The groups, and then the figure. Without `ranking`, `top` gives the counts of all its candidates."""
    # An alias that is also a column's name could be taken for it.
    taken = {each.lower() for field in query.schema.fields for each in (field.name, field.label)}

    def alias(name: str) -> str:
        while name.lower() in taken:
            name += "_"
        taken.add(name.lower())
        return quoted(name)

    names, items = [], []
    for group in query.labelled:
        sql, column = key(group, query.where).sql, group.field.name
        names.append(sql if sql == quoted(column) else alias(f"{column}_{group.part or 'group'}"))
        items.append(sql if sql == names[-1] else f"{sql} AS {names[-1]}")
    value = alias("value")
    items.append(f"{_figure(query)} AS {value}")
    lines = [f"SELECT {', '.join(items)}", f"FROM {quoted(table)}"]
    if tests := [_test(query.schema.field(name), condition) for name, condition in query.where.items()]:
        lines.append(f"WHERE {' AND '.join(tests)}")
    if names:
        lines.append(f"GROUP BY {', '.join(str(place + 1) for place in range(len(names)))}")
    text = "\n".join(lines)
    if not (query.ranked and ranking):
        return text
    if not query.groups:
        return f"{text}\nORDER BY 2 DESC\nLIMIT {query.k}"
    rank = alias("rank")
    ranks = f"ROW_NUMBER() OVER (PARTITION BY {', '.join(names[:-1])} ORDER BY {value} DESC) AS {rank}"
    return (
        f"WITH _counts AS (\n{text}\n), _ranks AS (\nSELECT *, {ranks} FROM _counts\n)\n"
        f"SELECT {', '.join(names)}, {value} FROM _ranks WHERE {rank} <= {query.k}"
    )
