"""Columns as levels to count and as features to correlate. The layout never depends on a true row.

A number or date is one feature, from 0 to 1 over its bounds, or over the scale that `tails` finds for it.
Each category, and each "is missing", is a flag of 0 or 1. Numbers come first among the features, then flags.
"""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from release.privacy import domain
from release.privacy.domain import Floats, Ints
from release.tables.schema import Field, Kind

MIN_BINS = 8
MAX_BINS = 100
# Bins cost time when rows are drawn. Only a bin for each whole value is worth more than this many.
_MAX_WIDE_BINS = 32


def feature_count(field: Field) -> int:
    return 1 + (not field.required) if domain.is_numeric(field) else domain.choices(field)


def _zero(field: Field) -> float | None:
    """The offset of zero, or of a bound close to it."""
    low, width = domain.bounds(field)[0], domain.width(field)
    if field.kind is Kind.DATE or not -9 * width / 8 <= low <= width / 8:
        return None
    return min(max(-low, 0), width)


def pivot(field: Field) -> float | None:
    """For a column that may turn out to be a long-tailed amount, the offset that its values grow from."""
    if not domain.is_numeric(field) or domain.width(field) * 10.0 ** domain.places(field) < 2 * MIN_BINS:
        return None
    return _zero(field)


def bin_starts(field: Field, bins: int) -> Floats:
    """Even bins, and finer ones where real values crowd: at and around zero, and at the upper bound."""
    width, whole = domain.width(field), domain.is_whole(field)
    if width == 0 or (whole and width < max(bins, 2 * MIN_BINS)):
        return np.arange(width + 1)
    bins = min(bins, _MAX_WIDE_BINS)
    starts = np.append(domain.round_starts(field, width / (1.4 * bins)), width)
    if (zero := _zero(field)) is not None:
        near = width / bins / 2.0 ** np.arange(1, 2 + bins // 5)
        after = zero + 1 if whole else np.nextafter(zero, np.inf)
        starts = np.concatenate([starts, [zero, after], zero - near, zero + near])
    return np.unique(np.clip(np.ceil(starts) if whole else starts, 0, width))


@dataclass(frozen=True)
class Scale:
    """Takes the offsets from `low` to `high` to a feature from 0 to 1.

    With a `knee`, it is linear within that distance of `zero` and logarithmic beyond. A long tail is then
    about bell-shaped, so clipping takes little of it, and groups differ by a factor as real amounts do.
    """

    low: float
    high: float
    zero: float = 0
    knee: float | None = None

    def _bent(self, offsets: Floats) -> Floats:
        return np.arcsinh((offsets - self.zero) / self.knee) if self.knee else offsets

    @property
    def extent(self) -> tuple[float, float]:
        """Where the scale starts, and its length, before it is brought to 0 and 1."""
        first, last = self._bent(np.array([self.low, self.high])).tolist()
        return first, last - first or 1.0

    def places(self, offsets: Floats) -> Floats:
        first, length = self.extent
        return (self._bent(offsets) - first) / length

    def offsets(self, places: Floats) -> Floats:
        first, length = self.extent
        bent = first + length * places.clip(0, 1)
        return self.zero + self.knee * np.sinh(bent) if self.knee else bent


@dataclass(frozen=True)
class Column:
    """Its levels are its bins or categories, then missing."""

    field: Field
    # The first offset of each bin. The last bin is the scale's end alone. Empty for a category.
    starts: Floats
    number: int | None
    flags: range
    scale: Scale

    @property
    def is_long(self) -> bool:
        return self.scale.knee is not None

    @property
    def missing(self) -> int:
        return len(self.starts) or len(self.field.categories)

    @property
    def ends(self) -> Floats:
        following = self.starts[1:]
        before = following - 1 if domain.is_whole(self.field) else np.nextafter(following, -np.inf)
        return np.append(before, self.starts[-1])

    @property
    def middles(self) -> Floats:
        return self.scale.places((self.starts + self.ends) / 2)

    @property
    def lengths(self) -> Floats:
        return self.scale.places(self.ends) - self.scale.places(self.starts)

    @property
    def inner_variances(self) -> Floats:
        """Of values spread evenly within each bin."""
        step = self.lengths / np.maximum(self.ends - self.starts, 1) * domain.is_whole(self.field)
        return self.lengths * (self.lengths + 2 * step) / 12

    @property
    def features(self) -> list[int]:
        return [*([] if self.number is None else [self.number]), *self.flags]

    @property
    def flagged(self) -> range:
        """The level that raises each flag."""
        first = 0 if self.number is None else self.missing
        return range(first, first + len(self.flags))


@dataclass(frozen=True)
class Encoded:
    """True rows: the level in every column, and each number from 0 to 1 (NaN where missing)."""

    levels: NDArray[np.int16]
    numbers: Floats

    def __len__(self) -> int:
        return len(self.levels)


class Encoding:
    def __init__(self, fields: Sequence[Field], bins: int) -> None:
        self.numbers = sum(map(domain.is_numeric, fields))
        self.columns: list[Column] = []
        number, flag = 0, self.numbers
        for field in fields:
            numeric = domain.is_numeric(field)
            flags = range(flag, flag + feature_count(field) - numeric)
            starts = bin_starts(field, bins) if numeric else np.empty(0)
            scale = Scale(0, domain.width(field) if numeric else 1)
            self.columns.append(Column(field, starts, number if numeric else None, flags, scale))
            number, flag = number + numeric, flags.stop
        self.size = flag

    def refitted(self, columns: Iterable[Column]) -> "Encoding":
        """With these in place of the columns of the same fields."""
        other, by_name = copy.copy(self), {column.field.name: column for column in columns}
        other.columns = [by_name.get(column.field.name, column) for column in self.columns]
        return other

    @property
    def flagged(self) -> list[Column]:
        return [column for column in self.columns if column.flags]

    @property
    def owners(self) -> Ints:
        """The position of each feature's column."""
        owners = np.empty(self.size, dtype=np.int64)
        for position, column in enumerate(self.columns):
            owners[column.features] = position
        return owners

    @property
    def weights(self) -> Floats:
        """For the axes. Changing a category moves two flags, and counts as much as a number's whole range."""
        return np.where(np.arange(self.size) < self.numbers, 1.0, np.sqrt(0.5))

    def encode(self, table: pl.DataFrame) -> Encoded:
        levels = np.empty((table.height, len(self.columns)), dtype=np.int16, order="F")
        numbers = np.empty((table.height, self.numbers), order="F")
        for position, column in enumerate(self.columns):
            values = table[column.field.name]
            if column.number is None:
                levels[:, position] = domain.to_codes(values, column.field)
                continue
            offsets = domain.to_offsets(values, column.field)
            found = np.searchsorted(column.starts, offsets, side="right").clip(1) - 1
            levels[:, position] = np.where(np.isnan(offsets), column.missing, found)
            numbers[:, column.number] = column.scale.places(offsets)
        return Encoded(levels, numbers)

    def flags(self, levels: NDArray[np.int16]) -> NDArray[np.bool_]:
        """A row raises at most one flag in each column."""
        raised = np.zeros((len(levels), self.size - self.numbers), dtype=bool)
        for position, column in enumerate(self.columns):
            place = slice(column.flags.start - self.numbers, column.flags.stop - self.numbers)
            raised[:, place] = levels[:, [position]] == np.array(column.flagged)
        return raised
