"""A table as plain arrays, made once for all the queries that follow.

Polars takes short cuts for a column with no blank, or a filter that nobody passes, and one person can switch
them off. On these arrays every row takes the same steps.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from release.privacy import domain, noise
from release.tables.schema import Field, Kind, Schema

Mask = NDArray[np.bool_]
Places = NDArray[np.int32]

_HALF_WORD = 32


@dataclass(frozen=True)
class Units:
    """Each unit's rows lie together, in an order drawn at random for that unit alone."""

    # For each row, where its unit's rows start.
    starts: Places
    # The rows with that shuffle undone.
    unshuffled: Places


@dataclass(frozen=True)
class Table:
    height: int
    columns: dict[str, NDArray]
    units: Units | None


def encoded(column: pl.Series, field: Field) -> NDArray:
    """A category's position, and one past the last where blank. Otherwise floats, and NaN where blank."""
    if domain.is_numeric(field):
        return column.to_physical().cast(pl.Float64).to_numpy()
    return domain.to_codes(column, field).astype(_array_type(field))


def _array_type(field: Field) -> np.dtype:
    return np.dtype(np.float64) if domain.is_numeric(field) else np.min_scalar_type(len(field.categories))


def _askable(schema: Schema) -> list[Field]:
    return [field for field in schema.attributes if field.kind is not Kind.TEXT and field.name != schema.unit]


def row_bytes(schema: Schema) -> int:
    return sum(_array_type(field).itemsize for field in _askable(schema)) + 8 * bool(schema.unit)


def stably_sorted(keys: NDArray[np.integer]) -> tuple[NDArray[np.int64], Places]:
    """The keys in order, and where each came from. Made distinct first, since equal keys sort faster."""
    packed = keys.astype(np.int64) << _HALF_WORD
    packed |= np.arange(len(keys))
    packed.sort()
    return packed >> _HALF_WORD, packed.astype(np.int32)


def _arranged(unit: pl.Series) -> tuple[Places, Units]:
    named = unit.to_frame("unit").with_row_index("row")
    owners = named.select(pl.col("row").first().over("unit")).to_series().to_numpy()
    shuffle = noise.permutation(len(owners))
    together, places = stably_sorted(owners.take(shuffle))
    order = shuffle.take(places).astype(np.int32)
    rows = np.arange(len(order), dtype=np.int32)
    starts = np.maximum.accumulate(rows * (np.diff(together, prepend=-1) != 0))
    moved = np.empty_like(order)
    moved[order] = rows
    return order, Units(starts, moved.take(stably_sorted(owners)[1]))


def prepare(table: pl.DataFrame, schema: Schema) -> Table:
    order, units = (None, None) if schema.unit is None else _arranged(table[schema.unit])
    columns, held = {}, set(table.columns)
    for field in _askable(schema):
        if field.name in held:
            column = encoded(table[field.name], field)
            columns[field.name] = column if order is None else column.take(order)
    return Table(table.height, columns, units)
