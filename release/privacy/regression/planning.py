"""What a regression will cost in time, and whether it is worth its price, from public facts alone."""

from dataclasses import dataclass, replace

from gateway.errors import Invalid, TooLarge
from gateway.messages import Message
from release.privacy import filters, method
from release.privacy.accountant import Price
from release.privacy.cost import Cost
from release.privacy.method import Forecast, Quality
from release.privacy.regression import newton
from release.privacy.regression.terms import Model, Shape

MAX_CELLS, MAX_SECONDS, MAX_SCALE = 30_000_000, 300, 10**7
# In `newton.plenty`.
_GOOD, _FAIR = 100, 20


@dataclass(frozen=True)
class Plan(method.Plan):
    model: Model
    # On an idle machine, at worst.
    seconds: float

    @property
    def price(self) -> Price:
        """A unit is scaled as one, whatever its rows. With no unit named, each row is one."""
        schema = self.schema
        return Price.of(
            self.cost, schema.max_units if schema.unit else max(schema.max_rows, schema.max_units)
        )


def seconds(model: Model, rows: int) -> float:
    size, steps = len(model.columns), newton.MOST_STEPS[model.is_logistic]
    each_row = 300 + 40 * len(model.fields) + steps * (150 + 60 * size + 1.5 * size**2)
    return 0.03 + steps * (0.015 + 2e-5 * size**2) + rows * each_row / 1e9


def check_size(model: Model, rows: int) -> None:
    if rows * len(model.columns) > MAX_CELLS or seconds(model, rows) > MAX_SECONDS:
        message = Message("This table is too large for so many coefficients. Use fewer terms.")
        raise TooLarge("regression_too_large", message, field="formula")


def _forecast(model: Model, price: Price) -> Forecast:
    if not (rows := model.schema.approximate_rows):
        unknown = Message(
            "The dataset declares no rough size, so accuracy cannot be foreseen. At ε 1, each coefficient "
            "needs about 500 people."
        )
        return Forecast(Quality.UNKNOWN, (unknown,))
    # Units are taken to have the square root of the most rows that they may.
    plenty = newton.plenty(model, rows / model.schema.max_rows**0.5, price)
    quality = Quality.of(1 / plenty, 1 / _GOOD, 1 / _FAIR)
    said = {
        Quality.GOOD: Message("Intervals should be a few times as wide as without noise, at most."),
        Quality.FAIR: Message("Intervals will be several times as wide as without noise."),
        Quality.POOR: Message("Most findings will be “cannot tell”. Use fewer terms, or a larger ε."),
    }[quality]
    wider = Message("A narrow filter, a rare category or outcome, or a long tail makes them wider.")
    return Forecast(quality, (said,) if quality is Quality.POOR else (said, wider))


def notes(model: Model) -> list[Message]:
    """How to read its coefficients."""
    outcome = model.outcome.name(titled=True)
    said = [
        Message("A logistic regression: coefficients are changes in the log-odds of %(name)s.", name=outcome)
        if model.is_logistic
        else Message("A linear regression: coefficients are changes in %(name)s.", name=outcome)
    ]
    if model.references:
        names = ", ".join(each.name(titled=True) for each in model.references)
        said.append(Message("Categories are compared with: %(names)s.", names=names))
    if model.where:
        said.append(Message("Rows used: %(filter)s.", filter=filters.describe(model.schema, model.where)))
    if any(each.shape is Shape.LOG for each in model.factors) or not all(
        each.required for each in model.fields
    ):
        said.append(Message("A row is left out if it has a blank here, or the logarithm of 0 or less."))
    intervals = Message(
        "Each 95%% interval allows for sampling, with a unit's rows as one cluster, and for the noise. A few "
        "units far beyond all others cannot be seen, and count for less than they would without noise."
    )
    return [*said, intervals]


def plan(model: Model, cost: Cost, rows: int = 0) -> Plan:
    """`rows` is the most that its deadline allows for."""
    check_size(model, rows)
    unknown, fields = Forecast(Quality.UNKNOWN, ()), tuple(model.fields)
    found = Plan(model.schema, cost, fields, model.to_json(), unknown, model, seconds(model, rows))
    if not found.price.amount or found.price.scale > MAX_SCALE:
        raise Invalid("invalid_epsilon", Message("This ε is too small for a regression."), field="epsilon")
    return replace(found, forecast=_forecast(model, found.price))
