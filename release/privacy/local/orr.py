"""O-RR (Kairouz, Bonawitz and Ramage): hashing by cohort, then k-ary randomized response.

The respondent draws one of a fixed set of hash functions, which does not depend on the answer. Given it, the
bucket keeps the ratio within e^ε. Collisions are known, so least squares undoes them without bias.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from gateway.messages import Message
from release.privacy import noise
from release.privacy.domain import Floats, Ints
from release.privacy.local import hashing
from release.privacy.local.krr import response_chances
from release.privacy.local.protocol import Protocol, Reading, Reports


class CohortResponse(Protocol):
    NAME = "orr"
    TITLE = Message("O-RR")
    SIZES = range(1, 257)

    @property
    def buckets(self) -> int:
        return max(2, min(hashing.best_buckets(self.epsilon), self.size))

    @cached_property
    def seeds(self) -> Ints:
        """Eight equations or more for each category, so that undoing collisions costs little."""
        return hashing.fixed_numbers(max(16, math.ceil(8 * self.size / (self.buckets - 1))), 3)

    @property
    def bounds(self) -> tuple[int, ...]:
        return len(self.seeds), self.buckets

    @property
    def parameters(self) -> dict[str, Any]:
        return {"buckets": self.buckets, "seeds": self.seeds.tolist()}

    @cached_property
    def _table(self) -> Ints:
        return hashing.polynomial(self.seeds[:, None], np.arange(self.size), self.buckets)

    @cached_property
    def _chances(self) -> Floats:
        """Of each report, in rows, under each answer."""
        p, q = map(float, response_chances(self.buckets, self.epsilon))
        hit = self._table[:, None, :] == np.arange(self.buckets)[:, None]
        return np.where(hit, p, q).reshape(-1, self.size) / len(self.seeds)

    @cached_property
    def _scores(self) -> Floats:
        """What each report, in columns, counts for in each category."""
        return np.linalg.pinv(self._chances).astype(float)

    def randomize(self, answers: Ints) -> Reports:
        cohorts = noise.uniform(len(self.seeds), answers.size)
        hashed = self._table[cohorts, answers]
        sent = noise.randomized_response(hashed, choices=self.buckets, epsilon=self.epsilon)
        return np.column_stack([cohorts, sent])

    def tally(self, reports: Reports) -> Ints:
        return np.bincount(reports[:, 0] * self.buckets + reports[:, 1], minlength=math.prod(self.bounds))

    def read(self, tally: Ints, count: int) -> Reading:
        shares = self._scores @ tally / count
        likely = shares.clip(1e-9, None) / shares.clip(1e-9, None).sum()
        return Reading(shares, self._scores**2 @ (self._chances @ likely) - likely**2, likely * (1 - likely))

    def variance(self, share: float) -> float:
        squares = self._scores**2 @ self._chances
        own = squares.diagonal().mean()
        other = (squares.sum() - squares.trace()) / max(1, self.size * (self.size - 1))
        return float(share * own + (1 - share) * other - share)
