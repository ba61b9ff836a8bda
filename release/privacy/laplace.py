"""Noise on each record: Laplace on numbers and dates, randomized response on categories.

The count takes a part of ε and the columns share the rest. A cell is noised at its column's part divided
by `max_rows`, over the whole width of its domain, so any change to one row costs at most the records' ε
over `max_rows`. `rows` explains why that protects a person.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy import choosing, domain, estimates, noise, ordering, rows
from release.privacy.accountant import Accountant, Mechanism, Price
from release.privacy.cost import Cost
from release.privacy.estimates import Interval, Sample
from release.privacy.method import Forecast, Method, Option, OptionKind, Plan, Quality, Result, Size
from release.privacy.wording import figure, percent, rounded
from release.tables.progress import Progress
from release.tables.schema import Field, Schema

NAME = "laplace"
TITLE = Message("Noise on each record")
SUMMARY = Message(
    "Adds noise to every number and swaps categories at random. It needs a large ε or very few columns. "
    "Estimates of each column's shares and mean come with it."
)
OPTIONS: tuple[Option, ...] = (
    choosing.COLUMNS,
    Option(
        "weights",
        OptionKind.WEIGHTS,
        Message("Column weights"),
        Message(
            "A column with weight 2 gets twice the ε of the others, and so less noise. The default is 1."
        ),
    ),
)

# Steps of the grid for numbers that are not whole. Even, so that the middle is on it.
_GRID = 2**32
# The part of a number's ε that hides whether it is missing.
_MISSING_PART = Fraction(1, 3)
_ESTIMATES = pl.Schema(
    dict.fromkeys(("column", "statistic", "category"), pl.String())
    | dict.fromkeys(("value", "low", "high"), pl.Float64())
)

Estimate = tuple[str, str, str | None, float, float, float]


@dataclass(frozen=True)
class Cell:
    """How one column of one row is noised: a number on a grid, an answer among choices, or both."""

    field: Field
    steps: int
    number_epsilon: Fraction
    choices: int
    answer_epsilon: Fraction

    @property
    def truth(self) -> float:
        return float(noise.truth_probability(self.choices, self.answer_epsilon)) if self.choices > 1 else 1.0

    @property
    def changed(self) -> float:
        """How often the answer comes out as another."""
        return (1 - self.truth) * (1 - 1 / self.choices)

    @property
    def deviation(self) -> float:
        """Of the noise on the number, as a share of the column's range."""
        return noise.laplace_deviation(self.steps, self.number_epsilon) / max(self.steps, 1)


@dataclass(frozen=True)
class LaplacePlan(Plan):
    count_epsilon: Fraction
    cells: tuple[Cell, ...]


def plan(schema: Schema, cost: Cost, options: Mapping[str, Any]) -> LaplacePlan:
    asked = choosing.given(options, OPTIONS)
    columns = choosing.columns(schema, asked.get("columns"))
    weights = choosing.weights(columns, asked.get("weights"))
    count_epsilon = rows.count_epsilon(schema, Fraction(cost.epsilon))
    # A column that can hold only one value gives nothing away, and needs none of ε.
    varying = {field.name: weights[field.name] for field in columns if not _is_constant(field)}
    parts = noise.split((Fraction(cost.epsilon) - count_epsilon) / schema.max_rows, varying)
    cells = tuple(_cell(field, parts.get(field.name, Fraction(0))) for field in columns)
    return LaplacePlan(
        schema=schema,
        cost=Cost(cost.epsilon),
        columns=columns,
        options={"columns": [field.name for field in columns], "weights": weights},
        forecast=_forecast(schema, cells).without_delta(cost),
        count_epsilon=count_epsilon,
        cells=cells,
    )


def _is_constant(field: Field) -> bool:
    if domain.is_numeric(field):
        return field.required and domain.width(field) == 0
    return domain.choices(field) == 1


def _cell(field: Field, epsilon: Fraction) -> Cell:
    if not domain.is_numeric(field):
        return Cell(field, 0, Fraction(0), domain.choices(field), epsilon)
    width = domain.width(field)
    steps = int(width) if domain.is_whole(field) or width == 0 else _GRID
    if field.required:
        return Cell(field, steps, epsilon, 1, Fraction(0))
    # A missing value stands at the middle, so the grid must have one.
    steps *= 1 + steps % 2
    missing = epsilon * _MISSING_PART if steps else epsilon
    return Cell(field, steps, epsilon - missing, 2, missing)


def draw(table: pl.DataFrame, plan: LaplacePlan, accountant: Accountant, progress: Progress) -> Result:
    truncated = rows.truncate(table, plan.schema, plan.columns)
    whole = accountant.at(plan.price)
    size = rows.noisy_count(truncated, accountant.at(Price(plan.count_epsilon, rows=whole.rows)))
    plan.check_room(size)
    records = rows.resize(truncated, size)
    sample = Sample(size, rows.count_margin(plan.schema, plan.count_epsilon, risk=estimates.COUNT_RISK))
    columns, found = [], []
    for done, cell in enumerate(plan.cells, start=1):
        release = _release_numbers if domain.is_numeric(cell.field) else _release_categories
        column, column_estimates = release(records[cell.field.name], cell, sample, whole)
        columns.append(column)
        found += column_estimates
        progress(done / len(plan.cells))
    return Result(
        rows=ordering.mend(pl.DataFrame(columns), ordering.pairs(plan.schema, plan.columns)),
        extras={"estimates": pl.DataFrame(found, schema=_ESTIMATES, orient="row")},
        facts=_facts(plan),
        notes=_notes(plan),
        size=Size(size, rows.count_margin(plan.schema, plan.count_epsilon)),
    )


def _release_categories(
    column: pl.Series, cell: Cell, sample: Sample, whole: Mechanism
) -> tuple[pl.Series, list[Estimate]]:
    field = cell.field
    answers = domain.to_codes(column, field)
    if field.required:
        answers = np.where(answers < cell.choices, answers, noise.uniform(cell.choices, sample.size))
    reports = whole.with_per_row(cell.answer_epsilon).respond(answers, cell.choices)

    padded_with = np.full(cell.choices, 1 / cell.choices if field.required else 0.0)
    padded_with[len(field.categories) :] = 1
    shares = estimates.shares(reports, padded_with, cell.truth, sample)
    found = [
        _estimate(field, "missing" if category is None else "share", category, share)
        for category, share in zip([*field.categories, None], shares, strict=False)
    ]
    return domain.from_codes(reports, field), found


def _release_numbers(
    column: pl.Series, cell: Cell, sample: Sample, whole: Mechanism
) -> tuple[pl.Series, list[Estimate]]:
    field, width = cell.field, domain.width(cell.field)
    offsets = domain.to_offsets(column, field)
    missing = np.isnan(offsets)
    stand_in = noise.uniform(cell.steps + 1, sample.size) if field.required else cell.steps // 2
    grid = np.rint(np.nan_to_num(offsets) / (width or 1) * cell.steps).astype(np.int64)
    grid = np.where(missing, stand_in, np.clip(grid, 0, cell.steps))
    if cell.steps:
        grid = whole.with_per_row(cell.number_epsilon).add_noise(grid, cell.steps)
    reports = grid / max(cell.steps, 1)

    released, found = reports * width, []
    if field.required:
        mean = estimates.mean(reports, cell.deviation, sample)
    else:
        blank = whole.with_per_row(cell.answer_epsilon).respond(missing.astype(np.int64), 2)
        released[blank == 1] = np.nan
        mean = estimates.mean_of_present(reports, cell.deviation, blank, cell.truth, sample)
        share = estimates.shares(blank, np.array([0.0, 1.0]), cell.truth, sample)[1]
        found.append(_estimate(field, "missing", None, share))
    low = domain.bounds(field)[0]
    mean = Interval(low + mean.value * width, low + mean.low * width, low + mean.high * width)
    statistic = "mean_days_since_1970" if field.dtype == pl.Date else "mean"
    return domain.from_offsets(released, field), [_estimate(field, statistic, None, mean), *found]


def _estimate(field: Field, statistic: str, category: str | None, interval: Interval) -> Estimate:
    return field.name, statistic, category, interval.value, interval.low, interval.high


def _damage(cell: Cell) -> float:
    """From 0 to 1. Real values fill a part of their range, so noise of a third of it leaves nothing."""
    return min(max(3 * cell.deviation, 1 - cell.truth), 1.0)


def _forecast(schema: Schema, cells: tuple[Cell, ...]) -> Forecast:
    noised = [cell for cell in cells if not _is_constant(cell.field)] or list(cells)
    damage = sum(map(_damage, noised)) / len(noised)
    if damage <= 0.06:
        quality = Quality.GOOD
        sentences = [
            Message(
                "Rows will stay close to the true records, so most analyses will work. For the same reason, "
                "they give the people in them little protection."
            )
        ]
    elif damage <= 0.25:
        quality = Quality.FAIR
        sentences = [
            Message(
                "Rows will be blurred. Broad patterns will show, but relations between columns will look "
                "weaker than they are, and rare values more common."
            )
        ]
    else:
        quality = Quality.POOR
        sentences = [
            Message(
                "At this cost, noise on each record leaves rows that are close to random. Do not count them "
                "or study relations in them."
            )
            if damage > 0.6
            else Message(
                "Noise will distort the rows badly. Counts and relations taken from them will mislead."
            ),
            Message(
                "The method “adaptive” gives far better rows at the same cost. If you need only a "
                "few shares or means, release just those columns and use the estimates that come with them."
            ),
        ]
    sentences += _noise_sentences(cells)
    sentences.append(_estimate_sentence(schema, noised))
    return Forecast(quality, tuple(sentences))


def _noise_sentences(cells: tuple[Cell, ...]) -> list[Message]:
    sentences = []
    if numbers := [cell for cell in cells if cell.steps]:
        worst = max(numbers, key=lambda cell: cell.deviation)
        sentences.append(
            Message(
                "Among numbers and dates, “%(name)s” gets the most noise: typically ±%(noise)s, on a range "
                "of %(width)s. Values pushed past a bound are set to that bound.",
                name=worst.field.label,
                noise=figure(worst.deviation * domain.width(worst.field)),
                width=f"{domain.width(worst.field):,.15g}",
            )
        )
    if answers := [cell for cell in cells if cell.choices > 1]:
        worst = max(answers, key=lambda cell: cell.changed)
        sentences.append(
            Message(
                "Categories and blanks are swapped at random, most often in “%(name)s”: %(share)s of rows.",
                name=worst.field.label,
                share=percent(worst.changed),
            )
        )
    return sentences


def _estimate_sentence(schema: Schema, cells: list[Cell]) -> Message:
    def error(cell: Cell, size: int) -> float:
        stray = (1 - cell.truth) / cell.choices
        return 2 * max(cell.deviation, math.sqrt(stray * (1 - stray)) / cell.truth) / math.sqrt(size)

    size = schema.approximate_rows or 10_000
    spread = float(np.median([error(cell, size) for cell in cells]))
    typical = percent(max(spread, 0.001))
    if spread >= 0.5:
        return Message(
            "With %(rows)s rows, even the estimates would say nothing about a typical column.",
            rows=f"{size:,}",
        )
    if schema.approximate_rows:
        return Message(
            "With about %(rows)s rows, the estimates of a typical column will be within %(error)s of its "
            "full range.",
            rows=f"{size:,}",
            error=typical,
        )
    return Message(
        "The number of rows is not known. With %(rows)s rows, the estimates of a typical column would be "
        "within %(error)s of its full range; four times the rows halve that.",
        rows=f"{size:,}",
        error=typical,
    )


def _facts(plan: LaplacePlan) -> dict[str, Any]:
    by_name = {cell.field.name: cell for cell in plan.cells}
    return {
        "epsilon_split": {
            "count": rounded(plan.count_epsilon),
            "records": rounded(Fraction(plan.cost.epsilon) - plan.count_epsilon),
        },
        "row_count_margin": rows.count_margin(plan.schema, plan.count_epsilon),
        "column_epsilon": {
            name: rounded((cell.number_epsilon + cell.answer_epsilon) * plan.schema.max_rows)
            for name, cell in by_name.items()
        },
        "noise_deviation": {
            name: rounded(cell.deviation * domain.width(cell.field))
            for name, cell in by_name.items()
            if cell.steps
        },
        "change_probability": {
            name: rounded(cell.changed) for name, cell in by_name.items() if cell.choices > 1
        },
    }


def _notes(plan: LaplacePlan) -> tuple[Message, ...]:
    notes = [
        Message("Every cell carries noise, and the rows are shuffled. No row is a fact about anyone."),
        *_noise_sentences(plan.cells),
        Message(
            "Shares and means counted from the rows are distorted by the noise. The table “estimates” "
            "corrects for it, and gives intervals that hold the true figure 19 times in 20."
        ),
        rows.count_note(rows.count_margin(plan.schema, plan.count_epsilon)),
        *rows.limit_notes(plan.schema),
    ]
    if any(field.required for field in plan.columns):
        notes.append(
            Message("Any blank in a required column was filled in at random, and counts so in the estimates.")
        )
    return tuple(notes)


METHOD = Method(NAME, TITLE, SUMMARY, OPTIONS, plan, draw, across_units=True)
