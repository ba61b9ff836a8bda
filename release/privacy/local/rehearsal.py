"""`shuzha trial --method survey`: each unit of a file is a respondent, and each column a question."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy import choosing, domain, noise, rows
from release.privacy.accountant import Accountant
from release.privacy.cost import Cost
from release.privacy.local import planner
from release.privacy.local.accuracy import REACH
from release.privacy.local.design import Allocation, Design
from release.privacy.local.questions import PROTOCOLS, Kind, Question
from release.privacy.local.results import Estimate, Measure, estimate, ratio
from release.privacy.local.shist import SuccinctHistogram
from release.privacy.local.tallies import Sums
from release.privacy.method import Forecast, Method, Option, OptionKind, Plan, Quality, Result
from release.tables.progress import Progress
from release.tables.schema import Field, Schema

NAME = "survey"
TITLE = Message("Local survey")
SUMMARY = Message("Each unit randomizes its own answers, and only estimates are made from them.")
OPTIONS: tuple[Option, ...] = (
    choosing.COLUMNS,
    Option(
        "protocol",
        OptionKind.COLUMN,
        Message("Protocol"),
        Message("For the columns that it can carry. By default, the one with least variance."),
    ),
    Option(
        "allocation",
        OptionKind.COLUMN,
        Message("Sharing ε among questions"),
        Message("Either split or sample. By default, the one with less variance."),
    ),
)
MISSING = ""
Figures = dict[str, float | None]
_BLOCK = 50_000
_FIRST_CHARACTER = 0x4E00


@dataclass(frozen=True)
class SurveyPlan(Plan):
    design: Design


def _labels(field: Field) -> tuple[str, ...]:
    return (*field.categories, MISSING)[: domain.choices(field)]


def _questions(field: Field, protocol: str) -> list[Question]:
    """A number that may be blank takes a second question, on whether it is there."""
    if domain.is_numeric(field):
        low, high = domain.bounds(field)
        asked = [Question(Kind.NUMBER, field.name, minimum=low, maximum=high)]
        if protocol in asked[0].carriers:
            asked = [replace(asked[0], protocol=protocol)]
        return asked if field.required else [*asked, Question(Kind.YES_NO, field.name, ("yes", "no"))]
    if protocol == SuccinctHistogram.NAME:
        characters = tuple(chr(_FIRST_CHARACTER + code) for code in range(domain.choices(field)))
        return [Question(Kind.TEXT, field.name, characters, length=1, protocol=protocol)]
    question = Question(Kind.SINGLE, field.name, _labels(field))
    return [replace(question, protocol=protocol) if protocol in question.carriers else question]


def _named(name: str, value: Any, known: list[str]) -> str:
    spelled = str(value).lower().replace("-", "").replace("_", "").replace("meanest", "duchi")
    if spelled not in ("", "auto", *known):
        raise choosing.refuse("“%(key)s” must be one of: %(choices)s.", key=name, choices=", ".join(known))
    return spelled if spelled in known else ""


def plan(schema: Schema, cost: Cost, options: Mapping[str, Any]) -> SurveyPlan:
    given = choosing.given(options, OPTIONS)
    columns = choosing.columns(schema, given.get("columns"))
    protocol = _named("protocol", given.get("protocol", ""), list(PROTOCOLS))
    questions = [question for field in columns for question in _questions(field, protocol)]
    if protocol and not any(question.protocol for question in questions):
        raise choosing.refuse("The protocol “%(name)s” can carry none of the chosen columns.", name=protocol)
    design = Design.of(
        questions, [cost.epsilon], _named("allocation", given.get("allocation", ""), [*Allocation])
    )
    forecast = Forecast(Quality.UNKNOWN, ())
    if schema.approximate_rows:
        fewest = max(1, schema.approximate_rows // schema.max_rows)
        forecast = planner.forecast(design, margin=0.05, expected=fewest)
    chosen = {
        "columns": [field.name for field in columns],
        "protocol": protocol or "auto",
        "allocation": design.allocation.value,
    }
    return SurveyPlan(schema, Cost(cost.epsilon), columns, chosen, forecast, design)


def _answers(column: pl.Series, field: Field, question: Question) -> Any:
    """A blank that the schema rules out answers with the middle of the range, or a category at random."""
    if question.kind is Kind.YES_NO:
        return np.isnan(domain.to_offsets(column, field)).astype(np.int64)
    if question.kind is Kind.NUMBER:
        return np.nan_to_num(2 * domain.to_offsets(column, field) / (domain.width(field) or 1) - 1)[:, None]
    codes, choices = domain.to_codes(column, field), len(question.options)
    codes = np.where(codes < choices, codes, noise.uniform(choices, codes.size))
    if question.kind is Kind.TEXT:
        return np.column_stack(np.divmod(_FIRST_CHARACTER + codes, 256))
    return codes


def _collect(table: pl.DataFrame, plan: SurveyPlan) -> Sums:
    design, counts, tallies = plan.design, [], []
    drawn = noise.uniform(len(design.questions), table.height)
    for place, protocol in enumerate(design.protocols(design.epsilon)):
        question = design.questions[place]
        answers = _answers(table[question.text], plan.schema.field(question.text), question)
        if design.allocation is Allocation.SAMPLE:
            answers = answers[drawn == place]
        counts.append(len(answers))
        tallies.append(protocol.tally(protocol.randomize(answers)))
    return Sums(table.height, counts, tallies)


def _figures(row: Estimate) -> Figures:
    return {"value": row.value, "low": row.low, "high": row.high, "consistent": row.consistent}


def _too_few(low: float, high: float) -> Figures:
    return {"value": None, "low": low, "high": high, "consistent": None}


def _mean_of_present(field: Field, filled: Estimate, present: Estimate) -> Figures:
    """Blanks answered with the middle of the range, so the mean's distance from there is scaled back up."""
    half = domain.width(field) / 2
    middle, unit = domain.bounds(field)[0] + half, half or 1
    variances = (
        ((filled.high - filled.value) / unit / REACH) ** 2,
        ((present.high - present.value) / REACH) ** 2,
    )
    scaled = ratio((filled.value - middle) / unit, present.value, variances, 0)
    value, low, high = (middle + half * scaled).tolist()
    if half and scaled[2] - scaled[1] == 2:
        return _too_few(low, high)
    return _figures(Estimate("mean", Measure.MEAN, value, low, high, value))


def _of_column(field: Field, asked: list[tuple[Question, list[Estimate]]]) -> dict[str, Figures]:
    """Where nobody drew a question, there is no value, and the interval is the whole range."""
    question, found = asked[0][0], [estimates for _, estimates in asked]
    if domain.is_numeric(field):
        if not all(found):
            return {"mean": _too_few(*domain.bounds(field))}
        if field.required:
            return {"mean": _figures(found[0][0])}
        return {"mean": _mean_of_present(field, found[0][0], found[1][0])}
    by_option = {row.option: _figures(row) for row in found[0]}
    return {
        label: by_option.get(option, _too_few(0.0, 1.0))
        for option, label in zip(question.options, _labels(field), strict=True)
    }


def _notes(schema: Schema) -> tuple[Message, ...]:
    taking_part = Message(
        "Each respondent's answers are hidden at ε, but not that they took part: the number of respondents "
        "is exact. Shares and means are unbiased, so they can fall outside their range."
    )
    if schema.unit is None:
        return (taking_part,)
    one_row = Message(
        "Each value of “%(unit)s” is one respondent, who answers from one of their rows, drawn at random. "
        "So the estimates weigh units alike, however many rows they have.",
        unit=schema.unit,
    )
    return taking_part, one_row


def draw(table: pl.DataFrame, plan: SurveyPlan, accountant: Accountant, progress: Progress) -> Result:
    # Respondents randomize for themselves, each at the whole ε.
    accountant.spend(plan.price)
    design, respondents = plan.design, rows.limit(table, plan.schema.unit, 1)
    sums = _collect(respondents[:_BLOCK], plan)
    for block in respondents[_BLOCK:].iter_slices(_BLOCK):
        sums += _collect(block, plan)
    asked = list(zip(design.questions, estimate(design, {design.epsilon: sums}), strict=True))
    found = {
        field.name: _of_column(field, [pair for pair in asked if pair[0].text == field.name])
        for field in plan.columns
    }
    estimates = {
        name: {option: {key: row[key] for key in ("value", "low", "high")} for option, row in each.items()}
        for name, each in found.items()
    }
    listed = [
        {
            "column": field.name,
            "option": option,
            "measure": "mean" if domain.is_numeric(field) else "share",
            **row,
        }
        for field in plan.columns
        for option, row in found[field.name].items()
    ]
    used = zip(design.questions, design.menu[design.epsilon], strict=True)
    protocols = {question.text: name for question, name in used if question.kind is not Kind.YES_NO}
    progress(1)
    return Result(
        pl.DataFrame(listed, infer_schema_length=None),
        facts={"respondents": sums.respondents, "protocols": protocols},
        notes=_notes(plan.schema),
        document={"estimates": estimates},
    )


METHOD = Method(NAME, TITLE, SUMMARY, OPTIONS, plan, draw)
