"""k-ary randomized response: the answer stays with probability t, or gives way to a fair draw among all k.

A report has probability t + (1 - t)/k under its own answer and (1 - t)/k under any other.
`noise.truth_probability` picks the t that makes this a ratio of e^ε.
"""

from fractions import Fraction

import numpy as np

from gateway.messages import Message
from release.privacy import noise
from release.privacy.domain import Ints
from release.privacy.local.protocol import Oracle, Reports


def response_chances(choices: int, epsilon: Fraction) -> tuple[Fraction, Fraction]:
    """Of reporting the answer itself, and of each other report."""
    truthful = noise.truth_probability(choices, epsilon)
    other = (1 - truthful) / choices
    return truthful + other, other


class KaryResponse(Oracle):
    NAME = "krr"
    TITLE = Message("k-ary randomized response")

    @property
    def bounds(self) -> tuple[int, ...]:
        return (self.size,)

    @property
    def support(self) -> tuple[Fraction, Fraction]:
        return response_chances(self.size, self.epsilon)

    @property
    def joint_support(self) -> tuple[Fraction, Fraction]:
        return Fraction(0), Fraction(0)

    def randomize(self, answers: Ints) -> Reports:
        return noise.randomized_response(answers, choices=self.size, epsilon=self.epsilon)[:, None]

    def tally(self, reports: Reports) -> Ints:
        return np.bincount(reports[:, 0], minlength=self.size)
