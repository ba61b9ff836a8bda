"""RAPPOR (Erlingsson, Pihur and Korolova), for a question that is asked again and again.

The answer sets h bits of a Bloom filter. Each bit is flipped once for good, and again for every report. Two
answers differ in at most 2h bits. Both flips together hide a bit at ε/2h, so one report costs ε. The first
alone hides it at 2ε/2h, so any number of reports of one answer cost 2ε at most. Reports made from one memo
resemble each other: whoever sees several from one person may tell that the answer changed.
"""

import math
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from gateway.messages import Message
from release.privacy import noise
from release.privacy.domain import Floats, Ints
from release.privacy.local import hashing
from release.privacy.local.protocol import Bits, Protocol, Reading, Reports, count_ones, flip, lean

LIFETIME_FACTOR = 2
MAX_BITS = 32


class Rappor(Protocol):
    NAME = "rappor"
    TITLE = Message("RAPPOR")
    SIZES = range(1, 257)

    @property
    def bits(self) -> int:
        return min(self.size, MAX_BITS)

    @cached_property
    def seeds(self) -> Ints:
        """By cohort and hash. With a bit for every category, the one hash is the identity."""
        if self.size <= MAX_BITS:
            return np.array([[[0, 1, 0]]])
        return hashing.fixed_numbers(math.ceil(self.size / 4), 2, 3)

    @property
    def bounds(self) -> tuple[int, ...]:
        return (len(self.seeds), *[2] * self.bits)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"bits": self.bits, "seeds": self.seeds.tolist()}

    def _lean(self, factor: int) -> Fraction:
        return lean(factor * self.epsilon / (2 * self.seeds.shape[1]))

    @cached_property
    def _filters(self) -> Bits:
        """By cohort, category and bit."""
        places = hashing.polynomial(self.seeds[:, :, None], np.arange(self.size), self.bits)
        return (places[..., None] == np.arange(self.bits)).any(axis=1)

    def _permanent(self, cohorts: Ints, answers: Ints) -> Bits:
        return flip(self._filters[cohorts, answers], self._lean(LIFETIME_FACTOR))

    def _report(self, cohorts: Ints, permanent: Bits) -> Reports:
        sent = flip(permanent, self._lean(1) / self._lean(LIFETIME_FACTOR))
        return np.column_stack([cohorts.astype(np.uint8), sent.view(np.uint8)])

    def new_memo(self) -> dict[str, Any]:
        """A permanent answer for every category, so that the memo does not show which was given."""
        cohort = noise.uniform(len(self.seeds), 1)
        permanent = self._permanent(cohort.repeat(self.size), np.arange(self.size))
        return {"cohort": int(cohort[0]), "permanent": permanent.astype(int).tolist()}

    def recall(self, memo: dict[str, Any], answers: Ints) -> Reports:
        return self._report(np.full(answers.size, memo["cohort"]), np.array(memo["permanent"], bool)[answers])

    def randomize(self, answers: Ints) -> Reports:
        """First reports, each of a different respondent."""
        cohorts = noise.uniform(len(self.seeds), answers.size)
        return self._report(cohorts, self._permanent(cohorts, answers))

    def tally(self, reports: Reports) -> Ints:
        """For each cohort, its size and its ones."""
        cohorts = (reports[reports[:, 0] == cohort, 1:] for cohort in range(len(self.seeds)))
        return np.concatenate([[len(rows), *count_ones(rows)] for rows in cohorts])

    @cached_property
    def _scores(self) -> Floats:
        """What a true bit counts for, by category, cohort and bit: least squares over the filters."""
        design = self._filters.transpose(0, 2, 1).reshape(-1, self.size) / len(self.seeds)
        return np.linalg.pinv(design).astype(float).reshape(self.size, -1, self.bits)

    @cached_property
    def _squares(self) -> Floats:
        """The mean square of a report's score for each category, in rows, under each answer."""
        clean = self._scores.transpose(1, 0, 2) @ self._filters.transpose(0, 2, 1)
        flips = (1 / float(self._lean(1)) ** 2 - 1) / 4 * (self._scores**2).sum(axis=2).mean(axis=1)
        return (clean**2).mean(axis=0) + flips[:, None]

    def read(self, tally: Ints, count: int) -> Reading:
        cohorts, leaning = tally.reshape(len(self.seeds), -1), float(self._lean(1))
        true_ones = (cohorts[:, 1:] - cohorts[:, :1] * (1 - leaning) / 2) / leaning
        shares = np.tensordot(self._scores, true_ones) / count
        likely = shares.clip(1e-9, None) / shares.clip(1e-9, None).sum()
        return Reading(shares, self._squares @ likely - likely**2, likely * (1 - likely))

    def variance(self, share: float) -> float:
        own = self._squares.diagonal().mean()
        other = (self._squares.sum() - self._squares.trace()) / max(1, self.size * (self.size - 1))
        return float(share * own + (1 - share) * other - share)
