"""Mondrian partitioning: cut each group near the middle of its widest axis, while both sides stay safe.

Every open group is cut in the same pass over arrays, so the time is a sort for each level of the tree.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from release.privacy.domain import Floats, Ints

# A group stays whole once this many axes in a row had no safe cut. Each try checks every demand, so trying
# all the axes of a very wide table would take the square of its columns.
MOST_TRIES = 32


@dataclass(frozen=True)
class Axis:
    """Rows are cut in the order of `keys`, and never between equal ones."""

    keys: Ints
    # Their deviation within a group is the group's width.
    places: Floats
    # For values that are shown whole or not at all: the width of any group that mixes them.
    fixed_width: float | None = None


@dataclass(frozen=True)
class Demand:
    """Every class needs `least` distinct codes. Negative codes do not count."""

    codes: Ints
    least: int

    def met_by(self, rows: Ints) -> bool:
        codes = self.codes[rows]
        return np.unique(codes[codes >= 0]).size >= self.least


def run_starts(ordered: NDArray) -> Ints:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1])[: ordered.size])


def partition(groups: Ints, axes: Sequence[Axis], demands: Sequence[Demand], k: int) -> Ints:
    """Each row's class. Every one of the starting `groups` must meet the demands."""
    classes = groups.copy()
    if not axes or not groups.size:
        return classes
    keys = np.array([axis.keys for axis in axes])
    places = np.array([axis.places for axis in axes], dtype=np.float32)
    fixed = np.array([axis.fixed_width or 0 for axis in axes])
    span = keys.max() + 2
    rows = np.argsort(groups, kind="stable")
    sizes = np.diff(run_starts(groups[rows]), append=rows.size)
    # An axis with no safe cut in a group has none in any part of that group.
    spent = np.zeros((sizes.size, len(axes)), dtype=bool)
    widths, tries, numbered = np.zeros(spent.shape), np.zeros_like(sizes), 0
    while rows.size:
        if (is_new := tries == 0).any():
            new_rows = rows[np.repeat(is_new, sizes)]
            widths[is_new] = _widths(places, new_rows, sizes[is_new], fixed)
            if len(axes) > MOST_TRIES:
                spent[is_new] |= _lopsided(keys, new_rows, sizes[is_new], k)
        widths[spent] = 0
        is_open = (widths.max(axis=1) > 0) & (sizes >= 2 * k) & (tries < MOST_TRIES)
        classes[rows] = numbered + np.repeat(np.arange(sizes.size), sizes)
        numbered += sizes.size
        rows, sizes, spent = rows[np.repeat(is_open, sizes)], sizes[is_open], spent[is_open]
        if not rows.size:
            break
        widths, tries = widths[is_open], tries[is_open]
        chosen = widths.argmax(axis=1)
        group = np.repeat(np.arange(sizes.size), sizes)
        key = group * span + keys[chosen[group], rows] + 1
        if fixed[chosen].any():
            # Values too rare to be shown gather at the start, so that no cut is wasted among them.
            rare = pl.Series(key).to_frame("key").select(pl.len().over("key") < k).to_series().to_numpy()
            key = np.where(rare & (fixed[chosen] > 0)[group], group * span, key)
        order = np.argsort(key)
        rows = rows[order]
        left = _cuts(key[order], rows, group, sizes, demands)
        spent[left == 0, chosen[left == 0]] = True
        halves = np.column_stack([left, sizes - left]).ravel()
        parent = np.flatnonzero(halves) // 2
        sizes, spent, widths = halves[halves > 0], spent[parent], widths[parent]
        tries = np.where(left == 0, tries + 1, 0)[parent]
    return classes


def _lopsided(keys: Ints, rows: Ints, sizes: Ints, k: int) -> NDArray[np.bool_]:
    """For each group and axis, whether no cut leaves k rows on both sides. No try is wasted on those."""
    ends = np.cumsum(sizes)
    low, high = np.minimum(ends - sizes + k, ends) - 1, np.maximum(ends - k, 0)
    offsets = np.repeat(np.arange(sizes.size), sizes) * (keys.max() + 2)
    ordered = (np.sort(offsets + axis[rows]) for axis in keys)
    return np.column_stack([each[low] >= each[high] for each in ordered])


def _widths(places: NDArray[np.float32], rows: Ints, sizes: Ints, fixed: Floats) -> Floats:
    starts = np.cumsum(sizes) - sizes
    widths = np.empty((sizes.size, len(places)))
    for position, axis in enumerate(places):
        values = axis[rows].astype(np.float64)
        # Measured from the group's first value, so that equal values have a width of exactly 0.
        values -= np.repeat(values[starts], sizes)
        mean, square = (np.add.reduceat(moment, starts) / sizes for moment in (values, values**2))
        widths[:, position] = np.sqrt(np.maximum(square - mean**2, 0))
    return np.where((fixed > 0) & (widths > 0), fixed, widths)


def _cuts(key: Ints, rows: Ints, group: Ints, sizes: Ints, demands: Sequence[Demand]) -> Ints:
    """For each group, how many rows lie before the safe cut nearest its middle; 0 if there is none."""
    starts = np.cumsum(sizes) - sizes
    backwards = group[-1] - group[::-1]
    before, after = np.ones_like(sizes), np.ones_like(sizes)
    for demand in demands:
        codes = demand.codes[rows]
        before = np.maximum(before, _rows_needed(codes, group, sizes, demand.least))
        after = np.maximum(after, _rows_needed(codes[::-1], backwards, sizes[::-1], demand.least)[::-1])
    cuts = run_starts(key)
    owner = group[cuts]
    left = cuts - starts[owner]
    safe = (left >= before[owner]) & (sizes[owner] - left >= after[owner])
    owner, left = owner[safe], left[safe]
    order = np.lexsort((np.abs(2 * left - sizes[owner]), owner))
    best = order[run_starts(owner[order])]
    found = np.zeros_like(sizes)
    found[owner[best]] = left[best]
    return found


def _rows_needed(codes: Ints, group: Ints, sizes: Ints, least: int) -> Ints:
    """How many of each group's first rows hold `least` distinct codes. Every group has that many."""
    starts = np.cumsum(sizes) - sizes
    if least == 2:
        # The usual demand needs no hashing: it is met by the first code unlike the group's first.
        present = np.flatnonzero(codes >= 0)
        first = codes[present[np.searchsorted(present, starts)]]
        unlike = np.flatnonzero((codes >= 0) & (codes != first[group]))
        return unlike[np.searchsorted(unlike, starts)] - starts + 1
    is_new = pl.Series(group * (codes.max() + 2) + codes + 1).is_first_distinct().to_numpy()
    new = np.flatnonzero(is_new & (codes >= 0))
    return new[np.searchsorted(new, starts) + least - 1] - starts + 1
