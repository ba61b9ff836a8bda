"""Gathers the needs that one pass can serve, and the tables that each of its measures must give."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from release.privacy.sql import cells
from release.privacy.sql.measures import Measure
from release.privacy.sql.needs import Dimension, Need, Rows, places_in
from release.privacy.sql.passes import Pass
from release.privacy.sql.strategy import Axes
from release.privacy.sql.terms import Term

# A table with more keys is measured by itself, since its margins are too many to weigh.
_MOST_KEYS = 6


def spelled(measure: Measure, rows: Rows) -> Measure:
    def rename(term: Term) -> Term:
        return replace(term, template=rows.spell(term.template), args=tuple(map(rename, term.args)))

    under = measure.under and spelled(measure.under, rows)
    return replace(measure, term=rename(measure.term), under=under, plain=None, tests=())


@dataclass
class Family:
    rows: Rows
    dimensions: list[Dimension]
    measures: dict[str, Measure] = field(default_factory=dict)
    # For each measure, the needs that it serves and the table that each is read from.
    served: dict[str, dict[Need, Axes]] = field(default_factory=lambda: defaultdict(dict))

    def table_for(self, need: Need) -> Axes | None:
        """None if its keys and further filters do not follow from the dimensions."""
        further = [each for key, each in need.rows.filters.items() if key not in self.rows.filters]
        tests = need.measure.tests if need.splits else ()
        owners = [(key, at) for at, dimension in enumerate(self.dimensions) for key in dimension.keys]
        if None in further:
            return None
        found = need.rows.resolve(
            [*need.keys.values(), *tests, *filter(None, further)], [key for key, _ in owners]
        )
        return None if found is None else tuple(sorted({owners[place][1] for place in places_in(found)}))

    def add(self, need: Need, axes: Axes) -> None:
        measure = spelled(need.measured, need.rows)
        self.served[self.measures.setdefault(measure.key, measure).key][need] = axes

    def takes(self, needs: Sequence[Need]) -> bool:
        """Adds needs with a narrower filter, if all are slices of what it measures anyway."""
        first = needs[0].rows
        if first.subject != self.rows.subject or not self.rows.filters.keys() < first.filters.keys():
            return False
        tables = {need: self.table_for(need) for need in needs}
        for need, axes in tables.items():
            measure = self.measures.get(need.rows.spell(need.measured.key))
            if axes is None or not measure or not measure.statistic.adds_up or not self.fits(axes):
                return False
        for need, axes in tables.items():
            self.add(need, axes or ())
        return True

    def fits(self, axes: Axes) -> bool:
        return (
            len(axes) <= _MOST_KEYS and math.prod(self.dimensions[at].size for at in axes) <= cells.MAX_CELLS
        )

    def to_pass(self) -> Pass:
        others = {
            need.rows: None for needs in self.served.values() for need in needs if need.rows is not self.rows
        }
        return Pass(
            self.rows, [*others], self.dimensions, [self.measures[key] for key in sorted(self.measures)]
        )


def _alone(need: Need) -> Family:
    return Family(need.rows, need.dimensions(need.measured_keys))


def _dimensions(needs: Sequence[Need]) -> list[Dimension]:
    """One for each key that does not follow from the others, as a decade does from the year."""
    keys: dict[str, tuple[Need, Term]] = {}
    for need in needs:
        keys |= {
            name: (need, key) for key in need.measured_keys if (name := need.rows.spell(key.sql)) not in keys
        }
    for name, (need, key) in sorted(keys.items()):
        if key.args and need.rows.resolve([key], [other for other in keys if other != name]) is not None:
            del keys[name]
    return [need.dimensions([key])[0] for _, (need, key) in sorted(keys.items())]


def _of_same_rows(needs: Sequence[Need]) -> Iterator[Family]:
    broadest = max(needs, key=lambda need: len(need.measured_keys))
    family = _alone(broadest)
    if any(family.table_for(need) is None for need in needs):
        family = Family(broadest.rows, _dimensions(needs))
    is_countable = math.prod(each.size for each in family.dimensions) < 2**62
    apart: dict[tuple[str, ...], Family] = {}
    for need in needs:
        axes = family.table_for(need)
        if axes is not None and is_countable and family.fits(axes):
            family.add(need, axes)
            continue
        name = tuple(need.rows.spell(key.sql) for key in need.measured_keys)
        own = apart.setdefault(name, _alone(need))
        own.add(need, tuple(range(len(own.dimensions))))
    yield from (each for each in (family, *apart.values()) if each.measures)


def gather(needs: Sequence[Need]) -> list[Family]:
    alike: Mapping[tuple[object, ...], list[Need]] = defaultdict(list)
    for need in sorted(needs, key=lambda need: len(need.rows.filters)):
        rows, own = need.rows, (need.measure.key, *sorted(key.sql for key in need.keys.values()))
        apart = () if need.measure.statistic.adds_up else tuple(map(rows.spell, own))
        alike[rows.subject, frozenset(rows.filters), apart].append(need)
    families: list[Family] = []
    for together in alike.values():
        if not together[0].measure.statistic.adds_up:
            families.append(family := _alone(together[0]))
            for need in together:
                family.add(need, tuple(range(len(family.dimensions))))
        elif not any(family.takes(together) for family in families):
            families += _of_same_rows(together)
    return families
