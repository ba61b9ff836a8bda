"""`logistic`, `svm` and `linear` as methods. They differ in their loss and in the label that they take."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import polars as pl

from gateway.messages import Message
from release.privacy import choosing, noise, rows
from release.privacy.cost import Cost
from release.privacy.learning import features, label, model, requests, reviewing, training
from release.privacy.learning.examples import Purse
from release.privacy.learning.training import OBJECTIVE, ModelPlan
from release.privacy.method import Progress, Result, Size
from release.privacy.wording import rounded
from release.tables.schema import Schema


class Learner:
    DOCUMENT = "model"
    # A δ is charged only for Gaussian noise. Objective perturbation is pure, and charges none.
    CONCENTRATED = True
    review = staticmethod(reviewing.review)

    def __init__(self, name: str, title: Message, summary: Message) -> None:
        self.NAME, self.TITLE, self.SUMMARY = name, title, summary
        self.OPTIONS = requests.offered(name)

    def plan(self, schema: Schema, cost: Cost, options: Mapping[str, Any]) -> ModelPlan:
        asked = choosing.given(options, self.OPTIONS)
        target = requests.label(self.NAME, schema, asked.get("label"))
        others = [field for field in choosing.columns(schema, asked.get("columns")) if field != target]
        pieces, scores = requests.pieces(asked), model.score_count(target)
        encoding = features.encoding(others, pieces)
        if not encoding.columns:
            raise choosing.refuse(
                Message("Choose at least one column besides “%(name)s”.", name=target.label)
            )
        if encoding.width * scores > requests.MAX_WEIGHTS:
            raise choosing.refuse(
                Message(
                    "This model would have %(weights)s weights, and the limit is %(limit)s. The column with "
                    "the most is “%(name)s”. Choose fewer columns or pieces.",
                    weights=f"{encoding.width * scores:,}",
                    limit=f"{requests.MAX_WEIGHTS:,}",
                    name=max(encoding.columns, key=lambda column: column.width).field.label,
                )
            )
        how, epsilon = requests.training(self.NAME, cost, asked), Fraction(cost.epsilon)
        # Refuses an ε so small that noise would overflow its grid.
        rows.count_epsilon(schema, epsilon)
        concentrated = bool(cost.delta) and how["perturbation"] != OBJECTIVE
        charge = noise.concentrated_budget(epsilon, Fraction(cost.delta)) if concentrated else epsilon
        whole = Purse(charge, concentrated, schema.max_rows)
        purses = {
            name: whole.part(share) for name, share in training.shares(how["perturbation"], target).items()
        }
        names = [field.name for field in encoding.fields]
        return ModelPlan(
            schema=schema,
            cost=cost if concentrated else Cost(cost.epsilon),
            columns=model.COLUMNS,
            options={"label": target.name, "columns": names, "pieces": pieces, **how},
            forecast=label.forecast(schema, cost, encoding, scores, how, purses["training"]),
            method=self.NAME,
            label=target,
            encoding=encoding,
            purses=purses,
        )

    def run(self, table: pl.DataFrame, plan: ModelPlan, progress: Progress = lambda done: None) -> Result:
        trained, figures = training.train(table, plan, progress)
        size = Size(round(figures.pop("rows")), plan.purses["count"].margin)
        split = "rho_split" if plan.cost.delta else "epsilon_split"
        facts: dict[str, Any] = {split: {name: rounded(purse.charge) for name, purse in plan.purses.items()}}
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


ALL = (
    Learner(
        model.LOGISTIC,
        Message("Logistic regression model"),
        Message(
            "Learns to predict a column of categories, with a probability. It releases a model and no rows."
        ),
    ),
    Learner(
        model.SVM,
        Message("Support vector machine"),
        Message("Learns a boundary between the classes of one column. It releases a model and no rows."),
    ),
    Learner(
        model.LINEAR,
        Message("Linear regression model"),
        Message("Learns to predict a column of numbers. It releases a model and no rows."),
    ),
)
