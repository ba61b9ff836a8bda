"""A number compressed to a few levels, through the unbiased channel whose worst variance is least.

The answer is rounded at random to one of nine steps. With probability t the report is a level drawn by that
step's own weights, and otherwise by common ones. If no level is over K times likelier under the first than
under the second, t = (e^ε - 1)/(e^ε - 1 + K) makes the ratio e^ε. That holds whatever the weights are, so the
linear program that finds them bears on accuracy alone. Its aim is that of Chaudhuri, Guo and Rabbat's MVU.
"""

import math
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy import optimize

from gateway.messages import Message
from release.privacy import noise
from release.privacy.domain import Floats, Ints
from release.privacy.local.protocol import Means, Reading, Reports, lean, to_bits

STEPS = 9
# The marks on which a level may stand. One bit would be sent as the two that lie `_BIT` from the middle.
_SIDE, _BIT = 20, 16
_COUNTS = (2, 3, 4, 5, 7, 9)
_MARKS = np.arange(-_SIDE, _SIDE + 1)
# Below the first, the best weights hardly change. Above the second, nearly all error is that of the steps.
_LEAST, _MOST = Fraction(1, 2), Fraction(10)
_WHOLE = 2**40


def _second_moments(steps: Floats) -> tuple[Floats, Floats]:
    """Answers across the range, and a report's mean square at each, given that at each step."""
    answers = np.linspace(-1, 1, 8 * (STEPS - 1) + 1)
    nearness = 1 - np.abs(answers[:, None] - np.linspace(-1, 1, STEPS)) * (STEPS - 1) / 2
    return answers, nearness.clip(0) @ steps


def _solve(marks: Ints, leaning: float) -> tuple[float, Floats]:
    """The least worst variance on these levels, infinite if they cannot be unbiased, and the unknowns."""
    gain, values, count = 2 * leaning / (1 - leaning), marks / _BIT / leaning, len(marks)
    # The unknowns are each level's least chance, what each step adds to that, and the worst variance.
    least, added = np.tile(np.eye(count), (STEPS, 1)), np.eye(STEPS * count, STEPS * count + 1)
    totals, means, squares = (
        np.kron(np.eye(STEPS), values**power) @ np.c_[least, added] for power in range(3)
    )
    answers, moments = _second_moments(squares)
    moments[:, -1] = -1
    solved = optimize.linprog(
        np.r_[np.zeros((STEPS + 1) * count), 1],
        A_ub=np.r_[np.c_[-gain * least, added], moments],
        b_ub=np.r_[np.zeros(STEPS * count), answers**2],
        A_eq=np.vstack([totals, means, np.r_[values, np.zeros(STEPS * count + 1)]]),
        b_eq=np.r_[np.ones(STEPS), np.linspace(-1, 1, STEPS), 0],
    )
    return solved.fun if solved.success else math.inf, solved.x


@lru_cache(maxsize=256)
def best_channel(epsilon: Fraction) -> tuple[Ints, Ints]:
    """The places of the marks in use, and their weights: the common ones, and then a row for each step.

    Of evenly spread levels, it takes the fewest that come within 2% of the best.
    """
    spreads = [
        np.linspace(-side, side, count).round().astype(np.int64)
        for count in _COUNTS
        for side in range(_BIT, _SIDE + 1)
    ]
    tried = [(marks, *_solve(marks, float(lean(epsilon)))) for marks in spreads]
    enough = 1.02 * min(variance for _, variance, _ in tried)
    marks, _, unknowns = min(tried, key=lambda each: (each[1] > enough, len(each[0]), each[1]))
    rows = unknowns[:-1].reshape(STEPS + 1, -1).clip(0)
    rows /= rows.sum(axis=1, keepdims=True)
    used = rows[0] > 2**-19
    return marks[used] + _SIDE, (rows[:, used] * _WHOLE).round().astype(np.int64)


def _pick(weights: Ints, count: int) -> Ints:
    """Each draw stops at a place or goes on to the next."""
    places, going = np.zeros(count, np.int64), np.arange(count)
    for place in np.flatnonzero(weights):
        places[going] = place
        going = going[~noise.coins(Fraction(int(weights[place]), int(weights[place:].sum())), going.size)]
    return places


class FewLevels(Means):
    NAME = "levels"
    TITLE = Message("A few levels, through the best channel")

    @property
    def bounds(self) -> tuple[int, ...]:
        return self.size, len(_MARKS)

    @property
    def _channel(self) -> tuple[Ints, Ints]:
        return best_channel(min(max(self.epsilon, _LEAST), _MOST))

    @property
    def _leaning(self) -> Fraction:
        return lean(min(self.epsilon, _MOST))

    @property
    def _unit(self) -> float:
        """What a mark is worth follows from ε alone, so device and gateway need not find the same weights."""
        return 1 / _BIT / float(self._leaning)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"marks": self._channel[0].tolist(), "weights": self._channel[1].tolist()}

    @cached_property
    def _truthful(self) -> Fraction:
        common, *own = ([Fraction(each, sum(row)) for each in row] for row in self._channel[1].tolist())
        gain = 2 * self._leaning / (1 - self._leaning)
        return gain / (
            gain + max(each / usual for row in own for each, usual in zip(row, common, strict=True))
        )

    @cached_property
    def _squares(self) -> Floats:
        """A report's mean square at each step."""
        (used, weights), t = self._channel, float(self._truthful)
        squares: Floats = weights / _WHOLE @ (self._unit * _MARKS[used]) ** 2
        return t * squares[1:] + (1 - t) * float(squares[0])

    def randomize(self, answers: Floats) -> Reports:
        count, (used, weights) = len(answers), self._channel
        places = noise.uniform(self.size, count)
        exact = (1 + answers[np.arange(count), places].clip(-1, 1)) / 2 * (STEPS - 1)
        steps = exact.astype(np.int64) + to_bits(2 * (exact % 1) - 1)
        rows, levels = np.where(noise.coins(self._truthful, count), 1 + steps, 0), np.empty(count, np.int64)
        for row in np.unique(rows):
            levels[rows == row] = _pick(weights[row], int((rows == row).sum()))
        return np.column_stack([places, used[levels]])

    def tally(self, reports: Reports) -> Ints:
        """For each coordinate: its reports, their marks, and the squares of those."""
        marks = _MARKS[reports[:, 1]]
        sums = [np.bincount(reports[:, 0], marks**power, self.size) for power in range(3)]
        return np.concatenate(sums).astype(np.int64)

    def read(self, tally: Ints, count: int) -> Reading:
        reports, marks, squares = tally.reshape(3, -1)
        means = self.size * self._unit * marks / count
        squares = (self._unit**2 * squares / reports.clip(1)).clip(self._squares.min(), self._squares.max())
        return Reading(means, (self.size * squares - means.clip(-1, 1) ** 2).clip(0), np.zeros(self.size))

    def variance(self, share: float) -> float:
        answers, squares = _second_moments(self._squares)
        return float((self.size * squares - answers**2).max())
