"""Counts and sums. Each row adds a bounded whole number to one cell, and every cell gets noise."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from release.privacy import domain
from release.privacy.accountant import Mechanism, Price
from release.privacy.domain import Floats, Ints
from release.privacy.queries.bounding import Rows
from release.privacy.queries.query import Query
from release.tables.schema import Field

# A row adds at most 10^10 steps, so 900 million rows fit in 64 bits.
SUM_DIGITS = 10
_FINEST = -300
# How often noise alone may pass for rows, in a group that has none.
_FALSE_GROUP = 0.001


@dataclass(frozen=True)
class Estimate:
    value: NDArray
    low: NDArray
    high: NDArray
    # For `top`: each line's position among the ranked groups.
    chosen: Ints | None = None
    # The groups that have too few rows to tell. They get no value.
    unknown: NDArray[np.bool_] | None = None


@dataclass(frozen=True)
class Grid:
    """Multiples of a power of ten, so that amounts written in decimals lie on it exactly."""

    exponent: int

    @classmethod
    def across(cls, field: Field, length: float, digits: int) -> Self:
        """The finest with at most 10^`digits` steps in `length`. Whole numbers need no fractions."""
        exponent = math.ceil(Decimal(repr(length or 1.0)).log10()) - digits
        return cls(max(exponent, 0 if domain.is_whole(field) else _FINEST))

    def steps(self, values: Floats) -> Ints:
        scaled = values / 10.0**self.exponent if self.exponent > 0 else values * 10.0**-self.exponent
        return np.rint(scaled, out=scaled).astype(np.int64)

    def values(self, steps: NDArray) -> Floats:
        return steps * 10.0**self.exponent if self.exponent > 0 else steps / 10.0**-self.exponent


def tally(cells: NDArray[np.integer], size: int) -> Ints:
    return np.bincount(cells, minlength=size)[:size]


def add_up(cells: Ints, amounts: Ints, size: int) -> Ints:
    """In integers, where `bincount` would round."""
    sums = np.zeros(size + 1, dtype=np.int64)
    np.add.at(sums, cells, amounts)
    return sums[:size]


def noisy_counts(rows: Rows, query: Query, mechanism: Mechanism) -> Ints:
    return mechanism.add_noise(tally(rows.cells(query.groups), query.cells))


def too_few(price: Price, size: NDArray | float, draws: ArrayLike) -> NDArray[np.bool_]:
    """Whether a group's noisy size, the sum of `draws` noisy figures, could be noise alone."""
    return size <= price.reach(_FALSE_GROUP) * np.sqrt(draws)


def around_counts(noisy: Ints, price: Price) -> Estimate:
    margin = price.margin()
    return Estimate(noisy.clip(0), (noisy - margin).clip(0), (noisy + margin).clip(0))


def sum_grid(field: Field) -> tuple[Grid, int]:
    """The grid, and the most steps that one row adds or takes away."""
    ends = np.abs(domain.bounds(field))
    grid = Grid.across(field, float(ends.max()), SUM_DIGITS)
    return grid, max(int(grid.steps(ends).max()), 1)


def sum_margin(field: Field, price: Price) -> float:
    grid, bound = sum_grid(field)
    return float(grid.values(np.array(float(price.margin(bound)))))


def sums(rows: Rows, query: Query, mechanism: Mechanism) -> Estimate:
    field = query.measured
    (grid, bound), (low, high) = sum_grid(field), domain.bounds(field)
    true = np.zeros(query.cells, dtype=np.int64)
    for cells, values in rows.measured(query):
        true += add_up(cells, grid.steps(values).clip(-bound, bound), query.cells)
    noisy = mechanism.add_noise(true, bound)
    margin = mechanism.margin(bound)
    floor, ceiling = (0 if low >= 0 else -(2**63)), (0 if high <= 0 else 2**63 - 1)
    figures = [
        (noisy.astype(object) + shift).clip(floor, ceiling).astype(np.int64) for shift in (0, -margin, margin)
    ]
    exact = domain.is_whole(field) and grid.exponent == 0
    value, least, most = (figure if exact else grid.values(figure) for figure in figures)
    return Estimate(value, least, most)
