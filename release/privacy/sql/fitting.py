"""Makes noisy tables of one measure agree with each other, from 0 up. It sees no true rows."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from release.privacy.domain import Floats
from release.privacy.sql import shrinking, strategy
from release.privacy.sql.strategy import Axes

Tables = dict[Axes, Floats]

_ROUNDS = 300


def rotated(table: Floats, leading: int = 0) -> Floats:
    """From cells to coefficients, or back. The first along an axis is the sum over the root of its length."""
    for axis in range(leading, table.ndim):
        count, before = table.shape[axis], (slice(None),) * axis
        if count > 1:
            root, first = math.sqrt(count), (*before, slice(1))
            # The reflection that swaps the first axis with the diagonal.
            shift = (table[first] - table.sum(axis, keepdims=True) / root) / (root - 1)
            table = table + shift
            table[first] -= shift * root
    return table


def summed(table: Floats, axes: Axes, kept: Axes, leading: int = 0) -> Floats:
    return np.asarray(table.sum(tuple(leading + at for at, axis in enumerate(axes) if axis not in kept)))


class _Coefficients:
    """What tables have in common, as one vector. The first entry is their total."""

    def __init__(self, shape: Sequence[int], tables: Sequence[Axes]) -> None:
        self.shapes = {axes: tuple(shape[axis] for axis in axes) for axes in tables}
        names = {}
        for axes in tables:
            names[axes] = np.zeros(1, dtype=np.int64)
            for axis in axes:
                names[axes] = np.add.outer(
                    names[axes], np.arange(shape[axis]) * math.prod(shape[axis + 1 :])
                ).ravel()
        known = np.unique(np.concatenate([*names.values()]))
        self.size, self.places = (
            len(known),
            {axes: np.searchsorted(known, each) for axes, each in names.items()},
        )

    def table(self, vector: Floats, axes: Axes) -> Floats:
        places = self.places[axes]
        return rotated(vector[places].reshape(self.shapes[axes]) / math.sqrt(len(places)))

    def weights(self, precisions: Mapping[Axes, float]) -> Floats:
        """`precisions` are those of a table's cells."""
        found = np.zeros(self.size)
        for axes, each in precisions.items():
            found[self.places[axes]] += each / len(self.places[axes])
        return found

    def weighted(self, tables: Tables, precisions: Mapping[Axes, float]) -> Floats:
        found = np.zeros(self.size)
        for axes, table in tables.items():
            places = self.places[axes]
            found[places] += rotated(table).ravel() * (precisions[axes] / math.sqrt(len(places)))
        return found


def unbiased(shape: Sequence[int], noisy: Tables, deviations: Mapping[Axes, float]) -> Tables:
    """The widest tables, by least squares."""
    if len(noisy) == 1:
        return noisy
    basis, precisions = _Coefficients(shape, [*noisy]), {axes: each**-2 for axes, each in deviations.items()}
    vector = basis.weighted(noisy, precisions) / basis.weights(precisions)
    return {axes: basis.table(vector, axes) for axes in strategy.widest(noisy)}


def _lowered(table: Floats, total: float) -> Floats:
    """The nearest table from 0 up with that total."""
    falling = -np.sort(-table.ravel())
    level = ((falling.cumsum() - total) / np.arange(1, table.size + 1)).max()
    return np.asarray(np.maximum(table - level, 0))


def _nearest(shape: Sequence[int], tables: Tables, deviations: Mapping[Axes, float], total: float) -> Tables:
    """By the alternating direction method. It aims a little above 0, so as to get there in time."""
    basis = _Coefficients(shape, [*deviations])
    trust = basis.weights({axes: each**-2 for axes, each in deviations.items()})
    own = {axes: strategy.deviation(shape, deviations, axes) for axes in tables}
    evenly = dict.fromkeys(tables, 1.0)
    aim = trust * basis.weighted(tables, evenly) / basis.weights(evenly)
    floors = {axes: min(own[axes], total / table.size) / 200 for axes, table in tables.items()}
    debts = {axes: np.zeros_like(table) for axes, table in tables.items()}
    stiffness = 1.0
    for turn in range(_ROUNDS):
        if turn and turn % (_ROUNDS // 10) == 0:
            stiffness, debts = stiffness * 3, {axes: each / 3 for axes, each in debts.items()}
        if turn % (_ROUNDS // 10) == 0:
            pulls = {axes: stiffness / each**2 for axes, each in own.items()}
            weights = trust + basis.weights(pulls)
        wanted = {}
        for axes, table in tables.items():
            lifted = np.maximum(table + debts[axes], floors[axes])
            debts[axes] += table - lifted
            wanted[axes] = lifted - debts[axes]
        vector = (aim + basis.weighted(wanted, pulls)) / weights
        vector[0] = total
        tables = {axes: basis.table(vector, axes) for axes in tables}
        if all(table.min() >= 0 for table in tables.values()):
            break
    # What is still below 0 is mended by mixing in even tables, which agree too.
    mixed = max(-table.min() / (total / table.size - min(table.min(), 0)) for table in tables.values())
    mixed = max(float(mixed), 0)
    return {
        axes: np.maximum((1 - mixed) * table + mixed * total / table.size, 0)
        for axes, table in tables.items()
    }


def _from_margins(
    shape: Sequence[int], tables: Tables, deviations: Mapping[Axes, float], lump: float, guide: Tables
) -> Tables:
    """From the total up, each table is shrunk toward what the smaller ones, and its `guide`, predict."""
    total = float(next(iter(tables.values())).sum())
    done: Tables = {(): np.array(total)}
    for axes in sorted({each for table in tables for each in strategy.subsets(table)} - {()}, key=len):
        noisy, hint = np.asarray(_margin(tables, axes)), _margin(guide, axes)
        margins = {at: done[axes[:at] + axes[at + 1 :]] for at in range(len(axes))}
        predicted = shrinking.raked(np.ones(noisy.shape), margins)
        if hint is not None and hint.any():
            predicted = shrinking.raked(hint * (total / hint.sum()) + predicted / 20, margins)
        # A total alone predicts nothing.
        if len(axes) == 1 and hint is None:
            found = _lowered(noisy, total)
        else:
            found = shrinking.shrunk(noisy, predicted, strategy.deviation(shape, deviations, axes), lump)
        done[axes] = shrinking.raked(found + 1e-9 * predicted, margins)
    return {axes: done[axes] for axes in tables}


def _margin(tables: Tables, axes: Axes) -> Floats | None:
    return next((summed(table, own, axes) for own, table in tables.items() if {*axes} <= {*own}), None)


def fitted(
    shape: Sequence[int],
    tables: Tables,
    deviations: Mapping[Axes, float],
    *,
    total: float,
    lump: float,
    guide: Tables,
) -> Tables:
    """Takes what `unbiased` gives. `guide` holds tables of a related measure, if there is one."""
    if total <= 0:
        return {axes: np.zeros_like(table) for axes, table in tables.items()}
    tables = {axes: table + (total - table.sum()) / table.size for axes, table in tables.items()}
    if len(deviations) == 1:
        return {axes: _lowered(table, total) for axes, table in tables.items()}
    return _nearest(shape, _from_margins(shape, tables, deviations, lump, guide), deviations, total)


def rounded(values: Floats) -> Floats:
    """To whole numbers with the same total. The largest remainders go up."""
    whole = np.floor(values).ravel()
    rests = values.ravel() - whole
    whole[np.argsort(-rests, kind="stable")[: round(float(rests.sum()))]] += 1
    return whole.reshape(values.shape)
