"""Queries that share one price. Each is one statement of SQL, and the engine does the rest."""

import bisect
import math
import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Any

import polars as pl

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy import filters, sql
from release.privacy.cost import LEAST_CHARGE, Cost
from release.privacy.queries.query import MAX_QUERIES, Query
from release.privacy.queries.reading import refuse_field
from release.privacy.queries.shaping import Table, all_shaped
from release.privacy.sql.text import Generated

MAX_CELLS, MAX_CHOICES, MAX_CANDIDATES = 10_000, 1000, 200_000


@dataclass(frozen=True)
class Plan:
    queries: tuple[Query, ...]
    engine: sql.Plan
    # What the ledger adds, of the rows that the charge buys.
    notes: tuple[Message, ...] = ()

    @property
    def cost(self) -> Cost:
        return self.engine.cost

    @property
    def margins(self) -> list[float | None]:
        return [forecast.margin for forecast in self.engine.forecasts]

    @property
    def sentences(self) -> tuple[Message, ...]:
        sentences = list(self.engine.sentences)
        if len(self.queries) > 1:
            firsts = [forecast.sentences[0] for forecast in self.engine.forecasts]
            sentences = [
                Message("%(title)s: %(accuracy)s", title=query.title, accuracy=first)
                for query, first in zip(self.queries, firsts, strict=True)
            ] + [each for each in sentences if each not in firsts]
        schema = self.queries[0].schema
        sentences += [
            Message(
                "Each “%(unit)s” weighs as at most %(limit)s of their rows. The intervals do not allow for "
                "the rest.",
                unit=schema.label(str(schema.unit)),
                limit=limit,
            )
            for limit in sorted({query.limit for query in self.queries if query.limit})
        ]
        return (*sentences, *self.notes)


def check_size(queries: Sequence[Query]) -> None:
    if not 1 <= len(queries) <= MAX_QUERIES:
        raise refuse_field("queries", "Ask from 1 to %(limit)s questions at a time.", limit=MAX_QUERIES)
    cells = sum(query.cells * query.k for query in queries)
    if cells > MAX_CELLS:
        raise refuse_field(
            "group_by",
            "The answer would have %(cells)s cells, and the limit is %(limit)s. Group by fewer columns, "
            "or into wider bins.",
            cells=f"{cells:,}",
            limit=f"{MAX_CELLS:,}",
        )
    picks = sum(
        query.cells * query.k for query in queries if query.statistic in ("median", "quantile", "top")
    )
    candidates = sum(query.cells * query.k * query.ranked.size for query in queries if query.ranked)
    if picks > MAX_CHOICES or candidates > MAX_CANDIDATES:
        raise refuse_field(
            "group_by" if any(query.groups for query in queries) else "k",
            "One request may choose %(limit)s quantiles or common categories, from %(candidates)s "
            "candidates in all. Use fewer groups, or a smaller k.",
            limit=f"{MAX_CHOICES:,}",
            candidates=f"{MAX_CANDIDATES:,}",
        )


@contextmanager
def _without_sql() -> Iterator[None]:
    """The asker wrote none, so a refusal cannot be about it."""
    try:
        yield
    except Invalid as refusal:
        raise Invalid(refusal.code, refusal.message) if refusal.field == "sql" else refusal from None


def _statements(source: sql.Source, queries: Sequence[Query]) -> list[sql.Statement]:
    check_size(queries)
    catalogue = {source.name: source}
    return [sql.read(Generated(query.to_sql(source.name)), catalogue, query.limit) for query in queries]


def plan(source: sql.Source, queries: Sequence[Query], cost: Cost) -> Plan:
    with _without_sql():
        return Plan(tuple(queries), sql.plan(_statements(source, queries), cost))


def epsilon_for(source: sql.Source, queries: Sequence[Query], within: float, delta: Decimal) -> Cost:
    """The least, in three digits. The engine's own search stops within a few percent of it."""
    with _without_sql():
        statements = _statements(source, queries)
        enough = sql.epsilon_for(statements, within, delta).epsilon
    rungs = [enough]
    while rungs[0] > max(enough * Decimal("0.9"), LEAST_CHARGE):
        rungs.insert(0, rungs[0].next_minus(Context(prec=3)))

    def suffices(epsilon: Decimal) -> bool:
        forecasts = sql.plan(statements, Cost.parse(epsilon, delta)).forecasts
        return all(each.margin is not None and each.margin <= within for each in forecasts)

    least = rungs[bisect.bisect_left(rungs, True, hi=len(rungs) - 1, key=suffices)]
    return sql.plan(statements, Cost.parse(least, delta)).cost


def tabulate(planned: Plan, measurements: Sequence[sql.Measurement]) -> list[Table]:
    """Takes those that were made for the plan."""
    answers = [
        sql.answer(statement, [each for each in measurements if place in each.statements])
        for place, statement in enumerate(planned.engine.statements)
    ]
    return all_shaped(planned.queries, answers)


def run(rows: pl.DataFrame, planned: Plan) -> list[Table]:
    """A rehearsal, held to the plan's cost."""
    (source,) = planned.engine.statements[0].sources
    return all_shaped(
        planned.queries, sql.run({source.name: sql.prepare(rows, source.schema)}, planned.engine)
    )


def _is_earlier(tables: Sequence[Table] | None) -> bool:
    """Whether they were drawn before the engine, by mechanisms that no plan now describes."""
    return bool(tables and "noisy" not in tables[0])


def notes(planned: Plan, tables: Sequence[Table] | None) -> tuple[Message, ...]:
    """How to read the stored answer to this plan."""
    if not _is_earlier(tables):
        return planned.sentences
    earlier = Message(
        "Each interval holds the true figure 19 times in 20. It does not allow for rows past the limit for "
        "one person or organization, which this answer left out."
    )
    return (earlier, *planned.notes)


def serves(
    tables: Sequence[Table] | None,
    stored: Cost,
    *,
    epsilon: Decimal | None,
    delta: Decimal,
    within: float | None,
) -> bool:
    """Whether an earlier answer to the same queries was, or could have been, bought on these terms.

    The engine may decide otherwise whether δ helps, and what ε an accuracy takes.
    """
    if not tables or not _is_earlier(tables) or stored.delta not in (0, delta):
        return False
    if within is None:
        return stored.epsilon == epsilon
    return all(_usual_margin(table) <= within for table in tables)


def _usual_margin(table: Table) -> float:
    told = [row[-2:] for row in table["rows"] if isinstance(row[-3], int | float)]
    return statistics.median((high - low) / 2 for low, high in told) if told else math.inf


def losses(rows: pl.DataFrame, queries: Sequence[Query]) -> list[dict[str, Any]]:
    """What lies past `max_rows` in each query. Not private."""
    return [_loss(filters.apply(rows, query.schema, query.where), query) for query in queries]


def _loss(rows: pl.DataFrame, query: Query) -> dict[str, Any]:
    unit = query.schema.unit
    own = pl.DataFrame({"unit": rows[unit] if unit else range(rows.height)})
    if query.statistic == "people":
        # One row stands for all of a person's rows in a group.
        codes = {str(at): each.codes(rows[each.field.name]) for at, each in enumerate(query.groups)}
        inside = [pl.col(str(at)) < each.size for at, each in enumerate(query.groups)]
        own = own.with_columns(**codes).filter(True, *inside).unique()
    shares = own.select((query.max_rows / pl.len().over("unit")).clip(0, 1)).to_series()
    loss: dict[str, Any] = {"rows": own.height, "rows_kept": round(shares.sum())}
    if query.statistic == "sum":
        values = rows[query.measured.name].cast(pl.Float64).fill_nan(None)
        loss |= {"sum": values.sum(), "sum_kept": (values * shares).sum()}
    return loss
