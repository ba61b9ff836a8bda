"""A query's part of the price, and the noise that it buys.

The part is an ε, or the ρ of zCDP. Either adds up over the steps of a query and over the queries of a batch.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from release.privacy import noise
from release.privacy.noise import Ints

RISK = 0.05
_WIDE = 100
# How often noise alone may pass for rows, in a group that has none.
_MIRAGE = 0.001


@dataclass(frozen=True)
class Allowance:
    amount: Fraction
    concentrated: bool
    # The most rows that one person has, over all groups.
    rows: int
    # Whether those rows all lie in different cells, which shortens their Euclidean length.
    apart: bool = False

    def part(self, share: Fraction) -> Self:
        return replace(self, amount=self.amount * share)

    def add(self, values: ArrayLike, bound: int = 1) -> Ints:
        """Noise for integers that one row moves by at most `bound` in all."""
        if not self.concentrated:
            return noise.laplace(values, sensitivity=bound * self.rows, epsilon=self.amount)
        if self.apart:
            return noise.gaussian(values, sensitivity=bound, rho=self.amount / self.rows)
        return noise.gaussian(values, sensitivity=bound * self.rows, rho=self.amount)

    def choose(self, scores: ArrayLike, bound: int = 1) -> int:
        """One group's choice, where one row moves each score by at most `bound`.

        A person with r of their `rows` rows in the group pays r/`rows` of the ε, or its square of the ρ.
        So one choice in every group costs no more than the allowance.
        """
        return noise.choose(
            scores, sensitivity=bound * self.rows, charge=self.amount, concentrated=self.concentrated
        )

    @property
    def scale(self) -> float:
        """Of what `add` adds, for a bound of 1."""
        if not self.concentrated:
            return float(self.rows / self.amount)
        return (math.sqrt(self.rows) if self.apart else self.rows) / math.sqrt(2 * self.amount)

    def reach(self, risk: float = RISK) -> float:
        """What noise on a fine grid exceeds with chance `risk`, in bounds.

        At risks of 5% and less, that also serves for a sum of draws whose weights have length 1.
        """
        return self.scale * float(-special.ndtri(risk / 2) if self.concentrated else -math.log(risk))

    def too_few(self, size: NDArray | float, draws: ArrayLike) -> NDArray[np.bool_]:
        """Whether a group's noisy size, the sum of `draws` noisy figures, could be noise alone."""
        return size <= self.reach(_MIRAGE) * np.sqrt(draws)

    def margin(self, bound: int = 1) -> int:
        """The least whole number that `add` misses by more than at most 1 time in 20."""
        scale = self.scale * bound
        if not self.concentrated:
            return max(0, math.ceil(scale * math.log(2 / (RISK * (1 + math.exp(-1 / scale))))) - 1)
        if scale > _WIDE:
            return math.ceil(self.reach() * bound - 0.5)
        weights = np.exp(-((np.arange(10 * _WIDE) / scale) ** 2) / 2)
        within = 2 * weights.cumsum() - 1
        return int(np.searchsorted(within, (1 - RISK) * within[-1]))
