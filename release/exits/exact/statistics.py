"""True answers to queries: every row counts, however many a unit has. No Django."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl

from release.privacy.queries import Query, conditions
from release.privacy.queries.groups import Group
from release.tables.schema import Kind

_EPOCH = date(1970, 1, 1)
_MOST_PLACES = 9


@dataclass(frozen=True)
class Answer:
    """Each line is the groups' labels, under `query.headings`, and then the value."""

    query: Query
    lines: list[tuple[Any, ...]]

    @property
    def rows(self) -> list[dict[str, Any]]:
        """In the shape of a noisy answer, with an interval of no width."""
        names = (*self.query.headings, "value", "low", "high")
        return [dict(zip(names, (*line, line[-1], line[-1]), strict=True)) for line in self.lines]


def _cells(rows: pl.DataFrame, groups: tuple[Group, ...]) -> pl.Series:
    """Null for a row that has no group."""
    cells = pl.zeros(rows.height, pl.Int64, eager=True)
    for group in groups:
        codes = pl.Series(group.codes(rows[group.field.name]), dtype=pl.Int64)
        cells = cells * group.size + codes.set(codes >= group.size, None)
    return cells


def _counts(rows: pl.DataFrame, query: Query) -> np.ndarray:
    cells, size = _cells(rows, query.labelled), query.cells * (query.ranked.size if query.ranked else 1)
    if query.statistic == "people":
        cells = pl.DataFrame({"cell": cells, "unit": rows[str(query.schema.unit)]}).unique()["cell"]
    return np.bincount(cells.drop_nulls().to_numpy(), minlength=size).reshape(query.cells, -1)


def _plain(value: Any, kind: Kind) -> Any:
    if value is None or isinstance(value, int):
        return value
    if kind is Kind.DATE:
        return (_EPOCH + timedelta(days=round(value))).isoformat()
    # Digits beyond these are the rounding of binary fractions: 0.1 + 0.2 is 0.3.
    return float(f"{value:.15g}")


def _as_whole(values: pl.Series) -> tuple[pl.Series, int]:
    """Decimals in units of their last place, and how many of those make 1.

    In binary fractions, 1000000.1 less 1000000 is 0.0999999999767169. Too many places stay as they are.
    """
    if values.dtype.is_integer():
        return values, 1
    present = values.drop_nulls().to_numpy()
    for scale in (10**places for places in range(_MOST_PLACES + 1)):
        whole = np.rint(present * scale)
        if np.abs(whole).max(initial=0) < 2**53 and np.array_equal(whole / scale, present):
            return (values * scale).round().cast(pl.Int64), scale
    return values, 1


def _measures(rows: pl.DataFrame, query: Query) -> list[Any]:
    """A group with no value has a sum of 0, and no other figure."""
    field, value = query.measured, pl.col("value")
    values, scale = _as_whole(rows[field.name].to_physical())
    total = (value.cast(pl.Int128) if values.dtype.is_integer() else value).sum()
    figure = {
        "sum": total,
        "mean": total.cast(pl.Float64) / pl.len(),
        "variance": (value - value.min()).var(ddof=0) / scale,
    }.get(query.statistic, value.quantile(float(query.q), "linear"))
    cells = pl.DataFrame({"cell": _cells(rows, query.groups), "value": values})
    found = dict(cells.drop_nulls().group_by("cell").agg(figure).iter_rows())
    if field.kind is Kind.NUMBER:
        found = {cell: scaled / scale for cell, scaled in found.items()}
    empty = 0 if query.statistic == "sum" else None
    return [_plain(found.get(cell, empty), field.kind) for cell in range(query.cells)]


def answer(table: pl.DataFrame, query: Query) -> Answer:
    rows = table.filter(conditions.passes(table, query.schema, query.where))
    groups = [
        tuple(group.labels[code] for group, code in zip(query.groups, codes, strict=True))
        for codes in np.ndindex(query.shape)
    ]
    if query.ranked:
        lines = [
            (*labels, query.ranked.labels[code], int(counts[code]))
            for labels, counts in zip(groups, _counts(rows, query), strict=True)
            for code in np.argsort(-counts, kind="stable")[: query.k]
        ]
        return Answer(query, lines)
    values = _measures(rows, query) if query.field else _counts(rows, query).ravel().tolist()
    return Answer(query, [(*labels, value) for labels, value in zip(groups, values, strict=True)])
