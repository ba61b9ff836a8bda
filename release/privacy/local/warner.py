"""Warner's randomized response: one bit, kept with probability e^ε/(e^ε + 1) and otherwise flipped.

Either report has that probability under one answer and the rest under the other, a ratio of e^ε.
"""

import numpy as np

from gateway.messages import Message
from release.privacy.domain import Ints
from release.privacy.local.krr import KaryResponse
from release.privacy.local.protocol import Reports, flip, lean


class Warner(KaryResponse):
    NAME = "warner"
    TITLE = Message("Warner's randomized response")
    SIZES = range(2, 3)

    def randomize(self, answers: Ints) -> Reports:
        return flip(answers == 1, lean(self.epsilon)).view(np.uint8)[:, None]

    def tally(self, reports: Reports) -> Ints:
        ones = np.count_nonzero(reports)
        return np.array([len(reports) - ones, ones])
