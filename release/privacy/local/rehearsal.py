"""`shuzha trial --method survey`: each unit of a file is a respondent, and each column a question."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from gateway.messages import Message
from release.privacy import choosing, domain, noise, rows
from release.privacy.accountant import Accountant
from release.privacy.cost import Cost
from release.privacy.local import distortion, narrowing, planner
from release.privacy.local.accuracy import REACH
from release.privacy.local.design import Allocation, Design
from release.privacy.local.questions import OTHER, PROTOCOLS, Kind, Question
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
    Option(
        "distortion",
        OptionKind.TEXT,
        Message("Tolerated distortion"),
        Message("Such as 0.2. The least ε that gives it is spent, up to the ε that is given."),
    ),
    Option(
        "first_group",
        OptionKind.INTEGER,
        Message("First group, in percent"),
        Message("Its reports narrow the ranges and options for the rest. By default there is one round."),
    ),
)
MISSING = ""
Figures = dict[str, float | None]
_BLOCK = 50_000
_FIRST_CHARACTER = 0x4E00


@dataclass(frozen=True)
class SurveyPlan(Plan):
    design: Design
    # In percent; 0 for one round.
    first_group: int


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


def _number(value: Any) -> float:
    try:
        return float(str(value))
    except ValueError:
        return math.nan


def plan(schema: Schema, cost: Cost, options: Mapping[str, Any]) -> SurveyPlan:
    given = choosing.given(options, OPTIONS)
    columns = choosing.columns(schema, given.get("columns"))
    protocol = _named("protocol", given.get("protocol", ""), list(PROTOCOLS))
    questions = [question for field in columns for question in _questions(field, protocol)]
    if protocol and not any(question.protocol for question in questions):
        raise choosing.refuse("The protocol “%(name)s” can carry none of the chosen columns.", name=protocol)
    allocation = _named("allocation", given.get("allocation", ""), [*Allocation])
    chosen: dict[str, Any] = {}
    if "distortion" in given:
        chosen["distortion"] = _number(given["distortion"])
        design = distortion.design(questions, [cost.epsilon], allocation, chosen["distortion"])
    else:
        design = Design.of(questions, [cost.epsilon], allocation)
    if "first_group" in given:
        chosen["first_group"] = choosing.integer("first_group", given["first_group"], low=1, high=50)
        narrowing.check(design.questions)
    forecast = Forecast(Quality.UNKNOWN, ())
    if schema.approximate_rows:
        fewest = max(1, schema.approximate_rows // schema.max_rows)
        forecast = planner.forecast(design, margin=0.05, expected=fewest)
    chosen |= {
        "columns": [field.name for field in columns],
        "protocol": protocol or "auto",
        "allocation": design.allocation.value,
    }
    return SurveyPlan(
        schema, Cost(design.epsilon), columns, chosen, forecast, design, chosen.get("first_group", 0)
    )


def _answers(column: pl.Series, field: Field, question: Question) -> Any:
    """A blank that the schema rules out answers with the middle of the range, or a category at random."""
    if question.kind is Kind.YES_NO:
        return np.isnan(domain.to_offsets(column, field)).astype(np.int64)
    if question.edges:
        # A blank says nothing of how high amounts go.
        offsets = np.nan_to_num(domain.to_offsets(column, field))
        return np.searchsorted(question.edges[1:-1], question.edges[0] + offsets)
    if question.kind is Kind.NUMBER:
        scaled = 2 * domain.to_offsets(column, field) / (question.maximum - question.minimum or 1) - 1
        return np.nan_to_num(scaled).clip(-1, 1)[:, None]
    codes, choices = domain.to_codes(column, field), domain.choices(field)
    codes = np.where(codes < choices, codes, noise.uniform(choices, codes.size))
    if question.narrowed:
        places = {option: place for place, option in enumerate(question.options)}
        return np.array([places.get(label, len(places) - 1) for label in _labels(field)])[codes]
    if question.kind is Kind.TEXT:
        return np.column_stack(np.divmod(_FIRST_CHARACTER + codes, 256))
    return codes


def _collect(table: pl.DataFrame, schema: Schema, design: Design) -> Sums:
    counts, tallies = [], []
    drawn = noise.uniform(len(design.questions), table.height)
    for place, protocol in enumerate(design.protocols(design.epsilon)):
        question = design.questions[place]
        answers = _answers(table[question.text], schema.field(question.text), question)
        if design.allocation is Allocation.SAMPLE:
            answers = answers[drawn == place]
        counts.append(len(answers))
        tallies.append(protocol.tally(protocol.randomize(answers)))
    return Sums(table.height, counts, tallies)


def _ask(table: pl.DataFrame, schema: Schema, design: Design) -> list[list[Estimate]]:
    sums = _collect(table[:_BLOCK], schema, design)
    for block in table[_BLOCK:].iter_slices(_BLOCK):
        sums += _collect(block, schema, design)
    return estimate(design, {design.epsilon: sums})


def _interview(table: pl.DataFrame, plan: SurveyPlan) -> tuple[Design, list[list[Estimate]]]:
    """The last design, and its estimates. An option that was dropped keeps the first group's."""
    if not plan.first_group:
        return plan.design, _ask(table, plan.schema, plan.design)
    is_early = noise.uniform(100, table.height) < plan.first_group
    early = _ask(table.filter(is_early), plan.schema, narrowing.first(plan.design))
    rest = table.filter(~is_early)
    design = narrowing.second(plan.design, early, asked=table.height - rest.height, rest=rest.height)
    return design, [
        [*before, *(row for row in after if row.option != OTHER)]
        if question.narrowed and question.options
        else after
        for question, before, after in zip(
            design.questions, early, _ask(rest, plan.schema, design), strict=True
        )
    ]


def _figures(row: Estimate) -> Figures:
    return {"value": row.value, "low": row.low, "high": row.high, "consistent": row.consistent}


def _too_few(low: float, high: float) -> Figures:
    return {"value": None, "low": low, "high": high, "consistent": None}


def _mean_of_present(question: Question, filled: Estimate, present: Estimate) -> Figures:
    """Blanks answered with the middle of the range, so the mean's distance from there is scaled back up."""
    half = (question.maximum - question.minimum) / 2
    middle, unit = question.minimum + half, half or 1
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
        return {"mean": _mean_of_present(question, found[0][0], found[1][0])}
    by_option = {row.option: _figures(row) for row in found[0]}
    options = question.options if question.kind is Kind.TEXT else _labels(field)
    return {
        label: by_option.get(option, _too_few(0.0, 1.0))
        for option, label in zip(options, _labels(field), strict=True)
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
    respondents = rows.limit(table, plan.schema.unit, 1)
    design, answered = _interview(respondents, plan)
    asked = list(zip(design.questions, answered, strict=True))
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
    narrowed = {each.text: [*each.options] or each.maximum for each in design.questions if each.narrowed}
    progress(1)
    return Result(
        pl.DataFrame(listed, infer_schema_length=None),
        facts={"respondents": respondents.height, "protocols": protocols}
        | ({"narrowed": narrowed} if plan.first_group else {}),
        notes=(*_notes(plan.schema), *narrowing.notes(design)),
        document={"estimates": estimates},
    )


METHOD = Method(NAME, TITLE, SUMMARY, OPTIONS, plan, draw)
