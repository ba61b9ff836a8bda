"""A query on rows that are public: the same SQL, with every row counted and no noise."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from release.privacy import sql
from release.privacy.queries import writing
from release.privacy.queries.query import Query
from release.privacy.queries.shaping import Table, shaped
from release.privacy.sql.text import Generated
from release.tables.schema import Kind, Schema

_MOST_PLACES = 9
# The engine works in doubles, which hold every whole number up to the first.
_WHOLE, _HALF = 2**53, 2**26


def _answer(rows: pl.DataFrame, query: Query) -> Table:
    used = {*query.columns, *([query.schema.unit] if query.statistic == "people" else [])}
    fields = tuple(field for field in query.schema.fields if field.name in used)
    source = sql.Source("data", Schema(fields), public_rows=lambda: rows)
    text = Generated(writing.select(query, source.name, ranking=False))
    return shaped(query, sql.answer(sql.read(text, {source.name: source})), exact=True)


def _of_values(rows: pl.DataFrame, query: Query, values: pl.Series) -> Table:
    """In place of its column's, which the groups and the filter may still need."""
    name = "_" * (1 + max(len(each) for field in query.schema.fields for each in (field.name, field.title)))
    field = replace(query.measured, name=name, title="")
    schema = replace(query.schema, fields=(*query.schema.fields, field))
    return _answer(rows.with_columns(values.alias(name)), replace(query, schema=schema, field=field))


def _scale(values: pl.Series) -> int | None:
    """What makes decimals whole. In binary fractions, 1000000.1 less 1000000 is 0.0999999999767169."""
    present = values.drop_nulls().to_numpy()
    for scale in (10**places for places in range(_MOST_PLACES + 1)):
        whole = np.rint(present * scale)
        if np.abs(whole).max(initial=0) < _WHOLE and np.array_equal(whole / scale, present):
            return scale
    return None


def _with_values(table: Table, values: list[Any]) -> Table:
    return table | {
        "rows": [[*row[:-3], *[value] * 3] for row, value in zip(table["rows"], values, strict=True)]
    }


def answer(rows: pl.DataFrame, query: Query) -> Table:
    """Counts and sums of whole numbers have every digit, and other figures 15."""
    if query.field is None or query.field.kind is Kind.DATE:
        return _answer(rows, query)
    values = rows[query.field.name]
    if query.statistic == "sum" and query.field.kind is Kind.INTEGER:
        if values.cast(pl.Float64).abs().sum() < _WHOLE:
            return _answer(rows, query)
        high, low = (_of_values(rows, query, half) for half in (values // _HALF, values % _HALF))
        halves = zip(high["rows"], low["rows"], strict=True)
        return _with_values(low, [first[-1] * _HALF + second[-1] for first, second in halves])
    scale = _scale(values)
    table = _of_values(rows, query, (values * scale).round() if scale else values)
    divisor = (scale or 1) ** (2 if query.statistic == "variance" else 1)
    return _with_values(table, [row[-1] and float(f"{row[-1] / divisor:.15g}") for row in table["rows"]])
