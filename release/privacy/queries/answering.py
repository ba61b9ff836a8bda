"""Runs a plan on a table."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from release.privacy import domain
from release.privacy.accountant import Accountant, Price
from release.privacy.accounting import Spend
from release.privacy.domain import Ints
from release.privacy.queries import bounding, choices, consistency, moments, totals
from release.privacy.queries.columns import Table, prepare
from release.privacy.queries.groups import ordered
from release.privacy.queries.planning import Plan
from release.privacy.queries.query import Query
from release.privacy.queries.totals import Estimate
from release.tables.schema import Kind

_MECHANISMS = {
    "sum": totals.sums,
    "mean": moments.means,
    "variance": moments.variances,
    "median": choices.quantiles,
    "quantile": choices.quantiles,
    "top": choices.tops,
}
# Noisy counts contradict an official total if noise alone would miss it so far less often than this.
_CONTRADICTION = 1e-6


@dataclass(frozen=True)
class Measured:
    """All that is taken from the rows, with its noise."""

    estimates: dict[str, Estimate]
    # For each set of rows: its tables of counts, and the price that each had.
    counts: list[tuple[list[tuple[Query, Ints]], Price]]


def families(plan: Plan) -> list[list[tuple[Query, Price]]]:
    """Queries about the same rows share one truncation, so their true answers agree with each other."""
    found: dict[str, dict[str, tuple[Query, Price]]] = defaultdict(dict)
    for query, price in zip(plan.queries, plan.prices, strict=True):
        same_rows = query.key if query.statistic == "people" else json.dumps([query.where, query.max_rows])
        found[same_rows][query.key] = (query, price)
    return [list(family.values()) for family in found.values()]


def measure(table: Table, plan: Plan, paid: Spend) -> Measured:
    measured, accountant = Measured({}, []), Accountant.of(paid)
    for family in families(plan):
        first, first_price = family[0]
        rows, counted = bounding.bounded(table, first), []
        for query, price in family:
            mechanism = accountant.at(price)
            if query.statistic in _MECHANISMS:
                measured.estimates[query.key] = _MECHANISMS[query.statistic](rows, query, mechanism)
            else:
                counted.append((query, totals.noisy_counts(rows, query, mechanism)))
        measured.counts.append((counted, first_price))
    return measured


def tabulate(measured: Measured, plan: Plan) -> list[pl.DataFrame]:
    estimates = dict(measured.estimates)
    for counted, price in measured.counts:
        estimates |= _consistent(counted, plan, price)
    return [_frame(query, estimates[query.key]) for query in plan.queries]


def run(table: pl.DataFrame, plan: Plan) -> list[pl.DataFrame]:
    """A rehearsal, held to the plan's cost."""
    return tabulate(measure(prepare(table, plan.schema), plan, Spend(plan.cost, concentrated=True)), plan)


def _consistent(counted: list[tuple[Query, Ints]], plan: Plan, price: Price) -> dict[str, Estimate]:
    """Intervals stay those of each table's own noise, stretched to hold the adjusted value."""
    estimates = {query.key: totals.around_counts(noisy, price) for query, noisy in counted}
    total = plan.total if counted and _total_applies(counted, plan, price) else None
    if total is None and len(counted) < 2:
        return estimates
    groups = ordered(plan.schema, [group for query, _ in counted for group in query.groups])
    axes = [frozenset(map(groups.index, query.groups)) for query, _ in counted]
    tables = {each: noisy.reshape(query.shape) for each, (query, noisy) in zip(axes, counted, strict=True)}
    agreed = consistency.reconcile(tables, total)
    for each, (key, alone) in zip(axes, estimates.items(), strict=True):
        value = agreed[each].ravel()
        estimates[key] = Estimate(value, np.minimum(alone.low, value), np.maximum(alone.high, value))
    return estimates


def _total_applies(counted: list[tuple[Query, Ints]], plan: Plan, price: Price) -> bool:
    """The row limit, or blanks in a required column, may leave rows out. Only the noisy counts may tell."""
    query, noisy = min(counted, key=lambda pair: pair[0].cells)
    if plan.total is None or not plan.takes_total(query):
        return False
    if plan.schema.unit is None and not any(group.field.required for group in query.groups):
        return True
    tail = -math.log(_CONTRADICTION)
    return plan.total - noisy.sum(dtype=float) <= price.scale * (tail + 2 * math.sqrt(tail * query.cells))


def _frame(query: Query, estimate: Estimate) -> pl.DataFrame:
    lines = np.repeat(np.arange(query.cells), query.k)
    codes = list(np.unravel_index(lines, query.shape)) if query.groups else []
    if estimate.chosen is not None:
        codes.append(estimate.chosen)
    labels = [
        pl.Series(heading, group.labels, dtype=pl.String).gather(each)
        for heading, group, each in zip(query.headings, query.labelled, codes, strict=True)
    ]
    if query.field and query.field.kind is Kind.DATE:
        days = (np.rint(estimate.value), np.floor(estimate.low), np.ceil(estimate.high))
        value, low, high = (each.astype(np.int64).astype("datetime64[D]").astype(str) for each in days)
        estimate = replace(estimate, value=value, low=low, high=high)
    values, *ends = (pl.Series(name, getattr(estimate, name)) for name in ("value", "low", "high"))
    if estimate.unknown is not None:
        values = values.scatter(np.flatnonzero(estimate.unknown), None)
    return pl.DataFrame([*labels, values, *ends])


def losses(table: Table, plan: Plan) -> list[dict[str, Any]]:
    """What the row limit takes off each query. Not private. A kept sum is the average over all draws."""
    return [_loss(table, query) for query in plan.queries]


def _loss(table: Table, query: Query) -> dict[str, Any]:
    rows = bounding.filtered(table, query)
    units = (table.units.starts if table.units else np.arange(table.height))[rows.kept]
    sizes = np.bincount(units)
    loss: dict[str, Any] = {"rows": len(units), "rows_kept": int(sizes.clip(max=query.max_rows).sum())}
    if query.statistic == "sum":
        values = table.columns[query.measured.name][rows.kept]
        values = np.nan_to_num(values.clip(*domain.bounds(query.measured)))
        chances = np.minimum(query.max_rows / sizes[units], 1)
        loss |= {"sum": float(values.sum()), "sum_kept": float((values * chances).sum())}
    return loss
