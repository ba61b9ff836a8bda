"""From the last step's noisy sums to coefficients and 95% intervals. No row is read here."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from release.privacy.accountant import RISK, Price
from release.privacy.domain import Floats

NORMAL = float(-special.ndtri(RISK / 2))
# The part of what was cut off that is taken to pull one coefficient one way, as a standard deviation.
# It grows by up to 1 with the share that was cut off, since a long tail is one-sided and hard to foresee.
_ALIGNED, _GROWTH = 0.5, 20
# A logistic step misses by about this part of itself, for each 1 by which it moves the log-odds.
_BEND = 0.5
# A coefficient is not told if more of its noise than this comes from directions that are too weak to see.
_MOST_WEAK = 0.5
# Beside the count of units, curvature under this is rounding.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Estimates:
    """For each coefficient. NaN where nothing can be told."""

    values: Floats
    margins: Floats
    # The margin that the same rows would give with no noise.
    ordinary: Floats

    @classmethod
    def unknown(cls, size: int) -> "Estimates":
        return cls(*np.full((3, size), np.nan))


@dataclass(frozen=True)
class Cut:
    """A radius, and what a noisy histogram tells of the units' lengths."""

    radius: float
    longest_seen: float = 0
    # What it cut off, as a share of what it kept.
    loss: float = 0
    # The lengths that it kept, and their squares, in all.
    kept: float = 0
    squares: float = 0

    @property
    def lost(self) -> float:
        return self.loss * self.kept


def weak_level(values: Floats, deviation: float) -> float:
    """Under this, an eigenvalue may be noise alone. The more such directions, the higher noise reaches."""
    count = len(values)
    for _ in range(3):
        level = deviation * (1.5 * math.sqrt(count) + 1.5)
        count = max(int((values < level).sum()), 1)
    return level


def swing(frame: Floats, curvature: Floats, step: Floats) -> float:
    """How far a step moves the log-odds: their root mean square, with rows weighed as in the curvature."""
    intercept = np.linalg.lstsq(frame, np.eye(len(step))[0], rcond=1e-300)[0]
    return math.sqrt(abs(step @ curvature @ step) / max(intercept @ curvature @ intercept, 1e-9))


@dataclass(frozen=True)
class LastStep:
    start: Floats
    # From a step in the frame to one in the coefficients.
    frame: Floats
    score: Floats
    curvature: Floats
    score_cut: Cut
    curvature_cut: Cut
    score_price: Price
    curvature_price: Price
    # A usual vector's length in the noise's norm, over its Euclidean length.
    stretch: float
    units: float
    is_logistic: bool

    @property
    def _curvature_noise(self) -> float:
        return self.curvature_price.deviation(self.curvature_cut.radius)

    @cached_property
    def _inverses(self) -> tuple[Floats, Floats]:
        """Of the curvature, with weak directions raised to what noise could be; and of those alone."""
        values, axes = np.linalg.eigh(self.curvature)
        least = max(weak_level(values, self._curvature_noise), _ROUNDING * self.units)
        return (axes / values.clip(least)) @ axes.T, (axes * (values < least) / least) @ axes.T

    @cached_property
    def _gains(self) -> Floats:
        """How far each coefficient moves for a score of length 1."""
        return np.linalg.norm(self.frame @ self._inverses[0], axis=1)

    @property
    def directions(self) -> Floats:
        """For each coefficient, the direction of the scores that moves it."""
        return self.frame @ self._inverses[0] / self._gains[:, None]

    @property
    def spread_radius(self) -> float:
        return self.score_cut.radius / self.stretch

    def _spreads(self, squares: Floats, price: Price) -> Floats:
        """The variance of the score in each direction. Where noise hides it, all are taken to be alike."""
        usual = self.score_cut.squares / self.stretch**2 / len(squares)
        trust = usual**2 / (usual**2 + price.deviation(self.spread_radius**2) ** 2)
        return np.maximum(usual + trust * (squares - usual), usual / 4 * (1 - trust))

    def estimates(self, squares: Floats, price: Price) -> Estimates:
        (inverse, weak), size = self._inverses, len(self.start)
        step, spreads = inverse @ self.score, self._spreads(squares, price)
        noise = self.score_price.reach() * self.score_cut.radius / NORMAL
        aligned = _ALIGNED + min(_GROWTH * self.score_cut.loss, 1)
        cut_off = aligned * self.score_cut.lost / math.sqrt(self.stretch)
        # An error in the curvature counts as far as the step should have gone, which noise also blurs.
        reach = step @ step + (noise**2 + cut_off**2) * np.sum(inverse**2)
        misjudged = self._curvature_noise**2 + (self.curvature_cut.lost / size / self.stretch**2) ** 2 / size
        variances = self._gains**2 * (spreads + noise**2 + cut_off**2 + misjudged * reach)
        moves = self.frame @ step
        variances += (moves * self.curvature_cut.loss) ** 2
        if self.is_logistic:
            bend = _BEND * swing(self.frame, np.linalg.inv(inverse).astype(float), step)
            variances += bend**2 * (moves**2 + (self._gains * self.units) ** 2 * (step @ step) / size / 2)
        is_told = np.sum((self.frame @ weak) ** 2, axis=1) <= _MOST_WEAK * self._gains**2
        found = self.start + moves, NORMAL * np.sqrt(variances), NORMAL * self._gains * np.sqrt(spreads)
        return Estimates(*np.where(is_told & np.isfinite(found).all(axis=0), found, np.nan))
