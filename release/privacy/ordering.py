"""Puts released rows in the order that their columns must keep. It never sees a true row."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from release.privacy import domain
from release.privacy.domain import Floats
from release.tables import order
from release.tables.schema import Field, Schema

_TRADES = 24

# A column, and one that is never below it.
Pair = tuple[Field, Field]


def pairs(schema: Schema, columns: Sequence[Field]) -> list[Pair]:
    """Each pair comes after those that end at its lower column. An order holds across a column left out."""
    chosen = {field.name: field for field in columns}
    chains = {name: list(order.floors(field, schema.fields)) for name, field in chosen.items()}
    return [
        (chosen[lower.name], chosen[name])
        for name in sorted(chains, key=lambda name: len(chains[name]))
        for lower in chains[name]
        if lower.name in chosen and order.comparable(chosen[lower.name], chosen[name])
    ]


def mend(rows: pl.DataFrame, ordered: Sequence[Pair]) -> pl.DataFrame:
    """Rows trade values where they can, which keeps each column's shares and total. The rest are moved."""
    fields = {field.name: field for pair in ordered for field in pair}
    values = {name: rows[name].to_physical().cast(pl.Float64).to_numpy(writable=True) for name in fields}
    random = np.random.default_rng()
    for lower, upper in ordered:
        _trade(values[lower.name], values[upper.name], random)
    for lower, upper in ordered:
        _move(values[upper.name], values[lower.name], upper, 1)
    for lower, upper in reversed(ordered):
        _move(values[lower.name], values[upper.name], lower, -1)
    columns = (pl.Series(name, each, nan_to_null=True) for name, each in values.items())
    return rows.with_columns(
        each.cast(rows[each.name].to_physical().dtype).cast(rows[each.name].dtype) for each in columns
    )


def _trade(lower: Floats, upper: Floats, random: np.random.Generator) -> None:
    """A row whose upper value is too low swaps it for one that is high enough, the nearest first."""
    sound = np.flatnonzero(upper >= lower)
    sound = sound[np.argsort(upper[sound])]
    ranked = upper[sound]
    for reach in np.geomspace(4, max(len(sound), 4), _TRADES):
        broken = np.flatnonzero(upper < lower)
        if not (broken.size and sound.size):
            return
        places = np.searchsorted(ranked, lower[broken]) + random.integers(int(reach), size=broken.size)
        partners = sound[np.minimum(places, len(sound) - 1)]
        fits = (upper[partners] >= lower[broken]) & (upper[broken] >= lower[partners])
        partners, first = np.unique(partners[fits], return_index=True)
        broken = broken[fits][first]
        upper[broken], upper[partners] = upper[partners], upper[broken]


def _move(values: Floats, limits: Floats, field: Field, direction: int) -> None:
    """To the nearest value that the column can hold at or past the limit, within its bounds."""
    broken = direction * values < direction * limits
    moved = limits[broken]
    places = 0 if domain.is_whole(field) else field.decimals
    if places is not None:
        near = moved.round(places)
        moved = (near + direction * (direction * near < direction * moved) / 10**places).round(places)
    values[broken] = np.clip(moved, *domain.bounds(field))
