"""What the coordinator and the parties agree on before any row is read. All of it is public."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

from gateway.errors import Invalid
from gateway.messages import Message
from release.privacy import choosing, noise
from release.privacy.accountant import Price
from release.privacy.choosing import refuse
from release.privacy.cost import Cost
from release.privacy.learning.features import Encoding, encoding
from release.privacy.learning.model import score_count
from release.privacy.method import Option, OptionKind
from release.tables.schema import Field, Kind, Schema

FEDAVG, FEDAVGR, BOTH = "fedavg", "fedavgr", "both"
NAMES = {FEDAVG: "FedAvg", FEDAVGR: "FedAvgR"}
MAX_PARTIES, MAX_ROUNDS, MAX_LOCAL_STEPS = 100, 200, 10
ROUNDS, LOCAL_STEPS = 20, 2
# The feature map is square, and an update has to fit in one request.
MAX_FEATURES, MAX_UPDATE_NUMBERS = 500, 50_000
# On the grid, a row and a residual are each at most this long.
GRID = 2**10
# How far one row moves each kind of sum. It moves a count by 1.
BOUNDS = {"mean": GRID, "gradients": GRID**2}
# Noise beyond this would drown any table that a party could hold.
MAX_NOISE_ROWS = 10**7
SHARES = {"size": 0.01, "mean": 0.04, "gradients": 0.85, "progress": 0.06, "verdict": 0.04}

LABEL = Option("label", OptionKind.COLUMN, Message("Label"), Message("The category to predict."))
COLUMNS = replace(choosing.COLUMNS, help=Message("The columns to predict from; all the others by default."))
OPTIONS = (
    LABEL,
    COLUMNS,
    Option(
        "algorithm",
        OptionKind.COLUMN,
        Message("Algorithm"),
        Message("With both, each gets half of the budget, and the more accurate one is released."),
    ),
    Option(
        "rounds",
        OptionKind.INTEGER,
        Message("Rounds of training"),
        Message("More rounds learn more detail, but each gets more noise."),
    ),
    Option(
        "local_steps",
        OptionKind.INTEGER,
        Message("Local steps in a round"),
        Message("The steps that a party takes on its own rows before the models are averaged."),
    ),
)


@dataclass(frozen=True)
class Terms:
    """Round 0 introduces a party, rounds 1 to `rounds` train, and the last scores the finished models."""

    schema: Schema
    cost: Cost
    # The most parties that hold one person.
    overlap: int
    label: Field
    columns: tuple[Field, ...]
    algorithm: str
    rounds: int
    local_steps: int

    @property
    def options(self) -> dict[str, Any]:
        return {
            "label": self.label.name,
            "columns": [field.name for field in self.columns],
            "algorithm": self.algorithm,
            "rounds": self.rounds,
            "local_steps": self.local_steps,
        }

    @property
    def algorithms(self) -> tuple[str, ...]:
        return tuple(NAMES) if self.algorithm == BOTH else (self.algorithm,)

    @property
    def last_round(self) -> int:
        return self.rounds + 1

    @cached_property
    def encoding(self) -> Encoding:
        return encoding(self.columns)

    @property
    def width(self) -> int:
        return self.encoding.width

    @property
    def shape(self) -> tuple[int, int]:
        """Of the weights, with the intercept last. Of two classes, only the second has a score."""
        return score_count(self.label), self.width + 1

    @property
    def radius(self) -> float:
        """Longer centred rows are shortened to this in a gradient."""
        return math.sqrt(1 + 0.55 * self.encoding.reach**2)

    @property
    def residual_bound(self) -> float:
        return 0.7 if self.shape[0] == 1 else 1.0

    @cached_property
    def rho(self) -> Fraction:
        """What the whole run costs the people at one party."""
        return Price.of(self.cost).amount / self.overlap

    @cached_property
    def prices(self) -> dict[str, Fraction]:
        """The ρ of one draw of each kind."""
        models = len(self.algorithms)
        draws = {
            "gradients": models * self.rounds * self.local_steps,
            "progress": models * self.rounds,
            "verdict": models,
        }
        return {kind: part / draws.get(kind, 1) for kind, part in noise.split(self.rho, SHARES).items()}

    def price(self, kind: str) -> Price:
        return Price(self.prices[kind], concentrated=True, rows=self.schema.max_rows)

    def deviation(self, kind: str) -> float:
        return self.price(kind).deviation(BOUNDS.get(kind, 1))

    def draws(self, number: int) -> tuple[list[str], list[str]]:
        """The kinds of the counts, and of the sums, that a party sends in a round."""
        models = len(self.algorithms)
        if number == 0:
            return ["size"], ["mean"]
        if number == self.last_round:
            return ["verdict"] * models, []
        return ["progress"] * models, ["gradients"] * models * self.local_steps

    def price_of(self, number: int) -> Fraction:
        return sum((self.prices[kind] for kinds in self.draws(number) for kind in kinds), Fraction(0))

    def length(self, kind: str) -> int:
        return {"mean": self.width, "gradients": math.prod(self.shape)}.get(kind, 1)

    def seconds(self, number: int, noisy_size: int) -> float:
        """Enough, on the reference machine, to draw a round's update at a party that sent this size."""
        rows = max(0, noisy_size) + 5 * self.deviation("size")
        (scores, width), (counts, sums) = self.shape, self.draws(number)
        # Two more passes encode the rows.
        passes = len(counts) + len(sums) + 2
        a_row = 300 + 30 * (width + scores) + width * scores
        return 0.25 + 1e-9 * rows * passes * a_row + 60e-6 * sum(map(self.length, sums))


def category_named(schema: Schema, option: Option, name: Any) -> Field:
    if not isinstance(name, str):
        raise refuse("The option “%(option)s” must name a column of categories.", option=option.name)
    (field,) = choosing.columns(schema, [name])
    if field.kind is not Kind.CATEGORY or len(field.categories) < 2:
        raise refuse(
            "Column “%(name)s” cannot serve as “%(option)s”, which needs two or more categories.",
            name=field.label,
            option=option.title,
        )
    return field


def _columns(schema: Schema, label: Field, asked: Any) -> tuple[Field, ...]:
    if asked is None:
        usable = (field for field in schema.attributes if choosing.has_domain(field))
        asked = [field.name for field in usable if field.name != schema.unit]
    if columns := encoding([field for field in choosing.columns(schema, asked) if field != label]).fields:
        return columns
    raise refuse("Choose at least one column besides the label.")


def _check_size(terms: Terms) -> None:
    numbers = sum(map(terms.length, terms.draws(1)[1]))
    if terms.width > MAX_FEATURES or numbers > MAX_UPDATE_NUMBERS:
        raise refuse(
            "The model would have %(features)s features and an update %(numbers)s numbers. The limits "
            "are %(most_features)s and %(most_numbers)s. Choose fewer columns or local steps.",
            features=terms.width,
            numbers=numbers,
            most_features=MAX_FEATURES,
            most_numbers=MAX_UPDATE_NUMBERS,
        )
    if terms.deviation("gradients") / GRID**2 > MAX_NOISE_ROWS:
        message = Message("At this ε every update would be lost in noise.")
        raise Invalid("invalid_epsilon", message, field="epsilon")


def agree(schema: Schema, cost: Cost, options: Mapping[str, Any], *, overlap: int) -> Terms:
    """Raises `Invalid` for whatever can be refused."""
    asked = choosing.by_name(schema, choosing.given(options, OPTIONS), (LABEL, COLUMNS))
    label = category_named(schema, LABEL, asked.get("label"))
    if schema.max_units > 1:
        message = Message("Federated training needs each person to be one unit, so maxUnits must be 1.")
        raise Invalid("invalid_schema", message, field="schema")
    if not cost.delta:
        message = Message("Federated training adds Gaussian noise, so it needs a δ above 0, such as 1e-9.")
        raise Invalid("invalid_delta", message, field="delta")
    if (algorithm := asked.get("algorithm", BOTH)) not in (*NAMES, BOTH):
        raise refuse("“algorithm” must be fedavg, fedavgr or both.")
    terms = Terms(
        schema,
        cost,
        choosing.integer("overlap", overlap, low=1, high=MAX_PARTIES),
        label,
        _columns(schema, label, asked.get("columns")),
        algorithm,
        choosing.integer("rounds", asked.get("rounds", ROUNDS), low=1, high=MAX_ROUNDS),
        choosing.integer("local_steps", asked.get("local_steps", LOCAL_STEPS), low=1, high=MAX_LOCAL_STEPS),
    )
    _check_size(terms)
    return terms
