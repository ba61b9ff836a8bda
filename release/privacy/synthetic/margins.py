"""The first steps of both methods: the number of rows, each column's histogram, and its bins."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from release.privacy import rows
from release.privacy.synthetic import denoising, histograms
from release.privacy.synthetic.bins import Binning, View, binning_of
from release.privacy.synthetic.curator import Curator, Measurement
from release.privacy.synthetic.planning import SyntheticPlan, histogram_share, portion, signal

_ORDERED_BINS = 40
_CATEGORY_BINS = 250
_ALL_BINS = 1500
# A bin holds at least this many deviations of noise.
_BIN_SIGNAL = 1.5


@dataclass(frozen=True)
class Margins:
    size: int
    size_deviation: float
    signal: float
    binnings: tuple[Binning, ...]
    measurements: tuple[Measurement, ...]
    # A column, and one that is never below it: as declared, or as found.
    orders: tuple[tuple[int, int], ...] = ()

    @property
    def varying(self) -> list[int]:
        """The columns with more than one bin: only they can be related to another."""
        return [column for column, binning in enumerate(self.binnings) if binning.sizes[0] > 1]

    def cells(self, views: tuple[View, ...]) -> int:
        return math.prod(self.binnings[column].sizes[level] for column, level in views)

    def worth_measuring(self, views: tuple[View, ...], most: float) -> bool:
        """At most `most` cells, and not so few that detail is wasted. Every pair passes at some level."""
        cells = self.cells(views)
        if cells > most:
            return len(views) == 2 and all(
                level == len(self.binnings[column].levels) - 1 for column, level in views
            )
        return cells >= most / 30 or not any(view.level for view in views)

    def pairs(self, first: int, second: int) -> list[tuple[View, ...]]:
        """Two columns at every level of detail."""
        levels = (
            [View(column, level) for level in range(len(self.binnings[column].levels))]
            for column in (first, second)
        )
        return list(itertools.product(*levels))

    def within(self, columns: Sequence[int], limits: Sequence[int]) -> tuple[View, ...]:
        """Each column with as many groups as its limit allows."""
        return tuple(
            View(column, self.binnings[column].level_within(most))
            for column, most in zip(columns, limits, strict=True)
        )


def measure(curator: Curator, plan: SyntheticPlan) -> Margins:
    count = curator.count(plan.count_share)
    plan.check_room(count)
    demands = plan.demands
    total = curator.left * portion(histogram_share(plan.price, sum(map(bool, demands)), count))
    found = {
        column: histograms.measure(
            curator, column, lattice, plan.rules.cuts(column), count, total * demand / sum(demands)
        )
        for column, (lattice, demand) in enumerate(zip(plan.lattices, demands, strict=True))
        if demand
    }
    # Every histogram counts the rows once more.
    totals = [count, *(histogram.counts.sum() for histogram in found.values())]
    variances = [curator.deviation(plan.count_share) ** 2, *(each.variances.sum() for each in found.values())]
    precisions = 1 / np.array(variances)
    size = min(max(round(np.average(totals, weights=precisions)), 0), rows.MAX_RELEASED_ROWS)

    binnings, measurements = [], []
    for column, lattice in enumerate(plan.lattices):
        certain = histograms.Histogram(
            np.array([lattice.low, lattice.missing]), np.array([1.0, 0]), np.ones(2)
        )
        histogram = found.get(column, certain)
        shares = denoising.cell_shares(histogram, lattice, size, plan.price)
        most = _ORDERED_BINS if lattice.ordered else _CATEGORY_BINS
        binning = binning_of(
            lattice,
            histogram.starts,
            shares,
            plan.rules.kinds(column, histogram.starts),
            most=min(most, _ALL_BINS // len(plan.lattices)),
            least=_BIN_SIGNAL * np.sqrt(histogram.variances.min()) / max(size, 1),
        )
        binnings.append(binning)
        variance = np.bincount(binning.bin_of_cell, histogram.variances * (shares > 0)).astype(np.float64)
        measurements.append(Measurement((View(column, 0),), binning.shares * size, variance))
    curator.adopt(binnings)
    return Margins(
        size,
        float(precisions.sum() ** -0.5),
        signal(plan.price, size, len(found)),
        tuple(binnings),
        tuple(measurements),
        plan.rules.orders,
    )
