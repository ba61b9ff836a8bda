"""What is counted between rows: a parent's column against its child's, and how alike siblings are.

Each unit has a weight of at most `WHOLE` in a tally, spread over its rows or its pairs of siblings. So a
tally needs no limit on rows, and one function serves for true and made-up rows alike.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from release.privacy.domain import Floats, Ints
from release.privacy.linked.groups import Grouping

WHOLE = 2**30
# How far apart two siblings' values may be, as shares of all rows that lie between them.
_DISTANCES = (0.08, 0.2, 0.38, 0.6)


@dataclass(frozen=True)
class Seats:
    """For each child, its parent and its unit."""

    parents: Ints
    units: Ints

    @cached_property
    def weights(self) -> Ints:
        return WHOLE // np.bincount(self.units)[self.units]

    @cached_property
    def with_siblings(self) -> Ints:
        return np.flatnonzero(np.bincount(self.parents)[self.parents] > 1)

    @cached_property
    def families(self) -> Ints:
        """For each of `with_siblings`, its family, numbered from 0."""
        return np.unique(self.parents[self.with_siblings], return_inverse=True)[1]

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.families)

    @cached_property
    def pair_weights(self) -> Ints:
        """For each family, the weight of an ordered pair of its children."""
        units = np.zeros(len(self.sizes), dtype=np.int64)
        units[self.families] = self.units[self.with_siblings]
        return WHOLE // np.bincount(units)[units] // (self.sizes * (self.sizes - 1))

    def members(self, codes: Ints, groups: int) -> Ints:
        """How many children of each family are in each group."""
        cells = self.families * groups + codes[self.with_siblings]
        return np.bincount(cells, minlength=len(self.sizes) * groups).reshape(-1, groups)


@dataclass(frozen=True)
class Cross:
    """A column of the parent, or of an ancestor, against one of the child."""

    above: str
    below: str
    rows: Grouping
    columns: Grouping

    def tally(self, above: Ints, below: Ints, weights: NDArray[Any]) -> NDArray[Any]:
        counts = np.zeros(self.rows.size * self.columns.size, dtype=weights.dtype)
        np.add.at(counts, above * self.columns.size + below, weights)
        return counts.reshape(self.rows.size, -1)


@dataclass(frozen=True)
class Likeness:
    """Pairs of siblings, by how far apart they are in one column. Cell 0 is for the same group."""

    column: str
    groups: Grouping

    @cached_property
    def cells(self) -> Ints:
        """For each pair of groups."""
        groups = self.groups
        cells = np.ones((groups.size, groups.size), dtype=np.int64)
        if groups.ordered:
            places = groups.shares.cumsum() - groups.shares / 2
            cells += np.searchsorted(_DISTANCES, abs(places[:, None] - places))
            cells[-1] = cells[:, -1] = len(_DISTANCES) + 1
        np.fill_diagonal(cells, 0)
        if not (groups.ordered or groups.exact):
            # Two rare categories may be the same or not.
            cells[-1, -1] = 2
        return np.unique(cells, return_inverse=True)[1].reshape(cells.shape)

    @cached_property
    def chance(self) -> Floats:
        """The share of each cell among strangers."""
        shares = self.groups.shares
        return np.bincount(self.cells.ravel(), np.outer(shares, shares).ravel()).astype(np.float64)

    def strength(self, shares: Floats) -> float:
        """From 0 for strangers to 1 for siblings who never differ, if pairs fall in the cells by `shares`."""
        apart = np.arange(len(shares)) if self.groups.ordered else np.arange(len(shares)) == 1
        return 1 - float(shares @ apart) / max(float(self.chance @ apart), 1e-9)

    def tally(self, members: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        weighted = members * weights[:, None]
        pairs = weighted.T @ members - np.diag(weighted.sum(axis=0))
        counts = np.zeros(self.cells.max() + 1, dtype=pairs.dtype)
        np.add.at(counts, self.cells, pairs)
        return counts
