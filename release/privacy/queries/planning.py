"""The price and the accuracy of a batch of queries, from public facts alone."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy import domain
from release.privacy.accountant import Price
from release.privacy.cost import LEAST_CHARGE, MAX_EPSILON, Cost
from release.privacy.queries import choices, moments, reading, totals
from release.privacy.queries.query import Query
from release.privacy.queries.reading import refuse_field
from release.privacy.wording import rounded
from release.tables.schema import Schema

MAX_QUERIES = 50
MAX_CELLS = 10_000
MAX_CHOICES = 1000
MAX_CANDIDATES = 200_000
# Noise beyond this many rows says nothing, and would overflow a sum's 64 bits.
_MAX_SCALE = 10**7
_QUANTILES = ("median", "quantile")
_CHOOSING = (*_QUANTILES, "top")


@dataclass(frozen=True)
class Plan:
    schema: Schema
    queries: tuple[Query, ...]
    cost: Cost
    # One for each query. A query that is asked twice is answered once.
    prices: tuple[Price, ...]
    margins: tuple[float | None, ...]
    total: int | None
    # What the ledger adds, of the rows that the charge buys.
    notes: tuple[Message, ...] = ()

    @property
    def mechanism(self) -> str:
        return "gaussian" if self.cost.delta else "laplace"

    def takes_total(self, query: Query) -> bool:
        """Whether the query counts the rows that the official total does, as far as the schema tells."""
        whole = query.statistic == "count" and not query.where and query.max_rows == self.schema.max_rows
        return whole and self.total is not None

    @property
    def sentences(self) -> tuple[Message, ...]:
        each = zip(self.queries, self.prices, self.margins, strict=True)
        sentences = [_accuracy(*facts) for facts in each]
        if len(self.queries) > 1:
            sentences = [
                Message("%(title)s: %(accuracy)s", title=query.title, accuracy=sentence)
                for query, sentence in zip(self.queries, sentences, strict=True)
            ]
            sentences.append(Message("The questions share the price equally. Fewer get less noise each."))
        if self.cost.delta:
            sentences.append(Message("The noise is Gaussian, which is more accurate here and uses δ."))
        if self.total is not None and any(map(self.takes_total, self.queries)):
            sentences.append(
                Message(
                    "Counts of all rows add up to the official total of %(total)s, unless they show that "
                    "blanks or the row limit left rows out.",
                    total=f"{self.total:,}",
                )
            )
        if self.schema.unit is not None:
            sentences += [
                Message(
                    "Each “%(unit)s” counts with at most %(limit)s of their rows, chosen at random. The "
                    "intervals do not allow for the rows left out.",
                    unit=self.schema.label(self.schema.unit),
                    limit=limit,
                )
                for limit in sorted({each.max_rows for each in self.queries if not _loses_nobody(each)})
            ]
        return (*sentences, *self.notes)


def _loses_nobody(query: Query) -> bool:
    return query.statistic == "people" and query.max_rows >= query.cells


def _accuracy(query: Query, price: Price, margin: float | None) -> Message:
    if query.statistic in _QUANTILES:
        return Message(
            "The interval reaches about %(rows)s rows to either side, so its width depends on how close "
            "together the values lie.",
            rows=f"{choices.rank_margin(query, price):,}",
        )
    if margin is None:
        return Message(
            "The error depends on how many rows a group has, which is not public. With 1,000 it is about "
            "%(margin)s.",
            margin=_figure(_margin(query, price, 1000) or 0),
        )
    if query.statistic in ("mean", "variance"):
        return Message(
            "In a group of average size, the answer is within about %(margin)s, 19 times in 20. Smaller "
            "groups are less accurate.",
            margin=_figure(margin),
        )
    if not margin:
        return Message("At least 19 times in 20, a figure is exact.")
    return Message("19 times in 20, a figure is within %(margin)s of the true one.", margin=_figure(margin))


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def plan(schema: Schema, queries: Sequence[Query], cost: Cost, *, total: int | None = None) -> Plan:
    check_size(queries)
    if total is not None and not 0 <= total <= domain.MAX_BOUND:
        raise refuse_field("total", "The official total must be a whole number of rows, 0 or more.")
    prices = _prices(queries, cost)
    if _too_noisy(prices):
        raise Invalid(
            "invalid_epsilon",
            Message("At this ε the answers would be nothing but noise. Raise ε, or ask fewer questions."),
            field="epsilon",
        )
    margins = _margins(queries, prices, schema.approximate_rows or total)
    used = cost if prices[0].concentrated else Cost(cost.epsilon)
    return Plan(schema, tuple(queries), used, prices, margins, total)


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
    picks = sum(query.cells * query.k for query in queries if query.statistic in _CHOOSING)
    candidates = sum(query.cells * query.k * query.ranked.size for query in queries if query.ranked)
    if picks > MAX_CHOICES or candidates > MAX_CANDIDATES:
        raise refuse_field(
            "group_by" if any(query.groups for query in queries) else "k",
            "One request may choose %(limit)s quantiles or common categories, from %(candidates)s "
            "candidates in all. Use fewer groups, or a smaller k.",
            limit=f"{MAX_CHOICES:,}",
            candidates=f"{MAX_CANDIDATES:,}",
        )
    if any(query.max_rows * 10**totals.SUM_DIGITS > 2**62 for query in queries):
        raise refuse_field(
            "max_rows", "One person may have too many rows here. Lower “Most rows for one of them”."
        )


def _prices(queries: Sequence[Query], cost: Cost) -> tuple[Price, ...]:
    """Equal parts. Gaussian if δ is allowed and that narrows the intervals, by their geometric mean."""
    distinct = len({query.key for query in queries})
    epsilon = Fraction(cost.epsilon)
    pure = tuple(
        Price(epsilon / distinct, False, query.max_rows, apart=query.statistic == "people")
        for query in queries
    )
    if not cost.delta:
        return pure
    rho = Price.of(cost).amount
    concentrated = tuple(replace(each, amount=rho / distinct, concentrated=True) for each in pure)

    def width(prices: tuple[Price, ...]) -> float:
        return sum(
            math.log((each.part(choices.COUNTING) if query.statistic in _CHOOSING else each).reach())
            for query, each in zip(queries, prices, strict=True)
        )

    return min(pure, concentrated, key=width)


def _too_noisy(prices: Sequence[Price]) -> bool:
    return any(price.scale > _MAX_SCALE for price in prices)


def _margins(queries: Sequence[Query], prices: Sequence[Price], rows: int | None) -> tuple[float | None, ...]:
    return tuple(
        _margin(query, price, _group_size(query, rows)) for query, price in zip(queries, prices, strict=True)
    )


def _group_size(query: Query, rows: int | None) -> float | None:
    """Of an average group, if the declared size tells it. Under a lowered limit, the least it can be."""
    if not rows or query.where:
        return None
    return rows * query.max_rows / query.schema.max_rows / math.prod(group.present for group in query.groups)


def _margin(query: Query, price: Price, size: float | None) -> float | None:
    if query.statistic in ("count", "people"):
        return float(price.margin())
    if query.statistic == "top":
        return float(price.part(choices.COUNTING).margin())
    if query.statistic == "sum":
        return totals.sum_margin(query.measured, price)
    if query.statistic in _QUANTILES or size is None:
        return None
    predict = moments.mean_margin if query.statistic == "mean" else moments.variance_margin
    return rounded(predict(query, price, size))


def _rung(position: int) -> Decimal:
    """Every ε of three significant digits, from the least that is charged."""
    return (100 + position % 900) * LEAST_CHARGE.scaleb(position // 900 - 2)


def epsilon_for(schema: Schema, queries: Sequence[Query], within: float, delta: Decimal) -> Cost:
    check_size(queries)
    wanted = reading.decimal(within)
    if wanted is None or wanted <= 0:
        raise refuse_field("within", "“within” must be a number above 0.")
    for query, margin in zip(queries, plan(schema, queries, Cost(MAX_EPSILON)).margins, strict=True):
        if margin is None:
            raise refuse_field(
                "within",
                "The error of “%(title)s” depends on the rows, so it cannot be promised. Give ε instead.",
                title=query.title,
            )

    def suffices(position: int) -> bool:
        prices = _prices(queries, Cost(_rung(position), delta))
        margins = _margins(queries, prices, schema.approximate_rows)
        return not _too_noisy(prices) and max(margin or 0 for margin in margins) <= float(wanted)

    rungs = range(900 * (MAX_EPSILON / LEAST_CHARGE).adjusted() + 1)
    least = bisect.bisect_left(rungs, True, key=suffices)
    if least == len(rungs):
        raise refuse_field("within", "No ε makes the answers that accurate. Allow a larger error.")
    return plan(schema, queries, Cost.parse(_rung(least), delta)).cost
