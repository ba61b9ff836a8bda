"""`bayes` and `adaptive`: distance from the truth, time and memory, beside peers in the same run."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from datetime import date
from pathlib import Path
from statistics import median, median_low
from typing import NamedTuple

import numpy as np
import polars as pl

from release.operations.demo.records import Generator
from release.privacy.comparison import compare
from release.privacy.registry import get_method
from release.tables.descriptor import describe, parse_schema
from tests.benchmarks import peers
from tests.benchmarks.accuracy import GRADES, load
from tests.benchmarks.report import RUNS, SHARED
from tests.benchmarks.scale import SHUZHA
from tests.release.privacy.synthetic.measures import (
    amounts,
    distance,
    independent_columns,
    k_marginal,
    sums_error,
)
from tests.release.privacy.tables import category, correlated, covariance_error, make_plan

DELTA = "1e-9"
CODED = SHARED / "data" / "tables" / "adult_coded.csv"


class Usage(NamedTuple):
    seconds: float
    processor_seconds: float
    gigabytes: float


def measured(command):
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(map(str, command))}")
    # Linux counts in KiB and macOS in bytes.
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Usage(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e9)


def read_rows(path, table):
    return pl.read_csv(path, schema_overrides=table.schema)


def trial(method, source, described, out):
    files = [source, "--schema", described, "--out", out]
    return measured([*SHUZHA, "trial", *files, f"--method={method}", "--epsilon=1", f"--delta={DELTA}"])


def peer(name, table, schema, report):
    with tempfile.TemporaryDirectory() as folder:
        if not (command := peers.command(name, folder)):
            report.line(f"{name}: it could not be installed")
            report.missed.append(name)
            return None
        sizes = {field.name: len(field.categories) or field.maximum + 1 for field in schema.fields}
        usage = measured([*command, CODED, json.dumps(sizes), Path(folder, "out.csv")])
        show(
            f"peer {name}, one run",
            table,
            schema,
            [read_rows(Path(folder, "out.csv"), table)],
            [usage],
            report,
        )
    return usage


def show(name, table, schema, releases, usages, report, *, three_way=None, seconds=None, gigabytes=None):
    for ways, target in ((2, None), (3, three_way)):
        found = median(distance(table, rows, schema.attributes, ways) for rows in releases)
        report.figure(f"{name}: {ways}-way", found, at_most=target)
    usage = Usage(*map(median, zip(*usages, strict=True)))
    report.figure(f"{name}: time", usage.seconds, unit=" s", at_most=seconds)
    report.figure(f"{name}: processor time", usage.processor_seconds, unit=" s")
    report.figure(f"{name}: peak memory", usage.gigabytes, unit=" GB", at_most=gigabytes)


def targets(report):
    report.heading(f"adult_coded at ε 1, δ {DELTA}, from CSV to CSV, medians of {RUNS}")
    if not (loaded := load("adult_coded", report)):
        return
    table, schema = loaded
    mst = peer("opendp_mst", table, schema, report)
    wanted = {
        "bayes": {"three_way": 0.105, "seconds": 15},
        "adaptive": {"three_way": 0.066, "seconds": mst and round(mst.seconds / 5, 1), "gigabytes": 1},
    }
    for method, limits in wanted.items():
        with tempfile.TemporaryDirectory() as folder:
            outs = [Path(folder, f"{run}.csv") for run in range(RUNS)]
            usages = [trial(method, CODED, CODED.with_suffix(".schema.json"), out) for out in outs]
            show(method, table, schema, [read_rows(out, table) for out in outs], usages, report, **limits)


def aim(report):
    report.heading(f"dpmm's AIM at its defaults on adult_coded at ε 1, δ {DELTA}")
    if loaded := load("adult_coded", report):
        peer("dpmm_aim", *loaded, report)


def cases(report):
    """Each table with its values of ε and δ."""
    generator = Generator(date(2026, 1, 1))
    for name in ("adult_coded", "adult", "health_panel", "letters"):
        if not (loaded := load(name, report)):
            continue
        yield name, *loaded, 1, DELTA
        if name == "adult_coded":
            yield from ((name, *loaded, *cost) for cost in ((0.1, DELTA), (4, DELTA), (1, 0)))
        if name == "adult":
            yield "adult, 800 rows", loaded[0].sample(800, seed=0), loaded[1], 1, DELTA
    for name, generated in {"experts": generator.experts(12_000), "firms": generator.firms(5000)}.items():
        schema = parse_schema(generated.descriptor)
        table = generated.rows.cast({field.name: field.dtype for field in schema.fields})
        yield name, table, schema, 1, DELTA


def tables(report):
    report.heading(f"Synthetic rows with default options, medians of {RUNS}")
    row = "{:<17}{:>4}{:>6}  {:<13}{:>7}{:>7}{:>7}{:>9}  {:<10}{}".format
    report.line(row("table", "ε", "δ", "method", "1-way", "2-way", "3-way", "seconds", "forecast", "verdict"))
    for name, table, undeclared, epsilon, delta in cases(report):
        schema = replace(undeclared, approximate_rows=round(table.height, -2))
        for method in ("independent", "bayes", "adaptive"):
            plan = None if method == "independent" else make_plan(method, schema, epsilon, delta)
            start = time.process_time()
            releases = [
                get_method(method).run(table, plan).rows
                if plan
                else independent_columns(table, schema, epsilon)
                for _ in range(RUNS)
            ]
            seconds = (time.process_time() - start) / RUNS
            distances = [
                f"{median(distance(table, rows, schema.attributes, ways) for rows in releases):.3f}"
                for ways in (1, 2, 3)
            ]
            grades = [GRADES.index(compare(table, rows, schema.attributes)["quality"]) for rows in releases]
            verdicts = plan.forecast.quality if plan else "", GRADES[median_low(grades)]
            report.line(row(name, epsilon, delta, method, *distances, f"{seconds:.1f}", *verdicts))


def adaptive_rows(table, schema, epsilon=1, delta=DELTA, runs=RUNS):
    plan = make_plan("adaptive", schema, epsilon, delta)
    return [get_method("adaptive").run(table, plan).rows for _ in range(runs)]


def total_errors(table, drawn, amount):
    return [abs(rows[amount].sum() / table[amount].sum() - 1) for rows in drawn]


def totals(report):
    report.heading(f"Amounts in adaptive's rows at ε 1, δ {DELTA}, medians of {RUNS}")
    if loaded := load("nsfc_projects", report):
        drawn = adaptive_rows(*loaded)
        by_kind = median(sums_error(loaded[0], rows, "金额", "类别") for rows in drawn)
        report.figure("nsfc_projects: sums by 类别", by_kind, at_most=0.18)
        report.figure(
            "nsfc_projects: the total", median(total_errors(loaded[0], drawn, "金额")), at_most=0.05
        )
    if loaded := load("subsidies", report):
        drawn = adaptive_rows(*loaded, runs=20)
        report.figure(
            "subsidies: the total, worst of 20", max(total_errors(loaded[0], drawn, "补贴")), at_most=0.35
        )
        report.figure(
            "subsidies: rows that end before they start",
            median((rows["结束"] < rows["开始"]).mean() for rows in drawn),
        )
    for shape in ("lognormal", "Pareto", "mostly zero", "signed", "by kind", "bell", "many rows each"):
        table, schema = amounts(shape, 40_000 if shape == "many rows each" else 8000)
        drawn = adaptive_rows(table, schema)
        report.figure(f"{shape}: the total", median(total_errors(table, drawn, "amount")))
        report.figure(
            f"{shape}: sums by kind", median(sums_error(table, rows, "amount", "kind") for rows in drawn)
        )


def regions(table, schema):
    """A stand-in for the national excerpt: 20 regions, each drawn from the rows with leanings of its own."""
    random, traits, parts = np.random.default_rng(5), [], []
    spreads = {"RAC1P": 1.5, "HISP": 1.3, "OWN_RENT": 0.5, "HOUSING_TYPE": 0.4}
    for name, spread in (spreads | dict.fromkeys(("EDU", "INDP_CAT", "MSP"), 0.25)).items():
        codes = table[name].to_physical().to_numpy()
        traits.append(spread * np.eye(codes.max() + 1)[codes])
    for name in ("AGEP", "PINCP", "POVPIP", "NPF"):
        ranks = table[name].rank().fill_null(strategy="mean").to_numpy()
        traits.append(0.35 * (ranks - ranks.mean()) / ranks.std())
    traits, puma = np.column_stack(traits), category("PUMA", map(str, range(20)))
    for region in puma.categories:
        odds = np.exp(traits @ random.normal(size=traits.shape[1]))
        odds = np.minimum(odds, np.quantile(odds, 0.97))
        rows = table[random.choice(table.height, random.integers(900, 1850), p=odds / odds.sum())]
        density = pl.lit(int(np.exp(random.uniform(3, 10.8))), pl.Int64)
        parts.append(rows.with_columns(PUMA=pl.lit(region, puma.dtype), DENSITY=density))
    return pl.concat(parts), replace(schema, fields=(puma, *schema.fields[1:]))


def census(report):
    report.heading(f"NIST's k-marginal score of adaptive at δ 1e-5, medians of {RUNS}")
    if not (loaded := load("acs_texas", report)):
        return
    for name, (table, schema) in {"acs_texas": loaded, "20 regions made of it": regions(*loaded)}.items():
        for epsilon in (1, 10):
            scores = (
                k_marginal(table, rows, schema.attributes, "PUMA", ("AGEP", "PINCP", "POVPIP"))
                for rows in adaptive_rows(table, schema, epsilon, "1e-5")
            )
            report.figure(f"{name}, ε {epsilon}", median(scores))


def million_rows(report):
    report.heading(f"adaptive on 1,000,000 × 30 at ε 1, δ {DELTA}, through shuzha trial, one run")
    table, schema = correlated(1_000_000, 30)
    with tempfile.TemporaryDirectory() as folder:
        source, described, out = (Path(folder, file) for file in ("in.csv", "schema.json", "out.csv"))
        table.write_csv(source)
        described.write_text(json.dumps(describe(schema)))
        usage = trial("adaptive", source, described, out)
        released = read_rows(out, table)
    report.figure("time", usage.seconds, unit=" s", at_most=180)
    report.figure("processor time", usage.processor_seconds, unit=" s")
    report.figure("peak memory", usage.gigabytes, unit=" GB", at_most=4)
    report.figure("covariance error", covariance_error(table, released))
