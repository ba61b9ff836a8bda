"""Following a table on real servers, beside importing it as CSV: from the steward's act to the new version.

The jobs run in this process, so neither side pays for HTTP or a queue. SHUZHA_BENCH_SOURCE_ROWS chooses a
size other than 1,000,000. SHUZHA_BENCH_PROCESSOR=1 counts the gateway's processor seconds.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import django
import numpy as np
import polars as pl
import pytest

from tests.benchmarks.datasets import SCHEMA, resident_ids, write_table
from tests.processes.installation import installation

SIZE = int(os.environ.get("SHUZHA_BENCH_SOURCE_ROWS", "1000000"))
CLOCK = time.process_time if os.environ.get("SHUZHA_BENCH_PROCESSOR") else time.perf_counter
CHANGED, BATCH = 1_000, 10_000
TYPES = {"年收入": "numeric(12, 2)", "参保月数": "int", "登记日期": "date", "更新日期": "date"}


def measured(way):
    """In an installation of its own, since an import compares itself with every other dataset."""
    with tempfile.TemporaryDirectory() as folder, installation(Path(folder)) as shuzha:
        # It needs Django with the installation's settings, and so a process of its own.
        subprocess.run([sys.executable, "-m", __name__, folder, way], env=shuzha.env, check=True)
        return json.loads(Path(folder, "seconds.json").read_text())


def syncs(report):
    report.heading(f"Following {SIZE:,} rows of 9 columns, one run each")
    (as_csv,) = measured("csv")
    report.figure("importing them as CSV", as_csv, unit=" s")
    for product in ("postgresql", "mysql"):
        if not (seconds := measured(product)):
            report.line(f"skipped: no {product} server")
            continue
        first, changed, unchanged, gone = seconds
        report.figure(f"{product}: the first sync", first, unit=" s", at_most=round(as_csv, 1))
        report.figure(f"{product}: {CHANGED:,} changed rows", changed, unit=" s", at_most=15)
        report.figure(f"{product}: no change", unchanged, unit=" s")
        report.figure(f"{product}: {CHANGED:,} rows gone, so all are sent", gone, unit=" s", at_most=15)


def table(folder, size):
    write_table(path := folder / "residents.csv", size)
    rows = pl.read_csv(path, infer_schema=False, n_rows=size, null_values="—")
    return rows.with_columns(resident_ids(np.arange(size)).alias("身份证号"))


def load(business, rows):
    columns = [f"{name} {TYPES.get(name, 'varchar(20)')}" for name in rows.columns]
    business.run(f"CREATE TABLE projects ({', '.join(columns)}, changed timestamp, PRIMARY KEY (身份证号))")
    stamps = pl.from_epoch(1_700_000_000 + pl.int_range(pl.len())).dt.to_string("%F %T")
    cells = pl.concat_str(("'" + pl.all() + "'").fill_null("NULL"), separator=",")
    values = rows.with_columns(changed=stamps).select("(" + cells + ")").to_series()
    with business.engine.begin() as line:
        for start in range(0, rows.height, BATCH):
            line.exec_driver_sql(f"INSERT INTO projects VALUES {','.join(values[start : start + BATCH])}")


def timed(work, *args, **more):
    start = CLOCK()
    return work(*args, **more), CLOCK() - start


def measure(folder, way):
    from gateway.setup.actions import prepare
    from release.data.datasets import actions as datasets
    from release.data.uploads import Upload
    from tests.release.data.sources.business import follow, on_server, sync
    from tests.world import World, fresh, run_jobs

    prepare(demo=False)
    world, rows, schema = World(), table(folder, SIZE), SCHEMA | {"primaryKey": ["身份证号"]}
    dataset = world.dataset("projects", rows=rows.head(100).write_csv(), schema=schema)
    if way == "csv":
        upload = Upload(rows.write_csv().encode())
        seconds = [timed(datasets.add_version, actor=world.steward, dataset=dataset, upload=upload)[1]]
        seconds[0] += timed(run_jobs)[1]
    else:
        with on_server(way) as business:
            load(business, rows)
            business.connect(world)
            source, first = timed(follow, world, mode="changed_at", order_column="changed")
            people = ", ".join(f"'{each}'" for each in rows["身份证号"].gather_every(SIZE // CHANGED))
            moved = "参保月数 = 1, changed = '2026-01-01'"
            business.run(f"UPDATE projects SET {moved} WHERE 身份证号 IN ({people})")
            last, changed = timed(sync, source)
            assert (last.state, last.counts["rows"]) == ("applied", CHANGED)
            seconds = [first, changed, timed(sync, source)[1]]
            business.run(f"DELETE FROM projects WHERE 身份证号 IN ({people})")
            seconds.append(timed(sync, source)[1])
    assert fresh(dataset).current.report["rows"] == SIZE - (0 if way == "csv" else CHANGED)
    return seconds


if __name__ == "__main__":
    django.setup()
    (result := Path(sys.argv[1], "seconds.json")).write_text("[]")
    with suppress(pytest.skip.Exception):
        result.write_text(json.dumps(measure(result.parent, sys.argv[2])))
