"""The rows that a regression uses, unit by unit, and the sums over units that get noise.

Each sum is of integers, and what a unit adds to it is held to a bound in integers. So the guarantee rests on
nothing that the caller passes: a poor radius or weight costs accuracy only.
"""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from release.privacy import filters, sums
from release.privacy.accountant import Mechanism, Price
from release.privacy.domain import Floats, Ints
from release.privacy.regression.terms import Model, Values
from release.tables.schema import Kind

# A radius, in whole steps.
_STEPS = 2**18
# Under Gaussian noise, entries off the diagonal count 7/5 times, which is within their Frobenius weight √2.
_ON, _OFF = 5, 7


@dataclass(frozen=True)
class Units:
    # A unit's rows are together.
    values: Values
    starts: Ints
    sizes: Ints

    @classmethod
    def of(cls, model: Model, table: pl.DataFrame, owners: pl.Series | None = None) -> "Units":
        """`owners` has a number for each row's unit. Without it, each row is one."""
        owners = pl.int_range(table.height, eager=True) if owners is None else owners
        # No column can have a blank name.
        table = filters.apply(table.with_columns(owners.alias("")), model.schema, model.where)
        values, numbers = model.values(table), table[""].to_numpy()
        kept = np.flatnonzero(model.usable(values))
        kept = kept[np.argsort(numbers[kept], kind="stable")]
        starts = np.flatnonzero(np.diff(numbers[kept], prepend=~numbers[kept][:1]))
        sizes = np.diff(starts, append=len(kept))
        return cls({name: cells[kept] for name, cells in values.items()}, starts, sizes)

    @classmethod
    def of_prepared(cls, model: Model, table: pl.DataFrame) -> "Units":
        """From a table as `sql.prepare` makes it, less its decoy."""
        table, read = table.filter(pl.col("u") != 0), {*model.where, *(each.name for each in model.fields)}
        columns = [
            pl.Series(field.name, field.categories, field.dtype).gather(table[f"k{place}"])
            if field.kind is Kind.CATEGORY
            else table[f"c{place}"].cast(field.dtype, strict=False).alias(field.name)
            for place, field in enumerate(model.schema.fields)
            if field.name in read
        ]
        return cls.of(model, pl.DataFrame(columns), table["u"])

    def total(self, by_row: np.ndarray) -> np.ndarray:
        return by_row if len(by_row) == len(self.starts) else np.add.reduceat(by_row, self.starts)

    def spread(self, by_unit: np.ndarray) -> np.ndarray:
        return by_unit.repeat(self.sizes, axis=0)


def times(rows: Floats, matrix: Floats) -> Floats:
    """Not by BLAS, whose rounding of a row can depend on how many others there are."""
    return np.einsum("ij,j...->i...", rows, matrix)


def lengths(vectors: Floats, price: Price) -> Floats:
    """In the norm that this noise is scaled to."""
    found = np.sqrt(sums.SQUARES.of(vectors)) if price.concentrated else sums.ABSOLUTE.of(vectors)
    return np.nan_to_num(found)


def _product_norm(price: Price) -> sums.Norm:
    return sums.SQUARES if price.concentrated else sums.PRODUCTS


def product_lengths(units: Units, rows: Floats, price: Price) -> Floats:
    """For each unit, a bound on the length of the sum of its rows' outer products."""
    squares = sums.SQUARES.of(rows)
    return np.nan_to_num(
        units.total(squares if price.concentrated else (sums.ABSOLUTE.of(rows) ** 2 + squares) / 2)
    )


def shrinkage(lengths: Floats, radius: float) -> Floats:
    return radius / np.maximum(lengths, radius)


def noisy_histograms(units: Units, bins: list[Ints], sizes: list[int], mechanism: Mechanism) -> list[Floats]:
    """In each, a unit shares a weight of 1 among its rows."""
    weights = units.spread(_STEPS // units.sizes)
    exact = [
        np.bincount(each, weights, size).astype(np.int64) for each, size in zip(bins, sizes, strict=True)
    ]
    bound = math.ceil(_STEPS * histogram_bound(len(sizes), mechanism))
    return np.split(mechanism.add_noise(np.concatenate(exact), bound) / _STEPS, np.cumsum(sizes)[:-1])


def histogram_bound(histograms: int, price: Price) -> float:
    return math.sqrt(histograms) if price.concentrated else histograms


def noisy_sum(vectors: Floats, radius: float, mechanism: Mechanism) -> Floats:
    """Of one vector for each unit."""
    norm = sums.SQUARES if mechanism.concentrated else sums.ABSOLUTE
    steps = sums.clip(vectors * (_STEPS / radius), norm, _STEPS ** (1 + norm.squared))
    return mechanism.add_noise(steps.sum(axis=0), _STEPS).astype(float) * (radius / _STEPS)


def noisy_squares(vectors: Floats, radius: float, mechanism: Mechanism) -> Floats:
    """Each entry's sum of squares, of one vector for each unit. `radius` is Euclidean."""
    steps = sums.clip(vectors * (_STEPS / radius), sums.SQUARES, _STEPS**2)
    return mechanism.add_noise((steps * steps).sum(axis=0), _STEPS**2).astype(float) * (radius / _STEPS) ** 2


def noisy_products(units: Units, rows: Floats, radius: float, mechanism: Mechanism) -> Floats:
    """rowsᵀ·rows, where the caller has scaled each unit's `product_lengths` down to `radius`."""
    norm, bound, size = _product_norm(mechanism), _STEPS**2, rows.shape[1]
    # Cut toward zero from just inside the radius, so that the check in integers passes.
    scaled = np.nan_to_num(rows * (_STEPS * (1 - 1e-9) / math.sqrt(radius)))
    steps = scaled.clip(-_STEPS, _STEPS).astype(np.int64)
    steps[units.spread(units.total(norm.of(steps).clip(max=bound + 1)) > bound)] = 0
    total = np.zeros((size, size), dtype=object)
    for chunk in sums.chunks(len(steps)):
        total += sums.products(steps[chunk], steps[chunk])
    upper, unit = np.triu_indices(size), _ON if mechanism.concentrated else 1
    weights = np.where(upper[0] == upper[1], unit, _OFF if mechanism.concentrated else 1)
    found = np.zeros((size, size))
    found[upper] = mechanism.add_noise(sums.saturate(total[upper] * weights), unit * bound) / weights
    return (found + np.triu(found, 1).T) * (radius / bound)
