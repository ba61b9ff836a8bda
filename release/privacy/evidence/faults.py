"""A figure that a release gets wrong, and how far chance alone could move it."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from gateway.messages import Message
from release.privacy.domain import Floats

# Below this, a mean says too little to be judged.
LEAST_ROWS = 30
# How often one kind of check may fault a resample of the true rows.
_FALSE_ALARM = 0.001


@dataclass(frozen=True)
class Fault:
    sentence: Message
    # How far off, in multiples of what is tolerated.
    size: float = 1
    # No warning would make the figure usable.
    misleads: bool = False


def deviations(checks: int) -> float:
    """How many standard errors chance reaches in the worst of so many checks."""
    return float(-special.ndtri(_FALSE_ALARM / (2 * max(checks, 1))))


def chance(variance: Floats, third: Floats, rows: Floats, checks: int) -> Floats:
    """How far up the mean of `rows` values may stray, from the true values' central moments.

    The moments are never the release's, or a stray row in it would excuse itself. The second term is
    Cornish and Fisher's: a long tail reaches further than a bell curve does. Negate `third` to look down.
    """
    reach, rows = deviations(checks), np.maximum(rows, 1)
    skew = np.maximum(third, 0) / np.maximum(variance, 1e-300)
    return reach * np.sqrt(np.maximum(variance, 0) / rows) + (reach**2 - 1) * skew / (6 * rows)
