"""A model of all columns that fits noisy tables: a mixture of classes, within which columns are independent.

Any of its tables is a small matrix product, however the measured tables overlap. A prior keeps each class
near the overall shares, and smooth along a scale, so the fit keeps what tables agree on and drops noise.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from release.privacy.synthetic.bins import WHOLE, Binning, View
from release.privacy.synthetic.curator import Measurement
from release.privacy.synthetic.impossible import Rules
from release.privacy.synthetic.margins import Margins

Singles = NDArray[np.float32]

_RATE = 0.15
# The prior's pull on a class's leaning toward a bin, in log odds, for each root of the number of classes.
_PRIOR = 1 / 44
# The deviation of leanings before any fit.
_START = 0.3
# The part of a scale over which leanings are alike, and the part of a leaning that is a bin's own.
_REACH = 0.22
_ROUGH = 0.17
# The deviation of a leaning from one end of an amount to the other.
_TILT = 4
# How much of the leaning that all classes share is free of the prior.
_FREE_MEAN = 0.95
# A step moves all of an amount's bins together, and a full one could empty its tail for good.
_AMOUNT_PACE = 0.3
_MEAN_MISS = 0.01
_LEAST_CLASSES = 64
_USUAL_CLASSES = 192
_MOST_CLASSES = 900
# Drawing takes the rows times the classes, so past this a long table gets no more than the usual.
_DRAWING_WORK = 60_000_000


def classes_for(signal: float, size: float) -> int:
    """More classes fit more detail, where noise and the number of rows leave any."""
    usual = min(max(signal / 4, _LEAST_CLASSES), _USUAL_CLASSES, size + 8)
    return round(max(usual, min(signal / 12, size / 30, _DRAWING_WORK / max(size, 1), _MOST_CLASSES)))


class Mixture:
    def __init__(self, found: Margins, rules: Rules, random: np.random.Generator) -> None:
        self.size = max(found.size, 1)
        self.classes = classes = classes_for(found.signal, self.size)
        # A few dozen rows do not repay a close fit.
        self._effort = min(self.size / 500, 1) ** 1.5
        ends = np.cumsum([binning.sizes[0] for binning in found.binnings])
        self._spans = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        self._mergers = {
            View(column, level): binning.merger(level).astype(np.float32)
            for column, binning in enumerate(found.binnings)
            for level in binning.all_levels
        }
        self._smoothers = [_smoother(binning) for binning in found.binnings]
        self._base = np.log(np.concatenate([binning.shares for binning in found.binnings]), dtype=np.float32)
        self._leanings = _START * random.standard_normal((ends[-1], classes), dtype=np.float32)
        self._speed, self._scale = np.zeros_like(self._leanings), np.zeros_like(self._leanings)
        self._steps = 0
        self._paces = np.ones((ends[-1], 1), dtype=np.float32)
        for amount in found.amounts:
            self._paces[self._spans[amount.column]] = _AMOUNT_PACE
        self._leanings *= self._paces
        self._amounts = found.amounts
        self._targets: dict[tuple[View, ...], tuple[Singles, Singles]] = {}
        self._lift = found.lift
        self._voids = _voids(found, rules)
        for measurement in found.measurements:
            self.add(measurement)
        self._chances: dict[View, Singles] = {}
        self._refresh()

    def add(self, measurement: Measurement) -> None:
        """A table that was measured before is averaged with it."""
        precision = np.asarray(self.size**2 / measurement.variance)
        shares = measurement.counts / self.size
        if measurement.views in self._targets:
            earlier, earlier_precision = self._targets[measurement.views]
            shares = (shares * precision + earlier * earlier_precision) / (precision + earlier_precision)
            precision = precision + earlier_precision
        self._targets[measurement.views] = shares.astype(np.float32), precision.astype(np.float32)

    def devote(self, amount: View, view: View, group: int, total: float) -> None:
        """Hands a group the classes whose mean suits its `total`. Small steps seldom find them."""
        bins = self._mergers[view][group] > 0
        span = self._spans[view.column]
        share = float(np.exp(self._base[span][bins]).sum())
        nearest = np.argsort(abs(self.chances(amount)[0] - total / (share * self.size)))
        chosen = nearest[: math.ceil(share * self.classes)]
        self._leanings[span][np.ix_(bins, chosen)] = (
            self._leanings[span][:, chosen].max(axis=0) + 2 - math.log(share)
        )
        self._refresh()

    def chances(self, view: View) -> Singles:
        """Of each group, by row, in each class, by column."""
        if view not in self._chances:
            self._chances[view] = self._mergers[view] @ self._chances[View(view.column, 0)]
        return self._chances[view]

    @property
    def masses(self) -> Singles:
        """Each class's part of the table before the row limit, with a mean of about 1."""
        return _outer([self.chances(view) for view in self._lift], self.classes)[0]

    def table(self, views: Sequence[View]) -> Singles:
        """The model's shares."""
        factors = [self.chances(view) for view in views]
        shares = _outer(factors[:-1], self.classes) @ factors[-1].T / self.classes
        return shares.reshape([len(factor) for factor in factors])

    def _refresh(self) -> None:
        self._chances = {}
        for column, (span, smoother) in enumerate(zip(self._spans, self._smoothers, strict=True)):
            logits = self._leanings[span] if smoother is None else smoother @ self._leanings[span]
            logits = logits + self._base[span, None]
            logits -= logits.max(axis=0)
            # The floor keeps products of chances clear of subnormal numbers, which are very slow.
            odds = np.exp(np.maximum(logits, -20, out=logits), out=logits)
            odds /= odds.sum(axis=0)
            self._chances[View(column, 0)] = odds

    def _gradient(self) -> Singles:
        """Of half the squared misfit in deviations, times the number of classes."""
        pulls = {view: np.zeros_like(self.chances(view)) for views in self._targets for view in views}
        for views, (shares, precision) in self._targets.items():
            factors = [self.chances(view) for view in views]
            for view, pull in zip(views, _pulls(factors, shares, precision, self.classes), strict=True):
                pulls[view] += pull
        for void in self._voids:
            inside = np.array([mask @ self.chances(view) for view, mask in void.items()]) + 1e-9
            joint = inside.prod(axis=0)
            # Like a table that found no row there, where the model expects this many.
            force = self.size * min(joint.mean() * self.size / 100, 0.1)
            for (view, mask), part in zip(void.items(), inside, strict=True):
                pulls[view] += np.outer(mask, force * joint / part)
        for view, pull in pulls.items():
            if view.level:
                pulls[View(view.column, 0)] += self._mergers[view].T @ pull
        gradient = np.empty_like(self._leanings)
        for column, (span, smoother) in enumerate(zip(self._spans, self._smoothers, strict=True)):
            chances, pull = self._chances[View(column, 0)], pulls[View(column, 0)]
            pull *= chances
            pull -= chances * pull.sum(axis=0)
            gradient[span] = pull if smoother is None else smoother.T @ pull
        return gradient

    def fit(self, steps: int, *, settle: bool = False) -> None:
        """Adam, from where the last fit stopped. To `settle` is to slow down to a stop."""
        steps = math.ceil(steps * self._effort)
        for step in range(steps):
            gradient = self._gradient()
            gradient += (
                _PRIOR
                * self.classes**1.5
                * (self._leanings - _FREE_MEAN * self._leanings.mean(axis=1, keepdims=True))
            )
            self._steps += 1
            self._speed += 0.1 * (gradient - self._speed)
            self._scale += 0.05 * (gradient**2 - self._scale)
            rate = _RATE * (1 - 0.95**self._steps) ** 0.5 / (1 - 0.9**self._steps)
            rate *= min(1, 2 * (1 - step / steps)) if settle else 1
            self._leanings -= rate * self._paces * self._speed / (np.sqrt(self._scale) + 1e-6)
            self._refresh()
        for amount in self._amounts if settle else ():
            self._meet(View(amount.column, WHOLE), amount.total / self.size)

    def _meet(self, view: View, mean: float) -> None:
        """Where the fit has missed an amount's mean, every class leans alike until it is met."""
        span, worths = self._spans[view.column], self._mergers[view][0]
        base, slope = self._base[span].copy(), np.arcsinh(worths / (abs(worths).mean() + 1e-30))

        def excess(tilt: float) -> float:
            self._base[span] = base + tilt * slope
            self._refresh()
            return float(self.table((view, *self._lift)).item() - mean)

        if abs(excess(0)) > _MEAN_MISS * abs(mean):
            excess(brentq(excess, -2, 2, xtol=2e-3) if excess(-2) < 0 < excess(2) else 0)


def _outer(factors: Sequence[Singles], classes: int) -> Singles:
    """The chance of each combination of groups, in each class."""
    joint = factors[0] if factors else np.ones((1, classes), dtype=np.float32)
    for factor in factors[1:]:
        joint = (joint[:, None] * factor).reshape(-1, classes)
    return joint


def _pulls(factors: Sequence[Singles], shares: Singles, precision: Singles, classes: int) -> list[Any]:
    """The gradient of one table's misfit in each of its factors."""
    if len(factors) == 1:
        return [((factors[0].sum(axis=1) / classes - shares) * precision)[:, None]]
    heads = [factors[0]]
    for factor in factors[1:-1]:
        heads.append(_outer([heads[-1], factor], classes))
    expected = heads[-1] @ factors[-1].T / classes
    misfit = ((expected.reshape(shares.shape) - shares) * precision).reshape(expected.shape)
    pulls, rest = [misfit.T @ heads[-1]], misfit @ factors[-1]
    for head, factor in zip(heads[-2::-1], factors[-2:0:-1], strict=True):
        block = rest.reshape(len(head), len(factor), classes)
        pulls.append(np.einsum("abk,ak->bk", block, head))
        rest = np.einsum("abk,bk->ak", block, factor)
    return [rest, *pulls[::-1]]


def _smoother(binning: Binning) -> Singles | None:
    """Spreads a leaning over neighbouring bins, so that a coarse table also shapes the bins within it."""
    count = binning.ordered
    if count < 3:
        return None
    shares = binning.shares[:count] / binning.shares[:count].sum()
    places = (shares.cumsum() - shares / 2 + (np.arange(count) + 0.5) / count) / 2
    near = np.exp(-(((places[:, None] - places) / _REACH) ** 2) / 2)
    kernel = (1 - _ROUGH**2) * near + _ROUGH**2 * np.eye(count)
    if binning.worths is not None:
        # A class may be far richer or poorer than the rest.
        kernel += _TILT**2 * np.outer(places - 0.5, places - 0.5)
    values, vectors = np.linalg.eigh(kernel)
    smoother = np.eye(binning.sizes[0], dtype=np.float32)
    smoother[:count, :count] = vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
    return smoother


def _voids(found: Margins, rules: Rules) -> list[dict[View, Singles]]:
    """For each impossible combination, the bins of its columns that lie wholly within it."""
    voids = []
    for rule in rules.rules:
        void = {}
        for column, condition in rule.items():
            binning = found.binnings[column]
            outside = ~rules.lattices[column].meets(condition, binning.starts)
            mass_outside = np.bincount(binning.bin_of_cell, binning.cell_shares * outside)
            void[View(column, 0)] = (mass_outside == 0).astype(np.float32)
        if all(mask.any() for mask in void.values()):
            voids.append(void)
    return voids
