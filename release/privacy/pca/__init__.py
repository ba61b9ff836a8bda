"""Records reduced on private principal axes, noised, and mapped back.

`measure` alone reads true rows: for a private mean and covariance, and then for each record's coordinates,
which `rows` turns into a promise about a person. `model` and `synthesis` see only noisy results.
"""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import polars as pl

from gateway.messages import Message
from release.privacy import choosing
from release.privacy.accountant import Accountant
from release.privacy.cost import Cost
from release.privacy.method import Method, Option, OptionKind, Result
from release.privacy.pca import budget, label, measure, model, pipeline
from release.privacy.pca.encoding import Encoding
from release.privacy.pca.model import Model, Noisy
from release.privacy.pca.pipeline import AxesPlan
from release.tables.progress import Progress
from release.tables.schema import Schema

NAME = "pca"
TITLE = Message("Principal components")
SUMMARY = Message(
    "Learns each column's shape and how columns move together, with noise, and rebuilds rows from that. "
    "It keeps shares, averages and correlations at a modest ε."
)
OPTIONS: tuple[Option, ...] = (
    choosing.COLUMNS,
    Option(
        "components",
        OptionKind.INTEGER,
        Message("Number of axes"),
        Message("How many main directions of each record to keep. Leave it blank to have it chosen from ε."),
    ),
)


def plan(schema: Schema, cost: Cost, options: Mapping[str, Any]) -> AxesPlan:
    asked = choosing.given(options, OPTIONS)
    columns = choosing.columns(schema, asked.get("columns"))
    most = min(pipeline.count_features(columns), budget.MAX_COMPONENTS)
    epsilon = Fraction(cost.epsilon)
    default = min(budget.default_components(schema, epsilon), most)
    components = choosing.integer("components", asked.get("components", default), low=1, high=most)
    split = budget.divide(schema, budget.Shape.of(columns), epsilon, components)
    forecast = label.forecast(schema, columns, pipeline.for_one_row(split, schema), components)
    return AxesPlan(
        schema=schema,
        cost=Cost(cost.epsilon),
        columns=columns,
        options={"columns": [field.name for field in columns], "components": components},
        forecast=forecast.without_delta(cost),
        components=components,
        split=split,
    )


def draw(table: pl.DataFrame, plan: AxesPlan, accountant: Accountant, progress: Progress) -> Result:
    shape = budget.Shape.of(plan.columns)
    records, pool = pipeline.gather(table, plan, shape, accountant)
    encoding = Encoding(plan.columns, shape.bins(pool.budget["histograms"], pool.size))
    progress(0.05)

    curator = measure.Curator(
        encoding, encoding.encode(pool.table), shape, pool.budget, pool.whole, pool.size
    )
    curator, histograms = pipeline.count_columns(curator, pool.table)
    encoding, fitted = curator.encoding, _private_model(curator, histograms)
    axes = model.principal_axes(encoding, fitted, plan.components)
    progress(0.25)

    return pipeline.rebuild(plan, curator, records, (encoding, fitted, axes), label.axes_note, progress)


def _private_model(curator: measure.Curator, histograms: list[Noisy]) -> Model:
    """Each step centres and scales by the noisy results of those before it."""
    encoding, steps = curator.encoding, curator.budget
    alone = model.margins(encoding, histograms, pipeline.spreads(curator, histograms))
    centre, scale = alone.mean[: encoding.numbers], alone.deviation[: encoding.numbers]
    observed, error = model.observe(
        encoding,
        alone,
        curator.number_pairs(centre, scale) if "number_pairs" in steps else None,
        curator.mixed_pairs(centre, scale) if "mixed_pairs" in steps else None,
        curator.category_pairs() if "category_pairs" in steps else None,
    )
    return model.assemble(encoding, alone, observed, error)


METHOD = Method(NAME, TITLE, SUMMARY, OPTIONS, plan, draw, across_units=True)
