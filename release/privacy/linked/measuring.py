"""Chooses and measures the relations along one link, and takes from them what noise cannot explain."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import numpy as np
import polars as pl

from release.privacy.accountant import Price
from release.privacy.domain import Floats
from release.privacy.linked.curator import LinkCurator
from release.privacy.linked.groups import Grouping, grouping
from release.privacy.linked.relations import WHOLE, Cross, Likeness, Seats

MOST_CROSSES, MOST_LIKENESSES = 24, 30
_MOST_CANDIDATES = 300
_CHOICE_SHARE = Fraction(1, 5)
# A table has this many deviations of noise in its average cell, if it can.
_CELL_SIGNAL = 5
_MOST_GROUPS = {True: 16, False: 32}
_LIKENESS_GROUPS = 32
# Deviations charged to a candidate for each cell.
_PENALTY = 0.4
# A share of pairs so small that it is kept only if it stands far clear of the noise.
_NEGLIGIBLE = 0.005


@dataclass(frozen=True)
class Targets:
    # Tables whose odds ratios are to be met, and the shares of pairs of siblings.
    crosses: list[tuple[Cross, Floats]]
    likenesses: list[tuple[Likeness, Floats]]
    # All that was measured, with the deviation of its noise, in units.
    measured: list[tuple[tuple[str, ...], float]]


def crosses_for(price: Price, units: float, pairs: int) -> int:
    """How many of the pairs of columns to measure. More are each measured worse."""
    signal = units / price.deviation()
    wanted = (signal / 40) ** (0.6 if price.concentrated else 0.45)
    return min(max(round(wanted), 1), pairs, MOST_CROSSES)


def measure(
    curator: LinkCurator,
    above: pl.DataFrame,
    below: pl.DataFrame,
    seats: Seats,
    price: Price,
    distinct: Collection[str],
    random: np.random.Generator,
) -> Targets:
    """`above`, `below` and `seats` are made up, with the children in random order."""
    weights = seats.weights / WHOLE
    units = round(weights.sum())
    sides = [[cells for cells in frame if cells.n_unique() > 1] for frame in (above, below)]
    pairs = [(first, second) for first in sides[0] for second in sides[1]]
    pairs = [pairs[each] for each in random.permutation(len(pairs))[:_MOST_CANDIDATES]]
    alike = sides[1][:MOST_LIKENESSES] if len(seats.sizes) else []
    rounds = crosses_for(price, units, len(pairs))
    targets = Targets([], [], [])
    if not rounds + len(alike):
        return targets
    # A likeness has few cells, so it needs less than a table.
    share = Fraction(2, 2 * rounds + len(alike))

    choosing = share * _CHOICE_SHARE if rounds < len(pairs) else Fraction(0)
    deviation = price.part(share - choosing).deviation()
    candidates = _candidates(pairs, units / deviation / _CELL_SIGNAL, weights)
    for _ in range(rounds):
        place = curator.strongest(candidates, units, _PENALTY * deviation, choosing) if choosing else 0
        cross = candidates.pop(place)
        targets.measured.append(((cross.above, cross.below), deviation))
        if (table := _dependence(cross, curator.cross(cross, share - choosing), deviation)) is not None:
            targets.crosses.append((cross, table))

    deviation = price.part(share / 2).deviation()
    likenesses = [Likeness(cells.name, grouping(cells, _LIKENESS_GROUPS)) for cells in alike]
    found = [curator.likeness(likeness, share / 2) for likeness in likenesses]
    # Each of them counts the units that have siblings, and so do the made-up rows.
    made_up = (seats.pair_weights * seats.sizes * (seats.sizes - 1)).sum() / WHOLE
    total = max(float(np.mean([made_up, *(counts.sum() for counts in found)])), 1)
    for likeness, counts in zip(likenesses, found, strict=True):
        targets.measured.append(((likeness.column,), deviation))
        never_same = [likeness.column] == list(distinct) and likeness.groups.exact
        if (shares := _pair_shares(likeness, counts / total, deviation / total, never_same)) is not None:
            targets.likenesses.append((likeness, shares))
    return targets


def _candidates(pairs: list[tuple[pl.Series, pl.Series]], cells: float, weights: Floats) -> list[Cross]:
    columns = {(side, each.name): each for pair in pairs for side, each in enumerate(pair)}

    @cache
    def grouped(side: int, name: str, most: int) -> Grouping:
        column = columns[side, name]
        ordered = column.dtype.is_numeric() or column.dtype == pl.Date
        return grouping(column, min(max(most, 2), _MOST_GROUPS[ordered]) - (not ordered), weights)

    candidates = []
    for first, second in pairs:
        # What one column does not need of the cells goes to the other.
        rows = grouped(0, first.name, math.isqrt(int(cells)))
        below = grouped(1, second.name, int(cells / rows.occupied))
        rows = grouped(0, first.name, int(cells / below.occupied))
        candidates.append(Cross(first.name, second.name, rows, below))
    return candidates


def _dependence(cross: Cross, counts: Floats, deviation: float) -> Floats | None:
    """The table, shrunk toward independence by empirical Bayes. None if noise explains it all."""
    occupied = np.outer(cross.rows.shares, cross.columns.shares) > 0
    counts = counts * occupied
    rows, columns = (np.maximum(counts.sum(axis=axis), deviation) for axis in (1, 0))
    expected = np.outer(rows, columns) * occupied
    expected *= max(counts.sum(), deviation) / expected.sum()
    gaps = counts - expected
    freedom = (cross.rows.occupied - 1) * (cross.columns.occupied - 1)
    excess = (gaps**2).sum() - deviation**2 * (freedom + math.sqrt(2 * freedom))
    if excess <= 0:
        return None
    prior = expected * excess / expected.sum()
    return np.maximum(expected + gaps * prior / (prior + deviation**2), expected / 200)


def _pair_shares(likeness: Likeness, shares: Floats, deviation: float, never_same: bool) -> Floats | None:
    """Shrunk toward those of strangers. None if siblings are no more alike than noise would make them."""
    chance = likeness.chance
    possible = chance > 0
    gaps = (shares - chance - (shares[possible].sum() - 1) / possible.sum()) * possible
    trust = 1 - deviation**2 * possible.sum() / max((gaps**2).sum(), 1e-18)
    if trust <= 0 and not never_same:
        return None
    wanted = np.maximum(chance + max(trust, 0) * gaps, 0)
    # What strangers often show and siblings no more than noise does, siblings never show.
    doubt = max(1.5 * deviation, min(8 * deviation, _NEGLIGIBLE))
    wanted[(shares < doubt) & (chance > 5 * deviation)] = 0
    wanted[0] *= not never_same
    return wanted / wanted.sum() if wanted.any() else None
