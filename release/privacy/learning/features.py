"""Rows as features, by the schema alone.

A category raises one flag. A number shares a weight of 1 between the two knots on either side of it, so a
model's score is a broken line in that number. "Missing" is a flag where the schema allows it, and a blank in
a required column raises nothing. Each column's features are therefore at least 0 and add up to at most 1.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from release.privacy import domain
from release.privacy.domain import Floats, Ints
from release.tables.schema import Field, Kind

PIECES = 5
# A range from 0 to at least this is taken for an amount, most of whose values are small.
_AMOUNT = 1000


@dataclass(frozen=True)
class Column:
    field: Field
    # Rising values of a number, or days since 1970. A category has none.
    knots: tuple[float, ...] = ()

    @property
    def values(self) -> tuple[str | None, ...]:
        """What each feature stands for. None is "missing"."""
        missing = () if self.field.required else (None,)
        if not self.knots:
            return (*self.field.categories, *missing)
        low = domain.bounds(self.field)[0]
        return (*(domain.show(self.field, knot - low) for knot in self.knots), *missing)

    @property
    def width(self) -> int:
        return len(self.knots or self.field.categories) + (not self.field.required)

    def entries(self, cells: pl.Series) -> list[tuple[Ints, Floats]]:
        """For each row, a feature's position and value: once for a category, and twice for a number."""
        if not self.knots:
            codes = domain.to_codes(cells.cast(pl.String), self.field)
            return [(np.minimum(codes, self.width - 1), (codes < self.width).astype(float))]
        numbers = cells.to_physical().cast(pl.Float64).to_numpy()
        blank = np.isnan(numbers)
        place = np.interp(np.nan_to_num(numbers), self.knots, np.arange(len(self.knots)))
        below = np.where(blank, self.width - 1, place.astype(np.int64))
        share = np.where(blank, 0.0, place % 1)
        lower = np.where(blank, float(not self.field.required), 1 - share)
        return [(below, lower), (np.minimum(below + 1, self.width - 1), share)]


@dataclass(frozen=True)
class Encoding:
    columns: tuple[Column, ...]

    @property
    def fields(self) -> tuple[Field, ...]:
        return tuple(column.field for column in self.columns)

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    @property
    def reach(self) -> float:
        """No row's features are longer than this in Euclidean length."""
        return math.sqrt(len(self.columns))

    @property
    def spans(self) -> list[slice]:
        """Where each column's features lie."""
        ends = np.cumsum([column.width for column in self.columns]).tolist()
        return [slice(end - column.width, end) for column, end in zip(self.columns, ends, strict=True)]

    def encode(self, table: pl.DataFrame) -> sparse.csr_array:
        """A row of features for each row, from that row alone. There is no constant feature."""
        entries = [
            ((span.start + positions).astype(np.int32), values)
            for column, span in zip(self.columns, self.spans, strict=True)
            for positions, values in column.entries(table[column.field.name])
        ]
        positions, values = (np.column_stack(part).ravel() for part in zip(*entries, strict=True))
        starts = np.arange(table.height + 1) * len(entries)
        features = sparse.csr_array((values, positions, starts), shape=(table.height, self.width))
        features.eliminate_zeros()
        return features


def encoding(fields: Sequence[Field], pieces: int = PIECES) -> Encoding:
    """`pieces` is how many straight stretches a number's effect may have. A fixed number is left out."""
    columns = [Column(field, _knots(field, pieces) if domain.is_numeric(field) else ()) for field in fields]
    return Encoding(tuple(column for column in columns if len(column.knots) != 1))


def _knots(field: Field, pieces: int) -> tuple[float, ...]:
    low, high = domain.bounds(field)
    knots = np.linspace(low, high, pieces + 1)
    if low == 0 and high >= _AMOUNT and field.kind is not Kind.DATE:
        knots = np.append(0, high / 2.0 ** np.arange(pieces))
    return tuple(np.unique(np.rint(knots) if domain.is_whole(field) else knots).tolist())
