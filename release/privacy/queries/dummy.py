"""Made-up rows and answers from the schema alone, for building against the API at no cost."""

from dataclasses import replace

import numpy as np
import polars as pl

from release.privacy import choosing, domain
from release.privacy.queries import batches
from release.privacy.queries.shaping import Table
from release.tables.schema import Condition, Field, Schema

_BLANK = 0.05
_REDRAWS = 30
_ROWS = 1000
_MOST_ROWS = 20_000


def dummy_rows(schema: Schema, size: int) -> pl.DataFrame:
    """The same rows every time. They avoid the schema's impossible combinations where redrawing can."""
    random = np.random.default_rng(0)
    fields = [field for field in schema.attributes if field.name != schema.unit]

    def draw() -> pl.DataFrame:
        return pl.DataFrame([_column(field, size, random) for field in fields])

    table = draw()
    for _ in range(_REDRAWS if schema.impossible else 0):
        impossible = pl.any_horizontal(pl.all_horizontal(*map(_holds, each)) for each in schema.impossible)
        table = table.filter(~impossible.fill_null(False))
        if table.height >= size:
            break
        table = pl.concat([table, draw()])
    return table.head(size)


def _holds(condition: Condition) -> pl.Expr:
    column = pl.col(condition.column)
    tests = [column.is_not_null()]
    if condition.categories:
        tests.append(column.cast(pl.String).is_in(condition.categories))
    if condition.minimum is not None:
        tests.append(column >= condition.minimum)
    if condition.maximum is not None:
        tests.append(column <= condition.maximum)
    return pl.all_horizontal(tests)


def _column(field: Field, size: int, random: np.random.Generator) -> pl.Series:
    if not choosing.has_domain(field):
        column = pl.Series(field.name, [None] * size, dtype=field.dtype)
    elif domain.is_numeric(field):
        low, high = np.clip(domain.bounds(field), -domain.MAX_BOUND, domain.MAX_BOUND).tolist()
        values = low + random.beta(2, 3, size) * (high - low)
        rounded = values.round(2) if high - low > 1 else values
        column = pl.Series(
            field.name, np.rint(values).astype(np.int64) if domain.is_whole(field) else rounded
        )
        column = column.clip(low, high).cast(field.dtype)
    else:
        weights = 1 / np.sqrt(np.arange(len(field.categories)) + 1)
        column = domain.from_codes(random.choice(len(weights), size, p=weights / weights.sum()), field)
    return column if field.required else column.scatter(np.flatnonzero(random.random(size) < _BLANK), None)


def answers(plan: batches.Plan) -> list[Table]:
    """With the columns, groups and noise of real ones. Each made-up row is a person."""
    (source,) = plan.engine.statements[0].sources
    schema, used = source.schema, {name for query in plan.queries for name in query.columns}
    size = min(source.official_rows or schema.approximate_rows or _ROWS, _MOST_ROWS)
    needed = replace(schema, fields=tuple(each for each in schema.fields if each.name in used), impossible=())
    people = pl.int_range(size, eager=True).to_frame(
        schema.unit or "_" * (1 + max(map(len, used), default=0))
    )
    return batches.run(people.with_columns(dummy_rows(needed, size).get_columns()), plan)
