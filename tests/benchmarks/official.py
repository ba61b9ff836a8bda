"""Official tables: how little is hidden, and how fast, on real records and on generated shapes."""

import time
from itertools import combinations

import numpy as np
import polars as pl

from release.privacy import sql
from release.privacy.official import tables as official
from release.privacy.official.problem import Problem, Settings, Table
from release.privacy.sql.rehearsal import Package
from release.tables.descriptor import parse_schema
from release.tables.packages import read_package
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


def cubes(*groupings, figure="SUM(value)", where="TRUE"):
    listed = (", ".join(keys) for keys in groupings)
    return [f"SELECT {keys}, {figure} FROM t WHERE {where} GROUP BY CUBE({keys})" for keys in listed]


PAIRS = ["".join(each) for each in combinations("abcde", 2)]
SHAPES = {
    "2-way": ((100, 100), 150_000, 1, cubes("ab")),
    "2-way, sparse": ((60, 400), 18_000, 1, cubes("ab")),
    "3-way": ((20, 20, 22), 300_000, 1, cubes("abc")),
    "3-way, sparse": ((20, 30, 30), 18_000, 1, cubes("abc")),
    "3-way, counts": ((20, 20, 24), 80_000, 1, cubes("abc", figure="COUNT(*)")),
    "3-way, panel": ((10, 30, 30), 150_000, 6, cubes("abc")),
    "4-way": ((8, 9, 10, 10), 150_000, 1, cubes("abcd")),
    "4-way, sparse": ((8, 10, 12, 14), 15_000, 1, cubes("abcd")),
    "two 3-way": ((10, 30, 20, 15), 100_000, 1, cubes("abc", "abd")),
    "ten 2-way": ((30, 30, 30, 35, 35), 30_000, 1, cubes(*PAIRS)),
    "filtered": ((70, 70, 10), 60_000, 1, cubes("ab") + cubes("ab", where="c > 0")),
}


def source(sizes, rows, years):
    def field(name, kind, most):
        return {"name": name, "type": kind, "constraints": {"required": True, "minimum": 0, "maximum": most}}

    keys = [field(name, "integer", size - 1) for name, size in zip("abcdef", sizes, strict=False)]
    fields = [{"name": "unit", "type": "string", "role": "identifier"}, field("value", "number", 1e9), *keys]
    schema = parse_schema({"fields": fields, "privacy": {"unit": "unit", "maxRows": years}})
    return sql.Source("t", schema), sql.prepare(generated(sizes, rows, years=years).rows, schema)


def measure(texts, catalogue, prepared):
    """From the SQL to the audited answers."""
    start = time.process_time()
    statements = [sql.read(text, catalogue) for text in texts]
    for statement in statements:
        official.check(statement)
    (evidence,) = official.protect(statements, prepared(statements), Settings()).evidence["measures"]
    return evidence, time.process_time() - start


def tables(report):
    report.heading("Official tables: fewer than 3 units or the 10% rule, chosen and audited")
    if (path := SHARED / "data/linked/firms").exists():
        package = Package(read_package(path))
        text = "SELECT year, industry, sp500, SUM(rd) FROM firms GROUP BY CUBE(year, industry, sp500)"
        evidence, seconds = measure([text], package.catalogue, package.tables)
        report.line(f"firms: {evidence['sensitive']} of {evidence['cells']} sensitive, {seconds:.1f} s")
        report.figure("firms: cells hidden", evidence["hidden"], at_most=80)
        report.figure("firms: their share of the sum", 100 * evidence["hidden_share"], unit="%", at_most=1)
    row = "{:<16}{:>8}{:>11}{:>8}{:>8}{:>9}".format
    report.line(row("shape", "cells", "sensitive", "hidden", "of sum", "seconds"))
    times = []
    for name, (*shape, texts) in SHAPES.items():
        table, rows = source(*shape)
        evidence, seconds = measure(texts, {"t": table}, lambda _, rows=rows: {"t": rows})
        times.append(seconds)
        sizes = evidence["cells"], evidence["sensitive"], evidence["hidden"]
        report.line(row(name, *sizes, f"{evidence['hidden_share']:.1%}", f"{seconds:.0f}"))
    report.figure("The slowest shape", max(times), unit=" s", at_most=300)
