"""What both methods settle from public facts: columns, weights, the kind of noise, and budget shares."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from gateway.messages import Message
from release.privacy import choosing, rows
from release.privacy.accountant import Price
from release.privacy.cost import Cost
from release.privacy.method import Option, OptionKind, Plan
from release.privacy.synthetic import forecast, impossible
from release.privacy.synthetic.bins import View
from release.privacy.synthetic.impossible import Rules
from release.privacy.synthetic.lattice import Lattice, lattice_of
from release.tables.schema import Field, Kind, Schema

MAX_COLUMNS = 100
# Stands in for a size that is not declared, in choosing the kind of noise.
_USUAL_ROWS = 10_000
_HISTOGRAM_SHARE = 0.22
_THINNING_WEIGHT = 1.5
# The units should number this many deviations of the noise on their ladder.
_LIMIT_SIGNAL = 200

OPTIONS: tuple[Option, ...] = (
    choosing.COLUMNS,
    Option(
        "weights",
        OptionKind.WEIGHTS,
        Message("Column weights"),
        Message(
            "A column with a greater weight gets less noise, and its relations to other columns are kept "
            "first. The default is 1."
        ),
    ),
)

# How many tables of several columns a method measures, given its price, varying columns and rows.
TableCount = Callable[[Price, int, float], int]


@dataclass(frozen=True)
class SyntheticPlan(Plan):
    part: Fraction
    limit_share: Fraction
    count_share: Fraction
    lattices: tuple[Lattice, ...]
    weights: tuple[float, ...]
    rules: Rules
    possible_row: dict[int, int]

    @property
    def price(self) -> Price:
        return super().price.part(self.part)

    @property
    def demands(self) -> list[Fraction]:
        """Each histogram's claim on the budget. More cells need more, and a constant column none."""
        return [
            Fraction(0) if lattice.constant else portion(weight * min(lattice.size + 1, 200) ** 0.5)
            for lattice, weight in zip(self.lattices, self.weights, strict=True)
        ]

    @property
    def with_thinning(self) -> "SyntheticPlan":
        """With one more column, which is modelled and never released: how far the row limit thinned a row."""
        field = Field(
            self.schema.unit or "", Kind.CATEGORY, required=True, categories=("none", "some", "much")
        )
        lattices = (*self.lattices, lattice_of(field))
        return replace(
            self,
            columns=(*self.columns, field),
            lattices=lattices,
            weights=(*self.weights, _THINNING_WEIGHT * sum(self.weights) / len(self.weights)),
            rules=replace(self.rules, lattices=lattices),
        )

    def weight(self, views: tuple[View, ...]) -> float:
        return sum(self.weights[view.column] for view in views) / len(views)


def portion(share: float) -> Fraction:
    """A share as a short fraction, so that sums of many stay short."""
    return Fraction(max(math.floor(share * 2**40), 1), 2**40)


def signal(price: Price, size: float, columns: int) -> float:
    """The number of rows, in deviations of the noise on a count if each column had one table."""
    return max(size, 1) / price.part(Fraction(1, max(columns, 1))).deviation()


def histogram_share(price: Price, varying: int, size: float) -> float:
    """Of what the count leaves. Histograms get more where relations are out of reach, and less of plenty."""
    if varying < 2:
        return 1.0
    found = signal(price, size, varying)
    usual = _HISTOGRAM_SHARE * min(max((found / 3000) ** -0.6, 0.4), 1)
    return min(max(usual, 4.3 / found**0.5), 0.8)


def _limit_share(schema: Schema, price: Price) -> Fraction:
    """For the choice of a row limit. A person who is several units is bounded by the declared one alone."""
    if schema.unit is None or schema.max_rows == 1 or schema.max_units > 1:
        return Fraction(0)
    units = (schema.approximate_rows or _USUAL_ROWS) / schema.max_rows**0.5
    wanted = _LIMIT_SIGNAL * replace(price, rows=1).deviation() / units
    return portion(min(max(wanted ** (1 + price.concentrated), 0.02), 0.12))


def plan(
    schema: Schema, cost: Cost, options: Mapping[str, Any], tables: TableCount, part: Fraction = Fraction(1)
) -> SyntheticPlan:
    asked = choosing.given(options, OPTIONS)
    columns = choosing.columns(schema, asked.get("columns"))
    if len(columns) > MAX_COLUMNS:
        raise choosing.refuse(
            "This method takes at most %(limit)s columns, and “%(name)s” is one too many. Choose fewer.",
            limit=MAX_COLUMNS,
            name=columns[MAX_COLUMNS].label,
        )
    weights = choosing.weights(columns, asked.get("weights"))
    lattices = tuple(map(lattice_of, columns))
    rules = impossible.rules_of(schema, lattices)
    varying = sum(not lattice.constant for lattice in lattices)
    price = (
        _quieter(schema, cost, varying, tables) if part == 1 else Price.of(cost, schema.max_rows).part(part)
    )
    count_share = rows.count_epsilon(schema, Fraction(cost.epsilon)) / Fraction(cost.epsilon)
    if price.concentrated:
        count_share = max(count_share**2, count_share / 5)
    return SyntheticPlan(
        schema=schema,
        cost=cost if price.concentrated else Cost(cost.epsilon),
        columns=columns,
        options={"columns": [field.name for field in columns], "weights": weights},
        forecast=forecast.forecast(schema, cost, price, lattices),
        part=part,
        limit_share=_limit_share(schema, price) if varying else Fraction(0),
        count_share=count_share if varying else Fraction(1),
        lattices=lattices,
        weights=tuple(weights.values()),
        rules=rules,
        possible_row=impossible.possible_row(rules),
    )


def _quieter(schema: Schema, cost: Cost, varying: int, tables: TableCount) -> Price:
    """Gaussian noise grows with the root of the number of steps, so it wins only when they are many."""
    pure = Price.of(Cost(cost.epsilon), schema.max_rows)
    if not cost.delta:
        return pure
    concentrated = Price.of(cost, schema.max_rows)
    # A choice counts as half a step.
    steps = 1 + varying + 1.5 * tables(concentrated, varying, schema.approximate_rows or _USUAL_ROWS)
    return min(pure, concentrated, key=lambda price: price.part(1 / Fraction(steps)).deviation())
