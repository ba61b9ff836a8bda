"""Bounded rows and exact sums on an integer grid, so that rounding cannot stretch a sensitivity."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from release.privacy.domain import Floats, Ints

# A product of two entries is at most 2^38 and a chunk's sum 2^52, which a double holds exactly.
MAX_ENTRY = 2**19
CHUNK = 2**14


@dataclass(frozen=True)
class Norm:
    """How much a row adds to a statistic in all, and whether that grows as the row's square."""

    of: Callable[[NDArray], NDArray]
    squared: bool


ABSOLUTE = Norm(lambda rows: np.abs(rows).sum(axis=1), squared=False)
SQUARES = Norm(lambda rows: (rows * rows).sum(axis=1), squared=True)
# The sum of |x_i x_j| over i ≤ j. The two terms have the same parity.
PRODUCTS = Norm(lambda rows: (ABSOLUTE.of(rows) ** 2 + SQUARES.of(rows)) // 2, squared=True)


def chunks(size: int) -> Iterator[slice]:
    return (slice(start, min(start + CHUNK, size)) for start in range(0, size, CHUNK))


def clip(rows: Floats, norm: Norm, bound: int) -> Ints:
    """Integer rows whose norm is at most `bound`. Each depends on its own input row alone."""
    grid = np.rint(np.clip(np.nan_to_num(rows), -MAX_ENTRY, MAX_ENTRY)).astype(np.int64)
    ratio = bound / np.maximum(norm.of(grid), bound)
    clipped = (grid * (np.sqrt(ratio) if norm.squared else ratio)[:, None]).astype(np.int64)
    # The guarantee rests on this check in integers, not on the floating point above.
    clipped[norm.of(clipped) > bound] = 0
    return clipped


def products(left: NDArray, right: NDArray) -> NDArray[np.object_]:
    """leftᵀ·right for a chunk of clipped rows, as Python integers, which add up without overflow."""
    return (left.T.astype(np.float64) @ right.astype(np.float64)).astype(np.int64).astype(object)


def saturate(total: NDArray[np.object_]) -> Ints:
    """Into 64 bits. Clamping never moves two totals further apart."""
    return np.clip(total, -(2**62), 2**62).astype(np.int64)
