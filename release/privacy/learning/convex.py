"""Output and objective perturbation, with an optimiser that stops short. See docs/privacy/training.md.

Both minimise the sum of the rows' losses plus penalty/2 · |w|². It is a sum and not a mean, so no sensitivity
depends on the number of rows. A point whose gradient is at most γ long lies within γ/penalty of the minimum.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import optimize

from release.privacy.accountant import Mechanism
from release.privacy.domain import Floats
from release.privacy.learning.examples import Examples
from release.privacy.learning.losses import Loss

Objective = Callable[[Floats], tuple[float, Floats]]

# Steps of the integer grid in one row's largest gradient.
_GRID = 2**32
# The γ at which the optimiser stops, as a share of one row's largest gradient.
_TOLERANCE = 1e-5
# Of objective perturbation's ε: the most that curvature may take, and the part that hides the stopping point.
_CURVATURE_SHARE = 0.3
_STOPPING_SHARE = Fraction(1, 100)
# Bounds are raised by this, for features that add up to 1 only to within rounding.
_SLACK = 1 + 1e-9
# Penalties weigh bias against noise. No guarantee rests on these factors.
_OUTPUT_PENALTY = 0.5
_OBJECTIVE_PENALTY = 2


@dataclass(frozen=True)
class Fitted:
    # A row for each feature and a column for each score.
    weights: Floats
    facts: dict[str, float]


def objective(data: Examples, loss: Loss, penalty: float, tilt: Floats) -> Objective:
    """The value and gradient of the penalised losses plus tilt · w, for flattened weights."""
    blocks = data.blocks()

    def at(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(tilt.shape)
        value, gradient = float((weights * (penalty / 2 * weights + tilt)).sum()), penalty * weights + tilt
        for block in blocks:
            values, slopes = loss.at(block.features @ weights, block.targets)
            value += values.sum()
            gradient += block.features.T @ slopes
        return value, gradient.ravel()

    return at


def approach(at: Objective, size: int, *, tolerance: float, rounds: int) -> Floats:
    """Quick, and with no promise of how near it gets."""
    options: Any = {"maxiter": rounds, "ftol": 1e-14, "gtol": tolerance / math.sqrt(size), "maxcor": 20}
    return optimize.minimize(at, np.zeros(size), jac=True, method="L-BFGS-B", options=options).x


def settle(at: Objective, start: Floats, *, penalty: float, smoothness: float, tolerance: float) -> Floats:
    """A point whose gradient is at most `tolerance` long. There is no other way out, whatever the rows are.

    Nesterov's method converges on every smooth and strongly convex function, and reads no values, whose
    rounding is what stalls a line search.
    """
    ratio = math.sqrt(penalty / smoothness)
    ahead = point = start
    while np.linalg.norm(gradient := at(ahead)[1]) > tolerance:
        point, before = ahead - gradient / smoothness, point
        ahead = point + (1 - ratio) / (1 + ratio) * (point - before)
    return ahead


def _minimum(data: Examples, loss: Loss, columns: int, penalty: float, tilt: Floats, gamma: float) -> Floats:
    """Half of `gamma` is left for rounding in the gradient itself."""
    at = objective(data, loss, penalty, tilt)
    start = approach(at, tilt.size, tolerance=gamma / 2, rounds=1000)

    def slope(flat: Floats) -> Floats:
        return at(flat)[1]

    if np.linalg.norm(slope(start)) > gamma / 2:
        options: Any = {"fatol": gamma / 2, "tol_norm": np.linalg.norm, "maxiter": 10}
        # Newton's method only saves time. If it breaks down, `settle` gets there without it.
        with suppress(ValueError, ArithmeticError):
            polished = optimize.root(slope, start, method="krylov", options=options).x
            start = polished if np.linalg.norm(slope(polished)) < np.linalg.norm(slope(start)) else start
    smoothness = penalty + loss.curvature * columns * len(data.targets) * _SLACK
    return settle(at, start, penalty=penalty, smoothness=smoothness, tolerance=gamma / 2).reshape(tilt.shape)


def _release(weights: Floats, distance: float, mechanism: Mechanism) -> Floats:
    """Hides a move of the weights by `distance` for each row: in length, or for Laplace noise in all.

    Rounding adds up to one step in each weight.
    """
    step = max(distance / _GRID, 2.0**-40)
    rounding = math.sqrt(weights.size) if mechanism.concentrated else weights.size
    bound = math.ceil((distance / step + rounding) * _SLACK)
    grid = np.rint(np.clip(weights / step, -(2.0**61), 2.0**61)).astype(np.int64)
    return mechanism.add_noise(grid, bound).astype(np.float64) * step


def by_output(
    data: Examples, loss: Loss, *, columns: int, scores: int, size: float, mechanism: Mechanism
) -> Fitted:
    shape = (data.features.shape[1], scores)
    largest = loss.length * math.sqrt(columns) * _SLACK
    gamma = _TOLERANCE * largest
    pull = largest + 2 * gamma
    if not mechanism.concentrated:
        # A gradient g moves the minimum into the ball about -g/2 of radius |g|/2, over the penalty.
        root = math.sqrt(math.prod(shape))
        pull = (loss.total * columns * _SLACK + root * largest) / 2 + root * 2 * gamma
    blur = mechanism.deviation(pull)
    # The penalty's bias grows as penalty/size, and the noise in a score as 1/penalty.
    balance = size * blur * math.sqrt(columns) * loss.curvature / scores
    penalty = max(math.sqrt(_OUTPUT_PENALTY * balance), 1)
    weights = _minimum(data, loss, columns, penalty, np.zeros(shape), gamma)
    facts = {"penalty": penalty, "noise_deviation": blur / penalty}
    return Fitted(_release(weights, pull / penalty, mechanism), facts)


def by_objective(data: Examples, loss: Loss, *, columns: int, scores: int, mechanism: Mechanism) -> Fitted:
    shape = (data.features.shape[1], scores)
    largest = loss.total * columns * _SLACK
    bending = mechanism.rows * loss.curvature * columns * _SLACK
    least = bending / _CURVATURE_SHARE / float(mechanism.amount)
    penalty = max(_OBJECTIVE_PENALTY * mechanism.deviation(largest), least, 1)
    curvature_share = Fraction(bending) / Fraction(penalty) / mechanism.amount
    mechanism.part(curvature_share).pay()
    tilting = mechanism.part(1 - curvature_share - _STOPPING_SHARE)
    # The proof spreads each integer over its cell, which costs up to one step in each weight.
    step = largest / _GRID
    drawn = tilting.add_noise(np.zeros(shape, dtype=np.int64), _GRID + math.prod(shape))
    tilt = drawn.astype(np.float64) * step
    gamma = _TOLERANCE * largest / math.sqrt(math.prod(shape))
    weights = _minimum(data, loss, columns, penalty, tilt, gamma)
    radius = (gamma + step * math.sqrt(tilt.size) / 2) / penalty
    facts = {
        "penalty": penalty,
        "noise_deviation": tilting.deviation(largest),
        "curvature_epsilon": float(curvature_share * mechanism.amount),
    }
    apart = 2 * radius * math.sqrt(tilt.size)
    return Fitted(_release(weights, apart / mechanism.rows, mechanism.part(_STOPPING_SHARE)), facts)
