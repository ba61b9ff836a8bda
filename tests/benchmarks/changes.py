"""An upsert of 1,000 rows into a dataset of 1,000,000, over HTTP."""

import json
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from tests.benchmarks.datasets import imported, resident_ids, stewarding, write_table
from tests.processes.installation import installation

SIZE, CHANGED, RUNS = 1_000_000, 1000, 3
UNIQUE = {"unit": "身份证号", "maxRows": 1}


def _upserted(api, steward, rows):
    start, sent = time.perf_counter(), {"file": rows.write_csv().encode()}
    posted = steward.post(f"{api}/datasets/residents/versions", {"mode": "upsert"}, files=sent).json()
    url = f"{api}/datasets/residents/versions/{posted['id']}"
    while (version := steward.get(url).json())["state"] == "importing":
        assert time.perf_counter() - start < 600, "The import never finished."
        time.sleep(0.2)
    assert version["state"] == "ready", json.dumps(version["error"] or version["reasons"])
    return version["report"], time.perf_counter() - start


def upsert(report):
    database = "PostgreSQL" if os.environ.get("DATABASE_URL") else "SQLite"
    report.heading(f"Upserting {CHANGED:,} rows into {SIZE:,} of 9 columns, over HTTP on {database}")
    with tempfile.TemporaryDirectory() as folder, installation(Path(folder)) as shuzha:
        path, seconds = Path(folder, "residents.csv"), []
        write_table(path, SIZE)
        table = pl.read_csv(path, infer_schema=False, n_rows=SIZE)
        table.with_columns(身份证号=resident_ids(np.arange(SIZE))).write_csv(path)
        with stewarding(shuzha) as (api, steward):
            imported(api, steward, path, privacy=UNIQUE)
            for run in range(RUNS):
                # Half are people that it has, and half are new.
                known = np.arange(run, SIZE, 2 * SIZE // CHANGED)
                people = np.concatenate([known, SIZE + run * CHANGED + np.arange(CHANGED // 2)])
                rows = table.head(CHANGED).with_columns(身份证号=resident_ids(people), 年收入=pl.lit(run))
                told, taken = _upserted(api, steward, rows)
                assert told["change"]["replaced"] == told["change"]["added"] == CHANGED // 2
                seconds.append(taken)
        snapshots = shuzha.home.glob("**/versions/*/*")
        stored = sum(file.stat().st_size for file in snapshots) / (RUNS + 1)
    report.figure(
        f"From the upload's start until ready, the slowest of {RUNS}", max(seconds), unit=" s", at_most=15
    )
    report.figure("Files stored for each version", stored / 2**20, unit=" MiB")
