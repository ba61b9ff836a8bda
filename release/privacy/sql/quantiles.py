"""Quantiles: the exponential mechanism chooses a value, and fresh counts around it give its interval."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from release.privacy.accountant import Mechanism, Price
from release.privacy.domain import Floats, Ints
from release.privacy.sql import aggregates
from release.privacy.sql.measures import Measure

# The part of the price that goes to counting. The rest goes to choosing.
COUNTING = Fraction(2, 5)
# A unit's weight, in whole steps.
STEPS = 2**20
_DIGITS, _DECADES = 4, 12
_IN_DECADE = 9 * 10 ** (_DIGITS - 1)
_ONE_ROUND = 400
_RUNG_RATIO = 1.6
# An empty group's counts add up to so many deviations once in 1,000.
_ENOUGH = 3.4


@dataclass(frozen=True)
class Candidates:
    """Values of four digits, so that a loose bound adds few. `first` is the place of the least."""

    origin: float
    # The finest step is this power of 10.
    exponent: int
    first: int
    size: int

    @classmethod
    def of(cls, measure: Measure) -> Self:
        term, bound = measure.term, aggregates.bound(measure.term)
        low, high = max(term.low, -bound), min(term.high, bound)
        # A narrow range far from 0, such as of dates, is counted from its start.
        origin = low if min(abs(low), abs(high)) > high - low else 0.0
        finest = math.floor(math.log10(max(high - origin, origin - low, 1e-200))) - _DECADES
        grid = cls(origin, max(finest, 0) if term.is_whole else finest, 0, 0)
        first, last = grid._steps(np.array([low, high])).tolist()
        return cls(origin, grid.exponent, first, last - first + 1)

    def _steps(self, values: Floats) -> Ints:
        offsets = (values - self.origin) / 10.0**self.exponent
        sizes = np.minimum(np.abs(offsets), 1e18)
        decades = np.floor(np.log10(np.maximum(sizes, 10 ** (_DIGITS - 1)))) - (_DIGITS - 1)
        return (np.sign(offsets) * (np.rint(sizes / 10**decades) + decades * _IN_DECADE)).astype(np.int64)

    def places(self, values: Floats) -> Ints:
        return (self._steps(values) - self.first).clip(0, self.size - 1)

    def values(self, places: Ints) -> Floats:
        steps = places + self.first
        decades = np.maximum(np.abs(steps) - 10 ** (_DIGITS - 1), 0) // _IN_DECADE
        digits, powers = np.sign(steps) * (np.abs(steps) - decades * _IN_DECADE), decades + self.exponent
        return self.origin + digits * 10.0 ** np.maximum(powers, 0) / 10.0 ** np.maximum(-powers, 0)

    @property
    def strides(self) -> tuple[int, ...]:
        """A long list is searched in two rounds: first for a stretch, then within it."""
        return (1,) if self.size <= _ONE_ROUND else (math.isqrt(self.size) + 1, 1)

    @property
    def rungs(self) -> Ints:
        """Where to cut around a chosen place: on both sides of it, and then ever further away."""
        powers = np.arange(math.ceil(math.log(self.size, _RUNG_RATIO)) + 1)
        above = np.unique(np.ceil(_RUNG_RATIO**powers).astype(np.int64))
        return np.concatenate([1 - above[::-1], above])


def draws(measure: Measure) -> int:
    """For one cell, if a choice had to try every candidate."""
    candidates = Candidates.of(measure)
    rounds = len(candidates.strides)
    return math.ceil(rounds * candidates.size ** (1 / rounds)) + len(candidates.rungs) + 1


def work(entries: float, cells: int) -> float:
    """In nanoseconds, but for the draws."""
    return 220 * entries + 6e5 * cells


def rank_margin(measure: Measure, price: Price) -> float:
    """About how many radii of rows lie between a quantile and either end of its interval."""
    q, count = float(measure.q), len(Candidates.of(measure).rungs) / 2
    return price.part(COUNTING).reach() * math.sqrt(count * (q**2 + (1 - q) ** 2))


def estimate(
    measure: Measure,
    cells: Ints,
    values: Floats,
    weights: Ints,
    mechanism: Mechanism,
    *,
    size: int,
    radius: float,
    loss: float,
) -> Floats:
    """Each cell's value (NaN for too few rows), low and high. A unit's `weights` add to `STEPS` at most."""
    candidates, q = Candidates.of(measure), measure.q
    keys = cells * candidates.size + candidates.places(np.nan_to_num(values))
    order = np.argsort(keys, kind="stable")
    keys, below = keys[order], np.concatenate([[0], weights[order].cumsum()])
    origins = np.arange(size)[:, None] * candidates.size

    def weight_below(cuts: Ints) -> Ints:
        return (
            below[np.searchsorted(keys, origins + cuts.clip(0, candidates.size))]
            - below[np.searchsorted(keys, origins)]
        )

    totals = weight_below(np.array([candidates.size]))
    starts, stops = np.zeros((size, 1), dtype=np.int64), np.full((size, 1), candidates.size)
    choosing, span = mechanism.part((1 - COUNTING) / len(candidates.strides)), candidates.size
    for stride in candidates.strides:
        cuts = np.minimum(starts + np.arange(0, span + stride, stride), stops)
        # A stretch scores 0 if it holds rank q·n, and otherwise loses the ranks by which it misses.
        excess = q.denominator * weight_below(cuts) - q.numerator * totals
        scores = -np.maximum(np.maximum(excess[:, :-1], -excess[:, 1:]), 0)
        filled = (row[np.diff(own) > 0] for row, own in zip(scores, cuts, strict=True))
        # A weight moves the excess by q or by 1 - q of itself.
        best = np.array(
            [choosing.choose_each(filled, STEPS * max(q.numerator, q.denominator - q.numerator))]
        ).T
        starts, stops, span = np.take_along_axis(cuts, best, 1), np.take_along_axis(cuts, best + 1, 1), stride

    cuts, counting = starts + candidates.rungs, mechanism.part(COUNTING)
    noisy = counting.add_noise(np.diff(weight_below(cuts), prepend=0, append=totals), STEPS) / STEPS
    low, high, unknown = _bracket(noisy, cuts, candidates.size, float(q), counting, row=1 / radius, loss=loss)
    # A place stands for the values that round to it.
    chosen = starts[:, 0]
    ends = [np.minimum(low, chosen), np.maximum(high, chosen)]
    is_exact = measure.term.is_whole and candidates.exponent == 0
    for end, way in zip(ends, (-1, 1), strict=True):
        end += way * (np.abs(end + candidates.first) >= 10**_DIGITS * is_exact)
    found = np.array([candidates.values(each) for each in (chosen, *ends)]).clip(
        measure.term.low, measure.term.high
    )
    found[0, unknown] = np.nan
    return found


def _bracket(
    noisy: Floats, cuts: Ints, size: int, q: float, price: Price, *, row: float, loss: float
) -> tuple[Ints, Ints, np.ndarray]:
    """The least and greatest place that the noisy counts between the cuts leave possible; and if too few.

    An end moves in only past cuts that all seem clearly on its side of the quantile. So it passes the truth
    only if the one cut next to the truth misleads, which happens at most 1 time in 40.
    """
    # Stretches outside the range are known to be empty, so their noise is left out.
    edges = np.pad(cuts.clip(0, size), ((0, 0), (1, 1)), constant_values=(0, size))
    inside = np.diff(edges) > 0
    below, count = (noisy * inside).cumsum(axis=1), inside.cumsum(axis=1)
    excess = below - q * below[:, -1:]
    reach = price.reach() * np.sqrt((1 - q) ** 2 * count + q**2 * (count[:, -1:] - count))
    # The weight that was scaled away may lie on either side. A row takes in what a quantile interpolates.
    missing = loss * below[:, -1:].clip(0)
    under = (excess <= -reach - row * q - missing * (1 - q)) | (edges[:, 1:] == 0)
    over = (excess >= reach + row * (1 - q) + missing * q) | (edges[:, 1:] == size)
    low = np.where(np.logical_and.accumulate(under, axis=1), edges[:, 1:], 0).max(axis=1)
    high = np.where(np.logical_and.accumulate(over[:, ::-1], axis=1), edges[:, :0:-1], size).min(axis=1)
    unknown = below[:, -1] <= np.maximum(_ENOUGH * price.deviation() * np.sqrt(count[:, -1]), min(row, 1) / 2)
    return np.where(unknown, 0, low), np.where(unknown, size, high) - 1, unknown
