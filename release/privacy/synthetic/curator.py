"""The only holder of true rows. Whatever leaves it has been noised and charged.

One row adds 1 to one count of a table, so a table's sensitivity is 1 in either norm. Scores are exact
integers, built from true counts and public figures.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import polars as pl
from numpy.typing import NDArray

from release.privacy import noise
from release.privacy.accountant import Accountant
from release.privacy.domain import Floats, Ints
from release.privacy.synthetic.bins import Binning, View
from release.privacy.synthetic.planning import SyntheticPlan

# Public shares and weights enter scores as whole multiples of one over these.
_SHARE_STEPS = 2**12
_WEIGHT_STEPS = 2**10
# Keeps every score far inside 64 bits.
_MAX_FIGURE = 2**36
# Below this, noise on integers is nil and a model need not chase it.
_LEAST_DEVIATION = 0.3


@dataclass(frozen=True)
class Measurement:
    views: tuple[View, ...]
    counts: Floats
    variance: Floats | float


@dataclass(frozen=True)
class Candidate:
    """A table that could be measured. Its score is `weight` times the amount by which it beats `penalty`."""

    views: tuple[View, ...]
    weight: float
    penalty: float


class Curator:
    def __init__(self, truncated: pl.DataFrame, plan: SyntheticPlan, accountant: Accountant) -> None:
        self._rows, self._lattices = truncated, plan.lattices
        self._price, self._accountant = plan.price, accountant
        self._binnings: Sequence[Binning] = ()
        self._groups: dict[View, NDArray[np.int16]] = {}
        self._tables: dict[tuple[View, ...], Ints] = {}
        self._dependence: dict[tuple[View, ...], int] = {}

    @property
    def left(self) -> Fraction:
        """As a share of the plan's price."""
        return 1 - sum(self._accountant.spent.values()) / self._price.amount

    def deviation(self, share: Fraction) -> float:
        return max(self._price.part(share).deviation(), _LEAST_DEVIATION)

    def _noised(self, step: str, counts: Ints, share: Fraction) -> Floats:
        return self._accountant.at(self._price.part(share), step).add_noise(counts).astype(np.float64)

    def count(self, share: Fraction) -> float:
        return float(self._noised("count", np.array([self._rows.height]), share)[0])

    def _cells(self, column: int, starts: Ints) -> Ints:
        lattice = self._lattices[column]
        return np.searchsorted(starts, lattice.encode(self._rows[lattice.field.name]), side="right") - 1

    def histogram(self, column: int, starts: Ints, share: Fraction) -> Floats:
        return self._noised(
            "histograms", np.bincount(self._cells(column, starts), minlength=len(starts)), share
        )

    def adopt(self, binnings: Sequence[Binning]) -> None:
        """Puts each row in its bins. A blank in a required column is drawn from the noisy histogram."""
        self._binnings = binnings
        for column, binning in enumerate(binnings):
            cells = self._cells(column, binning.starts)
            bins = binning.bin_of_cell[cells]
            if self._lattices[column].field.required:
                blank = np.flatnonzero(cells == len(binning.starts) - 1)
                chances = noise.uniform(2**53, len(blank)) / 2**53
                bins[blank] = np.searchsorted(binning.shares.cumsum()[:-1], chances, side="right")
            for level, groups in enumerate(binning.levels):
                self._groups[View(column, level)] = groups.astype(np.int16)[bins]

    def _tally(self, views: tuple[View, ...]) -> Ints:
        shape = [self._binnings[view.column].sizes[view.level] for view in views]
        cells = self._groups[views[0]].astype(np.int32)
        for view, size in zip(views[1:], shape[1:], strict=True):
            cells *= size
            cells += self._groups[view]
        return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)

    def _table(self, views: tuple[View, ...]) -> Ints:
        if views not in self._tables:
            finest = tuple(View(view.column, 0) for view in views)
            if len(views) == 2 and views != finest:
                # Adding up a pair's finest table saves a pass over the rows.
                first, second = (self._binnings[view.column].merger(view.level) for view in views)
                self._tables[views] = first @ self._table(finest) @ second.T
            else:
                self._tables[views] = self._tally(views)
        return self._tables[views]

    def measure(self, views: tuple[View, ...], share: Fraction) -> Measurement:
        return Measurement(
            views, self._noised("tables", self._table(views), share), self.deviation(share) ** 2
        )

    def worst_fitted(
        self, candidates: Sequence[Candidate], expected: Sequence[NDArray], size: int, share: Fraction
    ) -> Candidate:
        """Scores the L1 distance from `size` rows in the `expected` shares. One row moves it by 1."""
        true = [self._table(candidate.views).ravel() for candidate in candidates]
        starts = np.cumsum([0, *map(len, true[:-1])])
        public = _whole(np.concatenate([shares.ravel() for shares in expected], dtype=np.float64) * size)
        return self._choose(candidates, np.add.reduceat(abs(np.concatenate(true) - public), starts), 1, share)

    def most_dependent(self, candidates: Sequence[Candidate], share: Fraction) -> Candidate:
        """Scores the L1 distance from a table whose last column follows its noisy histogram everywhere.

        One row moves a true count by 1, and the counts that it is compared with by at most 1 in all.
        Rounding the sum down keeps the move within 2.
        """
        for views in {candidate.views for candidate in candidates} - self._dependence.keys():
            true = self._table(views) if len(views) == 2 else self._tally(views)
            binning = self._binnings[views[-1].column]
            shares = np.floor(binning.merger(views[-1].level) @ binning.shares * _SHARE_STEPS).astype(
                np.int64
            )
            gaps = true * _SHARE_STEPS - true.sum(axis=-1, keepdims=True) * shares
            self._dependence[views] = int(abs(gaps).sum()) // _SHARE_STEPS
        distances = np.array([self._dependence[candidate.views] for candidate in candidates])
        return self._choose(candidates, distances, 2, share)

    def _choose(
        self, candidates: Sequence[Candidate], distances: Ints, move: int, share: Fraction
    ) -> Candidate:
        weights = np.array([candidate.weight for candidate in candidates])
        steps = np.ceil(weights / weights.max() * _WEIGHT_STEPS).astype(np.int64)
        scores = steps * (distances - _whole(np.array([candidate.penalty for candidate in candidates])))
        mechanism = self._accountant.at(self._price.part(share), "choices")
        return candidates[mechanism.choose(scores, move * _WEIGHT_STEPS)]


def _whole(figures: Floats) -> Ints:
    return np.rint(np.clip(figures, 0, _MAX_FIGURE)).astype(np.int64)
