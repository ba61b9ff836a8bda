"""How well a released cell matches a known value: the rarer the agreement, the more it counts.

The score is -log of the share of people who would agree as closely. So an exact rare value counts a lot,
a near miss or a wide range a little, and `*` nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from release.privacy import domain
from release.privacy.domain import Ints
from release.privacy.evidence import cells
from release.privacy.masked import fragments, labels
from release.tables.schema import Field, Kind

Scores = NDArray[np.float32]

# A noisy cell may be wrong about its own person; a generalized one never is.
_MISMATCH = np.float32(-1)
_CONTRADICTION = np.float32(-8)


@dataclass(frozen=True)
class Matcher:
    # For a slice of the targets: their scores (rows) against each distinct cell (columns).
    table: Callable[[slice], Scores]
    index: Ints
    # What each target would score against their own exact value.
    ceiling: Scores

    def scores(self, targets: slice) -> Scores:
        """Against each released row."""
        return np.take(self.table(targets), self.index, axis=1, mode="clip")  # Skips a slow bounds check.


def matcher(released: pl.Series, targets: pl.Series, population: pl.Series, field: Field) -> Matcher:
    """`population` tells how common values are, and includes the targets."""
    distinct, index = cells.distinct(released)
    build = _fragments if field.kind is Kind.TEXT else _numbers if domain.is_numeric(field) else _categories
    miss = _CONTRADICTION if cells.is_generalized(released) else _MISMATCH
    table, ceiling = build(distinct, targets, population, field, miss)
    return Matcher(table, index, ceiling)


_Built = tuple[Callable[[slice], Scores], Scores]


def _surprise(count: NDArray, size: int) -> Scores:
    return np.log(np.float32(size) / np.maximum(count, 1, dtype=np.float32))


def _numbers(
    distinct: pl.Series, targets: pl.Series, population: pl.Series, field: Field, miss: np.float32
) -> _Built:
    # Blanks sort last, and so have ranks of their own.
    ordered = np.sort(domain.to_offsets(population, field))
    values = domain.to_offsets(targets, field)
    low, high, blank = cells.ranges(distinct, field)
    first, start = (np.searchsorted(ordered, ends, "left").astype(np.float32) for ends in (low, values))
    last, end = (np.searchsorted(ordered, ends, "right").astype(np.float32) for ends in (high, values))
    on_blank = np.where(blank, _surprise(last - first, ordered.size), miss)

    def table(part: slice) -> Scores:
        value = values[part, None]
        between = np.maximum(last, end[part, None]) - np.minimum(first, start[part, None])
        scores = _surprise(between, ordered.size)
        if cells.is_generalized(distinct):
            scores[(value < low) | (value > high)] = miss
        scores[:, np.isnan(low)] = miss
        scores[np.isnan(values[part])] = on_blank
        return scores

    return table, _surprise(end - start, ordered.size)


def _categories(
    distinct: pl.Series, targets: pl.Series, population: pl.Series, field: Field, miss: np.float32
) -> _Built:
    counts = np.bincount(domain.to_codes(population, field), minlength=len(field.categories) + 1)
    values = domain.to_codes(targets, field)
    codes, sizes = cells.sets(distinct, field)
    starts = np.cumsum(sizes) - sizes
    hit = _surprise(np.add.reduceat(counts[codes], starts), len(population))

    def table(part: slice) -> Scores:
        return np.where(np.logical_or.reduceat(values[part, None] == codes, starts, axis=1), hit, miss)

    return table, _surprise(counts[values], len(population))


def _fragments(
    distinct: pl.Series, targets: pl.Series, population: pl.Series, field: Field, miss: np.float32
) -> _Built:
    position = {text: number for number, text in enumerate(distinct)}

    def positions(values: pl.Series) -> Ints:
        return np.array(
            [[position.get(text, -1) for text in mask] for mask in fragments.masks(values, field)]
        )

    everyone, known = positions(population), positions(targets)
    hit = _surprise(np.bincount(everyone[everyone >= 0], minlength=len(distinct)), len(population))
    hidden = (distinct == labels.ANY).fill_null(False).to_numpy()

    def table(part: slice) -> Scores:
        agrees = (known[:, part, None] == np.arange(len(distinct))).any(axis=0)
        return np.where(hidden, np.float32(0), np.where(agrees, hit, miss))

    return table, np.zeros(len(targets), dtype=np.float32)
