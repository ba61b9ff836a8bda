"""Columns in groups of like size, and how far the release's counts of those groups are from the truth.

The groups follow the true values, not the bounds, so a long-tailed column is not one big group.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from release.privacy import domain
from release.privacy.domain import Floats, Ints
from release.tables.schema import Field

_QUANTILES = 10
_CATEGORIES = 30
_WORST_GROUPS = 8
_LEAST_GROUP_ROWS = 20
_LEAST_GROUP_SHARE = 0.005


@dataclass(frozen=True)
class Grouped:
    field: Field
    # None is the blank. There may be one more group than labels: the rare categories together.
    labels: list[str | None]
    true: Ints
    released: Ints

    @property
    def size(self) -> int:
        return len(self.labels) + 1


def group(true: pl.Series, released: pl.Series, field: Field) -> Grouped:
    labels: list[str | None]
    if not domain.is_numeric(field):
        codes = [domain.to_codes(side, field) for side in (true, released)]
        names = [*field.categories, None]
        order = np.argsort(-np.bincount(codes[0], minlength=len(names)), kind="stable")
        rank = np.minimum(np.argsort(order), _CATEGORIES)
        return Grouped(field, [names[code] for code in order[:_CATEGORIES]], rank[codes[0]], rank[codes[1]])
    values, others = domain.to_offsets(true, field), domain.to_offsets(released, field)
    present = np.sort(values[~np.isnan(values)])
    tops = np.unique(present[np.arange(1, _QUANTILES) * present.size // _QUANTILES] if present.size else [])
    ends = np.unique(np.append(np.searchsorted(present, tops, "right"), present.size))
    ends = ends[ends > 0]
    lows, highs = present[np.append(0, ends)[:-1]], present[ends - 1]
    shown = [
        (domain.show(field, low), domain.show(field, high)) for low, high in zip(lows, highs, strict=True)
    ]
    labels = [None, *(low if low == high else f"{low} ~ {high}" for low, high in shown)]
    edges = (highs[:-1] + lows[1:]) / 2
    first, second = (
        np.where(np.isnan(side), 0, np.searchsorted(edges, side) + 1) for side in (values, others)
    )
    return Grouped(field, labels, first, second)


@dataclass(frozen=True)
class Distances:
    """Averages of total variation, each with its yardstick."""

    single: float
    single_by_chance: float
    pairs: float | None
    pairs_if_independent: float
    groups: list[dict[str, Any]]


def _shares(codes: Ints, size: int) -> Floats:
    return np.bincount(codes, minlength=size) / codes.size


def _moved(first: Floats, second: Floats) -> float:
    return float(np.abs(first - second).sum() / 2)


def _chance(shares: Floats, rows: Floats | int) -> Floats:
    """The distance that a fresh sample of `rows` would show, along the last axis."""
    return np.sqrt((shares * (1 - shares)).clip(0) / (2 * math.pi * rows)).sum(axis=-1)


def measure(columns: list[Grouped]) -> Distances:
    rows = columns[0].true.size
    true = [_shares(column.true, column.size) for column in columns]
    released = [_shares(column.released, column.size) for column in columns]
    # For each group, summed over the other columns: its distance, and the part that chance would give.
    within = [np.zeros((2, column.size)) for column in columns]
    pairs, independent = [], []
    for (one, first), (two, second) in itertools.combinations(enumerate(columns), 2):
        before, after = (
            _shares(left * second.size + right, first.size * second.size).reshape(first.size, second.size)
            for left, right in ((first.true, second.true), (first.released, second.released))
        )
        pairs.append(_moved(before, after))
        independent.append(_moved(before, np.outer(true[one], true[two])))
        within[one] += _within(before, after, rows)
        within[two] += _within(before.T, after.T, rows)

    ranked = []
    for column, before, after, sums in zip(columns, true, released, within, strict=True):
        # With no other column to look at, a group suffers by losing or gaining rows.
        resized = np.abs(before - after) / np.maximum(np.maximum(before, after), 1e-12)
        distance, chance = sums / (len(columns) - 1) if pairs else (resized, np.zeros(column.size))
        for code, label in enumerate(column.labels):
            if before[code] >= max(_LEAST_GROUP_SHARE, _LEAST_GROUP_ROWS / rows) and distance[code] > 1e-6:
                figures = {"true": before[code], "released": after[code], "distance": distance[code]}
                entry: dict[str, Any] = {"column": column.field.label, "label": label}
                entry |= {name: round(float(value), 6) for name, value in figures.items()}
                ranked.append((distance[code] - chance[code], entry))
    worst = [entry for _, entry in sorted(ranked, key=lambda pair: -pair[0])[:_WORST_GROUPS]]
    return Distances(
        single=float(np.mean([*map(_moved, true, released)])),
        single_by_chance=float(np.mean([_chance(shares, rows) for shares in true])),
        pairs=float(np.mean(pairs)) if pairs else None,
        pairs_if_independent=float(np.mean(independent or [0])),
        groups=sorted(worst, key=lambda entry: -entry["distance"]),
    )


def _within(before: Floats, after: Floats, rows: int) -> Floats:
    """For each row of two joint tables: how far its shares are apart, and how far chance would put them."""
    had, has = before.sum(axis=1, keepdims=True), after.sum(axis=1, keepdims=True)
    true, released = before / np.maximum(had, 1e-12), after / np.maximum(has, 1e-12)
    distance = np.where(has[:, 0] > 0, np.abs(true - released).sum(axis=1) / 2, 1)
    return np.array([distance, _chance(true, np.maximum(had * rows, 1))])
