"""Quasi-identifiers as axes to cut along, and as the text that each class shows."""

from functools import cache

import numpy as np
import polars as pl

from release.privacy import domain
from release.privacy.domain import Ints
from release.privacy.masked import fragments, labels
from release.privacy.masked.partition import Axis
from release.tables.schema import Field, Kind

# A column's width starts at 1. Surnames are tried once the other columns are half as wide; pieces of
# phones and addresses, which serve no analysis, come last.
_NAME_WIDTH = 0.5
_CONTACT_WIDTH = 1e-6


def codes(values: pl.Series) -> Ints:
    """Ranks from 0 among the distinct values, and -1 for a blank."""
    return values.to_physical().rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1


def axes(values: pl.Series, field: Field, person: Ints | None) -> list[Axis]:
    """With `person`, all the rows of a person get one key, and so stay in one class."""
    if field.kind is Kind.TEXT:
        width = _NAME_WIDTH if fragments.kind(field) == "name" else _CONTACT_WIDTH
        levels = [_shared(codes(mask) + 1, person) for mask in reversed(fragments.masks(values, field))]
        return [Axis(keys, keys.astype(float), width) for keys in levels]
    keys = codes(values)
    keys = np.where(keys < 0, keys.max() + 1, keys)
    if field.kind is Kind.CATEGORY:
        # Commonest first, so that rare categories share their sets with each other.
        keys = np.argsort(np.argsort(-np.bincount(keys), kind="stable"))[keys]
    keys = _shared(keys, person)
    counts = np.bincount(keys)
    # By share of rows alone a long tail would look narrow, and by distinct values alone a crowd would.
    places = ((np.cumsum(counts) - counts / 2) / keys.size + np.arange(counts.size) / counts.size)[keys]
    return [Axis(keys, (places - places.mean()) / (places.std() or 1))]


def _shared(keys: Ints, person: Ints | None) -> Ints:
    """Each person's middle key."""
    if person is None:
        return keys
    rows = pl.DataFrame({"key": keys, "person": person})
    return rows.select(pl.col("key").quantile(0.5, "lower").over("person").cast(pl.Int64))["key"].to_numpy()


def generalize(values: pl.Series, field: Field, classes: Ints) -> pl.Series:
    """One text for each class, true of all its rows. `classes` are numbered from 0 without gaps."""
    if field.kind is Kind.TEXT:
        shown = _masks(values, field, classes)
    elif domain.is_numeric(field):
        shown = _ranges(values, field, classes)
    else:
        shown = _sets(values, field, classes)
    column = pl.Series(field.name, shown, dtype=pl.String).gather(classes)
    return column.fill_null(labels.ANY) if field.required else column


def _by_class(values: pl.Series, classes: Ints, **figures: pl.Expr) -> pl.DataFrame:
    rows = pl.DataFrame({"value": values, "class": classes})
    return rows.group_by("class").agg(**figures).sort("class").drop("class")


def _masks(values: pl.Series, field: Field, classes: Ints) -> list[str | None]:
    """The most revealing mask that the whole class shares."""
    shown: list[str | None] = [labels.ANY] * (classes.max() + 1)
    value = pl.col("value")
    for mask in reversed(fragments.masks(values, field)):
        found = _by_class(mask, classes, first=value.first(), shared=value.n_unique() == 1)
        shown = [first if shared else text for text, (first, shared) in zip(shown, found.rows(), strict=True)]
    return shown


def _ranges(values: pl.Series, field: Field, classes: Ints) -> list[str | None]:
    @cache
    def write(low: float | None, high: float, blank: bool) -> str | None:
        return None if low is None else labels.write_range(field, low, high, blank=blank)

    value, numbers = pl.col("value"), values.to_physical().cast(pl.Float64)
    found = _by_class(numbers, classes, low=value.min(), high=value.max(), blank=value.null_count() > 0)
    return [write(*row) for row in found.rows()]


def _sets(values: pl.Series, field: Field, classes: Ints) -> list[str | None]:
    @cache
    def write(*present: int) -> str | None:
        return None if present == (len(field.categories),) else labels.write_set(field, present)

    found = _by_class(pl.Series(domain.to_codes(values, field)), classes, codes=pl.col("value").unique())
    return [write(*sorted(present)) for present in found["codes"].to_list()]
