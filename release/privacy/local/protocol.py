"""What every local protocol is: a randomizer, a sum of reports, and an unbiased reading of that sum.

The promise is that no report is more than e^ε likelier under one answer than under another. A report is a
short row of whole numbers, and a tally is a sum over reports, so no report need be kept.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from gateway.messages import Message
from release.privacy import noise
from release.privacy.domain import Floats, Ints

Bits = NDArray[np.bool_]
# One row for each respondent.
Reports = NDArray[np.integer]


@dataclass(frozen=True)
class Reading:
    """Unbiased means, and the variance that one report of a respondent drawn at random gives each."""

    mean: Floats
    variance: Floats
    # The part of that which is only that people differ, or less where it cannot be told.
    spread: Floats

    @classmethod
    def of_shares(cls, mean: Floats, variance: Floats) -> Self:
        shares = mean.clip(0, 1)
        return cls(mean, variance, shares * (1 - shares))


@dataclass(frozen=True)
class Protocol(ABC):
    NAME: ClassVar[str]
    TITLE: ClassVar[Message]
    SIZES: ClassVar[range] = range(1, 2**21)

    # How many categories, coordinates or characters an answer has.
    size: int
    epsilon: Fraction

    @property
    @abstractmethod
    def bounds(self) -> tuple[int, ...]:
        """Each number of a report lies from 0 to one below its bound."""

    @abstractmethod
    def randomize(self, answers: Any) -> Reports: ...

    @abstractmethod
    def tally(self, reports: Reports) -> Ints: ...

    @abstractmethod
    def read(self, tally: Ints, count: int) -> Reading: ...

    @abstractmethod
    def variance(self, share: float) -> float:
        """What noise gives one report: for a category of this share, or for a mean at worst."""

    @property
    def parameters(self) -> dict[str, Any]:
        """What the browser needs besides the size. It works out every probability itself, from ε."""
        return {}

    def to_browser(self) -> dict[str, Any]:
        return {"name": self.NAME, "size": self.size, **self.parameters}

    def is_possible(self, report: Any) -> bool:
        return (
            isinstance(report, list)
            and len(report) == len(self.bounds)
            and all(type(n) is int and 0 <= n < bound for n, bound in zip(report, self.bounds, strict=True))
        )


class Oracle(Protocol):
    """A report supports the true category with probability p, and each other one with probability q."""

    @property
    @abstractmethod
    def support(self) -> tuple[Fraction, Fraction]:
        """p and q."""

    @property
    def joint_support(self) -> tuple[Fraction, Fraction]:
        """How often it supports two given categories at once: if one of them is true, and if neither is."""
        p, q = self.support
        return p * q, q * q

    @cached_property
    def _floor_and_gap(self) -> tuple[float, float]:
        p, q = self.support
        return float(q), float(p - q)

    def _supported(self, shares: Floats) -> Floats:
        floor, gap = self._floor_and_gap
        return floor + gap * shares.clip(0, 1)

    def sampled_variance(self, shares: Floats) -> Floats:
        supported = self._supported(shares)
        return supported * (1 - supported) / self._floor_and_gap[1] ** 2

    def covariance(self, first: Floats, second: Floats) -> Floats:
        """Between the readings of two categories with these shares."""
        with_truth, without = map(float, self.joint_support)
        both = without + (with_truth - without) * (first.clip(0, 1) + second.clip(0, 1)).clip(0, 1)
        return (both - self._supported(first) * self._supported(second)) / self._floor_and_gap[1] ** 2

    def read(self, tally: Ints, count: int) -> Reading:
        floor, gap = self._floor_and_gap
        shares = (tally / count - floor) / gap
        return Reading.of_shares(shares, self.sampled_variance(shares))

    def variance(self, share: float) -> float:
        return float(self.sampled_variance(np.array(share))) - share * (1 - share)


class Means(Protocol):
    """An answer is `size` numbers from -1 to 1."""


def lean(epsilon: Fraction) -> Fraction:
    """By how much a randomized bit is likelier kept than flipped: just under (e^ε - 1)/(e^ε + 1)."""
    return noise.truth_probability(2, epsilon)


def flip(bits: Bits, leaning: Fraction) -> Bits:
    return bits == noise.coins((1 + leaning) / 2, bits.size).reshape(bits.shape)


def to_bits(values: Floats) -> Bits:
    """Rounds numbers from -1 to 1 to either end, keeping their means."""
    return noise.chances((1 + values.clip(-1, 1)) / 2)


def count_ones(bits: Reports) -> Ints:
    """Of each column. Up to 255 rows add up without leaving their bytes, which is several times faster."""
    whole = len(bits) - len(bits) % 255
    blocks = bits[:whole].reshape(255, whole // 255, bits.shape[1]).sum(axis=0, dtype=np.uint8)
    return blocks.sum(axis=0, dtype=np.int64) + bits[whole:].sum(axis=0, dtype=np.int64)


def signed_counts(cells: Reports, bits: Reports, size: int) -> Ints:
    """For each cell, its ones less its zeros."""
    counts = np.bincount(2 * cells + bits, minlength=2 * size)
    return counts[1::2] - counts[::2]
