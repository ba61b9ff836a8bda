"""Released columns, whether exact or generalized, read back into the terms of the true ones."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from release.privacy import domain
from release.privacy.domain import Floats, Ints
from release.privacy.masked import labels
from release.tables.schema import Field

Flags = NDArray[np.bool_]


def sample(table: pl.DataFrame, most: int, random: np.random.Generator) -> pl.DataFrame:
    return table if table.height <= most else table[random.choice(table.height, most, replace=False)]


def people(table: pl.DataFrame, unit: str | None) -> Ints:
    """Whose each row is, numbered from 0."""
    if unit is None:
        return np.arange(table.height)
    return distinct(table[unit])[1]


def distinct(column: pl.Series) -> tuple[pl.Series, Ints]:
    """The distinct cells, and each row's position among them."""
    found = column.unique(maintain_order=True)
    positions = found.to_frame("cell").with_row_index()
    rows = column.to_frame("cell").join(positions, on="cell", nulls_equal=True, maintain_order="left")
    return found, rows["index"].cast(pl.Int64).to_numpy()


def is_generalized(column: pl.Series) -> bool:
    return column.dtype == pl.String


def ranges(cells: pl.Series, field: Field) -> tuple[Floats, Floats, Flags]:
    """The offsets that each cell runs between (NaN if it is only a blank), and whether it may be blank."""
    if not is_generalized(cells):
        offsets = domain.to_offsets(cells, field)
        return offsets, offsets, np.isnan(offsets)
    read = [(np.nan, np.nan, True) if text is None else labels.read_range(field, text) for text in cells]
    low, high, blank = np.array(read, dtype=float).reshape(-1, 3).T
    least = domain.bounds(field)[0]
    return low - least, high - least, blank > 0


def sets(cells: pl.Series, field: Field) -> tuple[Ints, Ints]:
    """The codes that the cells may stand for, end to end, and how many each cell has."""
    read = labels.read_sets(field, cells.cast(pl.String).to_list())
    codes = np.array([code for listed in read for code in listed], dtype=np.int64)
    return codes, np.array([len(listed) for listed in read], dtype=np.int64)


def plain(released: pl.DataFrame, fields: list[Field], random: np.random.Generator) -> pl.DataFrame:
    """One value for each cell: a generalized one is drawn evenly from what it covers, as a reader might."""
    return pl.DataFrame([_draw(released[field.name], field, random) for field in fields])


def _draw(column: pl.Series, field: Field, random: np.random.Generator) -> pl.Series:
    if not is_generalized(column):
        return column
    cells, index = distinct(column)
    if not domain.is_numeric(field):
        codes, sizes = sets(cells, field)
        starts = np.cumsum(sizes) - sizes
        return domain.from_codes(codes[starts[index] + random.integers(sizes[index])], field)
    low, high, blank = (part[index] for part in ranges(cells, field))
    whole = domain.is_whole(field)
    offsets = random.random(index.size) * (high - low + whole)
    offsets = low + (np.floor(offsets) if whole else offsets)
    if not field.required:
        # A blank counts as one of a range's values, and a range as at most ten.
        choices = np.minimum(high - low + 1, 10) if whole else np.where(high > low, 10, 1)
        offsets[blank & (random.random(index.size) * (choices + 1) < 1)] = np.nan
    return domain.from_offsets(offsets, field)
