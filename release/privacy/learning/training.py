"""From rows to a model, by the perturbation that the plan names."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl

from release.privacy import domain, rows
from release.privacy.accountant import Accountant, Price
from release.privacy.domain import Floats
from release.privacy.learning import convex, gradient, losses
from release.privacy.learning.examples import examples, label_scale, noisy_size
from release.privacy.learning.features import Encoding
from release.privacy.learning.model import Model, score_count
from release.privacy.method import Plan
from release.tables.progress import Progress
from release.tables.schema import Field

OUTPUT, OBJECTIVE, GRADIENT = "output", "objective", "gradient"
UNIFORM, INDIVIDUAL = "uniform", "individual"
# Under individual accounting, the share of the steps that a row clipped at every step can afford.
PAID = Fraction(2, 3)


@dataclass(frozen=True)
class ModelPlan(Plan):
    method: str
    label: Field
    encoding: Encoding
    # By private step. They add up to the cost.
    prices: dict[str, Price]


def shares(perturbation: str, label: Field) -> dict[str, Fraction]:
    numeric = domain.is_numeric(label)
    percents = {
        "count": 2,
        "label": 10 * numeric,
        "means": 4 * (perturbation == GRADIENT),
    }
    percents["training"] = 100 - sum(percents.values())
    return {name: Fraction(percent, 100) for name, percent in percents.items() if percent}


def paid_steps(options: dict[str, Any]) -> int:
    return max(int(options["steps"] * PAID), 1) if options["accounting"] == INDIVIDUAL else options["steps"]


def train(
    table: pl.DataFrame, plan: ModelPlan, accountant: Accountant, progress: Progress
) -> tuple[Model, dict[str, float]]:
    encoding, options = plan.encoding, plan.options
    steps = {name: accountant.at(price) for name, price in plan.prices.items()}
    # A row without a label is of no use, so it does not take up one of its unit's places.
    labelled = table.filter(table[plan.label.name].is_not_null())
    truncated = rows.truncate(labelled, plan.schema, (*encoding.fields, plan.label))
    size = noisy_size(truncated.height, steps["count"])
    plan.check_room(size)
    data = examples(truncated, encoding, plan.label)
    scores, columns = score_count(plan.label), len(encoding.columns)
    loss = losses.loss(options["loss"], scores)
    scale = label_scale(data, size, steps["label"]) if "label" in steps else None
    if scale:
        data = data.standardized(*scale)
    intercepts, mechanism = np.zeros(scores), steps["training"]
    if options["perturbation"] == OUTPUT:
        fitted = convex.by_output(data, loss, columns=columns, scores=scores, size=size, mechanism=mechanism)
    elif options["perturbation"] == OBJECTIVE:
        fitted = convex.by_objective(data, loss, columns=columns, scores=scores, mechanism=mechanism)
    else:
        means = gradient.feature_means(data, encoding, size, steps["means"])
        fitted, intercepts = gradient.descend(
            data,
            loss,
            encoding=encoding,
            means=means,
            scores=scores,
            size=size,
            steps=options["steps"],
            paid=paid_steps(options),
            mechanism=mechanism,
            progress=progress,
        )
    return assemble(plan, fitted.weights, intercepts, scale), fitted.facts | {"rows": size}


def assemble(
    plan: ModelPlan, weights: Floats, intercepts: Floats, scale: tuple[float, float] | None
) -> Model:
    """`scale` is the centre and spread by which a number was standardized. The model is in its own units."""
    if scale:
        centre, spread = np.array(scale) * domain.width(plan.label)
        weights, intercepts = weights * spread, intercepts * spread + centre + domain.bounds(plan.label)[0]
    return Model(plan.method, plan.label, plan.encoding, weights.T, intercepts, plan.schema.missing_values)
