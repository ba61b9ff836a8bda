"""The piecewise mechanism (Wang, Xiao, Yang, Zhao, Hui, Shin, Shin and Yu), on a grid of whole numbers.

One coordinate is drawn, and its value places a window of w among N cells. With probability t the report is a
uniform cell of the window, and otherwise of all N. A cell has probability t/w + (1 - t)/N or (1 - t)/N, and t
makes that a ratio of e^ε. On a grid, no trace of the answer is left in the low digits of a float.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from gateway.messages import Message
from release.privacy import noise
from release.privacy.domain import Floats, Ints
from release.privacy.local.protocol import Means, Reading, Reports, lean


@dataclass(frozen=True)
class Piecewise(Means):
    NAME = "piecewise"
    TITLE = Message("Piecewise mechanism")

    cells: int = 1024

    @property
    def window(self) -> int:
        return max(1, round(self.cells / (math.exp(min(float(self.epsilon) / 2, 30)) + 1)))

    @property
    def bounds(self) -> tuple[int, ...]:
        return self.size, self.cells

    @property
    def parameters(self) -> dict[str, Any]:
        return {"cells": self.cells, "width": self.window}

    @property
    def _truthful(self) -> Fraction:
        gain = 2 * lean(self.epsilon) / (1 - lean(self.epsilon))
        return gain / (gain + Fraction(self.cells, self.window))

    @property
    def _moments(self) -> tuple[float, float, float]:
        """A cell's signed distance from the middle, in half cells, has mean a·x and mean square b·x² + c."""
        t, room = float(self._truthful), self.cells - self.window
        return t * room, t * room**2, (t * (self.window**2 - 1) + (1 - t) * (self.cells**2 - 1)) / 3

    def randomize(self, answers: Floats) -> Reports:
        count = len(answers)
        places = noise.uniform(self.size, count)
        exact = (1 + answers[np.arange(count), places].clip(-1, 1)) / 2 * (self.cells - self.window)
        starts = exact.astype(np.int64) + noise.chances(exact % 1)
        near = noise.coins(self._truthful, count)
        cells, inside = np.empty(count, np.int64), int(near.sum())
        cells[near] = starts[near] + noise.uniform(self.window, inside)
        cells[~near] = noise.uniform(self.cells, count - inside)
        return np.column_stack([places, cells])

    def tally(self, reports: Reports) -> Ints:
        """For each coordinate: its reports, their distances from the middle, and the squares of those."""
        distances = 2 * reports[:, 1] - (self.cells - 1)
        sums = [np.bincount(reports[:, 0], weights, self.size) for weights in (None, distances, distances**2)]
        return np.concatenate(sums).astype(np.int64)

    def read(self, tally: Ints, count: int) -> Reading:
        (reports, distances, squares), (a, b, c) = tally.reshape(3, -1), self._moments
        means = self.size * distances / a / count
        least = means.clip(-1, 1) ** 2
        mean_squares = ((squares / reports.clip(1) - c) / b).clip(least, 1)
        return Reading(means, self.size * (b * mean_squares + c) / a**2 - least, mean_squares - least)

    def variance(self, share: float) -> float:
        a, b, c = self._moments
        return self.size * (b + c) / a**2 - 1
