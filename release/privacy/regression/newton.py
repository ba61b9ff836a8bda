"""Noisy Newton steps on the units' scores. Only the last decides the answer; the others bring it near."""

import math
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

import numpy as np
from scipy import special

from release.privacy import noise
from release.privacy.accountant import Accountant, Mechanism, Price
from release.privacy.domain import Floats
from release.privacy.regression import units
from release.privacy.regression.intervals import Cut, Estimates, LastStep, swing, weak_level
from release.privacy.regression.start import Start, start
from release.privacy.regression.terms import Model, Shape
from release.privacy.regression.units import Units
from release.privacy.sql import radius

_EARLY = {"radius": 2.5, "score": 4.5, "curvature": 3}
_LAST = {"radius": 10, "score": 42, "curvature radius": 3, "curvature": 12, "spread": 3}
# The top of the ladder of radii, in a frame where a usual unit is near 1.
_LARGEST = 2.0**12
# A tail is taken to end this many times past the last rung that noise alone would reach with this chance.
_TAIL, _LAST_TAIL, _CHANCE = 8, 16, 1e-4
# Much of what a radius cuts off cancels out, so noise counts this many times beside it.
_EARLY_NOISE, _LAST_NOISE, _CURVATURE_NOISE = 4, 1.5, 2
# An early step may stretch the frame by this much in the mean square, and move the log-odds by this much.
_MOST_STRETCH, _MOST_MOVE = 16, 2
# A step that moves them by more than this has not arrived, and another follows while this much is left.
_ARRIVED, _LEAST_LAST = 0.5, Fraction(35, 100)
MOST_STEPS = {False: 3, True: 8}


def plenty(model: Model, count: float, price: Price) -> float:
    """Units for each coefficient, in the noise that a tenth of the price puts on a count."""
    return count / (price.part(Fraction(1, 10)).deviation() * len(model.columns))


def _schedule(model: Model, count: float, price: Price) -> tuple[int, Fraction, dict[str, float]]:
    """How many early steps, their share of the price, and the last step's parts.

    More units afford more steps for less, and leave more for the last score.
    """
    doublings = int(math.log2(max(plenty(model, count, price) / 50, 1)))
    steps = 3 + doublings // 2 if model.is_logistic else 1 + (doublings > 0)
    share = max((32 if model.is_logistic else 24) - 4 * doublings, 10)
    last = _LAST | {name: _LAST[name] / (1 + min(doublings, 4) / 3) for name in _LAST if "curvature" in name}
    return min(steps, MOST_STEPS[model.is_logistic] - 1), Fraction(share, 100), last


def _divided(price: Price, weights: Mapping[str, float], accountant: Accountant) -> dict[str, Mechanism]:
    return {
        name: accountant.at(price.part(share), name)
        for name, share in noise.split(Fraction(1), weights).items()
    }


def _cut(lengths: Floats, mechanism: Mechanism, harm: float, usual: float, tail: int = _TAIL) -> Cut:
    """The SQL engine's choice of a radius. It is the `usual` one if noise hides every unit."""
    rungs = radius.ladder(_LARGEST, whole=False)
    counts = mechanism.add_noise(radius.histogram(lengths, None, rungs), radius.BOUND) / radius.STEPS
    if not (clear := rungs[counts > mechanism.reach(_CHANCE)]).size:
        return Cut(usual)
    found = radius.choose(counts, rungs, min(tail * clear[-1], _LARGEST), mechanism, harm, math.inf)
    seen, kept = np.where(counts > mechanism.reach(10 * _CHANCE), counts, 0), np.minimum(rungs, found.length)
    loss = math.sqrt(np.mean(np.square(found.losses or 0)))
    return Cut(found.length, float(clear[-1]), loss, float(seen @ kept), float(seen @ kept**2))


class _Descent:
    """Its coefficients and frame follow from noisy figures alone."""

    def __init__(self, model: Model, rows: Units, first: Start) -> None:
        self.rows, self.first, self.count = rows, first, first.units
        self.is_logistic, self.is_event = model.is_logistic, model.outcome.shape is Shape.TEST
        self.design, self.outcome = model.design(rows.values)
        self.coefficients, self.frame = np.zeros(len(model.columns)), first.frame
        # Residuals are counted in this.
        self.scale = 1.0 if self.is_event else first.deviation
        self.coefficients[0] = first.mean
        # A usual row's weight in the curvature.
        self.slope = 1.0
        # How far the last step moved the log-odds.
        self.swing = 0.0
        if model.is_logistic:
            share = min(max(first.mean, 0.005), 0.995)
            self.coefficients[0], self.slope = special.logit(share), share - share**2
            self.frame = self.frame / math.sqrt(self.slope)

    def _parts(self) -> tuple[Floats, Floats]:
        """True figures: each unit's score, and rows whose outer products add up to the curvature."""
        framed, fitted = units.times(self.design, self.frame), units.times(self.design, self.coefficients)
        fitted = special.expit(fitted) if self.is_logistic else fitted
        scores = self.rows.total(framed * ((self.outcome - fitted) / self.scale)[:, None])
        return scores, framed * np.sqrt(fitted - fitted**2)[:, None] if self.is_logistic else framed

    def _curvature(self, roots: Floats, weights: Floats, length: float, mechanism: Mechanism) -> Floats:
        weighted = roots * self.rows.spread(np.sqrt(weights))[:, None]
        return units.noisy_products(self.rows, weighted, length, mechanism)

    def _stretch(self, price: Price) -> float:
        """A usual row's length in the noise's norm, over its Euclidean length."""
        framed = self.first.usual @ self.frame
        ratio = np.linalg.norm(units.lengths(framed, price)) / np.linalg.norm(framed)
        return float(np.nan_to_num(ratio).clip(1))

    def _usual(self, price: Price) -> tuple[float, float]:
        """The lengths of a usual unit's score and curvature."""
        size, stretch = len(self.coefficients), self._stretch(price)
        return stretch * math.sqrt(size), size * (1 + stretch**2) / 2

    def _of_an_event(self, price: Price) -> float:
        """The length of the score of a usual row with an unforeseen outcome, however few such rows are."""
        length = float(np.linalg.norm(np.concatenate([self.first.usual, self.first.ballast]) @ self.frame))
        return self.is_event * max(length, 1e-3) * self._stretch(price)

    def _move(self, pull: Floats, values: Floats, axes: Floats, least: float, deviation: float) -> None:
        """Follows a pull only as far as noise cannot explain it, alone or with the other strong ones."""
        pull = axes.T @ pull
        signs, is_strong = (pull / deviation) ** 2, values > least
        shared = 1 - 1 / max(float(signs[is_strong].mean()), 1) if is_strong.any() else 0
        trust = np.maximum(1 - 6 / signs.clip(6), shared * is_strong)
        step = axes @ (trust * pull / values.clip(least))
        if self.is_logistic:
            self.swing = swing(self.frame, (axes * values.clip(least)) @ axes.T, step)
            rare = float(np.linalg.norm(self.first.ballast @ self.frame @ step))
            step *= _MOST_MOVE / max(self.swing, rare, _MOST_MOVE)
        self.coefficients = self.coefficients + self.scale * self.frame @ step

    def approach(self, pay: dict[str, Mechanism]) -> None:
        """A unit has one weight in both sums, so that a step cannot overshoot for what was scaled down."""
        (scores, roots), score, curvature = self._parts(), pay["score"], pay["curvature"]
        lengths, usual, size = units.lengths(scores, score), self._usual(score), len(self.coefficients)
        # As wide as leaves the noise a small part of the curvature.
        room = max(self.count / (30 * math.sqrt(size) * curvature.deviation()) / usual[1], 1.5)
        if self.is_event:
            length = self._of_an_event(score) * math.sqrt(room / 1.5)
        else:
            harm = score.deviation() * usual[0] * _EARLY_NOISE
            length = _cut(lengths, pay["radius"], harm, usual[0]).radius
        width = room * usual[1]
        weights = np.minimum(
            units.shrinkage(lengths, length),
            units.shrinkage(units.product_lengths(self.rows, roots, curvature), width),
        )
        pull = units.noisy_sum(scores * weights[:, None], length, score)
        values, axes = np.linalg.eigh(self._curvature(roots, weights, width, curvature))
        blur = curvature.deviation(width)
        least = min(weak_level(values, blur), self.count)
        self._move(pull, values, axes, least, score.deviation(length))
        ballast = self.first.ballast @ self.frame
        seen = (axes * values.clip(least)) @ axes.T / self.count
        shares, axes = np.linalg.eigh(seen + self.slope * ballast.T @ ballast)
        # Where noise could explain them, the frame stays as it is.
        shares = shares.clip(1 / _MOST_STRETCH) ** (1 / (1 + 8 * size * (blur / self.count) ** 2))
        self.frame = self.frame @ (axes / np.sqrt(shares)) @ axes.T

    def finish(self, pay: dict[str, Mechanism]) -> Estimates:
        (scores, roots), score, curvature = self._parts(), pay["score"], pay["curvature"]
        lengths, widths = units.lengths(scores, score), units.product_lengths(self.rows, roots, curvature)
        usual, size = self._usual(score), len(self.coefficients)
        stretch = self._stretch(score)
        event, harm = self._of_an_event(score), curvature.deviation() * usual[1] * _CURVATURE_NOISE
        noise_harm = score.deviation() * math.sqrt(stretch) * _LAST_NOISE
        cut = _cut(lengths, pay["radius"], noise_harm, usual[0], _LAST_TAIL)
        cut = replace(cut, radius=max(cut.radius, event))
        wide = _cut(widths, pay["curvature radius"], harm, usual[1])
        weights = units.shrinkage(lengths, cut.radius)
        scores = scores * weights[:, None]
        weights = np.minimum(weights, units.shrinkage(widths, wide.radius))
        step = LastStep(
            self.coefficients,
            self.frame * self.scale,
            units.noisy_sum(scores, cut.radius, score),
            self._curvature(roots, weights, wide.radius, curvature),
            cut,
            wide,
            score,
            curvature,
            stretch,
            self.count,
            self.is_logistic,
        )
        influences = units.times(scores, step.directions.T)
        influences *= units.shrinkage(np.linalg.norm(influences, axis=1), step.spread_radius)[:, None]
        squares = units.noisy_squares(influences, step.spread_radius, pay["spread"])
        # A fit rests on the rows with the rarer outcome. If they cannot be seen, nor can what they lose.
        is_seen = cut.longest_seen > event / 3 and wide.longest_seen and self.first.is_seen
        return step.estimates(squares, pay["spread"]) if is_seen else Estimates.unknown(size)


def descend(model: Model, rows: Units, price: Price, accountant: Accountant) -> Estimates:
    # A warning would be a log line that depends on the rows.
    with np.errstate(all="ignore"):
        first = start(model, rows, price, accountant)
        descent, (steps, share, last) = _Descent(model, rows, first), _schedule(model, first.units, price)
        # An event's score has a known length, so its radius needs no search.
        early = {name: part for name, part in _EARLY.items() if name != "radius" or not descent.is_event}
        left, each = 1 - first.share, share / steps
        for taken in range(MOST_STEPS[model.is_logistic] - 1):
            if taken >= steps and (descent.swing < _ARRIVED or left - each < _LEAST_LAST):
                break
            descent.approach(_divided(price.part(each), early, accountant))
            left -= each
        return descent.finish(_divided(price.part(left), last, accountant))
