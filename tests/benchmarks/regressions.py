"""How often a checked regression's intervals hold the true rows' coefficients, and how wide they are."""

import time

import numpy as np

from release.privacy import regression, sql
from release.privacy.accountant import Accountant
from release.privacy.cost import Cost
from release.tables.schema import Schema
from tests.benchmarks.accuracy import load
from tests.release.privacy.regression import samples
from tests.release.privacy.tables import frame, number

HOURS = "hours-per-week ~ age + education-num + sex + income"
CASES = [
    ("adult", HOURS),
    ("adult", "income ~ age + age^2 + education-num + sex + hours-per-week + log(capital-gain + 1)"),
    ("adult", "capital-gain ~ age + sex * education-num + C(race, 'White')"),
    ("health_panel", "docvis ~ age + female + hhninc + married + kids + outwork"),
    ("health_panel", "(docvis > 0) ~ age + female + hhninc + married"),
    ("health_panel", "hospvis ~ age + female + docvis"),
    ("health_panel", "outwork ~ age + female * married + educ"),
    ("nsfc_projects", "金额 ~ 年度 + 年限 + 单位类型"),
    ("nsfc_projects", "金额 ~ 年度 + 类别"),
    ("nsfc_projects", "log(金额) ~ 年度 + 类别 + 单位类型"),
    ("nsfc_projects", "(总评 = '优') ~ 金额 + 年度 + 单位类型"),
    ("subsidies", "补贴 ~ 开始"),
    ("grants", "amount ~ staff + field + year"),
    ("grants", "log(amount) ~ log(staff) * field + year"),
    ("grants", "won ~ log(staff) + field + year"),
    ("grants", "(amount > 400) ~ staff + year"),
    ("few grants", "amount ~ log(staff) + year"),
    ("few grants", "won ~ log(staff) + year"),
    ("few decide", "y ~ x"),
]
PRICES = {"δ 1e-9": Cost.parse(1, "1e-9"), "δ 0": Cost.parse(1)}
RUNS = 15
GENERATED = {"grants": 20_000, "few grants": 3000}


def _few_decide():
    """A long-tailed predictor whose effect is not linear, so that a few rows decide the ordinary slope."""
    random, schema = np.random.default_rng(1), Schema((number("y", 0, 1e6), number("x", 0, 1e7)))
    x = random.lognormal(3, 1.5, 10_000)
    return frame(schema, x=x, y=x**0.7 * random.lognormal(0, 1, len(x))), schema


def _table(name, report=None):
    if name == "few decide":
        return _few_decide()
    return samples.grants(GENERATED[name]) if name in GENERATED else load(name, report)


def measure(table, schema, formula, cost, runs=RUNS):
    """For each run and coefficient: the error and the margin, over the ordinary margin. NaN if not told."""
    model, rows = regression.parse(schema, formula), sql.prepare(table, schema)
    true, plan = samples.ordinary(model, table), regression.plan(model, cost)
    found = [regression.draw(rows, plan, Accountant(plan.price)) for _ in range(runs)]
    errors = np.array([np.abs(each.values - true.values) for each in found])
    return errors / true.margins, np.array([each.margins for each in found]) / true.margins


def _deadlines(report):
    table, schema = samples.grants(110_000)
    rows, shares = sql.prepare(table, schema), []
    for formula in ("amount ~ year", "won ~ log(staff)", "won ~ field * C(year)", "amount ~ field * C(year)"):
        model = regression.parse(schema, formula, None, "year>=2015;year<=2024")
        plan = regression.plan(model, Cost.parse(1000), table.height)
        start = time.process_time()
        regression.draw(rows, plan, Accountant(plan.price))
        shares.append((time.process_time() - start) / plan.seconds)
    report.line(f"time over the estimate, on {table.height:,} rows: {np.round(shares, 2)}")
    report.figure("the most of its estimate that a regression takes", max(shares), unit="×", at_most=1.5)


def checks(report):
    report.heading(f"Checked regressions at ε 1, {RUNS} runs each; widths are over the ordinary width")
    row = "{:<14}{:<8}{:>6}{:>7}{:>8}  {}".format
    tables = {name: _table(name, report) for name in dict(CASES)}
    report.line(row("table", "price", "told", "held", "width", "formula"))
    held, hours = {}, None
    for name, formula in CASES:
        for price, cost in PRICES.items() if tables[name] else ():
            errors, margins = measure(*tables[name], formula, cost)
            told = np.isfinite(errors)
            hits = errors[told] <= margins[told]
            held.setdefault(name, []).extend(hits)
            shown = (f"{hits.mean():.0%}", f"{np.median(margins[told]):.2f}") if told.any() else ("-", "-")
            report.line(row(name, price, f"{told.mean():.0%}", *shown, formula))
            if formula == HOURS and cost.delta:
                hours = np.median(margins, axis=0)
    for name, hits in held.items():
        target = None if name == "few decide" else 93
        report.figure(f"{name}: intervals that hold", 100 * np.mean(hits), unit="%", at_least=target)
    if hours is not None:
        report.figure("adult's hours: mean width", hours.mean(), unit="×")
        report.figure("adult's hours: the widest coefficient's", hours.max(), unit="×", at_most=2)
    _deadlines(report)
