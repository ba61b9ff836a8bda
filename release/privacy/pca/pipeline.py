"""The stages that `pca` and `lda` share. They differ in the model that they fit and in its axes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TypeVar

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy import choosing, domain, noise, ordering, rows, weighing
from release.privacy.accountant import Accountant, Mechanism, Price
from release.privacy.method import Plan, Result, Size
from release.privacy.pca import budget, label, measure, model, tails
from release.privacy.pca.encoding import Encoding, feature_count
from release.privacy.pca.model import Axes, Model, Noisy
from release.privacy.pca.synthesis import Synthesis
from release.privacy.wording import rounded
from release.tables.progress import Progress
from release.tables.schema import Field, Schema

MAX_FEATURES = 600
_SPREAD_STEPS = ("means", "variances")
# The steps that come after `tails` and feed the model.
_LATER_STEPS = (*_SPREAD_STEPS, *budget.PAIR_STEPS, "class_means", "class_flags", "scatter")
# The model's noise misplaces about as many rows as this many of its counts are off by.
_NOISY_COUNTS = 20

AnyCurator = TypeVar("AnyCurator", bound=measure.Curator)


@dataclass(frozen=True)
class AxesPlan(Plan):
    components: int
    # Adds up to the cost.
    split: dict[str, Fraction]


def count_features(columns: Sequence[Field]) -> int:
    features = sum(map(feature_count, columns))
    if features > MAX_FEATURES:
        raise choosing.refuse(
            "These columns have %(count)s numbers and categories in all, and this method takes at most "
            "%(limit)s. Leave some out; “%(name)s” has the most.",
            count=f"{features:,}",
            limit=MAX_FEATURES,
            name=max(columns, key=feature_count).label,
        )
    return features


def for_one_row(split: dict[str, Fraction], schema: Schema) -> dict[str, Fraction]:
    return {step: epsilon / schema.max_rows for step, epsilon in split.items()}


@dataclass(frozen=True)
class Pool:
    """The true rows that the model is measured on, with their noisy number and each step's ε for one."""

    table: pl.DataFrame
    size: int
    budget: dict[str, Fraction]
    whole: Mechanism


def gather(
    table: pl.DataFrame, plan: AxesPlan, shape: budget.Shape, accountant: Accountant
) -> tuple[pl.DataFrame, Pool]:
    """The resized records, which keep the declared limit on a unit's rows, and the model's pool.

    Noise on the model grows with the limit, so it takes a lower one where few units would lose rows by it.
    """
    schema, split, whole = plan.schema, plan.split, accountant.at(plan.price)
    truncated = rows.truncate(table, schema, plan.columns)
    size = rows.noisy_count(truncated, whole.with_per_row(split["count"] / schema.max_rows))
    plan.check_room(size)
    records = rows.resize(truncated, size)
    if "row_limit" in split:
        sizes = table.group_by(schema.unit).len()["len"].to_numpy().clip(0, schema.max_rows)
        misplaced = _NOISY_COUNTS * shape.error("histograms", split["histograms"], 1)
        search = accountant.at(Price(split["row_limit"]))
        found = weighing.choose(sizes.astype(np.int64), search, max_rows=schema.max_rows, noise=misplaced)
        whole = replace(whole, rows=min(max(math.ceil(found.length), 1), schema.max_rows))
        if whole.rows == schema.max_rows:
            split = budget.hand_on(split, ["limited_count"], ["histograms"])
        else:
            truncated = rows.truncate(table, replace(schema, max_rows=whole.rows), plan.columns)
            size = _limited_count(truncated, whole.with_per_row(split["limited_count"] / whole.rows))
    return records, Pool(truncated, size, {step: part / whole.rows for step, part in split.items()}, whole)


def _limited_count(table: pl.DataFrame, mechanism: Mechanism) -> int:
    return rows.noisy_count(table, mechanism)


def count_columns(curator: AnyCurator, table: pl.DataFrame) -> tuple[AnyCurator, list[Noisy]]:
    """Each column's histogram, and a curator that holds the crowded amounts on scales of their own.

    Which steps follow, and at what ε, is decided from noisy counts. The parts add up to the same on any path.
    """
    histograms, columns = curator.histograms(), list(curator.encoding.columns)
    crowded = [at for at, column in enumerate(columns) if tails.is_crowded(column, histograms[at])]
    if not crowded:
        return replace(curator, budget=budget.hand_on(curator.budget, ["tails"], _LATER_STEPS)), histograms
    fields = [columns[at].field for at in crowded]
    density = tails.density(
        noise.laplace_deviation(len(crowded), curator.budget["tails"]) / max(curator.size, 1)
    )
    ladders = [tails.ladder(field, density) for field in fields]
    counted = curator.tails([domain.to_offsets(table[field.name], field) for field in fields], ladders)
    for at, rungs, counts in zip(crowded, ladders, counted, strict=True):
        if found := tails.refit(columns[at], rungs, counts, density, curator.size):
            columns[at], histograms[at] = found
    encoding, split = curator.encoding.refitted(columns), curator.budget
    reaches = [tails.reach(*pair) for pair in zip(columns, histograms, strict=True) if pair[0].is_long]
    if len(reaches) == encoding.numbers:
        split = budget.hand_on(split, _SPREAD_STEPS, _LATER_STEPS[len(_SPREAD_STEPS) :])
    shape = replace(curator.shape, reach=max(reaches, default=0))
    return replace(
        curator, encoding=encoding, data=encoding.encode(table), shape=shape, budget=split
    ), histograms


def spreads(curator: measure.Curator, histograms: list[Noisy]) -> list[model.Spread]:
    """Noise on a variance grows with the scale it is taken at. Under loose bounds, close in by rounds."""
    pairs = zip(curator.encoding.columns, histograms, strict=True)
    numeric = [(column, histogram) for column, histogram in pairs if column.number is not None]
    found = [model.rough_spread(*pair) for pair in numeric]
    if "means" not in curator.budget:
        return found
    coarse = any(spread.is_coarse for spread in found)
    rounds = min(max(int(0.1 / curator.limit("variances")[1]), 1), 3) if coarse else 1
    curator = replace(curator, budget={step: epsilon / rounds for step, epsilon in curator.budget.items()})
    for _ in range(rounds):
        centre = np.array([spread.mean for spread in found])
        limit = curator.limit("variances")
        scale = np.array(
            [model.safe_scale(*pair, spread, *limit) for pair, spread in zip(numeric, found, strict=True)]
        )
        means, squares = curator.means(centre, scale), curator.variances(centre, scale)
        found = [
            model.refine(found[number], histogram, scale[number], means[number], squares[number])
            for number, (_, histogram) in enumerate(numeric)
        ]
    return found


def rebuild(
    plan: AxesPlan,
    curator: measure.Curator,
    records: pl.DataFrame,
    fitted: tuple[Encoding, Model, Axes],
    axes_note: Callable[[Axes], Message],
    progress: Progress,
    class_column: Field | None = None,
) -> Result:
    """Noises the place of each resized record on the axes, and its class, and draws the rows from those."""
    encoding, private, axes = fitted
    each, size, limit = for_one_row(plan.split, plan.schema), records.height, curator.whole.rows
    whole = replace(curator.whole, rows=plan.schema.max_rows)
    radius = np.sqrt(axes.variances).sum() * budget.record_radius(each["records"], plan.components)
    mechanism = whole.with_per_row(each["records"])
    coordinates = measure.coordinates(encoding, encoding.encode(records), axes, radius, mechanism)
    classes = measure.classes(records, class_column, whole, each.get("label")) if class_column else None
    progress(0.7)

    synthesis = Synthesis(encoding, private, axes, coordinates, classes)
    released = synthesis.rows().select(field.name for field in plan.columns)
    released = ordering.mend(released, ordering.pairs(plan.schema, plan.columns))
    progress(1)

    count_margin = rows.count_margin(plan.schema, plan.split["count"])
    share_error = curator.shape.error("histograms", curator.budget["histograms"], curator.size)
    correlation_error = curator.shape.correlation_error(curator.budget, curator.size)
    return Result(
        rows=released,
        extras={
            "axes": label.axes_table(encoding, axes),
            "coordinates": pl.DataFrame(dict(zip(label.axis_names(axes), coordinates.value.T, strict=True))),
        },
        facts={
            "epsilon_split": {step: rounded(part * limit) for step, part in curator.budget.items()},
            "model_row_limit": limit,
            "row_count_margin": count_margin,
            "components": plan.components,
            "explained_variance": rounded(axes.explained.sum(), 3),
            "rows_from": "records" if synthesis.record_share > 0.5 else "model",
            "record_share": round(synthesis.record_share, 4),
            "share_margin": rounded(min(label.MARGIN * share_error, 1), 3),
            "correlation_margin": rounded(min(label.MARGIN * correlation_error, 2), 3),
            "coordinate_radius": rounded(radius),
            "coordinate_noise_deviation": rounded(coordinates.error),
        },
        notes=(
            *label.notes(synthesis.record_share, axes_note(axes), share_error, correlation_error),
            *label.tail_notes(encoding, curator.budget),
            *label.limit_notes(plan.schema, limit),
            rows.count_note(count_margin),
            *rows.limit_notes(plan.schema),
        ),
        size=Size(size, count_margin),
    )
