"""Roll-ups and slices of a published bulletin, over HTTP: their price, their time and their intervals."""

import itertools
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from tests.benchmarks.accuracy import load
from tests.benchmarks.queries import log_in
from tests.benchmarks.report import SHARED
from tests.processes.installation import eventually, installation

COLUMNS = ["workclass", "education", "marital-status", "occupation", "relationship", "race", "sex", "income"]
QUESTIONS = 1000


def count(groups, kept=()):
    """`kept` has a column and a value for each filter."""
    listed = ", ".join(f'"{name}"' for name in groups)
    where = " AND ".join(f"\"{name}\" = '{value}'" for name, value in kept)
    parts = [f"SELECT {listed + ', ' * bool(groups)}COUNT(*) FROM adult", where and f"WHERE {where}"]
    return " ".join([*parts, listed and f"GROUP BY {listed}"])


def publish(api, steward, approver):
    sets = [each for size in range(4) for each in itertools.combinations(COLUMNS, size)]
    tables = [{"title": str(place), "sql": count(each)} for place, each in enumerate(sets)]
    terms = {
        "dataset": "adult",
        "method": "bulletin",
        "epsilon": "1",
        "delta": "1e-9",
        "purpose": "benchmark",
    }
    made = steward.post(f"{api}/publications", json=terms | {"options": {"title": "adult", "tables": tables}})
    made.raise_for_status()
    url = f"{api}/publications/{made.json()['id']}"
    approver.post(f"{url}/approve", json={}).raise_for_status()
    eventually(lambda: time.sleep(1) or approver.get(url).json()["state"] == "review")
    approver.post(f"{url}/publish", json={}).raise_for_status()


def questions(schema):
    random = np.random.default_rng(1)
    for _ in range(QUESTIONS):
        names = random.choice(COLUMNS, random.integers(1, 4), replace=False).tolist()
        sliced = random.integers(len(names) + 1)
        yield (
            names[sliced:],
            [(name, random.choice(schema.field(name).categories)) for name in names[:sliced]],
        )


def covered(answer, table, groups, kept):
    rows = table.filter(True, *(pl.col(name) == value for name, value in kept))
    true = {row[:-1]: row[-1] for row in rows.group_by(groups).len().rows()} if groups else {(): rows.height}
    ends = zip(answer["low"], answer["high"], strict=True)
    return np.mean([low[-1] <= true.get(tuple(low[:-1]), 0) <= high[-1] for low, high in ends])


def rollups(report):
    report.heading(f"{QUESTIONS:,} roll-ups and slices of 93 count tables of `adult`, over HTTP, at ε 0")
    if not (loaded := load("adult", report)):
        return
    (table, schema), folder = loaded, SHARED / "data" / "tables"
    files = {
        "file": (folder / "adult.csv").read_bytes(),
        "schema": (folder / "adult.schema.json").read_bytes(),
    }
    with (
        tempfile.TemporaryDirectory() as home,
        installation(Path(home)) as shuzha,
        shuzha.serving("demo") as url,
    ):
        api, (steward, approver) = (
            f"{url}/api/v1",
            (log_in(shuzha, url, role) for role in ("steward", "approver")),
        )
        fields = {"slug": "adult", "title": "adult", "epsilon": "1", "delta": "1e-9"}
        steward.post(f"{api}/datasets", fields, files=files).raise_for_status()
        eventually(lambda: steward.get(f"{api}/datasets/adult").json()["state"] == "ready")
        publish(api, steward, approver)
        seconds, held, free = [], [], 0
        for groups, kept in questions(schema):
            start = time.perf_counter()
            response = steward.post(f"{api}/sql", json={"sql": count(groups, kept), "epsilon": "0"})
            seconds.append(time.perf_counter() - start)
            response.raise_for_status()
            free += (answer := response.json())["epsilon"] == "0"
            held.append(covered(answer, table, groups, kept))
    report.figure("Share answered with no charge", free / QUESTIONS, at_least=1)
    report.figure("Intervals that hold the truth, averaged by question", np.mean(held), at_least=0.93)
    report.figure("Median time", 1000 * np.median(seconds), unit=" ms", at_most=30)
    report.figure("95% within", 1000 * np.quantile(seconds, 0.95), unit=" ms")
