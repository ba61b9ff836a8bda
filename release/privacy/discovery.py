"""Finds bounds and categories privately, for columns that have no domain yet.

Each person keeps at most `max_rows` rows, and the columns share ε equally. Bounds are read from noisy
histograms whose bins come from a fixed grid or from earlier noisy counts, so they cost no δ. A category is
named only if its noisy number of people passes a threshold that one person alone all but never reaches; δ
pays for the chance that they do.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl
from scipy import optimize, special

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy import noise, rows
from release.privacy.accountant import Accountant, Mechanism, Price
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from release.privacy.domain import Floats, round_length
from release.tables import limits
from release.tables.schema import Kind

# The chance that noise alone makes a column seem to hold values far from any that it has.
_RISK = 1e-3
# The most bins in a closer look.
_FINE_BINS = 30
_DECADES = np.arange(1800.0, 2201.0, 10)


@dataclass(frozen=True)
class Request:
    name: str
    kind: Kind


@dataclass(frozen=True)
class DiscoveryPlan:
    requests: tuple[Request, ...]
    cost: Cost
    unit: str | None
    max_rows: int

    @property
    def column_epsilon(self) -> Fraction:
        return Fraction(self.cost.epsilon) / len(self.requests)

    @property
    def category_price(self) -> Price:
        """For one column of categories. Those share δ."""
        columns = sum(request.kind is Kind.CATEGORY for request in self.requests)
        return Price(self.column_epsilon, rows=self.max_rows, delta=Fraction(self.cost.delta) / columns)

    @property
    def category_threshold(self) -> int | None:
        """About how many people a category needs in order to be found. None if none is sought.

        One person brings at most `max_rows` new categories, each with a count of 1. Noise reaches k with
        probability e^(-k/scale) / (1 + e^(-1/scale)).
        """
        if all(request.kind is not Kind.CATEGORY for request in self.requests):
            return None
        price = self.category_price
        scale, chance = noise.laplace_scale(1, price.per_row), float(price.delta / price.rows)
        return 1 + math.ceil(-scale * math.log(chance * (1 + math.exp(-1 / scale))) * (1 + 1e-12))

    @property
    def rows_for_bounds(self) -> int | None:
        """About how many values a column needs in order to get bounds. None if none are sought.

        Three bins of the grid make a power of ten. They stand out if they hold a quarter of these values.
        """
        if all(request.kind is Kind.CATEGORY for request in self.requests):
            return None
        scale = 2 * self.max_rows / self.column_epsilon
        return math.ceil(4 * scale * _noise_limit(6, _RISK / len(_grid(Kind.NUMBER))) / 2)

    @property
    def least_rows(self) -> int:
        """With fewer, the search may find no bounds, or miss a category that holds a fifth of the rows."""
        return max(self.rows_for_bounds or 0, 5 * (self.category_threshold or 0))


def _refuse_field(field: str, template: str, /, **values: object) -> Invalid:
    return Invalid(f"invalid_{field}", Message(template, **values), field=field)


def plan(requests: Sequence[Request], *, cost: Cost, unit: str | None, max_rows: int) -> DiscoveryPlan:
    requests = tuple(requests)
    if not requests:
        raise _refuse_field(
            "columns", "Choose at least one column whose bounds or categories are to be found."
        )
    if max_rows < 1:
        raise _refuse_field("max_rows", "The most rows for one person must be at least 1.")
    names = [request.name for request in requests]
    for request in requests:
        if names.count(request.name) > 1:
            raise _refuse_field("columns", "Column “%(name)s” is chosen twice.", name=request.name)
        if request.name == unit or request.kind is Kind.TEXT:
            raise _refuse_field(
                "columns",
                "Column “%(name)s” holds identifiers or free text, which have no bounds or categories.",
                name=request.name,
            )
        if request.kind is Kind.CATEGORY and not cost.delta:
            raise _refuse_field(
                "delta",
                "Finding the categories of “%(name)s” needs a δ above 0, such as 0.000000001. "
                "Give one, or type the categories.",
                name=request.name,
            )
    needs_delta = any(request.kind is Kind.CATEGORY for request in requests)
    return DiscoveryPlan(requests, cost if needs_delta else Cost(cost.epsilon), unit, max_rows if unit else 1)


def run(table: pl.DataFrame, plan: DiscoveryPlan) -> dict[str, dict[str, Any]]:
    """For each column its bounds or categories, or nothing where no count stood out from the noise."""
    table, accountant = rows.limit(table, plan.unit, plan.max_rows), Accountant.of(Spend(plan.cost))
    bounding = accountant.at(Price(plan.column_epsilon, rows=plan.max_rows))
    return {
        request.name: _categories(table, request.name, plan, accountant)
        if request.kind is Kind.CATEGORY
        else _bounds(table[request.name], request.kind, bounding)
        for request in plan.requests
    }


def _categories(
    table: pl.DataFrame, name: str, plan: DiscoveryPlan, accountant: Accountant
) -> dict[str, Any]:
    if plan.unit:
        table = table.select(plan.unit, name).unique()
    values = table[name].cast(pl.String).alias("value")
    values = values.filter(values.str.len_chars().is_between(1, limits.MAX_NAME_LENGTH))
    people = values.value_counts().sort("value")
    noisy = accountant.at(plan.category_price).add_noise(people["count"].to_numpy())
    passed = np.flatnonzero(noisy >= (plan.category_threshold or math.inf))
    # No more than a schema can declare: those with the largest noisy counts.
    largest = passed[np.argsort(-noisy[passed], kind="stable")[: limits.MAX_CATEGORIES]]
    found = people["value"].gather(np.sort(largest)).to_list()
    return {"categories": found} if found else {}


@dataclass(frozen=True)
class _Counter:
    """The one place where bounds read true values. A row adds 1 to one bin."""

    values: Floats
    mechanism: Mechanism

    def counts(self, edges: Floats, share: Fraction) -> tuple[Floats, float]:
        """Noisy counts, and the scale of their noise. Values past either end join the bin at that end."""
        inner = edges[1:-1]
        # A value on an edge joins the bin nearer to 0, so that 100 can be a maximum. Two edges at 0 hold 0.
        below, above = (np.searchsorted(inner, self.values, side=side) for side in ("left", "right"))
        bins = np.where(self.values > 0, below, np.where(self.values < 0, above, (below + above) // 2))
        part = self.mechanism.part(share)
        return part.add_noise(np.bincount(bins, minlength=len(inner) + 1)).astype(np.float64), part.scale


def _grid(kind: Kind) -> Floats:
    """Decades, or 1, 2 and 5 times the powers of ten on both sides of a bin for 0 alone."""
    if kind is Kind.DATE:
        return _DECADES
    powers = range(0 if kind is Kind.INTEGER else -6, 15)
    sizes = np.array([0, *(float(f"{digit}e{power}") for power in powers for digit in (1, 2, 5)), 1e15])
    return np.concatenate([-sizes[::-1], sizes])


def _bounds(column: pl.Series, kind: Kind, mechanism: Mechanism) -> dict[str, Any]:
    numbers = column.cast(pl.Date).dt.year() + 0.5 if kind is Kind.DATE else column
    counter = _Counter(numbers.cast(pl.Float64).drop_nulls().drop_nans().to_numpy(), mechanism)
    edges = _grid(kind)
    counts, scale = counter.counts(edges, Fraction(1, 2))
    span = _occupied(counts, scale, draws=1, edges=edges)
    if len(span) <= 3 and counts[span].sum() > 25 * scale and edges[span.start] * edges[span.stop] > 0:
        # Values huddle far from 0, as years do, so the other half of ε buys two closer looks.
        low, high = edges[span.start], edges[span.stop]
        for _ in range(2):
            low, high = _closer(counter, low, high, counts[span].sum(), whole=kind is not Kind.NUMBER)
    else:
        span = _occupied(counts + counter.counts(edges, Fraction(1, 2))[0], scale, draws=2, edges=edges)
        if not span:
            return {}
        low, high = edges[span.start], edges[span.stop]
    if kind is Kind.DATE:
        return {
            "minimum": date(int(low), 1, 1).isoformat(),
            "maximum": date(int(high) - 1, 12, 31).isoformat(),
        }
    # A bound that is close to 0 beside the other gains little, and would clamp the smallest values.
    low, high = (0 if 0 < low <= high / 10 else low), (0 if low / 10 <= high < 0 else high)
    ends = (low, high) if low < high else (0, 1)
    minimum, maximum = (int(end) if end % 1 == 0 else float(end) for end in ends)
    return {"minimum": minimum, "maximum": maximum}


def _noise_limit(draws: int, risk: float) -> float:
    """What a sum of Laplace draws of scale 1 exceeds with probability `risk`. Its tail is a mix of gammas."""
    spent = np.arange(draws)
    weights = special.comb(draws - 1 + spent, spent) / 2.0 ** (draws + spent)
    return float(optimize.brentq(lambda x: weights @ special.gammaincc(draws - spent, x) - risk, 0, 200))


def _occupied(counts: Floats, scale: float, *, draws: int, edges: Floats) -> range:
    """From the first to the last bin that holds values. Each count is a sum of `draws` noisy ones."""
    risk, faint = _RISK / len(counts), 2 * scale * math.sqrt(draws)
    firm = counts > scale * _noise_limit(draws, risk)
    # Three bins together may stand out where none does alone.
    pooled = np.convolve(np.where(firm, 0, counts), np.ones(3), "same") > scale * _noise_limit(
        3 * draws, risk
    )
    found = np.flatnonzero(firm | ((np.convolve(pooled, np.ones(3), "same") > 0) & (counts > faint)))
    if not found.size:
        return range(0)
    first, last = int(found[0]), int(found[-1])
    # Next to values, a mistake costs one bin, so less evidence will do. Not so for going below 0.
    while first > 0 and edges[first + 1] != 0 and counts[first - 1] > faint:
        first -= 1
    while last + 1 < len(counts) and counts[last + 1] > faint:
        last += 1
    return range(first, last + 1)


def _closer(counter: _Counter, low: float, high: float, total: float, *, whole: bool) -> tuple[float, float]:
    """Narrower bounds with room to spare, if a few finer bins hold about all `total` values."""
    step = round_length(max((high - low) / _FINE_BINS, 1 if whole else 0))
    marks = np.arange(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1) * step
    # The outer two bins hold what lies beyond the bounds so far.
    edges = np.array([-math.inf, *(float(f"{mark:.12g}") for mark in marks), math.inf])
    counts, scale = counter.counts(edges, Fraction(1, 4))
    span = _occupied(counts, scale, draws=1, edges=edges)
    if not 0 < len(span) <= len(counts) / 2 or counts[span].sum() < total - 3 * scale * math.sqrt(len(span)):
        return low, high
    spare = max(len(span) // 3, 1)
    first, last = max(span.start - spare, 0), min(span.stop + spare, len(counts))
    closer = max(edges[first], low), min(edges[last], high)
    return closer if closer[0] < closer[1] else (low, high)
