"""Every column as whole numbers, by the schema alone: a category's position, a day, or a decimal's digits."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from release.privacy import domain
from release.privacy.domain import Floats, Ints
from release.tables.schema import Condition, Field

_MOST_COUNTED = 128


@dataclass(frozen=True)
class Lattice:
    """Points run from `low` to `high`. The next one, `missing`, stands for a blank."""

    field: Field
    low: int
    high: int
    places: int = 0

    @property
    def ordered(self) -> bool:
        return domain.is_numeric(self.field)

    @property
    def quantity(self) -> bool:
        """Whether its values can be added up."""
        return self.ordered and self.size > 2 and not self.field.is_time

    @property
    def wide(self) -> bool:
        """A quantity with too many values to count each."""
        return self.quantity and self.size > _MOST_COUNTED

    @property
    def largest(self) -> float:
        return max(map(abs, domain.bounds(self.field)))

    @property
    def missing(self) -> int:
        return self.high + 1

    @property
    def size(self) -> int:
        return self.missing - self.low

    @property
    def constant(self) -> bool:
        return self.size == 1 and self.field.required

    def encode(self, column: pl.Series) -> Ints:
        if not self.ordered:
            return domain.to_codes(column, self.field)
        values = np.clip(column.to_physical().cast(pl.Float64).to_numpy(), *domain.bounds(self.field))
        points = np.clip(np.rint(values * 10.0**self.places), self.low, self.high)
        return np.where(np.isnan(points), self.missing, points).astype(np.int64)

    def decode(self, points: Ints) -> pl.Series:
        if not self.ordered:
            return domain.from_codes(points, self.field)
        column = pl.Series(self.field.name, self.values(points), nan_to_null=True)
        return column.cast(pl.Int64).cast(self.field.dtype) if domain.is_whole(self.field) else column

    def values(self, points: Ints | int) -> Floats:
        """Dates count in days, and a blank is NaN."""
        within = np.clip(points / 10.0**self.places, *domain.bounds(self.field))
        return np.where(points == self.missing, np.nan, within)

    def first_from(self, value: float) -> int:
        """The first point that is not below `value`, or else `missing`."""
        points = range(self.low, self.missing)
        return self.low + bisect_left(points, value, key=lambda point: float(self.values(point)))

    def span(self, condition: Condition) -> tuple[int, int]:
        """The first point that decodes to a value in the range, and one past the last."""
        least = self.field.minimum if condition.minimum is None else condition.minimum
        most = self.field.maximum if condition.maximum is None else condition.maximum
        start, stop = domain.bounds(replace(self.field, minimum=least, maximum=most))
        return self.first_from(start), self.first_from(math.nextafter(stop, math.inf))

    def meets(self, condition: Condition, points: Ints) -> NDArray[np.bool_]:
        if self.ordered:
            first, past = self.span(condition)
            return (points >= first) & (points < past)
        listed = set(condition.categories)
        return np.array([*(label in listed for label in self.field.categories), False])[points]


def lattice_of(field: Field) -> Lattice:
    if not domain.is_numeric(field):
        return Lattice(field, 0, len(field.categories) - 1)
    low, high = domain.bounds(field)
    # As far as a double is exact.
    places = min(domain.places(field), 15 - math.ceil(math.log10(max(abs(low), abs(high), 1e-200))), 200)
    return Lattice(field, round(low * 10.0**places), round(high * 10.0**places), places)
