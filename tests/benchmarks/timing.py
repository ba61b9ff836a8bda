"""Whether the time of an answer, or of another caller's requests beside it, tells that one person is there.

SHUZHA_BENCH_TRIALS chooses a number other than 600, at which an AUC's standard error is 0.017.
"""

import itertools
import json
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from scipy import stats

from release.privacy import queries, sql
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from release.privacy.queries import batches
from release.tables.descriptor import parse_schema
from tests.benchmarks.datasets import resident_ids
from tests.benchmarks.queries import log_in
from tests.processes.installation import eventually, installation

ROWS, PROBES = 1_000_000, 8
# How many times its estimate a deadline allows.
SAFETY = 2
POSTS, TOWNS = ["common", "held", "vacant"], [f"t{n}" for n in range(1000)]
SCHEMA = {
    "fields": [
        {"name": "id", "role": "identifier", "format": "resident_id"},
        {"name": "post", "constraints": {"enum": POSTS}},
        {"name": "town", "constraints": {"enum": TOWNS}},
        {"name": "pay", "type": "number", "constraints": {"minimum": 0, "maximum": 1000}},
    ],
    "privacy": {"unit": "id", "maxRows": 2, "approximateRows": ROWS},
}
COUNT = {"statistic": "count", "max_rows": 1}
PRESENT, ABSENT = (COUNT | {"where": {"post": post}} for post in POSTS[1:])
# Controls, which the same measurements must tell from ABSENT: a later deadline, and far more work.
LATER = COUNT | {"where": {"post": "vacant", "pay": {"gte": 1}}}
BUSIER = ABSENT | {"statistic": "variance", "column": "pay", "group_by": ["town"]}
HEAVY = [
    PRESENT,
    {"statistic": "count", "where": {"pay": list(range(999))}},
    {"statistic": "people", "group_by": ["town"]},
    {"statistic": "sum", "column": "pay", "group_by": [{"column": "pay", "width": 0.5}]},
    {"statistic": "mean", "column": "pay", "group_by": ["post"]},
    {"statistic": "variance", "column": "pay", "group_by": ["post", "town"]},
    {"statistic": "median", "column": "pay"},
    {"statistic": "median", "column": "pay", "group_by": [{"column": "pay", "width": 10}]},
    {"statistic": "top", "column": "town", "k": 20, "group_by": ["post"]},
]


def generated():
    """One person, with two rows, has the post `held`. Nobody has `vacant`."""
    random = np.random.default_rng(1)
    people = random.permutation(ROWS) % (ROWS * 9 // 10)
    return pl.DataFrame(
        {
            "id": resident_ids(people),
            "post": pl.Series(POSTS, dtype=pl.Enum(POSTS)).gather((people == 0).astype(int)),
            "town": pl.Series(TOWNS, dtype=pl.Enum(TOWNS)).gather(random.integers(len(TOWNS), size=ROWS)),
            "pay": random.uniform(0, 1000, ROWS).round(2),
        }
    )


def seconds(work, *args):
    start = time.perf_counter()
    work(*args)
    return time.perf_counter() - start


def worst_share_of_estimate(rows):
    schema = parse_schema(SCHEMA)
    source, tables = sql.Source("staff", schema, most_rows=ROWS), {"staff": sql.prepare(rows, schema)}
    costs = Cost.parse(1), Cost.parse(100, "0.000001")
    plans = [
        batches.plan(source, [queries.parse(schema, spec)], cost).engine for spec in HEAVY for cost in costs
    ]
    return max(
        median(seconds(sql.measure, tables, plan, Spend(plan.cost, plan.concentrated)) for _ in range(3))
        / plan.seconds
        for plan in plans
    )


def auc(observe, first, second, trials):
    """The chance that `first` is observed to take longer, from trials in random order; and its median."""
    order = np.random.default_rng().permutation(2 * trials) < trials
    times = np.array([observe(first if is_first else second) for is_first in order])
    return stats.mannwhitneyu(times[order], times[~order]).statistic / trials**2, np.median(times[order])


def compare(report, name, observe, control, trials):
    found, usual = auc(observe, PRESENT, ABSENT, trials)
    report.figure(f"{name}: median", 1000 * usual, unit=" ms")
    report.figure(f"{name}: AUC, present against absent", found)
    report.figure(f"{name}: its distance from a half", abs(found - 0.5), at_most=0.05)
    report.figure(f"{name}: AUC of the control", auc(observe, control, ABSENT, trials // 4)[0], at_least=0.65)


def presence(report):
    trials, rows = int(os.environ.get("SHUZHA_BENCH_TRIALS", "600")), generated()
    report.heading(f"Timing a count of one person among {ROWS:,} rows, over HTTP, {trials} times each way")
    report.figure("Work over its estimate, at worst", worst_share_of_estimate(rows), at_most=SAFETY)
    with tempfile.TemporaryDirectory() as folder, installation(Path(folder)) as shuzha:
        # In one process, the second caller shares the interpreter's lock with the work.
        shuzha.env |= {
            "SHUZHA_WEB_PROCESSES": "1",
            "SHUZHA_QUESTIONS_A_MINUTE": "100000",
            "SHUZHA_ACCESS_TOKEN_MINUTES": "60",
        }
        with shuzha.serving("demo") as url, ThreadPoolExecutor(1) as beside:
            dataset, turns = f"{url}/api/v1/datasets/staff", itertools.count()
            asker, other = (log_in(shuzha, url, role) for role in ("steward", "approver"))
            files = {"file": rows.write_csv(), "schema": json.dumps(SCHEMA)}
            fields = {"slug": "staff", "title": "staff", "epsilon": "10"}
            asker.post(f"{url}/api/v1/datasets", fields, files=files).raise_for_status()
            eventually(lambda: time.sleep(1) or asker.get(dataset).json()["state"] == "ready")

            def ask(spec):
                # A new ε each time, so that every answer reads the rows.
                body = spec | {"epsilon": f"0.001{next(turns):06}"}
                assert asker.post(f"{dataset}/queries", json=body).json()["epsilon"] != "0"

            def probe(spec):
                asking = beside.submit(ask, spec)
                taken = sum(seconds(lambda: other.get(dataset).raise_for_status()) for _ in range(PROBES))
                asking.result()
                return taken

            report.figure("The first answer, which loads the snapshot", seconds(ask, ABSENT), unit=" s")
            compare(report, "The answer", lambda spec: seconds(ask, spec), LATER, trials)
            alone = shuzha.log.read_text().count("deadline was overrun")
            compare(report, f"{PROBES} requests beside it", probe, BUSIER, trials)
            report.figure("Deadlines overrun, alone", alone)
            report.figure(
                "  beside the requests", shuzha.log.read_text().count("deadline was overrun") - alone
            )
