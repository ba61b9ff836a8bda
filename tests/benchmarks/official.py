"""Official tables: how little is hidden, and how fast, on real records and on generated shapes."""

import time
from itertools import combinations

import numpy as np
import polars as pl

from release.privacy.official.audit import audit
from release.privacy.official.choosing import choose
from release.privacy.official.problem import Problem, Table
from tests.benchmarks.report import SHARED


def margins(*groupings):
    subsets = (
        subset for keys in groupings for size in range(len(keys) + 1) for subset in combinations(keys, size)
    )
    return [Table(keys) for keys in dict.fromkeys(subsets)]


def generated(sizes, rows, groupings=None, *, years=1, counts=False, seed=0):
    """Skewed amounts in uneven categories. With `years`, each unit has a row for so many of the first key."""
    random, units = np.random.default_rng(seed), rows // years
    unit = np.repeat(np.arange(units), years)
    keys = {}
    for name, size in zip("abcdef", sizes, strict=False):
        weights = random.lognormal(0, 0.6, size)
        keys[name] = random.choice(size, units, p=weights / weights.sum())[unit]
    keys["a"] = (keys["a"] + np.tile(np.arange(years), units)) % sizes[0]
    values = (random.lognormal(4, 1.5, units)[unit] * random.lognormal(0, 0.3, len(unit))).round(1)
    frame = pl.DataFrame({"unit": unit, "value": np.ones(len(unit)) if counts else values, **keys})
    return Problem(frame, margins(*(groupings or [tuple(keys)])), counts=counts)


SHAPES = {
    "2-way": lambda: generated((100, 100), 150_000),
    "2-way, sparse": lambda: generated((60, 400), 18_000),
    "3-way": lambda: generated((20, 20, 22), 300_000),
    "3-way, sparse": lambda: generated((20, 30, 30), 18_000),
    "3-way, counts": lambda: generated((20, 20, 24), 80_000, counts=True),
    "3-way, panel": lambda: generated((10, 30, 30), 150_000, years=6),
    "4-way": lambda: generated((8, 9, 10, 10), 150_000),
    "4-way, sparse": lambda: generated((8, 10, 12, 14), 15_000),
    "linked": lambda: generated((10, 30, 20, 15), 100_000, ["abc", "abd"]),
}


def measure(problem):
    start = time.process_time()
    evidence = audit(problem, *choose(problem))
    return evidence, time.process_time() - start


def tables(report):
    report.heading("Official tables: fewer than 3 units or the 10% rule, chosen and audited")
    if (path := SHARED / "data/linked/firms/firms.csv").exists():
        rows = pl.read_csv(path, infer_schema_length=None)
        rows = rows.with_columns(unit=pl.col("firm").rank("dense"), value="rd")
        evidence, seconds = measure(Problem(rows, margins(("year", "industry", "sp500"))))
        report.line(f"firms: {len(evidence['sensitive'])} of {evidence['cells']} sensitive, {seconds:.1f} s")
        report.figure("firms: audits failed", not evidence["passed"], at_most=0)
        report.figure("firms: cells hidden", evidence["hidden"], at_most=80)
        report.figure("firms: their share of the sum", 100 * evidence["hidden_share"], unit="%", at_most=1)
    row = "{:<16}{:>8}{:>11}{:>8}{:>8}{:>9}".format
    report.line(row("shape", "cells", "sensitive", "hidden", "of sum", "seconds"))
    results = []
    for name, make in SHAPES.items():
        evidence, seconds = measure(make())
        results.append((evidence["passed"], seconds))
        sizes = evidence["cells"], len(evidence["sensitive"]), evidence["hidden"]
        report.line(row(name, *sizes, f"{evidence['hidden_share']:.1%}", f"{seconds:.0f}"))
    report.figure("Audits failed", sum(not passed for passed, _ in results), at_most=0)
    report.figure("The slowest shape", max(seconds for _, seconds in results), unit=" s", at_most=300)
