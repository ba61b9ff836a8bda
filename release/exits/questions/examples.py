"""Statements to start from, written from the schemas and within one of the reader's grants."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice
from textwrap import indent

from django.utils.translation import gettext

from gateway.messages import Message
from gateway.translation import say
from release.access.grants.scope import narrowed
from release.exits.queries.tables import Table
from release.privacy.queries.writing import constant, quoted
from release.tables.amounts import unit_of
from release.tables.schema import Field, Kind, Link
from release.tables.units import YUAN

MOST_EXAMPLES, MOST_GROUPS = 12, 40


@dataclass(frozen=True)
class Example:
    title: str
    table: Table
    sql: str


class _Writer:
    """The columns of one table that make a small answer, and the filter that its grant demands."""

    def __init__(self, table: Table, alias: str = "") -> None:
        self.table, self.prefix = table, alias and f"{alias}."
        self.names = table.source.schema.headings()
        grant = next(iter(table.grants), None)
        covered = narrowed(table.source.schema, list(table.grants[:1])).attributes
        self.groups = [each for each in covered if 1 < len(each.categories) <= MOST_GROUPS]
        self.times = [each for each in covered if _years(each) in range(1, MOST_GROUPS)]
        numbers = (each for each in covered if each.kind in (Kind.NUMBER, Kind.INTEGER) and not each.is_time)
        self.amounts = sorted(numbers, key=lambda each: each.kind is not Kind.NUMBER)
        units = ((each, unit_of(each.title, each.name)) for each in self.amounts)
        self.sums = [each for each, unit in units if unit and unit.base == YUAN]
        self.conditions = []
        if grant and grant.region_column:
            regions = ", ".join(map(constant, grant.regions))
            self.conditions.append(f"{self.column(grant.region_column)} IN ({regions})")

    def column(self, name: str) -> str:
        return self.prefix + quoted(self.names.get(name, name))

    def example(self, title: str, items: Sequence[str], *clauses: str) -> Example:
        lines = [f"SELECT {', '.join(items)}", f"FROM {self.table.name}", *_where(self.conditions), *clauses]
        return Example(title, self.table, "\n".join(lines))


def _years(field: Field) -> int:
    """How many its bounds span, if it holds dates or years."""
    ends = (end for end in (field.minimum, field.maximum) if field.is_time and end is not None)
    years = [end.year if isinstance(end, date) else int(end) for end in ends]
    return years[-1] - years[0] if years else 0


def _where(conditions: Sequence[str]) -> list[str]:
    return [f"WHERE {' AND '.join(conditions)}"] if conditions else []


def _named(sql: str, name: str) -> str:
    return f"{sql} AS {quoted(name)}"


def _count() -> str:
    return _named("COUNT(*)", gettext("How many"))


def _alone(table: Table) -> Iterator[Example]:
    own = _Writer(table)
    if table.is_public:
        yield own.example(gettext("Its first rows"), ["*"], "LIMIT 20")
    for group in own.groups[:1]:
        share = _named("ROUND(100.0 * COUNT(*) / SUM(COUNT(*)) OVER (), 1)", say(Message("Share (%%)")))
        title = gettext("Counts and shares by %(group)s") % {"group": group.label}
        yield own.example(title, [own.column(group.name), _count(), share], "GROUP BY 1", "ORDER BY 2 DESC")
    if table.is_public:
        return
    if not own.groups:
        yield own.example(gettext("How many rows"), [_count()])
    for time in own.times[:1]:
        year = item = own.column(time.name)
        if time.kind is Kind.DATE:
            year = f"YEAR({year})"
            item = _named(year, gettext("Year"))
        change = _named(
            f"COUNT(*) - LAG(COUNT(*)) OVER (ORDER BY {year})", gettext("Change on the year before")
        )
        yield own.example(gettext("Year by year"), [item, _count(), change], "GROUP BY 1", "ORDER BY 1")
    for amount in own.sums[:1]:
        total = _named(f"SUM({own.column(amount.name)})", gettext("Total"))
        yield own.example(gettext("The total of %(column)s") % {"column": amount.label}, [total])
    for group, amount in zip(own.groups[-1:], own.amounts, strict=False):
        mean = _named(f"ROUND(AVG({own.column(amount.name)}), 1)", gettext("Mean"))
        title = gettext("The average of %(column)s by %(group)s") % {
            "column": amount.label,
            "group": group.label,
        }
        yield own.example(title, [own.column(group.name), mean], "GROUP BY 1")
    if (schema := table.source.schema).unit and schema.max_rows >= 3:
        title = gettext("How many people or organizations have three rows or more")
        inner = own.example("", [own.column(schema.unit)], "GROUP BY 1", "HAVING COUNT(*) >= 3").sql
        yield Example(
            title, table, "\n".join([f"SELECT {_count()}", "FROM (", indent(inner, "  "), ") AS t"])
        )


def _joined(child: Table, link: Link, parent: Table) -> Iterator[Example]:
    ours, theirs = _Writer(child, "a"), _Writer(parent, "b")
    # What the child has too would need no join.
    groups = [each for each in theirs.groups if each.name not in ours.names]
    for group in groups[-1:]:
        pairs = zip(link.columns, link.references, strict=True)
        keys = " AND ".join(f"{ours.column(column)} = {theirs.column(other)}" for column, other in pairs)
        lines = [
            f"SELECT {theirs.column(group.name)}, {_count()}",
            f"FROM {child.name} a",
            f"JOIN {parent.name} b ON {keys}",
            *_where(ours.conditions + theirs.conditions),
            "GROUP BY 1",
        ]
        title = gettext("Counts by %(group)s of %(table)s") % {
            "group": group.label,
            "table": parent.dataset.title,
        }
        yield Example(title, child, "\n".join(lines))


def parents(child: Table, tables: Sequence[Table]) -> Iterator[tuple[Link, Table]]:
    """The links that the reader can join along: to a public table, or to the one that gave the unit."""
    own = {field.name for field in child.schema.fields}
    for link in child.schema.links:
        usable = (
            each
            for each in tables
            if each.name == link.table != child.name
            and (each.is_public or link.inherits)
            and own >= set(link.columns)
            and {field.name for field in each.schema.fields} >= set(link.references)
        )
        yield from ((link, parent) for parent in islice(usable, 1))


def _of(table: Table, tables: Sequence[Table]) -> Iterator[Example]:
    yield from _alone(table)
    for link, parent in parents(table, tables):
        yield from _joined(table, link, parent)


def examples(chosen: Sequence[Table], tables: Sequence[Table]) -> list[Example]:
    """For the `chosen` among the reader's `tables`."""
    # A table with some public columns is there twice.
    found = {example.sql: example for table in chosen[:MOST_EXAMPLES] for example in _of(table, tables)}
    return list(found.values())[:MOST_EXAMPLES]
