"""Columns as arrays and back, by the schema alone."""

import math
from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray

from release.tables.schema import Field, Kind

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

# Below this, doubles hold every integer between the bounds exactly.
MAX_BOUND = 10**15
_EPOCH = date(1970, 1, 1)


def is_numeric(field: Field) -> bool:
    return field.kind in (Kind.INTEGER, Kind.NUMBER, Kind.DATE)


def is_whole(field: Field) -> bool:
    return field.kind in (Kind.INTEGER, Kind.DATE)


def _number(bound: int | float | date | None) -> float:
    if bound is None:
        raise ValueError("A number or date needs both bounds.")
    return float((bound - _EPOCH).days if isinstance(bound, date) else bound)


def bounds(field: Field) -> tuple[float, float]:
    """Dates count in days."""
    return _number(field.minimum), _number(field.maximum)


def width(field: Field) -> float:
    low, high = bounds(field)
    return high - low


def round_length(least: float) -> float:
    """The shortest that is 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least * (1 - 1e-9))


def round_starts(field: Field, least: float) -> Floats:
    """Offsets at which bins start: 0, then round values a round length of at least `least` apart."""
    low, whole_width = bounds(field)[0], width(field)
    length = round_length(max(least, 1 if is_whole(field) else 1e-300))
    # Rounded, so that a bin starts at the value 0.3 and not at 3 · 0.1, just above it.
    values = (math.floor(low / length) + np.arange(1, whole_width // length + 2)) * length
    starts = np.array([float(f"{value:.15g}") for value in values]) - low
    return np.unique(np.append(0, starts[(starts > 0) & (starts < whole_width)]))


def show(field: Field, offset: float) -> str:
    """The value that lies `offset` above the minimum, for people to read."""
    value = bounds(field)[0] + offset
    if field.kind is Kind.DATE:
        return date.fromordinal(_EPOCH.toordinal() + round(value)).isoformat()
    return np.format_float_positional(
        value, precision=15 if is_whole(field) else 10, fractional=False, trim="-"
    )


def to_offsets(column: pl.Series, field: Field) -> Floats:
    """Distances above the minimum, NaN where missing. Clamps again, because sensitivities rest on it."""
    values = column.to_physical().cast(pl.Float64).to_numpy()
    return np.clip(values - bounds(field)[0], 0, width(field))


def places(field: Field) -> int:
    """The decimal places of a made-up value. Undeclared, digits below 10⁻⁸ of the range are clutter."""
    if is_whole(field):
        return 0
    if field.decimals is not None:
        return field.decimals
    return max(8 - math.floor(math.log10(width(field) or 1)), 2)


def from_offsets(offsets: Floats, field: Field) -> pl.Series:
    low, high = bounds(field)
    values = np.clip(offsets + low, low, high)
    if not is_whole(field):
        rounded = values.round(min(places(field), 30))
        return pl.Series(field.name, np.clip(rounded, low, high), nan_to_null=True)
    return pl.Series(field.name, np.rint(values), nan_to_null=True).cast(pl.Int64).cast(field.dtype)


def choices(field: Field) -> int:
    """How many answers a category has in a release. Missing, where allowed, is the last."""
    return len(field.categories) + (not field.required)


def to_codes(column: pl.Series, field: Field) -> Ints:
    """Positions among the schema's categories, and one past them where missing."""
    codes = column.cast(field.dtype, strict=False).to_physical().cast(pl.Int64)
    return codes.fill_null(len(field.categories)).to_numpy()


def from_codes(codes: NDArray, field: Field) -> pl.Series:
    return pl.Series(field.name, [*field.categories, None], dtype=field.dtype).gather(codes)
