"""Makes noisy count tables of the same rows agree, in whole numbers from 0 up. It sees no true rows.

First the tables are averaged where they overlap, by least squares. Then they are rounded from the total
down, each to the nearest table that adds up to the subtotals already settled.
"""

import itertools
from collections.abc import Iterable, Mapping

import numpy as np

from release.privacy.domain import Floats, Ints

# A table has one axis for each grouping of the batch that it uses, in rising order.
Axes = frozenset[int]

_ROUNDS = 25


def reconcile(noisy: Mapping[Axes, Ints], total: int | None = None) -> dict[Axes, Ints]:
    """Every cell must carry equally much noise."""
    overlaps = _overlaps(noisy)
    averaged = _average(noisy, overlaps)
    widest = [axes for axes in noisy if not any(axes < other for other in noisy)]
    grand = max(round(float(averaged[frozenset()])), 0) if total is None else total
    settled = {frozenset[int](): np.array(grand)}
    for axes in overlaps[1:]:
        inner = [each for each in settled if each < axes]
        subtotals = [each for each in inner if not any(each < other for other in inner)]
        # Subtotals that overlap in a ring may fit no table. Those that other tables share are given up last.
        subtotals.sort(key=lambda each: -sum(each <= other for other in widest))
        while (table := _round(averaged[axes], axes, {each: settled[each] for each in subtotals})) is None:
            subtotals.pop()
        settled[axes] = table
    sources = {axes: next(other for other in widest if axes <= other) for axes in noisy}
    return {axes: _sum_to(settled[source], source, axes) for axes, source in sources.items()}


def _overlaps(tables: Iterable[Axes]) -> list[Axes]:
    """The tables and all that any of them have in common, smallest first."""
    found = {frozenset[int]()}
    for axes in tables:
        found |= {axes, *(axes & other for other in found)}
    return sorted(found, key=lambda axes: (len(axes), sorted(axes)))


def _others(axes: Axes, kept: Axes) -> tuple[int, ...]:
    return tuple(position for position, axis in enumerate(sorted(axes)) if axis not in kept)


def _sum_to(table: np.ndarray, axes: Axes, kept: Axes) -> np.ndarray:
    return np.asarray(table.sum(axis=_others(axes, kept)))


def _average(noisy: Mapping[Axes, Ints], overlaps: list[Axes]) -> dict[Axes, Floats]:
    """A subtotal of many cells carries more noise, so it weighs less."""
    tables = {axes: np.array(table, dtype=np.float64) for axes, table in noisy.items()}
    averaged = {}
    for shared in overlaps:
        views = {axes: _sum_to(table, axes, shared) for axes, table in tables.items() if shared <= axes}
        weights = [view.size / tables[axes].size for axes, view in views.items()]
        averaged[shared] = np.average(list(views.values()), axis=0, weights=weights)
        for (axes, view), weight in zip(views.items(), weights, strict=True):
            tables[axes] += np.expand_dims((averaged[shared] - view) * weight, _others(axes, shared))
    return averaged


def _round(table: Floats, axes: Axes, subtotals: Mapping[Axes, Ints]) -> Ints | None:
    """None if the subtotals could not all be met. One or two always can."""
    positions = np.arange(table.size).reshape(table.shape)
    # For each subtotal: its figures, and in each row the cells that add up to one of them.
    sums = []
    for kept, figures in subtotals.items():
        others = _others(axes, kept)
        members = np.moveaxis(positions, others, range(-len(others), 0)).reshape(figures.size, -1)
        sums.append((figures.ravel(), members))
    fitted = _fit(table.ravel(), sums)
    whole = np.floor(fitted).astype(np.int64)
    lacking = [(figures - whole[members].sum(axis=1)).tolist() for figures, members in sums]
    homes = [(np.argsort(members.ravel()) // members.shape[1]).tolist() for _, members in sums]
    # Ties fall at random, or the first groups would always be rounded up.
    order = np.lexsort((np.random.default_rng().random(table.size), (whole - fitted).round(6))).tolist()
    for most, cell in itertools.product((1, 2**62), order):
        gain = min(most, *(lack[home[cell]] for lack, home in zip(lacking, homes, strict=True)))
        if gain > 0:
            whole[cell] += gain
            for lack, home in zip(lacking, homes, strict=True):
                lack[home[cell]] -= gain
    return None if any(map(any, lacking)) else whole.reshape(table.shape)


def _fit(cells: Floats, sums: list[tuple[Ints, Ints]]) -> Floats:
    """Nearly the closest cells from 0 up that meet the subtotals, and none that exceed them."""
    shifted = cells.copy()
    for figures, members in sums * (_ROUNDS if len(sums) > 1 else 1):
        falling = -np.sort(-shifted[members], axis=1)
        levels = (falling.cumsum(axis=1) - figures[:, None]) / np.arange(1, members.shape[1] + 1)
        shifted[members] -= levels.max(axis=1, keepdims=True)
    fitted = shifted.clip(0)
    for figures, members in sums:
        reached = np.maximum(fitted[members].sum(axis=1), np.maximum(figures, 1e-9))
        fitted[members] *= (figures / reached * (1 - 1e-14))[:, None]
    return fitted
