"""Harmony (Nguyên, Xiao, Yang, Hui, Shin and Shin): one coordinate of the answer, as one bit.

The coordinate is drawn without regard to the answer. Its value is rounded to -1 or 1, and that bit goes
through Warner's randomized response. Whatever the rounding, the ratio is within e^ε.
"""

import numpy as np

from gateway.messages import Message
from release.privacy import noise
from release.privacy.domain import Floats, Ints
from release.privacy.local.protocol import Means, Reading, Reports, flip, lean, signed_counts, to_bits


class Harmony(Means):
    NAME = "harmony"
    TITLE = Message("Harmony")

    @property
    def bounds(self) -> tuple[int, ...]:
        return self.size, 2

    def randomize(self, answers: Floats) -> Reports:
        places = noise.uniform(self.size, len(answers))
        bits = to_bits(answers[np.arange(len(answers)), places])
        return np.column_stack([places, flip(bits, lean(self.epsilon))])

    def tally(self, reports: Reports) -> Ints:
        return signed_counts(reports[:, 0], reports[:, 1], self.size)

    def read(self, tally: Ints, count: int) -> Reading:
        means = self.size / float(lean(self.epsilon)) * tally / count
        return Reading(means, self.variance(0) - means.clip(-1, 1) ** 2, np.zeros(self.size))

    def variance(self, share: float) -> float:
        return self.size / float(lean(self.epsilon)) ** 2
