"""The figures that a statement needs, under names that do not depend on how it was written.

Two statements about the same rows thus spell their keys, filters and measures alike. That lets them be
measured together, and lets one be answered from the other's measurements.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import polars as pl

from gateway.crypto import sm3
from gateway.errors import Invalid
from release.privacy.sql import cells, database
from release.privacy.sql.cells import Cells
from release.privacy.sql.measures import Grid, Measure
from release.privacy.sql.relations import Context, Relation
from release.privacy.sql.sources import Scan
from release.privacy.sql.terms import Term

_ALIAS = re.compile(r"'(?:[^']|'')*'|\bt(\d+)\b")
_COLUMN = re.compile(r"'(?:[^']|'')*'|\b([nd][0-9a-f]+\.\w+)")


def digest(*facts: object) -> str:
    return sm3.hex_digest(json.dumps(facts))


def _name(scan: Scan, *place: object) -> str:
    return "n" + digest(scan.source.name, scan.source.stamp, scan.capped, *place)[:16]


@dataclass(frozen=True, eq=False)
class Rows:
    """A FROM and its WHERE."""

    relation: Relation
    # By the statement's own aliases.
    names: Mapping[str, str]
    scans: Mapping[str, Scan]
    first: int
    work: float
    # Under which each unit weighs as so many of its rows at most.
    limit: int | None

    @classmethod
    def of(cls, grid: Grid, context: Context) -> "Rows":
        relation = grid.rows
        first = min(int(found[1]) for found in _ALIAS.finditer(relation.sql) if found[1])
        names = {scan.alias: _name(scan, int(scan.alias[1:]) - first) for scan in context.scans}
        if root := relation.root:
            names[root.alias] = _name(root)
            for each in relation.lookups:
                names[each.parent.alias] = _name(each.parent, names[each.child.alias], each.link.columns)
        scans = {names[scan.alias]: scan for scan in context.scans}
        return cls(relation, names, scans, first, grid.work, None if relation.alone else context.limit)

    def spell(self, sql: str) -> str:
        def rename(found: re.Match[str]) -> str:
            return self.names.get(found[0], f"d{int(found[1]) - self.first}") if found[1] else found[0]

        return _ALIAS.sub(rename, sql)

    @cached_property
    def subject(self) -> str:
        """Whose rows they are before any filter. Lookups along foreign keys do not change that."""
        root = self.relation.root
        whole = [root.alias] if root else [self.relation.sql, *self.relation.where]
        return digest([*map(self.spell, whole)], self.limit)

    @cached_property
    def filters(self) -> dict[str, Term | None]:
        """None stands for a lookup that drops the rows which find nothing."""
        if not self.relation.root:
            return {}
        lookups = self.relation.lookups
        joining = {test for each in lookups for test in each.conditions}
        found: dict[str, Term | None] = {
            self.spell(each.sql): each for each in self.relation.conditions if each not in joining
        }
        unsure: set[Scan] = set()
        for each in lookups:
            if each.child in unsure or not each.always_finds:
                unsure.add(each.parent)
                found |= {} if each.outer else {self.names[each.parent.alias]: None}
        return found

    def keeps_to(self, filters: frozenset[str]) -> bool:
        """Whether all its rows pass these, as the rows of one year pass a filter for a range of years."""
        return all(each in self.filters or self._implies(each) for each in filters)

    @cached_property
    def _implies(self) -> Callable[[str], bool]:
        @cache
        def implies(test: str) -> bool:
            named = {found[1] for found in _COLUMN.finditer(test) if found[1]}
            name, _, column = named.pop().partition(".") if len(named) == 1 else ("", "", "")
            if name not in self.scans or not re.fullmatch(r"c\d+", column) or "SELECT" in test:
                return False
            scan = self.scans[name]
            values = cells.allowed(scan, scan.source.schema.fields[int(column[1:])].name)
            if values is None:
                return False
            failing = f"SELECT * FROM {name} WHERE ({test}) IS NOT TRUE"
            return database.on_open_rows(failing, {name: values.to_frame(column)}).is_empty()

        return implies

    @property
    def declared(self) -> float:
        """The rows that a unit is said to have at most."""
        return min(self.relation.declared, self.limit or self.relation.declared)

    @property
    def official(self) -> int | None:
        """How many they are, if that is public."""
        root = self.relation.root
        whole = root and not self.filters and self.declared == self.relation.declared
        return root.source.official_rows if root and whole else None

    def resolve(self, terms: Iterable[Term], known: Sequence[str]) -> list[Term] | None:
        """The terms in the `known` keys, as columns k0 and so on. None if they need anything else."""
        places = {key: place for place, key in enumerate(known)}

        def change(term: Term) -> Term | None:
            place = places.get(self.spell(term.sql))
            return None if place is None else Term(f"k{place}", term.type, alias="known")

        found = [term.rewritten(change) for term in terms]
        is_rest = (leaf.alias != "known" for term in found for leaf in term.leaves())
        return None if any(is_rest) or any(term.has_summary for term in found) else found


def places_in(resolved: Iterable[Term]) -> set[int]:
    return {int(leaf.sql[1:]) for term in resolved for leaf in term.leaves()}


@dataclass(frozen=True, eq=False)
class Dimension:
    """Keys that vary together. `labels` has a column for each, and a row for each value."""

    keys: tuple[str, ...]
    labels: pl.DataFrame
    # SQL for a row's place among the labels, where that needs no lookup.
    code: str | None = None

    @property
    def size(self) -> int:
        return self.labels.height


@dataclass(frozen=True, eq=False)
class Need:
    """One measure, in each cell of one grouping set."""

    rows: Rows
    measure: Measure
    # By their places among the SELECT's keys.
    keys: Mapping[int, Term]
    cells: Cells
    # If there are any, its plain form is what is measured, with these as further keys.
    splits: tuple[Term, ...] = ()
    _cells: dict[tuple[str, ...], Cells] = field(default_factory=dict)

    @property
    def labels(self) -> pl.DataFrame:
        return self.cells.labels

    @cached_property
    def worked_out(self) -> dict[object, Any]:
        """For `deriving`. Measurements are much alike, so most routes to it repeat another's steps."""
        return {}

    @property
    def measured(self) -> Measure:
        return self.measure.plain if self.splits and self.measure.plain else self.measure

    @property
    def measured_keys(self) -> list[Term]:
        return list({each.sql: each for each in (*self.keys.values(), *self.splits)}.values())

    def forms(self) -> Iterator[tuple[Measure, tuple[Term, ...]]]:
        """Each measure that gives it, with the tests that its rows must then pass."""
        yield self.measure, ()
        if self.measure.plain:
            yield self.measure.plain, self.measure.tests

    def dimensions(self, keys: Sequence[Term]) -> list[Dimension]:
        if list(keys) == list(self.keys.values()):
            found = self.cells
        elif not (found := self._cells.get(name := tuple(key.sql for key in keys))):  # type: ignore[assignment]
            found = self._cells[name] = cells.of(dict(enumerate(keys)), self.rows.relation.conditions)
        spell = self.rows.spell
        return [
            Dimension(
                tuple(spell(key.sql) for key in axis.keys.values()),
                axis.labels,
                axis.code and spell(axis.code),
            )
            for axis in found.axes
        ]


def _split(needs: list[Need]) -> list[Need]:
    """Measures that differ only by a filter, as in a pivot, share one table if that gives less noise."""
    kin: dict[str, list[Need]] = {}
    for need in needs:
        kin.setdefault((need.measure.plain if need.measure.tests else need.measure).key, []).append(need)  # type: ignore[union-attr]
    better: dict[Need, Need] = {}
    for alike in kin.values():
        tests = tuple({test.sql: test for need in alike for test in need.measure.tests}.values())
        if len(alike) < 2 or sum(bool(need.measure.tests) for need in alike) < 2:
            continue
        first = replace(alike[0], splits=tests)
        try:
            size = 1
            for dimension in first.dimensions(first.measured_keys):
                size *= dimension.size
        except Invalid:
            continue
        if size <= 2 * len(alike) ** 2 * first.cells.size:
            better |= {
                need: replace(need, splits=tests, _cells=first._cells) for need in alike if need.measure.tests
            }
    return [better.get(need, need) for need in needs]


def of(grid: Grid, context: Context) -> list[list[Need]]:
    """For each grouping set, one for each measure."""
    rows = Rows.of(grid, context)
    return [
        _split(
            [Need(rows, each, {place: grid.keys[place] for place in places}, own) for each in grid.measures]
        )
        for places, own in zip(grid.sets, grid.cells, strict=True)
    ]
