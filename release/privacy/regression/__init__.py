"""Regressions on true rows, with intervals. The argument is in docs/privacy/regressions.md.

`parse` and `plan` use public facts. Only `draw` sees true rows. `findings` judges what it drew.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from gateway.messages import Message
from release.privacy import choosing, sql
from release.privacy.accountant import Accountant
from release.privacy.cost import Cost
from release.privacy.method import Method, Option, OptionKind, Result
from release.privacy.regression import findings, newton
from release.privacy.regression.formula import MODELS, parse
from release.privacy.regression.intervals import Estimates
from release.privacy.regression.planning import Plan, notes, plan
from release.privacy.regression.terms import Model
from release.privacy.regression.units import Units
from release.tables.progress import Progress
from release.tables.schema import Schema

__all__ = ["METHOD", "MODELS", "Model", "Plan", "draw", "notes", "parse", "plan"]

OPTIONS = (
    Option("formula", OptionKind.TEXT, Message("Formula"), Message("Such as hours ~ age + sex.")),
    Option(
        "model",
        OptionKind.CHOICE,
        Message("Kind of regression"),
        Message("Logistic if the outcome has two values, and otherwise linear."),
        (("linear", Message("Linear")), ("logistic", Message("Logistic"))),
    ),
    Option("where", OptionKind.FILTER, Message("Filter"), Message("Only some of the rows")),
    Option(
        "coefficients",
        OptionKind.TEXT,
        Message("Your own coefficients"),
        Message("One to a line, such as age = 0.3 or sex[Male] = -2. A coefficient of 0 says “no effect”."),
    ),
)


def draw(prepared: pl.DataFrame, planned: Plan, accountant: Accountant) -> Estimates:
    """`prepared` is the table as `sql.prepare` makes it."""
    return newton.descend(
        planned.model, Units.of_prepared(planned.model, prepared), planned.price, accountant
    )


def _plan_trial(schema: Schema, cost: Cost, options: Mapping[str, Any]) -> Plan:
    asked = choosing.given(options, OPTIONS)
    found = plan(parse(schema, asked.get("formula"), asked.get("model"), asked.get("where")), cost)
    own = findings.own(found.model, asked.get("coefficients", {}))
    return replace(
        found, options=found.options | {"coefficients": {name: own[name]["value"] for name in own}}
    )


def _trial(table: pl.DataFrame, planned: Plan, accountant: Accountant, progress: Progress) -> Result:
    model, own = planned.model, findings.own(planned.model, planned.options["coefficients"])
    stored = findings.coefficients(model, draw(sql.prepare(table, planned.schema), planned, accountant))
    rows = [row | {"reason": row["reason"] and str(row["reason"])} for row in findings.judged(stored, own)]
    document = {"model": planned.options["model"], "coefficients": rows}
    return Result(pl.DataFrame(stored), notes=tuple(notes(model)), document=document)


METHOD = Method(
    "regression",
    Message("Check a regression"),
    Message("Coefficients from the true rows, with intervals that allow for the noise."),
    OPTIONS,
    _plan_trial,
    _trial,
    concentrated=True,
    across_units=True,
)
