"""Shares and means recovered from noised records, with 95% intervals. Never sees a true row.

An interval can fail in two ways: the count missed by more than its margin (1%), so that there is more
padding or subsampling than allowed for, or the noise on the records was unusually large (4%).
"""

import math
from dataclasses import dataclass

import numpy as np

from release.privacy.domain import Floats, Ints

COUNT_RISK = 0.01
_Z = 2.054  # Leaves 4% of a normal distribution outside.


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Sample:
    """`size` released rows, of which up to `margin` are padding, or from which as many were left out."""

    size: int
    margin: int

    @property
    def padding(self) -> float:
        return min(self.margin / max(self.size, 1), 1.0)

    @property
    def variance(self) -> float:
        """The most that leaving rows out, or padding at random, adds to a mean of values from 0 to 1."""
        return self.padding / (4 * max(self.size, 1))


def nearest_shares(values: Floats) -> Floats:
    """The nearest figures of at least 0 that add up to 1."""
    levels = (np.cumsum(np.sort(values)[::-1]) - 1) / np.arange(1, len(values) + 1)
    return np.maximum(values - levels.max(), 0)


def _within(value: float, low: float, high: float) -> Interval:
    return Interval(*(min(max(float(figure), 0.0), 1.0) for figure in (value, low, high)))


def _without_padding(value: float, error: float, sample: Sample, padded_with: float) -> Interval:
    """The rows show (1 - q)·truth + q·`padded_with`, for some q from 0 to `sample.padding`."""
    if sample.padding >= 1:
        return _within(value, 0, 1)
    ends = [value - error, value + error]
    ends += [(end - sample.padding * padded_with) / (1 - sample.padding) for end in ends]
    return _within(value, min(ends), max(ends))


def _debias(count: int, choices: int, truth: float, size: int) -> tuple[float, float]:
    """One answer's share before randomized response, and a bound on the variance of that estimate."""
    stray = (1 - truth) / choices
    share = (count / size - stray) / truth
    if_held, if_not = ((rate * (1 - rate)) / (size * truth**2) for rate in (truth + stray, stray))
    most = min(max(share + 3 * math.sqrt(max(if_held, if_not)), 0), 1)
    return share, max(most * if_held + (1 - most) * if_not, if_not)


def shares(reports: Ints, padded_with: Floats, truth: float, sample: Sample) -> list[Interval]:
    """The share of each answer. `padded_with` has the shares that padding rows hold before noise."""
    choices = len(padded_with)
    if not sample.size:
        return [Interval(1 / choices, 0, 1)] * choices
    found = []
    for count, padding in zip(np.bincount(reports, minlength=choices), padded_with, strict=True):
        share, variance = _debias(count, choices, truth, sample.size)
        # Counts move in whole rows, which matters when very few answers were changed.
        step = min(0.5 / (sample.size * truth), 100 * math.sqrt(variance))
        error = _Z * math.sqrt(variance + sample.variance) + step
        found.append(_without_padding(share, error, sample, padding))
    return found


def mean(reports: Floats, deviation: float, sample: Sample) -> Interval:
    """The mean of values from 0 to 1, from reports with noise of `deviation` that were not yet clamped."""
    if not sample.size:
        return Interval(0.5, 0, 1)
    error = _Z * math.sqrt(deviation**2 / sample.size + sample.variance)
    return _without_padding(reports.mean(), error, sample, 0.5)


def mean_of_present(
    reports: Floats, deviation: float, missing: Ints, truth: float, sample: Sample
) -> Interval:
    """The same where values may be missing, by Fieller's interval for a ratio.

    Missing values and padding were reported as 0.5, so they add nothing to a sum taken around 0.5.
    """
    if not sample.size:
        return Interval(0.5, 0, 1)
    total = reports.mean() - 0.5
    total_slack = _Z**2 * (deviation**2 / sample.size + sample.variance)
    present, variance = _debias(int((missing == 0).sum()), 2, truth, sample.size)
    leading = present**2 - _Z**2 * variance
    value = 0.5 + total / present if present > 0 else 0.5
    if present <= 0 or leading <= 0:
        return _within(value, 0, 1)
    reach = math.sqrt(total**2 * _Z**2 * variance + leading * total_slack)
    return _within(value, *(0.5 + (total * present + side) / leading for side in (-reach, reach)))
