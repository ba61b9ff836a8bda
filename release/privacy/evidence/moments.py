"""Spreads, means and correlations. Shares of groups miss these when a few values lie far out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from release.privacy import domain
from release.privacy.domain import Floats
from release.privacy.evidence.faults import LEAST_ROWS
from release.tables.schema import Field

_BAD_RATIO = 2.0
_BAD_SHIFT = 0.5
_BAD_CORRELATION = 0.3


@dataclass(frozen=True)
class Spread:
    field: Field
    # The released standard deviation over the true one.
    ratio: float
    # How far the mean moved, in true standard deviations.
    shift: float
    is_bad: bool

    @property
    def factor(self) -> float:
        return max(self.ratio, 1 / max(self.ratio, 1e-9))

    @property
    def is_shifted(self) -> bool:
        return self.shift > _BAD_SHIFT


@dataclass(frozen=True)
class Correlations:
    error: float
    error_if_independent: float
    # The pair that is furthest off.
    pair: tuple[Field, Field]
    true: float
    released: float
    is_bad: bool


def spreads(true: pl.DataFrame, released: pl.DataFrame, fields: list[Field]) -> list[Spread]:
    found = []
    for field in filter(domain.is_numeric, fields):
        before, after = (domain.to_offsets(side[field.name].drop_nulls(), field) for side in (true, released))
        if min(before.size, after.size) < LEAST_ROWS or before.min() == before.max():
            continue
        ratio = float(after.std() / before.std())
        # No private release can keep a spread that is the work of two or three people.
        core = float(np.sort(before)[3:-3].std())
        is_bad = ratio > _BAD_RATIO or float(after.std()) < core / _BAD_RATIO
        found.append(Spread(field, ratio, float(abs(after.mean() - before.mean()) / before.std()), is_bad))
    return found


def correlations(true: pl.DataFrame, released: pl.DataFrame, fields: list[Field]) -> Correlations | None:
    """Pearson's. A category counts as whether it has its commonest true value."""
    if len(fields) < 2:
        return None
    sides = zip(*(_numbers(true[field.name], released[field.name], field) for field in fields), strict=True)
    first, second = np.triu_indices(len(fields), 1)
    before, after = (_pearson(side)[first, second] for side in sides)
    errors = np.abs(before - after)
    worst = int(errors.argmax())
    chance = 4 / math.sqrt(min(true.height, released.height))
    return Correlations(
        error=float(errors.mean()),
        error_if_independent=float(np.abs(before).mean()),
        pair=(fields[first[worst]], fields[second[worst]]),
        true=float(before[worst]),
        released=float(after[worst]),
        is_bad=bool(errors[worst] > _BAD_CORRELATION + chance),
    )


def _numbers(true: pl.Series, released: pl.Series, field: Field) -> tuple[Floats, Floats]:
    if domain.is_numeric(field):
        return domain.to_offsets(true, field), domain.to_offsets(released, field)
    before, after = domain.to_codes(true, field), domain.to_codes(released, field)
    commonest = np.bincount(before).argmax()
    return (before == commonest).astype(float), (after == commonest).astype(float)


def _pearson(columns: Sequence[Floats]) -> Floats:
    scaled = standardized(columns)
    return scaled @ scaled.T


def standardized(columns: Sequence[Floats]) -> Floats:
    """Centred, and of length 1. A blank stands at its column's mean, and a constant column is all 0."""
    scaled = np.zeros((len(columns), columns[0].size))
    for row, values in zip(scaled, columns, strict=True):
        present = values[~np.isnan(values)]
        if present.size and present.min() < present.max():
            centred = np.nan_to_num(values - present.mean())
            row[:] = centred / (np.linalg.norm(centred) or 1)
    return scaled
