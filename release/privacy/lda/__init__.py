"""Records reduced on private discriminant axes, noised, and mapped back with a privately drawn label.

It is `pca` with other axes, and a model that spends most of ε on how the columns differ between classes.
Only `measure`, here and in `pca`, reads true rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import polars as pl

from gateway.messages import Message
from release.privacy import choosing, domain
from release.privacy.accountant import Accountant
from release.privacy.cost import Cost
from release.privacy.lda import budget, fitting, label, model
from release.privacy.lda.measure import ClassCurator
from release.privacy.method import Method, Option, OptionKind, Result
from release.privacy.pca import pipeline
from release.privacy.pca.budget import MAX_COMPONENTS, default_components
from release.privacy.pca.encoding import Encoding
from release.privacy.pca.label import MARGIN
from release.privacy.wording import rounded
from release.tables.progress import Progress
from release.tables.schema import Field, Kind, Schema

NAME = "lda"
TITLE = Message("Discriminant axes")
SUMMARY = Message(
    "Learns how the classes of one column differ in the others, with noise, and rebuilds rows from that. "
    "It suits comparing those classes, or training a classifier for them."
)
OPTIONS: tuple[Option, ...] = (
    choosing.COLUMNS,
    Option(
        "label",
        OptionKind.COLUMN,
        Message("Label"),
        Message(
            "The column of categories whose classes the release should tell apart. It is always released."
        ),
    ),
    Option(
        "components",
        OptionKind.INTEGER,
        Message("Number of axes"),
        Message(
            "How many directions between the classes to keep of each record. Leave it blank to have it "
            "chosen from ε."
        ),
    ),
)


@dataclass(frozen=True)
class LdaPlan(pipeline.AxesPlan):
    label: Field
    others: tuple[Field, ...]


def plan(schema: Schema, cost: Cost, options: Mapping[str, Any]) -> LdaPlan:
    asked = choosing.given(options, OPTIONS)
    target = _label(schema, asked.get("label"))
    others = tuple(field for field in choosing.columns(schema, asked.get("columns")) if field != target)
    if not others:
        raise choosing.refuse("Choose at least one column besides “%(name)s”.", name=target.label)
    columns = tuple(field for field in schema.fields if field == target or field in others)
    shape, epsilon = budget.shape_of(others, target), Fraction(cost.epsilon)
    most = min(pipeline.count_features(columns) - shape.classes, shape.classes - 1, MAX_COMPONENTS)
    default = min(default_components(schema, epsilon), most)
    components = choosing.integer("components", asked.get("components", default), low=1, high=most)
    split = budget.divide(schema, shape, epsilon, components)
    forecast = label.forecast(schema, others, shape, pipeline.for_one_row(split, schema), components)
    return LdaPlan(
        schema=schema,
        cost=Cost(cost.epsilon),
        columns=columns,
        options={
            "columns": [field.name for field in columns],
            "label": target.name,
            "components": components,
        },
        forecast=forecast.without_delta(cost),
        components=components,
        split=split,
        label=target,
        others=others,
    )


def _label(schema: Schema, name: Any) -> Field:
    if not isinstance(name, str):
        raise choosing.refuse("This method needs “label”: the name of one column of categories.")
    (field,) = choosing.columns(schema, [name])
    if field.kind is not Kind.CATEGORY or domain.choices(field) < 2:
        raise choosing.refuse(
            "Column “%(name)s” cannot be the label, which needs two or more categories. Choose another "
            "column, or the method “pca”.",
            name=field.label,
        )
    return field


def draw(table: pl.DataFrame, plan: LdaPlan, accountant: Accountant, progress: Progress) -> Result:
    shape = budget.shape_of(plan.others, plan.label)
    records, pool = pipeline.gather(table, plan, shape, accountant)
    bins = shape.bins(pool.budget["histograms"], pool.size)
    unlabelled, encoding = Encoding(plan.others, bins), Encoding((*plan.others, plan.label), bins)
    labels = domain.to_codes(pool.table[plan.label.name], plan.label)
    progress(0.05)

    curator = ClassCurator(
        unlabelled, unlabelled.encode(pool.table), shape, pool.budget, pool.whole, pool.size, labels
    )
    curator, histograms = pipeline.count_columns(curator, pool.table)
    encoding = encoding.refitted(curator.encoding.columns)
    fitted = fitting.private_model(curator, encoding, histograms)
    axes = model.discriminant_axes(encoding, fitted, plan.components)
    progress(0.25)

    result = pipeline.rebuild(
        plan, curator, records, (encoding, fitted, axes), label.axes_note, progress, plan.label
    )
    each, size = pipeline.for_one_row(plan.split, plan.schema), records.height
    error = curator.shape.class_error(curator.budget, curator.size)
    facts = {
        "label_from": "records" if "label" in each else "counts",
        "class_margin": rounded(MARGIN * error, 3),
    }
    if "label" in each:
        facts["label_change_probability"] = rounded(label.change_probability(shape, each["label"]))
    source, *rest = result.notes
    return replace(
        result,
        extras=result.extras | {"axes": result.extras["axes"].filter(pl.col("column") != plan.label.name)},
        facts=result.facts | facts,
        notes=(source, label.label_sentence(shape, each), label.class_sentence(error, size), *rest),
    )


METHOD = Method(NAME, TITLE, SUMMARY, OPTIONS, plan, draw, across_units=True)
