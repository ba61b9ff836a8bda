"""Limited-memory BFGS for smooth convex losses.

SciPy's runs on a second pool of BLAS threads, which fights NumPy's for the cores and is ten times slower
on a busy machine.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from release.privacy.domain import Floats

_MEMORY = 12
_SHORTEST_STEP = 1e-4


def minimize(
    loss: Callable[[Floats], tuple[float, Floats]], start: Floats, *, calls: int, slope: float
) -> Floats:
    """The best point after `calls` evaluations of value and gradient, or once that is below `slope`."""
    point, (value, gradient) = start, loss(start)
    history: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
    direction, length = -gradient, 1.0
    for _ in range(calls):
        if np.abs(gradient).max() < slope or length < _SHORTEST_STEP:
            break
        move = length * direction
        new_value, new_gradient = loss(point + move)
        if not new_value <= value + 1e-4 * (gradient * move).sum():
            length /= 3
            continue
        if (move * (new_gradient - gradient)).sum() > 1e-12:
            history.append((move, new_gradient - gradient))
        point, value, gradient = point + move, new_value, new_gradient
        direction, length = _direction(gradient, history), 1.0
    return point


def _direction(gradient: Floats, history: deque[tuple[Floats, Floats]]) -> Floats:
    direction, factors = -gradient, []
    for move, change in reversed(history):
        factors.append((move * direction).sum() / (move * change).sum())
        direction = direction - factors[-1] * change
    if history:
        move, change = history[-1]
        direction = direction * (move * change).sum() / (change * change).sum()
    for (move, change), factor in zip(history, reversed(factors), strict=True):
        direction = direction + move * (factor - (change * direction).sum() / (move * change).sum())
    return direction
