"""A need's figures from measurements: the same table, or a roll-up or slice of one. It reads no row."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from release.privacy.domain import Floats, Ints
from release.privacy.sql import database, fitting, strategy
from release.privacy.sql.cells import DTYPES
from release.privacy.sql.measurements import Measurement, Member, stratified
from release.privacy.sql.measures import Statistic
from release.privacy.sql.needs import Need, places_in
from release.privacy.sql.strategy import Axes
from release.privacy.sql.terms import Term

# A count is too small to divide by unless it is so many deviations above 0, as an empty one is once in 1,000.
# One that was fitted to its margins needs fewer.
_ENOUGH, _ENOUGH_FITTED = 4.4, 2
# A table that serves several needs keeps their noise related, but is slower.
_MOST_SHARED = 5000


@dataclass(frozen=True)
class Figure:
    """For each of a need's cells. Without `draws` it is exact."""

    value: Floats
    # What a mean is worked out from: not rounded, nor kept from 0 up at the cost of a bias.
    raw: Floats | None = None
    enough: np.ndarray | None = None
    draws: Floats | None = None


@dataclass(frozen=True, eq=False)
class _Gathering:
    """From a table with these labels on its axes, into `size` cells."""

    labels: Sequence[pl.DataFrame]
    # For each of the table's cells, the one that it is part of, or -1.
    targets: Ints
    size: int

    def is_from(self, labels: Sequence[pl.DataFrame]) -> bool:
        return len(labels) == len(self.labels) and all(
            a is b or (a.dtypes == b.dtypes and all(map(pl.Series.equals, a, b)))
            for a, b in zip(labels, self.labels, strict=True)
        )

    @cached_property
    def parts(self) -> Ints:
        return np.bincount(self.targets[self.targets >= 0], minlength=self.size)

    @cached_property
    def adding(self) -> sparse.csr_array | None:
        """None if the cells are the same."""
        if np.array_equal(self.targets, np.arange(self.size)):
            return None
        cells = np.flatnonzero(self.targets >= 0)
        return sparse.csr_array(
            (np.ones(len(cells)), (self.targets[cells], cells)), (self.size, len(self.targets))
        )


@dataclass(frozen=True, eq=False)
class Route:
    need: Need
    measurement: Measurement
    place: int
    axes: Axes
    # In the measurement's keys.
    keys: Sequence[Term]
    tests: Sequence[Term]

    @property
    def member(self) -> Member:
        return self.measurement.members[self.place]

    @property
    def _is_plain(self) -> bool:
        return not self.tests and not any(key.args or key.is_constant for key in self.keys)

    @cached_property
    def _gathering(self) -> _Gathering:
        own = [self.measurement.dimensions[axis].labels for axis in self.axes]
        places = tuple(at for at, (_, axis) in enumerate(self.measurement.keys) if axis in self.axes)
        way = places, tuple(key.sql for key in self.keys), tuple(test.sql for test in self.tests)
        known: list[_Gathering] = self.need.worked_out.setdefault(("gatherings", way), [])
        if not (found := next((each for each in known if each.is_from(own)), None)):
            known.append(found := _Gathering(own, self._targets(own), self.need.cells.size))
        return found

    def _targets(self, own: Sequence[pl.DataFrame]) -> Ints:
        shape = [self.measurement.shape[axis] for axis in self.axes]
        if not self.tests and not self.need.keys:
            return np.zeros(math.prod(shape), dtype=np.int64)
        if self._is_plain and len(own) == len(self.need.cells.axes):
            in_order = [key.sql for key in self.keys] == [
                f"k{at}" for at in range(len(self.measurement.keys))
            ]
            if in_order and all(a.equals(b.labels) for a, b in zip(own, self.need.cells.axes, strict=True)):
                return np.arange(math.prod(shape))
        codes = dict(zip(self.axes, np.indices(shape).reshape(len(shape), math.prod(shape)), strict=True))
        columns = (column for each in self.measurement.dimensions for column in each.labels)
        owned = enumerate(zip(self.measurement.keys, columns, strict=True))
        known = {f"k{at}": column.gather(codes[axis]) for at, ((_, axis), column) in owned if axis in codes}
        cells = pl.DataFrame(known | {"cell": np.arange(math.prod(shape))})
        names = [f"k{place}" for place in self.need.keys]
        if not self._is_plain:
            listed = ", ".join(["cell", *(f"{key.sql} AS c{at}" for at, key in enumerate(self.keys))])
            where = " AND ".join(test.sql for test in self.tests) or "TRUE"
            cells = database.on_open_rows(f"SELECT {listed} FROM cells WHERE {where}", {"cells": cells})
            keys = [pl.col(f"c{at}").cast(DTYPES[key.type]) for at, key in enumerate(self.keys)]
        else:
            keys = [pl.col(key.sql) for key in self.keys]
        found = np.full(math.prod(shape), -1)
        if not names:
            found[cells["cell"].to_numpy()] = 0
            return found
        cells = cells.select("cell", **dict(zip(names, keys, strict=True)))
        met = cells.join(self.need.labels.with_row_index("target"), on=names, nulls_equal=True)
        found[met["cell"].to_numpy()] = met["target"].to_numpy()
        return found

    @property
    def parts(self) -> Ints:
        """How many cells each of the need's is made of."""
        return self._gathering.parts

    @property
    def deviations(self) -> Floats:
        """About, in radii."""
        return self.measurement.deviation(self.place, self.axes) * np.sqrt(self.parts)

    def gathered(self, tables: Floats) -> Floats:
        adding = self._gathering.adding
        return tables if adding is None else np.asarray(adding @ tables.T).T


def _resolved(need: Need, terms: Sequence[Term], measurement: Measurement) -> list[Term] | None:
    known = tuple(key for key, _ in measurement.keys)
    if (step := ("resolved", tuple(term.sql for term in terms), known)) not in need.worked_out:
        need.worked_out[step] = need.rows.resolve(terms, known)
    found: list[Term] | None = need.worked_out[step]
    return found


def _routes(need: Need, measurement: Measurement) -> Iterator[Route]:
    rows = need.rows
    if measurement.subject != rows.subject or not rows.keeps_to(measurement.filters):
        return
    further = [each for key, each in rows.filters.items() if key not in measurement.filters]
    members = [each.key for each in measurement.members]
    for measure, tests in need.forms() if None not in further else ():
        if (key := rows.spell(measure.key)) not in members:
            continue
        found = _resolved(need, [*need.keys.values(), *tests, *filter(None, further)], measurement)
        if found is None:
            continue
        axes = tuple(sorted({measurement.keys[place][1] for place in places_in(found)}))
        if (table := measurement.covering(axes)) is None:
            continue
        adds_up = measure.statistic.adds_up
        keys, tests = found[: len(need.keys)], tuple(found[len(need.keys) :])
        route = Route(need, measurement, members.index(key), axes if adds_up else table, keys, tests)
        if adds_up or route.parts.max() <= 1:
            yield route
            return


def _error(route: Route) -> float:
    losses, count = route.member.losses, route.need.cells.size
    kept = (
        abs(route.measurement.tables(())[0][route.place, 0])
        if losses and route.need.measure.statistic.adds_up
        else 0
    )
    return math.hypot(
        route.deviations.sum() * route.member.radius, kept * max(losses, default=0) / 4 * (2 - 1 / count)
    )


def _alike(route: Route) -> tuple[object, ...] | None:
    """Equal for those that bounded the same rows in the same way."""
    own = route.measurement
    if route.member.losses or route.member.statistic == Statistic.QUANTILE:
        return None
    # A unit's radius covers all its rows that pass the filter.
    return () if route.need.rows.relation.alone else (own.filters, route.member.radius)


def follows(need: Need, measurements: Sequence[Measurement]) -> bool:
    return any(route for measurement in measurements for route in _routes(need, measurement))


def routes(need: Need, measurements: Sequence[Measurement]) -> list[Route]:
    """The most accurate, and those that may be averaged with it."""
    found = [route for measurement in measurements for route in _routes(need, measurement)]
    if len(found) < 2:
        return found
    best = min(found, key=_error)
    others = (each for each in found if each is not best and _alike(best) is not None)
    return [
        best,
        *(each for each in others if _alike(each) == _alike(best) and each.parts.all() and best.parts.all()),
    ]


def deviation(found: Sequence[Route]) -> float:
    """Of the average cell, in radii."""
    return float(sum((float(each.deviations.mean()) or 1e-100) ** -2 for each in found) ** -0.5)


def _shared(chosen: Mapping[Need, Sequence[Route]]) -> dict[Route, Route]:
    """Needs of one measurement read one table where they can, so that a subtotal is the sum of its cells."""
    wanted: dict[Measurement, set[int]] = defaultdict(set)
    for route in (route for found in chosen.values() for route in found):
        wanted[route.measurement] |= {*route.axes}
    moved = {}
    for route in (route for found in chosen.values() for route in found):
        own, axes = route.measurement, tuple(sorted(wanted[route.measurement]))
        is_small = strategy.size(own.shape, axes) <= _MOST_SHARED or len(own.deviations) == 1
        moved[route] = (
            replace(route, axes=axes) if axes != route.axes and is_small and own.covering(axes) else route
        )
    return moved


def _quantile(route: Route, count: int, random: np.random.Generator) -> Figure:
    """Draws that spread as far to each side as its interval does."""
    (low, high), (value,) = (route.gathered(each) for each in route.measurement.tables(route.axes))
    value = np.where(route.parts > 0, value, np.nan)
    normal = stratified(count, len(value), random, gaussian=True) / 1.96
    return Figure(value, draws=value + normal * np.where(normal < 0, value - low, high - value))


def cells_read(chosen: Mapping[Need, Sequence[Route]]) -> int:
    return sum(
        strategy.size(each.measurement.shape, each.axes) for found in chosen.values() for each in found
    )


def figures(
    chosen: Mapping[Need, Sequence[Route]], count: int, random: np.random.Generator
) -> dict[Need, Figure]:
    """With `count` draws."""
    moved, drawn = _shared(chosen), {}

    def figure(route: Route) -> tuple[Floats, Floats, Floats]:
        own, member = route.measurement, route.member
        if (own, route.axes) not in drawn:
            drawn[own, route.axes] = own.draws(route.axes, count, random)
        raw, shown = (each[route.place] for each in own.tables(route.axes))
        raw = raw * (1 + member.loss) if len(own.deviations) == 1 else shown
        # At this size the step of a double is what matters.
        whole = fitting.rounded if member.whole and np.abs(shown).sum() < 2**52 else np.asarray
        # One table's subtotals are the sums of its rounded cells. Several tables' are alike in all of them.
        value = route.gathered(whole(shown)) if len(own.deviations) == 1 else whole(route.gathered(shown))
        return value, route.gathered(raw), route.gathered(drawn[own, route.axes][route.place])

    found = {}
    for need, own in chosen.items():
        if need.measure.statistic is Statistic.QUANTILE:
            found[need] = _quantile(own[0], count, random)
            continue
        parts = [figure(moved[route]) for route in own]
        noises = [(route.deviations * route.member.radius).clip(1e-100) for route in own]
        precision = sum(each**-2 for each in noises)
        value, raw, draws = parts[0]
        if len(own) > 1:
            value, raw, draws = (
                np.sum([a / b**2 for a, b in zip(each, noises, strict=True)], axis=0) / precision
                for each in zip(*parts, strict=True)
            )
            value = fitting.rounded(value) if own[0].member.whole else value
        least = _ENOUGH if len(own[0].measurement.deviations) == 1 else _ENOUGH_FITTED
        found[need] = Figure(value, raw, raw > np.maximum(least * precision**-0.5, 0.5), draws)
    return found
