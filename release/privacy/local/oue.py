"""Optimized unary encoding (Wang, Blocki, Li and Jha): one bit for each category.

The answer's bit is a fair coin, and every other is set with probability q = 1/(e^ε + 1). Two answers differ
in the law of two bits, so a report is at most (1/2)/q · (1 - q)/(1/2) = e^ε likelier under one.
"""

from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import bdtrc

from gateway.messages import Message
from release.privacy import noise
from release.privacy.domain import Ints
from release.privacy.local.protocol import Oracle, Reports, count_ones, lean

NEVER = 1e-12


class UnaryEncoding(Oracle):
    NAME = "oue"
    TITLE = Message("Optimized unary encoding")
    SIZES = range(1, 1025)

    @property
    def bounds(self) -> tuple[int, ...]:
        return (2,) * self.size

    @property
    def support(self) -> tuple[Fraction, Fraction]:
        return Fraction(1, 2), (1 - lean(self.epsilon)) / 2

    def randomize(self, answers: Ints) -> Reports:
        p, q = self.support
        # Drawn as the chance of a zero, so that rounding adds noise.
        bits = ~noise.coins(1 - q, answers.size * self.size).reshape(-1, self.size)
        bits[np.arange(answers.size), answers] = noise.coins(p, answers.size)
        return bits.view(np.uint8)

    def tally(self, reports: Reports) -> Ints:
        return count_ones(reports)

    @cached_property
    def _most_ones(self) -> int:
        beyond = bdtrc(np.arange(self.size), self.size - 1, float(self.support[1]))
        return 1 + int(np.argmax(beyond < NEVER))

    def is_possible(self, report: Any) -> bool:
        """A report stuffed with ones would lift every category. Their number says nothing of the answer."""
        return super().is_possible(report) and sum(report) <= self._most_ones
