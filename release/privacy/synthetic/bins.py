"""Cells merged into bins of like mass, and bins into ever coarser groups, from the noisy histogram alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from release.privacy.domain import Floats, Ints
from release.privacy.synthetic.lattice import Lattice

_LEVEL_SIZES = (64, 32, 16, 8, 5, 3, 2)
# Levels at which an amount has one figure: its sum in radii, whole or as scaling down leaves it.
WHOLE, KEPT = -2, -1
_BY_WORTH = 0.5


class View(NamedTuple):
    """A column at one level of detail. Level 0 is its bins."""

    column: int
    level: int


@dataclass(frozen=True)
class Binning:
    starts: Ints
    cell_shares: Floats
    bin_of_cell: Ints
    # For each level, each bin's group.
    levels: tuple[Ints, ...]
    # How many of the first bins lie in order along a scale.
    ordered: int
    # For an amount, what a row of each cell adds to those two sums.
    worths: Floats | None = None

    @cached_property
    def shares(self) -> Floats:
        return np.bincount(self.bin_of_cell, self.cell_shares).astype(np.float64)

    @cached_property
    def sizes(self) -> list[int]:
        return [int(groups.max()) + 1 for groups in self.levels]

    @property
    def all_levels(self) -> range:
        return range(0 if self.worths is None else WHOLE, len(self.levels))

    def merger(self, level: int) -> NDArray:
        """The matrix that adds bins up into the level's groups, or into a sum."""
        if self.worths is not None and level < 0:
            return np.bincount(self.bin_of_cell, self.cell_shares * self.worths[level])[None] / self.shares
        return np.eye(self.sizes[level], dtype=np.int64)[:, self.levels[level]]

    def level_within(self, most: int) -> int:
        """The finest level with at most `most` groups, or else the coarsest."""
        return next((level for level, size in enumerate(self.sizes) if size <= most), len(self.sizes) - 1)


def binning_of(
    lattice: Lattice,
    starts: Ints,
    shares: Floats,
    kinds: Ints,
    *,
    most: int,
    least: float,
    worths: Floats | None = None,
) -> Binning:
    """About `most` bins at most, of a share of at least `least`. Cells of different `kinds` stay apart."""
    occupied = np.flatnonzero(shares)
    cell_shares = shares
    # An amount's cells also weigh by their part of the total, which gives its tail bins of its own.
    if worths is not None and (parts := shares * abs(worths[WHOLE])).any():
        shares = (1 - _BY_WORTH) * shares + _BY_WORTH * parts / parts.sum()
    # A blank has no place on a scale, so it is never merged with numbers.
    apart = int(lattice.ordered and shares[-1] > 0 and len(occupied) > 1)
    mergeable = occupied[: len(occupied) - apart]
    bins = np.arange(len(mergeable))
    if not lattice.ordered and len(bins) > 4 * most:
        bins = _pool_rarest(shares[mergeable], most)
    for merged, masses, next_mass in _merges(bins, shares[mergeable], lattice.ordered):
        if len(masses) <= 2 or (len(masses) <= most and next_mass >= least):
            bins = merged[bins]
            break
    divided = np.unique(bins * len(shares) + kinds[mergeable], return_inverse=True)[1]
    bins = divided if divided.max() < 2 * most + 8 else bins

    count = int(bins.max()) + 1
    levels = [
        np.append(groups, [len(masses)] * apart).astype(np.int64)
        for groups, masses, _ in _merges(bins, shares[mergeable], lattice.ordered)
        if len(masses) == count
        or (len(masses) + apart in _LEVEL_SIZES and len(masses) + apart <= 0.8 * (count + apart))
    ]
    bins = np.append(bins, [count] * apart).astype(np.int64)
    # A cell that seems empty joins the nearest bin on a scale, or else the rarest. It is never drawn.
    if lattice.ordered:
        bin_of_cell = bins[np.searchsorted((mergeable[:-1] + mergeable[1:]) / 2, np.arange(len(shares)))]
    else:
        bin_of_cell = np.full(len(shares), bins[shares[occupied].argmin()])
    bin_of_cell[occupied] = bins
    return Binning(starts, cell_shares, bin_of_cell, tuple(levels), count * lattice.ordered, worths)


def _pool_rarest(shares: Floats, most: int) -> Ints:
    """A quick first cut of very many categories: in order of size, into pools of like mass."""
    order = np.argsort(shares, kind="stable")
    pools = np.empty(len(shares), dtype=np.int64)
    pools[order] = (shares[order].cumsum() - shares[order] / 2) * 4 * most
    return np.unique(pools, return_inverse=True)[1]


def _merges(bins: Ints, shares: Floats, ordered: bool) -> Iterator[tuple[Ints, Floats, float]]:
    """Each state on the way down to one group: the groups, their masses, and the mass of the next merger."""
    masses = np.bincount(bins, shares).astype(np.float64)
    groups = np.arange(len(masses))
    while len(masses) > 1:
        if ordered:
            first = int((masses[:-1] + masses[1:]).argmin())
            second = first + 1
        else:
            first, second = sorted(np.argsort(masses, kind="stable")[:2])
        joined = masses[first] + masses[second]
        yield groups, masses, joined
        groups = np.where(groups == second, first, groups - (groups > second))
        masses = np.delete(masses, second)
        masses[first] = joined
    yield groups, masses, np.inf
