"""A column in a few groups. They are cut from made-up rows, so they cost nothing."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from release.privacy.domain import Floats, Ints


@dataclass(frozen=True)
class Grouping:
    """Numbers are cut at `marks`. Of categories, each of `marks` is a group. The last group is the rest."""

    marks: pl.Series
    ordered: bool
    # Each group's share of the made-up rows.
    shares: Floats
    # Whether each group but the last holds one value.
    exact: bool

    @property
    def size(self) -> int:
        return len(self.marks) + 1

    @property
    def occupied(self) -> int:
        return int(np.count_nonzero(self.shares))

    def codes(self, column: pl.Series) -> Ints:
        rest = len(self.marks)
        if not self.ordered:
            return column.cast(pl.String).replace_strict(self.marks, range(rest), default=rest).to_numpy()
        values = _numbers(column).to_numpy()
        places = np.searchsorted(self.marks.to_numpy(), values, side="right") - 1
        return np.where(np.isnan(values), rest, np.maximum(places, 0))


def _numbers(column: pl.Series) -> pl.Series:
    return column.to_physical().cast(pl.Float64)


def grouping(column: pl.Series, most: int, weights: Floats | None = None) -> Grouping:
    """At most `most` groups and the rest: stretches of like weight, or the commonest categories."""
    ordered = column.dtype.is_numeric() or column.dtype == pl.Date
    weights = np.ones(len(column)) if weights is None else weights
    cells = pl.DataFrame({"value": _numbers(column) if ordered else column.cast(pl.String), "mass": weights})
    masses = cells.drop_nulls().group_by("value").agg(pl.col("mass").sum()).sort("value")
    if ordered:
        marks = masses["value"].gather(_starts(masses["mass"].to_numpy(), most))
    else:
        marks = masses.sort("mass", descending=True, maintain_order=True)["value"].head(most)
    found = Grouping(marks, ordered, np.ones(1), masses.height <= most)
    shares = np.bincount(found.codes(column), weights, found.size) / max(weights.sum(), 1e-9)
    return Grouping(marks, ordered, shares, found.exact)


def _starts(masses: Floats, most: int) -> list[int]:
    """Each stretch takes an even part of what is left, so a common value does not swallow the others."""
    if len(masses) <= most:
        return list(range(len(masses)))
    before, starts = np.append(0, masses.cumsum()), [0]
    for left in range(most, 1, -1):
        wanted = before[starts[-1]] + (before[-1] - before[starts[-1]]) / left
        start = max(int(np.abs(before - wanted).argmin()), starts[-1] + 1)
        if start < len(masses):
            starts.append(start)
    return starts
