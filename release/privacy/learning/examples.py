"""The rows that a model learns from, and the noisy figures that are taken of them before training."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from release.privacy import domain, sums
from release.privacy.accountant import Mechanism
from release.privacy.domain import Floats
from release.privacy.learning.features import Encoding
from release.tables.schema import Field

_LABEL_GRID = 2**20
# A bell curve's standard deviation over its mean absolute deviation.
_BELL = math.sqrt(math.pi / 2)


@dataclass(frozen=True)
class Examples:
    features: sparse.csr_array
    # Positions among the classes, or a number as a share of its range.
    targets: NDArray

    def blocks(self) -> list["Examples"]:
        """Few enough rows at a time that a score for every class of every row fits in the cache."""
        return [Examples(self.features[part], self.targets[part]) for part in sums.chunks(len(self.targets))]

    def standardized(self, centre: float, spread: float) -> "Examples":
        return replace(self, targets=(self.targets - centre) / spread)


def examples(table: pl.DataFrame, encoding: Encoding, label: Field) -> Examples:
    """A row without a label is left out."""
    targets: NDArray
    if domain.is_numeric(label):
        targets = domain.to_offsets(table[label.name], label) / domain.width(label)
        known = ~np.isnan(targets)
    else:
        targets = domain.to_codes(table[label.name].cast(pl.String), label)
        known = targets < len(label.categories)
    return Examples(encoding.encode(table.filter(known)), targets[known])


def noisy_size(count: int, mechanism: Mechanism) -> float:
    """Never below its own noise, since steps and penalties are scaled by it."""
    return max(float(mechanism.add_noise([count], 1)[0]), mechanism.deviation(1), 1)


def label_scale(data: Examples, size: float, mechanism: Mechanism) -> tuple[float, float]:
    """A noisy centre and spread of a number's shares. Bounds alone are often many times too wide."""
    half = mechanism.part(Fraction(1, 2))

    def mean(values: Floats, limit: float) -> float:
        bound = math.ceil(limit * _LABEL_GRID)
        total = np.rint(values * _LABEL_GRID).astype(np.int64).clip(-bound, bound).sum()
        return float(half.add_noise([total], bound)[0]) / _LABEL_GRID / size

    # About 0 and not the middle: the error in `size` then matters little to a label that is mostly small.
    centre = min(max(mean(data.targets, 1), 0), 1)
    furthest = max(centre, 1 - centre)
    spread = _BELL * mean(np.abs(data.targets - centre), furthest)
    return centre, min(max(spread, 2 * half.deviation(furthest) / size, 1e-5), 0.5)
