"""`logistic`, `svm` and `linear` as methods. They differ in their loss and in the label that they take."""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import partial
from typing import Any

import polars as pl

from gateway.messages import Message
from release.privacy import choosing, rows
from release.privacy.accountant import Accountant, Price
from release.privacy.cost import Cost
from release.privacy.learning import features, label, model, requests, reviewing, training
from release.privacy.learning.training import OBJECTIVE, ModelPlan
from release.privacy.method import Method, Result, Size
from release.privacy.wording import rounded
from release.tables.progress import Progress
from release.tables.schema import Schema


def _plan(name: str, schema: Schema, cost: Cost, options: Mapping[str, Any]) -> ModelPlan:
    asked = choosing.given(options, requests.offered(name))
    target = requests.label(name, schema, asked.get("label"))
    others = [field for field in choosing.columns(schema, asked.get("columns")) if field != target]
    pieces, scores = requests.pieces(asked), model.score_count(target)
    encoding = features.encoding(others, pieces)
    if not encoding.columns:
        raise choosing.refuse("Choose at least one column besides “%(name)s”.", name=target.label)
    if encoding.width * scores > requests.MAX_WEIGHTS:
        raise choosing.refuse(
            "This model would have %(weights)s weights, and the limit is %(limit)s. The column with "
            "the most is “%(name)s”. Choose fewer columns or pieces.",
            weights=f"{encoding.width * scores:,}",
            limit=f"{requests.MAX_WEIGHTS:,}",
            name=max(encoding.columns, key=lambda column: column.width).field.label,
        )
    how, epsilon = requests.training(name, cost, asked), Fraction(cost.epsilon)
    # Refuses an ε so small that noise would overflow its grid.
    rows.count_epsilon(schema, epsilon)
    used = Cost(cost.epsilon) if how["perturbation"] == OBJECTIVE else cost
    whole = Price.of(used, schema.max_rows)
    prices = {step: whole.part(share) for step, share in training.shares(how["perturbation"], target).items()}
    names = [field.name for field in encoding.fields]
    return ModelPlan(
        schema=schema,
        cost=used,
        columns=model.COLUMNS,
        options={"label": target.name, "columns": names, "pieces": pieces, **how},
        forecast=label.forecast(schema, cost, encoding, scores, how, prices["training"]),
        method=name,
        label=target,
        encoding=encoding,
        prices=prices,
    )


def draw(table: pl.DataFrame, plan: ModelPlan, accountant: Accountant, progress: Progress) -> Result:
    trained, figures = training.train(table, plan, accountant, progress)
    size = Size(round(figures.pop("rows")), math.ceil(plan.prices["count"].reach()))
    split = "rho_split" if plan.cost.delta else "epsilon_split"
    facts: dict[str, Any] = {split: {name: rounded(price.amount) for name, price in plan.prices.items()}}
    facts |= {name: rounded(figure) for name, figure in figures.items()}
    made = {"cost": plan.cost.to_json(), "options": plan.options}
    progress(1)
    return Result(
        trained.table(),
        facts=facts,
        notes=label.notes(plan),
        document=trained.to_document() | {"training": made},
        size=size,
    )


def _learner(name: str, title: Message, summary: Message) -> Method:
    options, plan = requests.offered(name), partial(_plan, name)
    # A δ is charged only for Gaussian noise. Objective perturbation is pure, and charges none.
    return Method(
        name,
        title,
        summary,
        options,
        plan,
        draw,
        concentrated=True,
        document="model",
        review=reviewing.review,
    )


ALL = (
    _learner(
        model.LOGISTIC,
        Message("Logistic regression model"),
        Message(
            "Learns to predict a column of categories, with a probability. It releases a model and no rows."
        ),
    ),
    _learner(
        model.SVM,
        Message("Support vector machine"),
        Message("Learns a boundary between the classes of one column. It releases a model and no rows."),
    ),
    _learner(
        model.LINEAR,
        Message("Linear regression model"),
        Message("Learns to predict a column of numbers. It releases a model and no rows."),
    ),
)
