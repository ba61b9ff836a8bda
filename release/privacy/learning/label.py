"""What is said of a model: before it is trained, from public facts, and on its label."""

import math
from typing import Any

from gateway.messages import Message
from release.privacy import rows
from release.privacy.accountant import Price
from release.privacy.cost import Cost
from release.privacy.learning.features import Encoding
from release.privacy.learning.model import LINEAR, LOGISTIC
from release.privacy.learning.training import GRADIENT, INDIVIDUAL, OUTPUT, ModelPlan
from release.privacy.method import Forecast, Quality
from release.tables.schema import Schema

# Rows for each unit of noise, summed over all weights, at which a model keeps most or half of its worth.
_GOOD = 40
_FAIR = 8
# Output perturbation spreads its noise over well and poorly measured weights alike.
_OUTPUT_HANDICAP = 2


def _noise(encoding: Encoding, scores: int, options: dict[str, Any], price: Price) -> float:
    """Roughly the length of the noise in the gradient of the summed losses."""
    columns, root = len(encoding.columns), math.sqrt(encoding.width * scores)
    if options["perturbation"] == OUTPUT:
        return _OUTPUT_HANDICAP * price.deviation(encoding.reach * (1 if price.concentrated else root)) * root
    if price.concentrated:
        return price.deviation(encoding.reach / 2) * root
    steps = options.get("steps", 1)
    return price.deviation(columns * min(scores, 2) * math.sqrt(steps) * 3 / 4) * root


def forecast(
    schema: Schema, cost: Cost, encoding: Encoding, scores: int, options: dict[str, Any], price: Price
) -> Forecast:
    noise, size = _noise(encoding, scores, options, price), schema.approximate_rows
    sentences = [
        Message(
            "The model has %(weights)s weights. It takes about %(good)s rows to come close to a model "
            "without noise, and about %(fair)s to be of some use.",
            weights=f"{encoding.width * scores:,}",
            good=_about(_GOOD * noise),
            fair=_about(_FAIR * noise),
        ),
        Message("How well the label can be predicted at all depends on the data, and is measured at review."),
    ]
    quality = Quality.of(noise, size / _GOOD, size / _FAIR) if size else Quality.UNKNOWN
    if quality in (Quality.FAIR, Quality.POOR):
        sentences.append(Message("Fewer columns or more budget would make the model more accurate."))
    if not cost.delta:
        sentences.append(
            Message("Gradient perturbation with a small δ such as 1e-9 is usually more accurate.")
        )
    found = Forecast(quality, tuple(sentences))
    return found if price.concentrated else found.without_delta(cost)


def _about(count: float) -> str:
    return f"{math.ceil(float(f'{count:.2g}')):,}"


def notes(plan: ModelPlan) -> tuple[Message, ...]:
    options = plan.options
    lines = [
        Message(
            "A score is the intercept plus one coefficient for each column. A number between two listed "
            "values takes a coefficient in proportion between theirs. An empty value stands for missing."
        ),
        Message(
            "Only differences between the coefficients of one column have a meaning. They carry noise and "
            "are shrunk toward 0, most of all for rare values, so they are no test of an effect."
        ),
        Message("Rows without a value of “%(name)s” were left out.", name=plan.label.label),
    ]
    if plan.method == LOGISTIC and options["perturbation"] == GRADIENT:
        lines.append(Message("Clipping weighs surprising rows less, so probabilities can be too confident."))
    if plan.method == LINEAR:
        lines.append(Message("Extreme labels are weighed less, so a long-tailed label is predicted too low."))
    if options.get("accounting") == INDIVIDUAL:
        lines.append(
            Message("Influential records stopped taking part early, so rare cases may be served less well.")
        )
    return (*lines, *rows.limit_notes(plan.schema))
