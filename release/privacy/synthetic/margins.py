"""The first steps of both methods: the number of rows, each column's histogram, and its bins."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from release.privacy import rows
from release.privacy.domain import Floats
from release.privacy.synthetic import amounts, denoising, histograms, precedence, tails
from release.privacy.synthetic.bins import WHOLE, Binning, View, binning_of
from release.privacy.synthetic.curator import Amount, Curator, Measurement
from release.privacy.synthetic.histograms import Histogram
from release.privacy.synthetic.planning import SyntheticPlan, histogram_share, portion, signal

_LEAST_ORDERED_BINS, _MOST_ORDERED_BINS = 40, 64
_CATEGORY_BINS = 250
_ALL_BINS = 1500
# A bin holds at least this many deviations of noise.
_BIN_SIGNAL = 1.5
_FEW_CATEGORIES = 40
# A fitted cell claims more precision than it has, and a bin that is held too tightly stalls the fit.
_LEAST_VARIANCE = 0.1
_LEAST_COUNT_SHARE = Fraction(1, 200)
# The most that histograms take where a column may turn out to be an amount.
_BESIDE_AMOUNTS = 0.5


@dataclass(frozen=True)
class Tie:
    """`column` follows from `source`. `chances` has a row for each of the source's bins."""

    source: int
    column: int
    chances: NDArray[np.float32]


@dataclass(frozen=True)
class Margins:
    size: int
    size_deviation: float
    signal: float
    binnings: tuple[Binning, ...]
    measurements: tuple[Measurement, ...]
    # A column, and one that is never below it: as declared, or as found.
    orders: tuple[tuple[int, int], ...] = ()
    amounts: tuple[Amount, ...] = ()
    # How many rows a unit counts for, if fewer than the schema allows.
    limit: float | None = None
    # With this view, if there is one, the model's figures are those of the table before the limit.
    lift: tuple[View, ...] = ()
    ties: tuple[Tie, ...] = ()

    def tied(self, ties: Sequence[Tie]) -> "Margins":
        """An amount that follows from another column needs no sums by group."""
        settled = {tie.column for tie in ties}
        summed = (
            replace(each, share=Fraction(0)) if each.column in settled else each for each in self.amounts
        )
        return replace(self, ties=tuple(ties), amounts=tuple(summed))

    @property
    def reserved(self) -> Fraction:
        """For the amounts' sums by group."""
        return sum((amount.share for amount in self.amounts), Fraction(0))

    @property
    def varying(self) -> list[int]:
        """The columns with more than one bin, and no tie: only they can be related to another."""
        settled = {tie.column for tie in self.ties}
        return [
            column for column, each in enumerate(self.binnings) if each.sizes[0] > 1 and column not in settled
        ]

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


def measure(curator: Curator) -> Margins:
    plan = curator.plan
    # A lower limit has made the count cheaper.
    counting = min(
        plan.count_share,
        max(plan.count_share * plan.price.per_row / curator.price.per_row, _LEAST_COUNT_SHARE),
    )
    count = curator.count(counting)
    plan.check_room(count)
    demands = plan.demands
    varying = sum(map(bool, demands))
    share = histogram_share(curator.price, varying, count)
    total = curator.left * portion(
        min(share, _BESIDE_AMOUNTS) if any(each.wide for each in plan.lattices) else share
    )
    noisy = {
        column: histograms.measure(
            curator, column, lattice, plan.rules.cuts(column), count, total * demand / sum(demands)
        )
        for column, (lattice, demand) in enumerate(zip(plan.lattices, demands, strict=True))
        if demand
    }
    # Every histogram counts the rows once more.
    totals = [count, *(histogram.counts.sum() for histogram in noisy.values())]
    variances = [curator.deviation(counting) ** 2, *(each.variances.sum() for each in noisy.values())]
    precisions = 1 / np.array(variances)
    size = min(max(round(np.average(totals, weights=precisions)), 0), rows.MAX_RELEASED_ROWS)
    unsure = np.std(curator.limit.losses or 0) * size / (1 + curator.loss)

    orders = precedence.orders(curator, plan, size)
    cleaned, summed = _cleaned(curator, plan, noisy, size)
    strength = signal(curator.price, size, varying)
    ordered_bins = min(max(round(strength / 150), _LEAST_ORDERED_BINS), _MOST_ORDERED_BINS)
    binnings, measurements = [], []
    for column, (lattice, histogram) in enumerate(zip(plan.lattices, cleaned, strict=True)):
        shares = histogram.counts / histogram.counts.sum()
        most = ordered_bins if lattice.ordered else _CATEGORY_BINS
        least = _BIN_SIGNAL * np.sqrt(noisy.get(column, histogram).variances.min()) / max(size, 1)
        binning = binning_of(
            lattice,
            histogram.starts,
            shares,
            plan.rules.kinds(column, histogram.starts),
            most=min(most, _ALL_BINS // len(plan.lattices)),
            # A category of few rows may hold much of an amount, and its sum can show that.
            least=0 if summed and not lattice.ordered and lattice.size <= _FEW_CATEGORIES else least,
            worths=summed[column].worths if column in summed else None,
        )
        if column == curator.thinning:
            binning = replace(binning, worths=_lifts(shares, curator.loss))
        binnings.append(binning)
        variance = np.bincount(binning.bin_of_cell, histogram.variances * (shares > 0)).astype(np.float64)
        variance = np.maximum(variance, _LEAST_VARIANCE * noisy.get(column, histogram).variances.min())
        measurements.append(Measurement((View(column, 0),), binning.shares * size, variance))
    lift = () if curator.thinning is None else (View(curator.thinning, WHOLE),)
    measurements += [Measurement(lift, np.array([size]), curator.deviation(counting) ** 2)] * len(lift)
    for column, amount in summed.items():
        whole = np.full((1,) * (1 + len(lift)), amount.total)
        measurements.append(Measurement((View(column, WHOLE), *lift), whole, amount.variance))
    curator.adopt(binnings)
    return Margins(
        size,
        math.hypot(precisions.sum() ** -0.5, unsure),
        strength,
        tuple(binnings),
        (*measurements, *(precedence.emptied(plan, binnings, *pair) for pair in orders)),
        orders,
        tuple(summed.values()),
        curator.limit.length if curator.limit.losses else None,
        lift,
    )


def _lifts(shares: Floats, loss: float) -> Floats:
    """What a row of each class of thinning stands for, with a mean of 1: thinned ones get the loss back."""
    lost = np.array([0, 0.6, 2, 0])
    lost *= min(loss / max(shares @ lost, 1e-9), 3)
    return np.tile((1 + lost) / (1 + shares @ lost), (2, 1))


def _cleaned(
    curator: Curator, plan: SyntheticPlan, noisy: dict[int, Histogram], size: int
) -> tuple[list[Histogram], dict[int, Amount]]:
    """Each column's denoised cells, and the columns that turn out to be amounts, with their totals."""

    def clean(column: int) -> Histogram:
        lattice = plan.lattices[column]
        certain = Histogram(np.array([lattice.low, lattice.missing]), np.array([1.0, 0]), np.ones(2))
        histogram = noisy.get(column, certain)
        counts = denoising.cell_shares(histogram, lattice, size, plan.price) * max(size, 1)
        if lattice.quantity:
            return tails.shaped(histogram, counts, plan.price)
        return replace(histogram, counts=counts)

    cleaned, summed = list(map(clean, range(len(plan.lattices)))), {}
    for column, share in amounts.shares(curator, plan, cleaned).items():
        lattice, again = plan.lattices[column], share * portion(amounts.RECOUNT_SHARE)
        if again := again * lattice.wide:
            noisy[column] = histograms.recount(curator, column, lattice, noisy[column], again)
            cleaned[column] = clean(column)
        alone = len(noisy) == 1 or not lattice.wide
        if found := amounts.measure(curator, column, lattice, cleaned[column], share - again, alone=alone):
            summed[column], cleaned[column] = found
    return cleaned, summed
