"""The accuracy of SQL answers and bulletins, against the truth with nothing clipped."""

import itertools
import time

import numpy as np

from release.operations.management import files
from release.privacy.sql.rehearsal import Package
from release.tables.descriptor import load_schema
from release.tables.packages import Resource, read_package
from tests.benchmarks.report import RUNS, SHARED
from tests.release.privacy.sql.grants import TAILS, by, grants, rehearse

JOINED = "projects JOIN people USING (人员编号) JOIN institutions USING (单位)"
BULLETIN = ["", "年度", "类别", "省份", "单位类型", "年度, 单位类型", "类别, 单位类型", "省份, 单位类型"]
BULLETIN += ["年度, 类别", "省份, 类别"]
ADULT = ["workclass", "education", "marital-status", "occupation", "relationship", "race", "sex", "income"]


def linked(name):
    return Package(read_package(SHARED / "data/linked" / name))


def table(name):
    schema = load_schema((SHARED / f"data/tables/{name}.schema.json").read_bytes())
    rows = files.load(next((SHARED / "data/tables").glob(f"{name}.csv*")), schema, None, None)
    return Package({name: Resource(name, schema, rows, False, name)})


def _line(report, name, found):
    error, width = np.median([each.errors for each in found]), np.median([each.width for each in found])
    covered = np.mean([each.covered for each in found])
    report.line(f"{name:<44} error {error:<8.3g} covered {covered:<6.1%} half-width {width:.1f} errors")
    return error


def money(report):
    report.heading("Sums at ε 1, δ 1e-9, medians of 60 runs")
    nsfc, every = linked("nsfc"), []
    for keys, most in (("", 0.03), ("年度", 0.08), ("类别", 0.08)):
        every += (found := rehearse(nsfc, [by("SUM(金额)", "projects", keys)], 60))
        report.figure(f"nsfc, 金额 {keys}", _line(report, f"nsfc, 金额 {keys}", found), at_most=most)
    for name, package, texts in (
        (
            "nsfc",
            nsfc,
            [
                ("COUNT(*)", "projects", "年度"),
                ("AVG(金额)", "projects", "年度"),
                ("MEDIAN(金额)", "projects", "年度"),
            ],
        ),
        (
            "firms",
            linked("firms"),
            [("SUM(rd)", "firms", ""), ("SUM(rd)", "firms", "industry"), ("COUNT(*)", "firms", "industry")],
        ),
        (
            "subsidies",
            subsidies := table("subsidies"),
            [(f"SUM({subsidies.catalogue['subsidies'].schema.fields[0].name})", "subsidies", "")],
        ),
        ("health_panel", table("health_panel"), [("SUM(docvis)", "health_panel", "year")]),
    ):
        for each in texts:
            every += (found := rehearse(package, [by(*each)], 60))
            _line(report, f"{name}, {each[0]} {each[2]}", found)
    report.figure(
        "Real tables: intervals that hold the truth", np.mean([each.covered for each in every]), at_least=0.9
    )
    report.figure("Their half-width, in errors", np.median([each.width for each in every]), at_most=5)


def tails(report):
    report.heading("Generated heavy tails at ε 1, δ 1e-9: 6 tables of each, 8 runs on each")
    every = []
    for tail, size in itertools.product(TAILS, (5_000, 50_000)):
        packages = [grants(tail, size, seed) for seed in range(6)]
        for keys in ("", "year", "kind"):
            every += (
                found := [rehearse(each, [by("SUM(amount)", "grants", keys)], 8)[0] for each in packages]
            )
            _line(report, f"{tail}, {size:,} rows {keys}", found)
    report.figure("Intervals that hold the truth", np.mean([each.covered for each in every]), at_least=0.9)
    report.figure("Their half-width, in errors", np.median([each.width for each in every]), at_most=5)


def _bulletin(report, name, package, texts, targets=(None, None), runs=3 * RUNS):
    start, found = time.perf_counter(), rehearse(package, texts, runs)
    seconds, half = (time.perf_counter() - start) / runs, len(texts) // 2
    for kind, tables, most in zip(("counts", "sums"), (found[:half], found[half:]), targets, strict=True):
        report.figure(
            f"{name}, {kind}", np.median(np.mean([each.errors for each in tables], axis=0)), at_most=most
        )
        report.line(f"  by table: {' '.join(f'{np.median(each.errors):.2f}' for each in tables)}")
        report.line(f"  covered: {' '.join(f'{each.covered:.2f}' for each in tables)}")
    return seconds


def bulletins(report):
    report.heading("Bulletins at ε 1, δ 1e-9")
    texts = [
        by(figure, JOINED if "省份" in keys or "单位" in keys else "projects", keys)
        for figure in ("COUNT(*)", "SUM(金额)")
        for keys in BULLETIN
    ]
    report.figure(
        "nsfc, each run",
        _bulletin(report, "nsfc", linked("nsfc"), texts, (0.12, 0.22)),
        unit=" s",
        at_most=10,
    )
    sets = ["", "year", "kind", "place", "year, kind", "place, kind", "year, place"]
    texts = [by(figure, "grants", keys) for figure in ("COUNT(*)", "SUM(amount)") for keys in sets]
    for tail, size in (("lognormal, σ 1", 30_000), ("Pareto, α 2", 10_000)):
        _bulletin(report, f"{tail}, {size:,} rows", grants(tail, size, 0), texts, runs=RUNS)


def many_tables(report):
    report.heading("The 93 count tables of adult at ε 1, δ 1e-9")
    sets = [each for size in range(4) for each in itertools.combinations(ADULT, size)]
    texts = [by("COUNT(*)", "adult", ", ".join(f'"{name}"' for name in each)) for each in sets]
    start, found = time.perf_counter(), rehearse(table("adult"), texts, RUNS)
    misses = np.concatenate([each.value - each.truth for each in found], axis=1)
    report.figure(
        "Root mean square error of a cell", np.median(np.sqrt(np.square(misses).mean(axis=1))), at_most=22
    )
    report.figure("Intervals that hold the truth", np.mean([each.covered for each in found]), at_least=0.93)
    report.figure("Each run", (time.perf_counter() - start) / RUNS, unit=" s")
