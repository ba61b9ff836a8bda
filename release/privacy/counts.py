"""A few noisy tables of counts, for data too small to give useful rows.

After truncation a person has at most `max_rows` rows, and the cells come from the schema alone. The SQL
engine measures the tables together, with noise for that many rows.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy import choosing, domain, rows, sql
from release.privacy.accountant import RISK, Accountant
from release.privacy.accounting import Spend
from release.privacy.binning import Grouping, grouping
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
_COUNT = "SELECT COUNT(*) FROM t"
_BY_BINS = 6
# The share of rows that an average table may put in the wrong cell.
_GOOD = 0.05
_FAIR = 0.14


@dataclass(frozen=True)
class TablesPlan(Plan):
    counted: tuple[Grouping, ...]
    by: Grouping | None
    engine: sql.Plan
    # 19 times in 20, the noise on any one count is at most this.
    margin: int


@lru_cache(maxsize=64)
def _engine(sizes: tuple[int, ...], *, split: bool, max_rows: int, cost: Cost) -> sql.Plan:
    """On columns of that many codes, of which the last may `split` the others. The advisor asks often."""
    fields = tuple(
        Field(f"c{place}", Kind.INTEGER, required=True, minimum=0, maximum=size - 1)
        for place, size in enumerate(sizes)
    )
    catalogue, by = {"t": sql.Source("t", Schema(fields, max_rows=max_rows))}, f", {fields[-1].name}" * split
    keys = [each.name + by for each in fields[: len(fields) - split]]
    return sql.plan([sql.read(_COUNT + " GROUP BY " + each, catalogue) for each in keys], cost)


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
    codes = tuple(each.size for each in (*counted, by) if each)
    engine = _engine(codes, split=bool(by), max_rows=schema.max_rows, cost=Cost(cost.epsilon))
    margins = [forecast.margin or 0 for forecast in engine.forecasts]
    margin = int(max(margins))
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
        forecast=_forecast(schema, margins, cells),
        counted=counted,
        by=by,
        engine=engine,
        margin=margin,
    )


def _margin_sentence(margin: int) -> Message:
    if not margin:
        return Message("At least 19 times in 20, a count is exact.")
    return Message("19 times in 20, a count is within %(margin)s of the true count.", margin=f"{margin:,}")


def _forecast(schema: Schema, margins: Sequence[float], sizes: Sequence[int]) -> Forecast:
    # Laplace noise is on average about a third of its margin.
    misplaced = float(np.mean(np.multiply(margins, sizes))) / -math.log(RISK) / 2
    margin, cells, size = int(max(margins)), float(np.mean(sizes)), schema.approximate_rows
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
        sentences.append(Message("Fewer tables, fewer groups or more budget would make the counts clearer."))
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


def _released(answer: sql.Answer, counted: Grouping, by: Grouping | None) -> Ints:
    """Each cell's count and the ends of its interval, without the cells of blanks that are left out."""
    figures = np.array([answer.rows, answer.low, answer.high], dtype=np.float64).clip(0, domain.MAX_BOUND)
    shaped = figures.reshape(3, counted.size, -1)
    return shaped[:, : len(counted.labels), : len(by.labels) if by else 1].reshape(3, -1).astype(np.int64)


def draw(table: pl.DataFrame, plan: TablesPlan, accountant: Accountant, progress: Progress) -> Result:
    groupings = [each for each in (*plan.counted, plan.by) if each]
    fields, (source,) = [each.field for each in groupings], plan.engine.statements[0].sources
    kept = rows.truncate(table, plan.schema, fields)
    coded = pl.DataFrame({f"c{place}": each.codes(kept) for place, each in enumerate(groupings)})
    progress(0.5)
    # The engine keeps its own account of the same price.
    accountant.spend(plan.price)
    noisy = sql.measure({"t": sql.prepare(coded, source.schema)}, plan.engine, Spend(plan.cost))
    measurements = sql.fit(noisy)
    answers = [sql.answer(each, measurements) for each in plan.engine.statements]
    count, low, high = np.hstack(
        [_released(*each, plan.by) for each in zip(answers, plan.counted, strict=True)]
    )
    names = pl.DataFrame(
        [(each.field.name, *cell) for each in plan.counted for cell in _cells(each, plan.by)],
        schema={field.name: field.dtype for field in plan.columns if field.kind is Kind.TEXT},
        orient="row",
    )
    facts = {
        "tables": len(plan.counted),
        "table_epsilon": rounded(plan.price.amount / len(plan.counted)),
        "count_margin": plan.margin,
    }
    total = sql.answer(sql.read(_COUNT, {"t": source}), measurements)
    progress(1)
    released = names.with_columns(count=count, low=low, high=high)
    size = Size(total.rows[0][0], math.ceil(total.margin))
    return Result(released, facts=facts, notes=_notes(plan, fields), size=size)


def _notes(plan: TablesPlan, fields: Sequence[Field]) -> tuple[Message, ...]:
    notes = [
        Message(
            "Each line counts the rows in one group of one column. An empty group name stands for missing "
            "values. Where the lower end is 0, the group may have nobody in it."
        ),
        _margin_sentence(plan.margin),
        Message(
            "The tables were measured together and made to agree, with no count below 0. So empty groups "
            "come out a little too high, and the rest a little too low."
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
    covered = (released["low"].to_numpy() <= exact) & (exact <= released["high"].to_numpy())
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
            covered=f"{covered.sum():,}",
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
