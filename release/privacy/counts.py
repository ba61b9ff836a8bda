"""A few noisy tables of counts, for data too small to give useful rows.

After truncation a person has at most `max_rows` rows, and each row adds 1 to at most one cell of each table.
The cells come from the schema alone, so Laplace noise at that sensitivity, with an equal part of ε for each
table, gives ε in all. Everything else is computed from the noisy counts.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy import choosing, domain, rows
from release.privacy.accountant import Accountant
from release.privacy.comparison import furthest, report
from release.privacy.cost import Cost
from release.privacy.domain import Floats, Ints
from release.privacy.method import Forecast, Method, Option, OptionKind, Plan, Quality, Result, Size
from release.privacy.wording import percent, rounded
from release.tables.progress import Progress
from release.tables.schema import Field, Kind, Schema

NAME = "tables"
TITLE = Message("A few noisy tables")
SUMMARY = Message(
    "Counts the rows in each group of a few columns, and gives each count a margin of error. It releases no "
    "rows, and works on data that is too small for the other methods."
)
OPTIONS: tuple[Option, ...] = (
    replace(
        choosing.COLUMNS,
        help=Message("Each column gets a table; all of them by default. Fewer tables get less noise each."),
    ),
    Option(
        "by",
        OptionKind.COLUMN,
        Message("Split by"),
        Message("Splits every table by this column too. The noise stays the same, but counts get smaller."),
    ),
)

MAX_CELLS = 10_000
_BINS = 12
_BY_BINS = 6
# The share of rows that an average table may put in the wrong cell.
_GOOD = 0.05
_FAIR = 0.14


@dataclass(frozen=True)
class Grouping:
    """A column's public groups. Missing, where allowed, is the last, and its label is None."""

    field: Field
    labels: tuple[str | None, ...]
    # Offsets at which the bins of a number or date start.
    starts: tuple[float, ...] = ()

    def codes(self, table: pl.DataFrame) -> Ints:
        """A blank in a required column gets the position after the last group."""
        column = table[self.field.name]
        if self.starts:
            offsets = domain.to_offsets(column, self.field)
            bins = np.searchsorted(self.starts, offsets, side="right") - 1
            return np.where(np.isnan(offsets), len(self.starts), bins)
        # A filter that lists numbers or dates makes them categories, which true rows still hold as values.
        names = pl.Series(self.field.categories)
        if column.dtype == pl.Date:
            names = names.str.to_date()
        elif column.dtype.is_numeric():
            names = names.cast(column.dtype)
        else:
            column = column.cast(pl.String)
        codes = column.replace_strict(names, range(len(names)), default=len(names), return_dtype=pl.Int64)
        return codes.cast(pl.Int64).to_numpy()


@dataclass(frozen=True)
class TablesPlan(Plan):
    counted: tuple[Grouping, ...]
    by: Grouping | None
    # 19 times in 20, the noise on a count is at most this.
    margin: int


def grouping(field: Field, bins: int = _BINS) -> Grouping:
    missing = () if field.required else (None,)
    if not domain.is_numeric(field):
        return Grouping(field, (*field.categories, *missing))
    width, whole = domain.width(field), domain.is_whole(field)
    if width == 0 or (whole and width < _BINS):
        starts = [float(start) for start in range(int(width) + 1)]
    elif field.kind is Kind.DATE and width > 31 * bins / 4:
        starts = _calendar_starts(field, bins)
    else:
        starts = domain.round_starts(field, width / bins).tolist()
    labels = [_span(field, start, after) for start, after in itertools.zip_longest(starts, starts[1:])]
    return Grouping(field, (*labels, *missing), tuple(starts))


def _calendar_starts(field: Field, bins: int) -> list[float]:
    """Whole months, quarters or years, which is how people ask about dates."""
    first = date.fromisoformat(domain.show(field, 0))
    last = first + timedelta(domain.width(field))
    low, high = (12 * day.year + day.month - 1 for day in (first, last))
    steps = (1, 3, 6, *(12 * factor * 10**power for power in range(5) for factor in (1, 2, 5)))
    step = next(step for step in steps if high // step - low // step < bins)
    months = range((low // step + 1) * step, high + 1, step)
    return [0.0, *(float((date(month // 12, month % 12 + 1, 1) - first).days) for month in months)]


def _span(field: Field, start: float, after: float | None) -> str:
    first = domain.show(field, start)
    if after is not None and not domain.is_whole(field):
        return f"{first} ~ <{domain.show(field, after)}"
    last = domain.show(field, domain.width(field) if after is None else after - 1)
    return first if first == last else f"{first} ~ {last}"


def plan(schema: Schema, cost: Cost, options: Mapping[str, Any]) -> TablesPlan:
    asked = choosing.given(options, OPTIONS)
    by = None
    if "by" in asked:
        if not isinstance(asked["by"], str):
            raise choosing.refuse("“by” must be the name of one column.")
        by = grouping(choosing.columns(schema, [asked["by"]])[0], _BY_BINS)
    chosen = choosing.columns(schema, asked.get("columns"))
    counted = tuple(grouping(field) for field in chosen if by is None or field != by.field)
    if not counted:
        raise choosing.refuse(
            "The tables are split by “%(name)s”. Choose another column to count.",
            name=schema.label(asked["by"]),
        )
    cells = [len(each.labels) * (len(by.labels) if by else 1) for each in counted]
    if sum(cells) > MAX_CELLS:
        raise choosing.refuse(
            "These tables would hold %(cells)s counts, and the limit is %(limit)s. The largest is that "
            "of “%(name)s”. Choose fewer columns, or columns with fewer categories.",
            cells=f"{sum(cells):,}",
            limit=f"{MAX_CELLS:,}",
            name=counted[cells.index(max(cells))].field.label,
        )
    part = Fraction(cost.epsilon) / len(counted)
    margin = rows.count_margin(schema, part)
    texts = [Field("column", Kind.TEXT, required=True), Field("value", Kind.TEXT)]
    texts += [Field("by", Kind.TEXT, title=by.field.label)] if by else []
    figures = [
        Field(name, Kind.INTEGER, required=True, minimum=0, maximum=domain.MAX_BOUND)
        for name in ("count", "low", "high")
    ]
    return TablesPlan(
        schema=schema,
        cost=Cost(cost.epsilon),
        columns=(*texts, *figures),
        options={"columns": [each.field.name for each in counted]} | ({"by": by.field.name} if by else {}),
        forecast=_forecast(schema, part, margin, float(np.mean(cells))),
        counted=counted,
        by=by,
        margin=margin,
    )


def _margin_sentence(margin: int) -> Message:
    if not margin:
        return Message("At least 19 times in 20, a count is exact.")
    return Message("19 times in 20, a count is within %(margin)s of the true count.", margin=f"{margin:,}")


def _forecast(schema: Schema, part: Fraction, margin: int, cells: float) -> Forecast:
    rate = float(part / schema.max_rows)
    mean_noise = 2 * math.exp(-rate) / -math.expm1(-2 * rate)
    misplaced, size = cells * mean_noise / 2, schema.approximate_rows
    if not size:
        needed = Message(
            "The number of rows is not known, so there is no grade. Good tables take about %(good)s rows, "
            "and fair ones about %(fair)s.",
            good=f"{math.ceil(max(misplaced / _GOOD, 1)):,}",
            fair=f"{math.ceil(max(misplaced / _FAIR, 1)):,}",
        )
        return Forecast(Quality.UNKNOWN, (_margin_sentence(margin), needed))
    quality, sentences = Quality.of(misplaced / size, _GOOD, _FAIR), [_margin_sentence(margin)]
    if margin >= size:
        sentences.append(Message("That is no less than all the %(size)s rows declared.", size=f"{size:,}"))
    elif margin:
        sentences.append(
            Message(
                "That is %(share)s of the %(size)s rows declared. An average count is about %(typical)s.",
                share=percent(margin / size),
                size=f"{size:,}",
                typical=f"{size / cells:,.0f}",
            )
        )
    if quality is not Quality.GOOD:
        sentences.append(Message("Fewer tables, fewer groups or a larger ε would make the counts clearer."))
    return Forecast(quality, tuple(sentences))


def _tally(table: pl.DataFrame, plan: TablesPlan) -> list[Ints]:
    """Each table's exact counts, in the order of `_cells`."""
    splits = len(plan.by.labels) if plan.by else 1
    split = plan.by.codes(table) if plan.by else np.zeros(table.height, dtype=np.int64)
    tallies = []
    for each in plan.counted:
        codes = each.codes(table)
        inside = (codes < len(each.labels)) & (split < splits)
        tallies.append(np.bincount((codes * splits + split)[inside], minlength=len(each.labels) * splits))
    return tallies


def _cells(counted: Grouping, by: Grouping | None) -> list[tuple[str | None, ...]]:
    return list(itertools.product(counted.labels, *([by.labels] if by else [])))


def draw(table: pl.DataFrame, plan: TablesPlan, accountant: Accountant, progress: Progress) -> Result:
    fields = [each.field for each in (*plan.counted, plan.by) if each]
    exact = np.concatenate(_tally(rows.truncate(table, plan.schema, fields), plan))
    progress(0.5)
    noisy = accountant.at(plan.price).add_noise(exact, len(plan.counted))
    count = noisy.clip(0, domain.MAX_BOUND)
    names = pl.DataFrame(
        [(each.field.name, *cell) for each in plan.counted for cell in _cells(each, plan.by)],
        schema={field.name: field.dtype for field in plan.columns if field.kind is Kind.TEXT},
        orient="row",
    )
    released = names.with_columns(
        count=count,
        low=(count - plan.margin).clip(0),
        high=(count + plan.margin).clip(0, domain.MAX_BOUND),
    )
    facts = {
        "tables": len(plan.counted),
        "table_epsilon": rounded(plan.price.amount / len(plan.counted)),
        "count_margin": plan.margin,
    }
    progress(1)
    return Result(released, facts=facts, notes=_notes(plan, fields), size=_size(noisy, plan))


def _size(noisy: Ints, plan: TablesPlan) -> Size:
    """Every table counts the rows once. Those with fewer cells do so with less noise, and weigh more."""
    cells = np.array([len(_cells(each, plan.by)) for each in plan.counted])
    totals = np.add.reduceat(noisy.astype(float), np.cumsum(cells) - cells)
    margin = math.ceil(plan.margin / math.sqrt((1 / cells).sum()))
    return Size(max(round(np.average(totals, weights=1 / cells)), 0), margin)


def _notes(plan: TablesPlan, fields: Sequence[Field]) -> tuple[Message, ...]:
    notes = [
        Message(
            "Each line counts the rows in one group of one column. An empty group name stands for missing "
            "values. Where the lower end is 0, the group may have nobody in it."
        ),
        _margin_sentence(plan.margin),
        Message(
            "Each count has noise of its own, so the tables add up to different totals. Counts below 0 are "
            "shown as 0, so a sum of many small counts comes out too high."
        ),
    ]
    if plan.by:
        notes.append(Message("Each table is split by the groups of “%(name)s”.", name=plan.by.field.label))
    if any(field.required for field in fields):
        notes.append(Message("A row that is blank in a required column is left out of that column's counts."))
    return (*notes, *rows.limit_notes(plan.schema))


def review(true: pl.DataFrame, released: pl.DataFrame, plan: TablesPlan) -> dict[str, Any]:
    """As `comparison.compare`, and like it not private. `released_rows` is the total of an average table."""
    exact = _tally(true, plan)
    noisy = np.split(released["count"].to_numpy(), np.cumsum([len(each) for each in exact])[:-1])
    columns = [
        _compared(each, plan.by, *sides) for each, *sides in zip(plan.counted, exact, noisy, strict=True)
    ]
    quality, sentences = Quality.UNKNOWN, [Message("The dataset has no rows to compare the release with.")]
    if true.height:
        quality, sentences = _judge(columns, np.concatenate(exact), released, plan)
    return report(quality, sentences, true.height) | {
        "released_rows": round(float(np.mean([each.sum(dtype=float) for each in noisy]))),
        "columns": columns,
    }


def _shares(counts: Ints) -> Floats:
    return counts / max(counts.sum(dtype=float), 1)


def _compared(counted: Grouping, by: Grouping | None, exact: Ints, noisy: Ints) -> dict[str, Any]:
    labels = [" / ".join(part or "—" for part in cell) if by else cell[0] for cell in _cells(counted, by)]
    before, after = _shares(exact), _shares(noisy)
    # A table of zeros has no shares, and misplaces every row.
    distance = float(np.abs(before - after).sum() / 2) if exact.any() == noisy.any() else 1.0
    return {
        "name": counted.field.name,
        "title": counted.field.label,
        "distance": round(distance, 6),
        "bins": [
            {"label": label, "true": round(true, 6), "released": round(released, 6)}
            for label, true, released in zip(labels, before.tolist(), after.tolist(), strict=True)
        ],
    }


def _judge(
    columns: list[dict[str, Any]], exact: Ints, released: pl.DataFrame, plan: TablesPlan
) -> tuple[Quality, list[Message]]:
    distance = float(np.mean([column["distance"] for column in columns]))
    errors = np.abs(released["count"].to_numpy() - exact)
    # Shares can be right while every count is wrong, as when the row limit drops many rows.
    quality = Quality.of(max(distance, errors.sum(dtype=float) / max(2 * exact.sum(), 1)), _GOOD, _FAIR)
    verdicts = {
        Quality.GOOD: Message("The counts are close to the true ones."),
        Quality.FAIR: Message("The large counts are about right, but the small ones are not."),
        Quality.POOR: Message("The counts are far from the true ones and would mislead."),
    }
    sentences = [
        verdicts[quality],
        Message(
            "An average count is off by %(mean)s, and the worst by %(worst)s.",
            mean=f"{errors.mean():,.1f}",
            worst=f"{errors.max():,}",
        ),
        Message(
            "%(covered)s of the %(cells)s true counts lie within their stated margins.",
            covered=f"{(errors <= plan.margin).sum():,}",
            cells=f"{len(exact):,}",
        ),
    ]
    if len(columns) > 1:
        worst = max(columns, key=lambda column: column["distance"])
        sentences.append(furthest(worst["title"], worst["distance"]))
    if plan.schema.unit is not None:
        sentences.append(
            Message(
                "The true counts include rows beyond the limit of %(limit)s for each “%(unit)s”, which the "
                "release leaves out.",
                limit=plan.schema.max_rows,
                unit=plan.schema.label(plan.schema.unit),
            )
        )
    return quality, sentences


METHOD = Method(NAME, TITLE, SUMMARY, OPTIONS, plan, draw, across_units=True, review=review)
