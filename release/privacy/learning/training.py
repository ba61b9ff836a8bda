"""From rows to a model, by the perturbation that the plan names."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl

from release.privacy import domain, rows
from release.privacy.domain import Floats
from release.privacy.learning import convex, gradient, losses
from release.privacy.learning.examples import Purse, examples, label_scale, noisy_size
from release.privacy.learning.features import Encoding
from release.privacy.learning.model import Model, score_count
from release.privacy.method import Plan, Progress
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
    purses: dict[str, Purse]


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


def train(table: pl.DataFrame, plan: ModelPlan, progress: Progress) -> tuple[Model, dict[str, float]]:
    encoding, purses, options = plan.encoding, plan.purses, plan.options
    # A row without a label is of no use, so it does not take up one of its unit's places.
    labelled = table.filter(table[plan.label.name].is_not_null())
    truncated = rows.truncate(labelled, plan.schema, (*encoding.fields, plan.label))
    size = noisy_size(truncated.height, purses["count"])
    plan.check_room(size)
    data = examples(truncated, encoding, plan.label)
    scores, columns = score_count(plan.label), len(encoding.columns)
    loss = losses.loss(options["loss"], scores)
    scale = label_scale(data, size, purses["label"]) if "label" in purses else None
    if scale:
        data = data.standardized(*scale)
    intercepts, purse = np.zeros(scores), purses["training"]
    if options["perturbation"] == OUTPUT:
        fitted = convex.by_output(data, loss, columns=columns, scores=scores, size=size, purse=purse)
    elif options["perturbation"] == OBJECTIVE:
        fitted = convex.by_objective(data, loss, columns=columns, scores=scores, purse=purse)
    else:
        means = gradient.feature_means(data, encoding, size, purses["means"])
        fitted, intercepts = gradient.descend(
            data,
            loss,
            encoding=encoding,
            means=means,
            scores=scores,
            size=size,
            steps=options["steps"],
            paid=paid_steps(options),
            purse=purse,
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
