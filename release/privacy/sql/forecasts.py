"""What a plan will give, from public facts: its statements are answered from made-up even tables."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal
from fractions import Fraction
from functools import cache, cached_property, partial

import numpy as np

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy import domain
from release.privacy.accountant import Price
from release.privacy.cost import LEAST_CHARGE, MAX_EPSILON, Cost
from release.privacy.domain import Floats
from release.privacy.sql import (
    aggregates,
    answers,
    cells,
    database,
    deriving,
    planning,
    quantiles,
    radius,
    strategy,
)
from release.privacy.sql.deriving import Route
from release.privacy.sql.measurements import Measurement, fit
from release.privacy.sql.measures import Measure, Statistic
from release.privacy.sql.measuring import Noisy
from release.privacy.sql.needs import Need, Rows
from release.privacy.sql.planning import Block, Layout
from release.privacy.sql.radius import Radius
from release.privacy.sql.sources import prepare
from release.privacy.sql.statement import Statement


@dataclass(frozen=True)
class Forecast:
    # The usual distance to the end of an interval, as a share of its figure. None if nothing carries noise.
    relative: float | None
    sentences: tuple[Message, ...]
    _margin: Callable[[], float | None]

    @cached_property
    def margin(self) -> float | None:
        """What 19 figures in 20 are within. None if that depends on the rows."""
        return self._margin()

    @property
    def hopeless(self) -> bool:
        return self.relative is not None and self.relative >= 1


def _passing(rows: Rows) -> float:
    """The share that passes the filter, if each category were as common as the next."""
    share = 1.0
    for scan in rows.relation.scans:
        for field in map(scan.source.schema.field, scan.used if scan.conditions else ()):
            if (field.categories or (field.is_time and not scan.source.public_rows)) and (
                values := cells.allowed(scan, field.name)
            ) is not None:
                part = min(len(values) / (len(field.categories) or domain.width(field) + 1), 1)
                # People ask about the years that have most rows.
                share *= part if field.categories else math.sqrt(part)
    return share


def _usual_total(block: Block, measure: Measure) -> float:
    rows, term = block.source.rows, measure.term
    if measure.statistic is Statistic.DISTINCT:
        return planning.units(rows)
    # A natural range is taken to be used up to its middle, and a loose one to a hundredth.
    share = (
        1
        if measure.statistic is not Statistic.SUM
        else 0.4
        if planning.is_natural(measure, rows) or not block.search
        else 0.01
    )
    return rows.relation.expected * max(measure.bound * share**measure.degree, term.low)


def _width(measure: Measure) -> float:
    return min(measure.term.high - measure.term.low, 2 * aggregates.bound(measure.term))


def _made_up(block: Block, *, at_worst: bool) -> Measurement:
    last, head, rows = block.measures[-1], block.scaled[0], block.source.rows
    totals, length = np.array([[_usual_total(block, each)] for each in block.measures]), block.declared(head)
    if block.search and not at_worst and planning.units(rows) > 4 * radius.least_seen(block.search):
        # A search settles on a few rows. For amounts, the less the noise matters the more it takes in.
        usual = max(0.7 * math.sqrt(rows.declared), 1) * _usual_total(block, head) / rows.relation.expected
        room = math.sqrt(rows.relation.expected / (block.spread * block.price.deviation())) / 2
        length = min(usual * (min(max(room, 1.5), 10) if head.statistic is Statistic.SUM else 1), length)
    radii = block.radii(Radius(length))
    tables: dict[strategy.Axes, Floats] = {}
    for axes in block.shares:
        size = strategy.size(block.source.shape, axes)
        tables[axes] = np.tile(totals / size, size)
        if block.is_quantile:
            reach = quantiles.rank_margin(last, block.price) * radii[0].length * size / totals[0, 0]
            ends = _width(last) * np.array([[0], [-reach], [reach]])
            tables[axes] = np.tile(ends, size)
    return fit([Noisy(block, (), tuple(radii), tables)])[0]


def _is_promised(statement: Statement) -> bool:
    """A count's or sum's error is public. A mean's or a share's is only if the size of its groups is."""
    if any(need.measure.statistic is Statistic.QUANTILE for need in statement.needs):
        return False
    sql = statement.select.sql if statement.select else ""
    sizes = (
        source.schema.approximate_rows or source.official_rows or source.public_rows
        for source in statement.sources
    )
    is_sized = all(sizes) and not any(
        need.rows.filters or not need.rows.relation.root for need in statement.needs
    )
    return is_sized or "/ (CASE" not in sql


def _shown(statement: Statement) -> list[Need] | None:
    """The needs whose figures it shows as they are. None if it works any out."""
    terms = [term for term in statement.select.terms if term.figure] if statement.select else []
    if len(statement.grids) > 1 or not all(re.fullmatch(r"t\d+\.v\d+", term.sql) for term in terms):
        return None
    return [needs[int(term.sql.partition("v")[2])] for needs in statement.grids[0][1] for term in terms]


def _reaches(route: Route) -> Floats:
    """From each figure to the ends of its interval, for noise alone."""
    one = Price(Fraction(1), route.measurement.concentrated)
    return route.deviations * route.member.radius * one.reach() / one.deviation()


def _relative(route: Route) -> float:
    raw, shown = route.measurement.tables(route.axes)
    if route.need.measure.statistic is Statistic.QUANTILE:
        return float((raw[1, 0] - raw[0, 0]) / max(_width(route.need.measure), 1e-300))
    return float(_reaches(route).sum() / max(shown[route.place].sum(), 1e-300))


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _sentences(margin: float | None, relative: float, *, searched: bool) -> list[Message]:
    if relative >= 1:
        first = Message(
            "At this ε the answer will be mostly noise. Group by fewer columns or into wider bins, widen the "
            "filter, or raise ε."
        )
    elif margin is None:
        first = Message(
            "In a group of average size, a figure is likely within about %(percent)s%% of the true one. That "
            "depends on the rows, so the answer gives each figure's own interval.",
            percent=f"{100 * relative:.2g}",
        )
    elif margin:
        first = Message(
            "19 times in 20, a figure is within %(margin)s of the true one.", margin=_figure(margin)
        )
    else:
        first = Message("At least 19 times in 20, a figure is exact.")
    clipping = Message(
        "Part of the price finds out how much one person or organization usually adds. The few who add far "
        "more are scaled down, and the figures and their intervals allow for that."
    )
    return [first, clipping] if searched else [first]


@dataclass(frozen=True, eq=False)
class Plan(Layout):
    @cached_property
    def _usual(self) -> list[Measurement]:
        return [_made_up(block, at_worst=False) for block in self.blocks]

    @cached_property
    def _worst(self) -> list[Measurement]:
        each = zip(self.blocks, self._usual, strict=True)
        return [_made_up(block, at_worst=True) if block.search else usual for block, usual in each]

    def _margin(self, statement: Statement, served: Sequence[int]) -> float | None:
        if not _is_promised(statement):
            return None
        worst = [self._worst[at] for at in served]
        if (needs := _shown(statement)) is None:
            return answers.answer(statement, worst, picking=False).margin
        reaches = ((need, float(_reaches(deriving.routes(need, worst)[0]).max())) for need in needs)
        return max((round(reach) if need.measure.is_whole else reach for need, reach in reaches), default=0)

    def _forecast(self, statement: Statement) -> Forecast:
        if statement.is_public:
            return Forecast(None, statement.notes, lambda: 0)
        served = [
            at for at, each in enumerate(self.blocks) if not each.needs.keys().isdisjoint(statement.needs)
        ]
        searched, passing = any(self.blocks[at].search for at in served), cache(_passing)
        routes = (deriving.routes(need, [self._usual[at] for at in served])[0] for need in statement.needs)
        relative = min(max(_relative(each) / max(passing(each.need.rows), 1e-9) for each in routes), 1000)
        margin = partial(self._margin, statement, served)
        told = None if searched or _shown(statement) is None else margin()
        return Forecast(relative, (*_sentences(told, relative, searched=searched), *statement.notes), margin)

    @cached_property
    def forecasts(self) -> list[Forecast]:
        return [self._forecast(statement) for statement in self.statements]

    @property
    def sentences(self) -> tuple[Message, ...]:
        """Each once."""
        found = [sentence for each in self.forecasts for sentence in each.sentences]
        if self.concentrated:
            found.append(Message("The noise is Gaussian, which is more accurate here and uses δ."))
        return tuple({repr(each): each for each in found}.values())

    def rehearse(self) -> None:
        """Runs what is not plain on empty tables and made-up figures, so that it fails before a charge."""
        for source in self.passes:
            if len(source.scans) > 1 or not source.rows.relation.root:
                private = {scan.source for scan in source.scans.values() if not scan.source.public_rows}
                with database.refusing():
                    source.fetch({each.name: prepare(None, each.schema) for each in private})
        for statement in self.statements:
            if statement.select and statement.grids and statement.select.sql.count("SELECT") > 3:
                answers.answer(statement, self._usual)


def plan(
    statements: Sequence[Statement],
    cost: Cost,
    weights: Sequence[float] | None = None,
    *,
    gaussian: bool = False,
) -> Plan:
    layout = planning.lay_out(statements, cost, weights, gaussian=gaussian)
    found = Plan(layout.statements, layout.cost, layout.blocks)
    found.rehearse()
    return found


def suffices(planned: Plan, measurements: Sequence[Measurement]) -> bool:
    """Whether they give every figure with no more noise, for its radius, than the plan would."""
    for need in (need for statement in planned.statements for need in statement.needs):
        found = deriving.routes(need, measurements)
        if not found or deriving.deviation(found) > 1.02 * deriving.deviation(
            deriving.routes(need, planned._usual)
        ):
            return False
    return True


def _refuse_within(message: Message) -> Invalid:
    return Invalid("invalid_query", message, field="within")


def epsilon_for(statements: Sequence[Statement], within: float, delta: Decimal = Decimal(0)) -> Cost:
    """About the least, in three digits, at which every margin is that narrow."""
    if not 0 < within < math.inf:
        raise _refuse_within(Message("“within” must be a number above 0."))
    if all(each.is_public for each in statements):
        return Cost(Decimal(0))
    if not all(map(_is_promised, statements)):
        raise _refuse_within(
            Message("The error depends on the rows, so it cannot be promised. Give ε instead.")
        )

    def attempt(epsilon: float) -> tuple[Cost, float]:
        amount = min(max(Context(3, ROUND_CEILING).create_decimal(epsilon), LEAST_CHARGE), MAX_EPSILON)
        layout = planning.lay_out(statements, Cost.parse(amount, delta))
        margins = [each.margin for each in Plan(layout.statements, layout.cost, layout.blocks).forecasts]
        return layout.cost, max(math.inf if each is None else each for each in margins)

    # A margin falls about as 1/ε.
    epsilon, fitting = 1.0, []
    for _ in range(8):
        cost, margin = attempt(epsilon)
        fitting += [cost] * (margin <= within)
        if fitting and (0.97 * within <= margin <= within or cost.epsilon == LEAST_CHARGE):
            break
        epsilon = float(cost.epsilon) * min(max(1.01 * margin / within, 0.001 if margin else 0.3), 1000)
    if not fitting:
        raise _refuse_within(Message("No ε makes the answers that accurate. Allow a larger error."))
    return min(fitting, key=lambda each: each.epsilon)
