"""Which tables to measure, and at what share of the price, so that those asked for come out best.

A table's cells are a rotation of one set of coefficients for each subset of its axes, which it shares with
every table that has those axes. So least squares, and its error, have a closed form.
"""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from release.privacy.domain import Floats

# A table, as the places of its dimensions in rising order.
Axes = tuple[int, ...]

_ROUNDS = 150
_LEAST_SHARE = 0.002
# Limits on the tables that nobody asked for.
_MOST_CELLS, _MOST_AXES, _MOST_CANDIDATES = 20_000, 5, 600


def subsets(axes: Axes) -> list[Axes]:
    return [each for size in range(len(axes) + 1) for each in itertools.combinations(axes, size)]


def widest(tables: Iterable[Axes]) -> list[Axes]:
    sets = {axes: set(axes) for axes in tables}
    return [axes for axes, own in sets.items() if not any(own < other for other in sets.values())]


def size(shape: Sequence[int], axes: Axes) -> int:
    return math.prod(shape[axis] for axis in axes)


def precision(shape: Sequence[int], deviations: Mapping[Axes, float], axes: Axes) -> float:
    """Of the coefficients that belong to exactly these axes, from tables with that noise in a cell."""
    return sum(
        1 / (each**2 * size(shape, table)) for table, each in deviations.items() if {*axes} <= {*table}
    )


def deviation(shape: Sequence[int], deviations: Mapping[Axes, float], axes: Axes) -> float:
    """Of one cell of a table, by least squares."""
    if len(deviations) == 1:
        ((table, each),) = deviations.items()
        return each * math.sqrt(size(shape, table) / size(shape, axes))
    freedom = [count - 1 for count in shape]
    return math.sqrt(
        sum(size(freedom, each) / precision(shape, deviations, each) for each in subsets(axes))
    ) / size(shape, axes)


def _unions(shape: Sequence[int], tables: Sequence[Axes]) -> list[Axes]:
    pairs = {tuple(sorted({*first, *second})) for first, second in itertools.combinations(tables, 2)}
    found = pairs | {tuple(sorted({axis for axes in tables for axis in axes}))}
    small = [axes for axes in found if len(axes) <= _MOST_AXES and size(shape, axes) <= _MOST_CELLS]
    return sorted(small, key=lambda axes: (size(shape, axes), axes))[:_MOST_CANDIDATES]


def choose(
    shape: Sequence[int], wanted: Mapping[Axes, float], *, concentrated: bool, signal: float
) -> tuple[dict[Axes, float], float]:
    """The shares, and the weighted sum of all cells' deviations if a table alone would have 1.

    `signal` is about the measure's total, in those deviations.
    """
    if len(wanted) == 1:
        ((axes, weight),) = wanted.items()
        return {axes: 1}, weight * size(shape, axes)
    outer = widest(wanted)
    patterns = sorted({each for axes in outer for each in subsets(axes)})
    # Laplace noise grows faster with the number of tables, so one table may well stand for several.
    candidates = sorted({*patterns, *(() if concentrated else _unions(shape, outer))})

    def holds(tables: Iterable[Axes]) -> Floats:
        return np.array(
            [[set(each) <= table for each in patterns] for table in map(set, tables)], dtype=float
        )

    cells, freedom = np.array([size(shape, axes) for axes in wanted]), [max(count - 1, 1) for count in shape]
    gives = holds(candidates) / np.array([[size(shape, axes)] for axes in candidates])
    takes = holds(wanted) * [size(freedom, each) for each in patterns] / cells[:, None] ** 2
    power = 1 if concentrated else 2
    # Noise does less harm in a table that it would swamp, since that is mostly predicted from its margins.
    swamped = cells * len(outer) ** (power / 2) * 4 / signal * [len(axes) > 1 for axes in wanted]
    weights = cells * np.array(list(wanted.values())) / (1 + swamped)

    def improved(shares: Floats) -> tuple[float, Floats]:
        for turn in range(_ROUNDS + 1):
            shares = shares / shares.sum()
            precisions = shares**power @ gives
            deviations = np.sqrt(takes @ (1 / precisions))
            if turn == _ROUNDS:
                break
            gains = gives @ ((weights / deviations) @ takes / precisions**2) * shares ** (power - 1)
            shares = np.maximum(shares * np.sqrt(gains / gains.max()), 1e-12 * (shares > 0))
            if turn in (_ROUNDS * 2 // 3, _ROUNDS - 1):
                kept = shares >= _LEAST_SHARE * shares.sum()
                # A table stays if nothing else would measure one of its patterns.
                shares *= kept | (np.isin(range(len(candidates)), own) & (gives @ (kept @ gives == 0) > 0))
                shares = np.where(shares > 0, np.maximum(shares, 1e-4 * shares.sum()), 0)
        return float(weights @ deviations), shares

    own = [candidates.index(axes) for axes in outer]
    starts: list[Floats] = [np.ones(len(candidates))]
    if not concentrated:
        starts.append(np.isin(range(len(candidates)), own).astype(np.float64))
        starts.append(np.array([1e-3 + len(axes) ** 4 for axes in candidates]))
    error, shares = min(map(improved, starts), key=lambda found: found[0])
    return {axes: float(share) for axes, share in zip(candidates, shares, strict=True) if share > 0}, error
