"""What a row costs a model, as a function of its scores, with the bounds on which the proofs rest."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from release.privacy.domain import Floats

LOG, HINGE, SMOOTH_HINGE, SQUARED, HUBER = "log", "hinge", "smooth_hinge", "squared", "huber"
_SOFTNESS = 0.5
# Where the Huber loss turns from a square into a line, in typical deviations of the label.
_BEND = 1.5


@dataclass(frozen=True)
class Loss:
    """Convex in the scores. A bound that does not exist is infinite."""

    # From scores and targets: each row's loss, and its slopes in that row's scores.
    at: Callable[[Floats, NDArray], tuple[Floats, Floats]]
    # Bounds on a row's slopes: their Euclidean length, and the sum of their sizes.
    length: float
    total: float
    # A bound on the trace of a row's second derivative.
    curvature: float


def loss(name: str, scores: int) -> Loss:
    if name == SQUARED:
        return Loss(_squared, math.inf, math.inf, 1)
    if name == HUBER:
        return Loss(_huber, _BEND, _BEND, 1)
    margin, softness = {LOG: (0.0, 1.0), SMOOTH_HINGE: (1.0, _SOFTNESS), HINGE: (1.0, 0.0)}[name]
    curvature = 1 / softness if softness else math.inf
    if scores == 1:
        return Loss(partial(_two_classes, margin, softness), 1, 1, curvature / 4)
    # The trace is (1 - Σp²) / softness for the classes' shares p, and largest where those are equal.
    return Loss(partial(_many_classes, margin, softness), math.sqrt(2), 2, curvature * (1 - 1 / scores))


def _squared(scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
    misses = scores - targets[:, None]
    return misses[:, 0] ** 2 / 2, misses


def _huber(scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """The pseudo-Huber loss, which unlike Huber's own has a second derivative everywhere."""
    misses = scores - targets[:, None]
    stretch = np.hypot(1, misses / _BEND)
    return _BEND**2 * (stretch[:, 0] - 1), misses / stretch


def _two_classes(margin: float, softness: float, scores: Floats, targets: NDArray) -> tuple[Floats, Floats]:
    signs = 2.0 * targets[:, None] - 1
    short = margin - signs * scores
    values = np.maximum(short, 0)
    if not softness:
        return values[:, 0], -signs * (short > 0)
    tail = np.exp(-np.abs(short) / softness)
    return (values + softness * np.log1p(tail))[:, 0], -signs * np.where(short > 0, 1, tail) / (1 + tail)


def _many_classes(margin: float, softness: float, scores: Floats, targets: NDArray) -> tuple[Floats, Floats]:
    """How far the best class, given a head start of `margin`, leads the true one (Crammer and Singer)."""
    rows = np.arange(len(scores))
    leads = scores - (scores[rows, targets] - margin)[:, None]
    leads[rows, targets] = 0
    values = leads.max(axis=1)
    if softness:
        slopes = np.exp((leads - values[:, None]) / softness)
        totals = slopes.sum(axis=1)
        values, slopes = values + softness * np.log(totals), slopes / totals[:, None]
    else:
        slopes = np.zeros_like(scores)
        slopes[rows, leads.argmax(axis=1)] = 1
    slopes[rows, targets] -= 1
    return values, slopes
