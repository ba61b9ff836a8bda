"""Gradient perturbation: every step adds up all rows' clipped gradients in integers, and noises the sum.

No step samples, so the accountant claims nothing from sampling: the steps' ρ, or their ε, add up. Each row
has an account of what its own gradients have cost, and is clipped to what is left of it (Feldman and Zrnic's
individual filter). With as many steps run as paid for, no account ever runs out.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from release.privacy.accountant import Mechanism
from release.privacy.domain import Floats, Ints
from release.privacy.estimates import nearest_shares
from release.privacy.learning.convex import Fitted
from release.privacy.learning.examples import Examples
from release.privacy.learning.features import Encoding
from release.privacy.learning.losses import Loss
from release.tables.progress import Progress

# A block's sums stay below 2^14 · 2^7 · 2^16, which a double holds exactly.
_FEATURE_GRID = 2**7
_SLOPE_GRID = 2**10
_MAX_SLOPE = 64


@dataclass(frozen=True)
class Tuning:
    """What suits a kind of label. No guarantee rests on these."""

    # The slope at which a row of typical length is clipped.
    clip: float
    # How far noise alone may move a weight over the whole descent.
    drift: float
    # The loss's usual curvature, which limits the step size.
    curvature: float


_CLASSES = Tuning(clip=0.7, drift=0.7, curvature=0.25)
_NUMBER = Tuning(clip=2, drift=0.15, curvature=1)


def feature_means(data: Examples, encoding: Encoding, size: float, mechanism: Mechanism) -> Floats:
    """Noisy, and for each column at least 0 with a sum of 1."""
    grid = data.features.copy()
    grid.data = np.floor(grid.data * _FEATURE_GRID)
    columns = len(encoding.columns)
    bound = math.ceil(_FEATURE_GRID * (math.sqrt(columns) if mechanism.concentrated else columns))
    means = mechanism.add_noise(grid.sum(axis=0).astype(np.int64), bound) / _FEATURE_GRID / size
    return np.concatenate([nearest_shares(means[span]) for span in encoding.spans])


def _ramps(encoding: Encoding) -> sparse.csr_array:
    """From features to those that descent uses: how far a number has climbed each stretch between its knots.

    A step then moves neighbouring knots together, so a steady trend is learnt first and noise stays smooth.
    """
    parts = []
    for column in encoding.columns:
        knots = len(column.knots)
        parts.append(sparse.csr_array(np.tri(knots, max(knots - 1, 0), -1)))
        parts.append(sparse.eye_array(column.width - knots).tocsr())
    return sparse.csr_array(sparse.block_diag(parts))


@dataclass
class Block:
    """Rows whose centred features, `grid` less `centre`, are never written out, since they are not sparse."""

    grid: sparse.csr_array
    centre: Ints
    targets: NDArray
    # Costs are squared lengths under zCDP, and sums of sizes otherwise. Either way they multiply.
    power: int
    allowance: int

    def __post_init__(self) -> None:
        unraised = np.abs(self.centre) ** self.power
        changes = self.grid.copy()
        changes.data = np.abs(changes.data - self.centre[changes.indices]) ** self.power
        changes.data -= unraised[changes.indices]
        self.sizes = np.maximum(changes.sum(axis=1).astype(np.int64) + unraised.sum(), 1)
        self.left = np.full(len(self.targets), self.allowance, dtype=np.int64)

    def _costs(self, slopes: Ints) -> Ints:
        return (np.abs(slopes) ** self.power).sum(axis=1) * self.sizes

    def gradient(self, weights: Floats, loss: Loss, bound: int) -> Ints:
        """The exact sum of the rows' gradients, each cut to `bound` and to what is left in its account."""
        scores = (self.grid @ weights - self.centre @ weights) / _FEATURE_GRID
        wanted = np.nan_to_num(loss.at(scores, self.targets)[1], copy=False).clip(-_MAX_SLOPE, _MAX_SLOPE)
        slopes = np.rint(wanted * _SLOPE_GRID).astype(np.int64)
        allowed = np.minimum(self.left, bound**self.power)
        ratio = allowed / np.maximum(self._costs(slopes), np.maximum(allowed, 1))
        slopes = (slopes * (ratio ** (1 / self.power))[:, None]).astype(np.int64)
        # The guarantee rests on this check in integers, not on the floating point above.
        costs = self._costs(slopes)
        over = costs > allowed
        slopes[over], costs[over] = 0, 0
        self.left -= costs
        return (self.grid.T @ slopes).astype(np.int64) - np.outer(self.centre, slopes.sum(axis=0))


def _blocks(
    data: Examples, basis: sparse.csr_array, centre: Ints, *, power: int, allowance: int
) -> list[Block]:
    blocks = []
    for part in data.blocks():
        grid = sparse.csr_array(part.features @ basis)
        grid.data = np.rint(grid.data * _FEATURE_GRID)
        blocks.append(Block(grid, centre, part.targets, power, allowance))
    return blocks


def descend(
    data: Examples,
    loss: Loss,
    *,
    encoding: Encoding,
    means: Floats,
    scores: int,
    size: float,
    steps: int,
    paid: int,
    mechanism: Mechanism,
    progress: Progress,
) -> tuple[Fitted, Floats]:
    """The weights and the intercepts. The clip and the step size follow from noisy and public figures."""
    ramps = _ramps(encoding)
    shares = (means @ ramps).clip(0, 1)
    variance = max(float(shares @ (1 - shares)), 0.25)
    # The last feature is 0 in every row and centred on -1: the intercept's constant.
    basis = sparse.csr_array(sparse.hstack([ramps, sparse.csr_array((encoding.width, 1))]))
    centre = np.rint(np.append(shares, -1) * _FEATURE_GRID).astype(np.int64)
    tuning = _NUMBER if data.targets.dtype.kind == "f" else _CLASSES
    typical = math.sqrt(variance + 1) if mechanism.concentrated else 2 * variance + 1
    slope = tuning.clip * (1 if mechanism.concentrated or scores == 1 else loss.total)
    unit = _FEATURE_GRID * _SLOPE_GRID
    bound, power = math.ceil(slope * typical * unit), 2 if mechanism.concentrated else 1
    blocks = _blocks(data, basis, centre, power=power, allowance=paid * bound**power)

    each = mechanism.series(steps, paid=paid)
    blur = each.deviation(bound / unit)
    momentum = 1 - 1 / math.sqrt(steps)
    # As long as stays stable, but no longer than lets noise alone move a weight by the drift.
    stable = 1.5 * (1 + momentum) / tuning.curvature / (variance + 1)
    rate = min(stable, tuning.drift * (1 - momentum) * size / blur / math.sqrt(steps))
    weights, velocity, total = np.zeros((3, len(centre), scores))
    for step in range(steps):
        exact = np.zeros(weights.shape, dtype=np.int64)
        for block in blocks:
            exact += block.gradient(weights, loss, bound)
        velocity = momentum * velocity - rate * each.add_noise(exact, bound) / unit / size
        weights = weights + velocity
        if step >= steps // 2:
            total += weights
        progress((step + 1) / steps)
    average = total / (steps - steps // 2)
    facts = {"clip": bound / unit, "noise_deviation": blur, "step_size": rate, "steps_paid": paid}
    return Fitted(basis @ average, facts), -centre @ average / _FEATURE_GRID
