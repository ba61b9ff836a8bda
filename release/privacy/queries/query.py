"""One question about a table, checked against the schema alone and spelled one way."""

import json
import math
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from gateway.messages import Message
from release.privacy import choosing, domain, filters
from release.privacy.cost import plain
from release.privacy.queries import conditions, groups, reading, writing
from release.privacy.queries.groups import Group
from release.privacy.queries.reading import refuse_field
from release.tables.schema import Field, Kind, Schema

STATISTICS = ("count", "people", "sum", "mean", "variance", "median", "quantile", "histogram", "top")
MAX_QUERIES = 50
MAX_GROUP_COLUMNS = 6
Q_PLACES = 4
MAX_K = 100
_DEFAULT_K = 5
_HALF = Decimal("0.5")
_BINNING = ("bins", "width", "part")
_KEYS = ("statistic", "column", "group_by", "where", "q", "k", "max_rows", *_BINNING)
_ALIASES = {
    **dict.fromkeys(("count_distinct", "distinct", "distinct_people", "distinct_count"), "people"),
    **dict.fromkeys(("crosstab", "cross_table", "rows"), "count"),
    **dict.fromkeys(("avg", "average"), "mean"),
    **dict.fromkeys(("var", "var_pop"), "variance"),
    **dict.fromkeys(("top_k", "most_common", "mode"), "top"),
    "total": "sum",
}


@dataclass(frozen=True)
class Query:
    """A histogram is held as a count with one more group, and the quantile at 0.5 as the median."""

    schema: Schema
    statistic: str
    groups: tuple[Group, ...]
    where: filters.Where
    max_rows: int
    # What a sum, mean, variance or quantile is of, with the bounds that the filter leaves it.
    field: Field | None = None
    q: Decimal = _HALF
    # What `top` chooses among, and how many.
    ranked: Group | None = None
    k: int = 1

    @property
    def measured(self) -> Field:
        if self.field is None:
            raise ValueError("This statistic is not of a number or date.")
        return self.field

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(group.size for group in self.groups)

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    @property
    def limit(self) -> int | None:
        """`max_rows`, if the asker lowered it. Otherwise the engine finds how much one unit may add."""
        most = min(self.schema.max_rows, self.cells if self.statistic == "people" else math.inf)
        return self.max_rows if self.max_rows < most else None

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that the answer depends on, the filter's too, in schema order."""
        used = {*self.where, *(group.field.name for group in self.labelled)}
        return tuple(
            field.name
            for field in self.schema.fields
            if field.name in used or (self.field and field.name == self.field.name)
        )

    @property
    def labelled(self) -> tuple[Group, ...]:
        """The groups that have a column in the answer."""
        return (*self.groups, self.ranked) if self.ranked else self.groups

    @property
    def headings(self) -> tuple[str, ...]:
        """The names of those columns, kept apart from each other and from the figures."""
        taken, names = ["value", "low", "high"], [group.field.name for group in self.labelled]
        for group, name in zip(self.labelled, names, strict=True):
            if group.part and names.count(name) > 1:
                name = f"{name}_{group.part}"
            while name in taken or (name != group.field.name and name in names):
                name += "_group"
            taken.append(name)
        return tuple(taken[3:])

    @property
    def key(self) -> str:
        return json.dumps(self.to_json())

    def to_json(self) -> dict[str, Any]:
        spec: dict[str, Any] = {"statistic": self.statistic}
        if self.field:
            spec["column"] = self.field.name
        if self.statistic == "quantile":
            spec["q"] = float(self.q)
        if self.ranked:
            ranked = self.ranked.to_json()
            spec |= (ranked if isinstance(ranked, dict) else {"column": ranked}) | {"k": self.k}
        group_by = [group.to_json() for group in self.groups]
        return spec | {"group_by": group_by, "where": deepcopy(self.where), "max_rows": self.max_rows}

    def to_sql(self, table: str) -> str:
        """SQL has no word for a lowered `max_rows`."""
        return writing.select(self, table)

    @property
    def title(self) -> Message:
        title = self._subject()
        if self.groups:
            names = ", ".join(dict.fromkeys(group.field.label for group in self.groups))
            title = Message("%(subject)s by %(groups)s", subject=title, groups=names)
        if self.where:
            where = filters.describe(self.schema, self.where)
            title = Message("%(subject)s, where %(filter)s", subject=title, filter=where)
        return title

    def _subject(self) -> Message:
        field = self.ranked.field if self.ranked else self.field
        name = field.label if field else ""
        return {
            "count": Message("Number of rows"),
            "people": Message("Number of people"),
            "sum": Message("Sum of %(name)s", name=name),
            "mean": Message("Mean of %(name)s", name=name),
            "variance": Message("Variance of %(name)s", name=name),
            "median": Message("Median of %(name)s", name=name),
            "quantile": Message("Percentile %(rank)s of %(name)s", rank=plain(100 * self.q), name=name),
            "top": Message("The %(k)s most common of %(name)s", k=self.k, name=name),
        }[self.statistic]


def parse(schema: Schema, spec: Mapping[str, Any]) -> Query:
    """Groups that the filter rules out get no cell."""
    query = _parse(schema, spec)
    ranked = query.ranked and query.ranked.under(query.where)
    return replace(
        query,
        groups=tuple(group.under(query.where) for group in query.groups),
        ranked=ranked,
        k=min(query.k, ranked.size) if ranked else query.k,
    )


def _parse(schema: Schema, spec: Mapping[str, Any]) -> Query:
    statistic, asked = _given(spec)
    query = Query(
        schema,
        statistic,
        _groups(schema, asked.get("group_by", [])),
        conditions.parse(schema, asked.get("where")),
        _max_rows(schema, asked.get("max_rows", schema.max_rows)),
    )
    if schema.max_units > 1 and (statistic == "people" or query.max_rows < schema.max_rows):
        raise refuse_field(
            "statistic" if statistic == "people" else "max_rows",
            "These stacked datasets have no common unit, so people cannot be counted, "
            "nor “Most rows for one of them” lowered.",
        )
    if statistic in ("count", "people"):
        return _counting(query, asked.get("column"))
    if "column" not in asked:
        raise refuse_field("column", "Name the column that this statistic is of.")
    if statistic not in ("histogram", "top"):
        return _numeric(query, asked)
    binned = groups.parse(schema, {key: asked.get(key) for key in ("column", *_BINNING)}, "column")
    if statistic == "histogram":
        group_by = [group.to_json() for group in {*query.groups, binned}]
        return replace(query, statistic="count", groups=_groups(schema, group_by))
    if binned in query.groups:
        raise refuse_field(
            "group_by", "“%(name)s” is being ranked, so do not group by it.", name=binned.field.label
        )
    return replace(query, ranked=binned, k=_whole("k", asked.get("k", _DEFAULT_K), MAX_K))


def _given(spec: Any) -> tuple[str, dict[str, Any]]:
    """The statistic, and the keys that have a value."""
    if not isinstance(spec, Mapping):
        raise refuse_field("statistic", "A query must be an object with a “statistic”.")
    for key in spec:
        if key not in _KEYS:
            name = reading.shown(key)
            raise refuse_field(
                name, "A query has no “%(name)s”. It takes: %(known)s.", name=name, known=", ".join(_KEYS)
            )
    asked = {key: value for key, value in spec.items() if value not in (None, "")}
    word = reading.shown(asked.get("statistic")).strip().lower().replace("-", "_").replace(" ", "_")
    statistic = _ALIASES.get(word, word)
    if statistic not in STATISTICS:
        raise refuse_field("statistic", "“statistic” must be one of: %(known)s.", known=", ".join(STATISTICS))
    takers = {"q": ("quantile", "median"), "k": ("top",)} | dict.fromkeys(_BINNING, ("histogram", "top"))
    for key, statistics in takers.items():
        if key in asked and statistic not in statistics:
            raise refuse_field(key, "This statistic takes no “%(key)s”. Leave it out.", key=key)
    return statistic, ({"k": 1} | asked if word == "mode" else asked)


def _whole(key: str, value: Any, high: int) -> int:
    with reading.about(key):
        return choosing.integer(key, reading.shown(value).removesuffix(".0"), low=1, high=high)


def _max_rows(schema: Schema, value: Any) -> int:
    lowered = _whole("max_rows", value, schema.max_rows)
    # With no unit, nothing says which rows to drop, so the limit cannot be lowered.
    return schema.max_rows if schema.unit is None else lowered


def _groups(schema: Schema, asked: Any) -> tuple[Group, ...]:
    listed = asked if isinstance(asked, list | tuple) else [asked]
    if len(listed) > MAX_GROUP_COLUMNS:
        raise refuse_field(
            "group_by",
            "That makes too many cells. Group by at most %(limit)s columns.",
            limit=MAX_GROUP_COLUMNS,
        )
    return groups.ordered(schema, [groups.parse(schema, each, "group_by") for each in listed])


def _counting(query: Query, column: Any) -> Query:
    schema = query.schema
    if column not in (None, "*") and reading.name(schema, column) != schema.unit:
        if query.statistic == "people":
            raise refuse_field(
                "column",
                "Only people can be counted once each. Leave out the column, or group by it instead.",
            )
        filled = conditions.present(schema, reading.column(schema, column, "column"))
        with reading.about("where"):
            return replace(query, where=conditions.all_of(schema, [query.where, filled]))
    if query.statistic == "count" or schema.unit is None:
        return replace(query, statistic="count")
    # A person counts once in a group, so a limit above the number of groups changes nothing.
    return replace(query, max_rows=min(query.max_rows, query.cells))


def _numeric(query: Query, asked: dict[str, Any]) -> Query:
    field = reading.column(query.schema, asked["column"], "column")
    if not domain.is_numeric(field) or (field.kind is Kind.DATE and query.statistic in ("sum", "variance")):
        raise refuse_field(
            "column", "This statistic needs a column of numbers, and “%(name)s” is not one.", name=field.label
        )
    query = replace(query, field=conditions.narrowed(field, query.where))
    if query.statistic not in ("median", "quantile"):
        return query
    q = reading.decimal(asked.get("q", _HALF if query.statistic == "median" else None))
    if q is None or not 0 < q < 1 or q != round(q, Q_PLACES):
        raise refuse_field(
            "q", "“q” must lie between 0 and 1, such as 0.9, with at most %(places)s places.", places=Q_PLACES
        )
    if query.statistic == "median" and q != _HALF:
        raise refuse_field("q", "The median is at q 0.5. For another q, ask for “quantile”.")
    return replace(query, statistic="median" if q == _HALF else "quantile", q=q)
