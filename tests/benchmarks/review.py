"""Skewed amounts in `pca`, and how the review judges and how long it takes."""

import time
from statistics import median

import numpy as np
import polars as pl

from release.privacy.evidence import judge
from release.tables.schema import Schema
from tests.benchmarks.accuracy import load
from tests.benchmarks.report import RUNS
from tests.release.privacy.tables import category, frame, number, release
from tests.release.privacy.test_faults import resample

SHAPES = {
    "lognormal": lambda random, size: 10 * random.lognormal(0, 1.2, size),
    "Pareto": lambda random, size: 10 + 10 * random.pareto(2.2, size),
    "85% zeros": lambda random, size: 50 * random.lognormal(0, 1, size) * (random.random(size) < 0.15),
}


def generated(shape, size=20_000):
    """Five kinds whose amounts differ up to 15 times, under a bound of a million."""
    random = np.random.default_rng(2)
    kind = random.choice(5, size, p=[0.45, 0.3, 0.15, 0.07, 0.03])
    fields = category("kind", "abcde"), number("age", 18, 80), number("amount", 0, 1e6)
    schema = Schema(fields, approximate_rows=size)
    amount = np.array([1, 2, 3, 6, 15])[kind] * SHAPES[shape](random, size)
    age = random.normal(42 + 2 * kind, 9).clip(18, 80)
    return frame(schema, kind=np.array(list("abcde"))[kind], age=age, amount=amount), schema


def _sums_error(true, released, amount, by):
    signed = pl.concat([true.select(by, amount), released.select(by, -pl.col(amount))])
    return signed.group_by(by).sum()[amount].abs().sum() / true[amount].sum()


def amounts(report):
    report.heading(f"pca at ε 1, δ 0: relative errors of an amount, medians of {RUNS}")
    cases = {shape: (generated(shape), "amount", "kind", 0.12) for shape in SHAPES}
    cases["nsfc_projects"] = load("nsfc_projects", report), "金额", "类别", 0.12
    cases["subsidies"] = load("subsidies", report), "补贴", None, 0.3
    for name, (loaded, amount, by, most) in cases.items():
        if not loaded:
            continue
        runs = [release("pca", *loaded).rows for _ in range(RUNS)]
        total = median(abs(rows[amount].sum() / loaded[0][amount].sum() - 1) for rows in runs)
        report.figure(f"{name}: the total", total, at_most=most)
        if by:
            report.figure(
                f"{name}: sums by group", median(_sums_error(loaded[0], rows, amount, by) for rows in runs)
            )


def verdicts(report):
    report.heading("The review of faithful releases, and its time")
    tables = [generated(shape) for shape in SHAPES]
    tables += filter(None, (load(name, report) for name in ("nsfc_projects", "subsidies", "health_panel")))
    faulted = [
        bool(judge(table, resample(table, seed), list(schema.attributes), schema)["faults"])
        for table, schema in tables
        for seed in range(RUNS)
    ]
    report.figure(f"resamples with a fault, of {len(faulted)}", sum(faulted), at_most=1)
    random = np.random.default_rng(1)
    for rows, columns, names in ((1_000_000, 10, 30), (20_000, 200, 30), (100_000, 40, 10_000)):
        kinds = [category(f"c{each}", map(str, range(names))) for each in range(columns // 2)]
        schema = Schema((*kinds, *(number(f"x{each}", 0, 1e6) for each in range(columns // 2))))
        codes = [
            pl.Series(each.name, each.categories, each.dtype)[random.integers(names, size=rows)]
            for each in kinds
        ]
        table = pl.DataFrame(codes).with_columns(
            pl.Series(each.name, random.lognormal(3, 1, rows)) for each in schema.fields[len(kinds) :]
        )
        start = time.process_time()
        judge(table, table, list(schema.fields), schema)
        name = f"{rows:,} rows, {columns} columns, {names:,} categories"
        report.figure(name, time.process_time() - start, unit=" s")
