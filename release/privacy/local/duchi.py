"""MeanEst (Duchi, Jordan and Wainwright): a corner of the cube, drawn to lean towards the answer.

The answer is rounded to a corner v. The report is a uniform corner from the half that agrees with v in most
places, with probability e^ε/(e^ε + 1), or else from the other half. The halves are equally large, so every
report has one of two probabilities, whose ratio is e^ε. With an even number of places there would be ties,
and halves that differ, so a constant place is added.
"""

import math
from fractions import Fraction

import numpy as np

from gateway.messages import Message
from release.privacy import noise
from release.privacy.domain import Floats, Ints
from release.privacy.local.protocol import Means, Reading, Reports, count_ones, lean, to_bits


class MeanEst(Means):
    NAME = "duchi"
    TITLE = Message("Duchi's MeanEst")
    SIZES = range(1, 257)

    @property
    def places(self) -> int:
        return self.size | 1

    @property
    def bounds(self) -> tuple[int, ...]:
        return (2,) * self.places

    @property
    def _scale(self) -> float:
        """One over how far a place leans towards v: it does when the others tie and leave it the say."""
        others = self.places - 1
        return float(2**others / (math.comb(others, others // 2) * lean(self.epsilon)))

    def randomize(self, answers: Floats) -> Reports:
        corner = np.ones((len(answers), self.places), bool)
        corner[:, : self.size] = to_bits(answers)
        drawn = noise.coins(Fraction(1, 2), corner.size).reshape(corner.shape)
        agrees = 2 * (drawn == corner).sum(axis=1) > self.places
        wanted = noise.coins((1 + lean(self.epsilon)) / 2, len(answers))
        return (drawn == (agrees == wanted)[:, None]).view(np.uint8)

    def tally(self, reports: Reports) -> Ints:
        return 2 * count_ones(reports)[: self.size] - len(reports)

    def read(self, tally: Ints, count: int) -> Reading:
        means = self._scale * tally / count
        return Reading(means, self._scale**2 - means.clip(-1, 1) ** 2, np.zeros(self.size))

    def variance(self, share: float) -> float:
        return self._scale**2
