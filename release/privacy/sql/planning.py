"""How one price is spent on some statements, from public facts alone."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy import noise
from release.privacy.accountant import Price
from release.privacy.cost import Cost
from release.privacy.sql import families, quantiles, radius, strategy, tallies
from release.privacy.sql.measures import Measure, Statistic
from release.privacy.sql.needs import Need, Rows
from release.privacy.sql.passes import Pass
from release.privacy.sql.radius import Radius
from release.privacy.sql.refusals import refuse
from release.privacy.sql.statement import Statement
from release.privacy.sql.strategy import Axes
from release.privacy.sql.terms import Key

MAX_STATEMENTS, MAX_FIGURES, MAX_SECONDS, MAX_ENTRIES = 500, 500_000, 300, 100_000_000
# Noise beyond this many units says nothing, and would overflow 64 bits.
_MAX_SCALE = 10**7
# How much larger a quantile's error is than a total's, for one price and as many cells.
_QUANTILE = 8
# Nanoseconds: for a pass, a table and one draw; and for each entry, to scale, add up and tally it.
_PASS, _TABLE, _DRAW, _SCALING, _ADDING, _TALLYING = 1.5e6, 2e5, 15e3, 10, 1.5, 1.5


@dataclass(frozen=True, eq=False)
class Block:
    """Measures that share each table's draw. None is less in any row than the one after it."""

    source: Pass
    measures: tuple[Measure, ...]
    needs: Mapping[Need, Axes]
    # Each table's share of `price`.
    shares: Mapping[Axes, float]
    # The sum of all cells' deviations in the average table asked for, were `price` to give one table 1.
    spread: float
    importance: float
    price: Price
    # For a radius, unless the declared one serves.
    search: Price | None = None

    @property
    def scaled(self) -> tuple[Measure, ...]:
        """Those that are scaled by the searched radius, which is that of the first of them."""
        return self.measures[-1:] if self.source.rows.relation.alone else self.measures

    def radii(self, found: Radius) -> list[Radius]:
        """Of each measure, from that of the first that is `scaled`."""
        ratio = found.length / self.declared(self.scaled[0])
        kept = [Radius(self.declared(each)) for each in self.measures[: -len(self.scaled)]]
        return [
            *kept,
            found,
            *(replace(found, length=ratio * self.declared(each)) for each in self.scaled[1:]),
        ]

    def declared(self, measure: Measure) -> float:
        """What a unit adds at most, if it keeps to its schema."""
        rows = self.source.rows
        if measure.statistic is Statistic.DISTINCT and measure.term.key == Key("", rows.relation.kind):
            return min(rows.declared, math.prod(self.source.shape))
        return max(rows.declared, 1) * measure.bound

    @property
    def prices(self) -> dict[Axes, Price]:
        amounts = noise.split(self.price.amount, self.shares)
        return {axes: replace(self.price, amount=amount) for axes, amount in amounts.items()}

    @property
    def is_quantile(self) -> bool:
        return self.measures[0].statistic is Statistic.QUANTILE

    @property
    def figures(self) -> int:
        """How many draws it takes."""
        cells = sum(strategy.size(self.source.shape, axes) for axes in self.shares)
        return cells * (quantiles.draws(self.measures[0]) if self.is_quantile else len(self.measures))

    @property
    def tallied(self) -> int | None:
        """How many weighted entries its rows first come down to, if they do."""
        return tallies.entries(self.source, self.measures)

    @property
    def work(self) -> float:
        """In nanoseconds, at worst."""
        source, entries = self.source, self.tallied or self.source.entries
        narrower = sum(len(axes) for axes in self.shares if len(axes) < len(source.shape))
        each_entry = len(self.measures) * (
            _SCALING * (1 if source.rows.relation.alone else 4) + _ADDING * len(self.shares)
        )
        work = (
            _TABLE * len(self.shares) + _DRAW * self.figures + entries * (each_entry + 6 * _ADDING * narrower)
        )
        work += quantiles.work(entries, math.prod(source.shape)) if self.is_quantile else 0
        work += _TALLYING * source.entries * (len(self.measures) + 1) if self.tallied else 0
        return work + (radius.work(entries) if self.search else 0)


def units(rows: Rows) -> float:
    """A guess. Few units come near their limit, and the looser that is the fewer."""
    return rows.relation.expected / min(math.sqrt(max(rows.declared, 1)), 10)


def is_natural(measure: Measure, rows: Rows) -> bool:
    """Whether a row's bound is a small one, such as an age's, that a search would hardly lower."""
    return measure.is_whole and measure.bound <= (200 if rows.relation.alone else 100) ** measure.degree


def _chains(family: families.Family, size: float) -> Iterator[tuple[tuple[Measure, ...], bool]]:
    """With whether a radius is searched. `size` is the units for each one of noise."""
    left, rows, shape = dict(family.measures), family.rows, [each.size for each in family.dimensions]

    def above(measure: Measure) -> list[str]:
        return [measure.under.key, *above(measure.under)] if measure.under else []

    for key in sorted(left, key=lambda key: (-len(above(left[key])), key)):
        if not (last := left.pop(key, None)):
            continue
        tables = {*family.served[key].values()}
        others = [
            left[each] for each in above(last) if each in left and {*family.served[each].values()} == tables
        ]
        # For a total, the rows that a search could not see would be more than the noise that it saves.
        cells = sum(strategy.size(shape, axes) for axes in tables)
        loose_rows = rows.declared >= 3 and rows.declared * math.sqrt(cells) >= 32 and not rows.limit
        loose_amount = last.statistic is Statistic.SUM and not is_natural(last, rows)
        # Among few units, a search finds nothing and only costs.
        searched = size >= 150 and (loose_rows or loose_amount)
        if searched and loose_amount:
            # Scaled to a radius of its own, only a lone row's amount stays under its count.
            others = [each for each in others if rows.relation.alone and each.statistic is Statistic.COUNT]
        yield (*(left.pop(each.key) for each in reversed(others)), last), searched


def _blocks(gathered: Sequence[families.Family], weights: Mapping[Need, float], whole: Price) -> list[Block]:
    blocks, count = [], sum(len(family.measures) for family in gathered)
    for family in gathered:
        source = family.to_pass()
        size = units(family.rows) * math.sqrt(2) / whole.part(Fraction(1, count)).deviation(source.group)
        for chain, searched in _chains(family, size):
            needs = {need: axes for each in chain for need, axes in family.served[each.key].items()}
            wanted: dict[Axes, float] = defaultdict(float)
            for need, axes in needs.items():
                wanted[axes] += weights[need]
            shares, error = strategy.choose(
                source.shape, wanted, concentrated=whole.concentrated, signal=size
            )
            importance = error * (_QUANTILE if chain[0].statistic is Statistic.QUANTILE else 1)
            block = Block(source, chain, needs, shares, error / sum(wanted.values()), importance, whole)
            blocks.append((block, radius.share(size, block.spread) if searched else 0))
    # These powers make the sum of the errors least.
    sizes = [block.importance ** (2 / 3 if whole.concentrated else 1 / 2) for block, _ in blocks]
    amounts = noise.split(whole.amount, {at: max(each, max(sizes) / 20) for at, each in enumerate(sizes)})
    prices = [
        replace(whole, amount=amounts[at], rows=block.source.group) for at, (block, _) in enumerate(blocks)
    ]
    return [
        replace(
            block,
            price=price.part(1 - Fraction(share)),
            search=price.part(Fraction(share)) if share else None,
        )
        for (block, share), price in zip(blocks, prices, strict=True)
    ]


@dataclass(frozen=True, eq=False)
class Layout:
    """A plan, without what it predicts."""

    statements: tuple[Statement, ...]
    cost: Cost
    blocks: tuple[Block, ...]

    @property
    def concentrated(self) -> bool:
        return bool(self.cost.delta)

    @property
    def passes(self) -> list[Pass]:
        return list(dict.fromkeys(block.source for block in self.blocks))

    @property
    def seconds(self) -> float:
        """The most that measuring takes on an idle machine."""
        return (sum(_PASS + each.work for each in self.passes) + sum(each.work for each in self.blocks)) / 1e9

    def places(self, block: Block) -> tuple[int, ...]:
        """Of the statements that it serves."""
        served = block.needs.keys()
        return tuple(at for at, each in enumerate(self.statements) if not served.isdisjoint(each.needs))


def _error(blocks: Sequence[Block]) -> float:
    return sum(block.importance * block.price.reach() for block in blocks)


def _check(layout: Layout) -> None:
    if sum(block.figures for block in layout.blocks) > MAX_FIGURES:
        raise refuse(
            "That takes more than %(limit)s noisy figures. Ask for fewer tables, groups or quantiles.",
            limit=f"{MAX_FIGURES:,}",
        )
    if layout.seconds > MAX_SECONDS or any(each.rows.relation.rows > MAX_ENTRIES for each in layout.passes):
        raise refuse(
            "At worst that takes over %(seconds)s seconds, or makes over %(rows)s rows. Join fewer tables, "
            "or sum up each person's rows in a subquery before joining.",
            seconds=MAX_SECONDS,
            rows=f"{MAX_ENTRIES:,}",
        )
    if any(price.scale > _MAX_SCALE for block in layout.blocks for price in block.prices.values()):
        message = Message(
            "At this ε the answers would be nothing but noise. Raise ε, or ask fewer questions."
        )
        raise Invalid("invalid_epsilon", message, field="epsilon")


def lay_out(
    statements: Sequence[Statement],
    cost: Cost,
    weights: Sequence[float] | None = None,
    *,
    gaussian: bool = False,
) -> Layout:
    """The noise is Gaussian if δ is allowed, and that narrows the intervals or is asked for."""
    if not 1 <= len(statements) <= MAX_STATEMENTS:
        raise refuse("Ask from 1 to %(limit)s questions at a time.", limit=MAX_STATEMENTS)
    weights = weights or [1] * len(statements)
    if len(weights) != len(statements) or not all(1e-3 <= each <= 1e3 for each in weights):
        raise refuse("Give each table a weight from 0.001 to 1,000.")
    weighed = {need: weight for each, weight in zip(statements, weights, strict=True) for need in each.needs}
    if not weighed:
        return Layout(tuple(statements), Cost(cost.epsilon * 0), ())
    gathered = families.gather(list(weighed))
    costs = [cost] if gaussian or not cost.delta else [Cost(cost.epsilon), cost]
    found = {each: _blocks(gathered, weighed, Price.of(each)) for each in costs}
    best = min(found, key=lambda each: _error(found[each]))
    _check(layout := Layout(tuple(statements), best, tuple(found[best])))
    return layout
