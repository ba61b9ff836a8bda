"""Following a table on real servers, beside importing it as CSV: from the steward's act to the new version.

The jobs run in this process, so neither side pays for HTTP or a queue. SHUZHA_BENCH_SOURCE_ROWS chooses a
size other than 1,000,000.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import django
import numpy as np
import polars as pl
import pytest

from tests.benchmarks.datasets import CATEGORIES, SCHEMA, resident_ids, write_table
from tests.benchmarks.report import Report
from tests.processes.installation import installation

CHANGED, BATCH = 1_000, 10_000
TYPES = {"年收入": "numeric(12, 2)", "参保月数": "int", "登记日期": "date", "更新日期": "date"}


def syncs(report):
    report.heading("Following a table of 9 columns, one run each")
    with tempfile.TemporaryDirectory() as folder, installation(Path(folder)) as shuzha:
        # It needs Django with the installation's settings, and so a process of its own.
        subprocess.run([sys.executable, "-m", __name__, folder], env=shuzha.env, check=True)
        report.missed += json.loads(Path(folder, "missed.json").read_text())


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
    start = time.perf_counter()
    return work(*args, **more), time.perf_counter() - start


def main(folder):
    from gateway.setup.actions import prepare
    from release.data.datasets import actions as datasets
    from release.data.uploads import Upload
    from tests.release.data.sources.business import SERVERS, follow, on_server, sync
    from tests.world import World, fresh, run_jobs

    prepare(demo=False)
    report, world, size = Report(), World(), int(os.environ.get("SHUZHA_BENCH_SOURCE_ROWS", "1000000"))
    rows, schema = table(folder, size), SCHEMA | {"primaryKey": ["身份证号"]}
    first, content = rows.head(100).write_csv(), rows.write_csv().encode()
    # All are made first, and of one population, so that each import compares itself with as little.
    made = {
        name: world.dataset(name, rows=first, schema=schema, population="all") for name in ("csv", *SERVERS)
    }

    def upload():
        datasets.add_version(actor=world.steward, dataset=made["csv"], upload=Upload(content))
        run_jobs()

    as_csv = timed(upload)[1]
    assert fresh(made["csv"]).current.report["rows"] == size
    report.figure(f"{size:,} rows as CSV", as_csv, unit=" s")
    for product in SERVERS:
        try:
            with on_server(product) as business:
                load(business, rows)
                business.connect(world)
                source, seconds = timed(
                    follow, world, target=product, mode="changed_at", order_column="changed"
                )
                assert fresh(made[product]).current.report["rows"] == size
                report.figure(f"{product}: the first sync", seconds, unit=" s", at_most=round(as_csv, 1))
                people = ", ".join(f"'{each}'" for each in rows["身份证号"].gather_every(size // CHANGED))
                moved = f"地区 = '{CATEGORIES['地区'][0]}', 参保月数 = 1, changed = '2026-01-01'"
                business.run(f"UPDATE projects SET {moved} WHERE 身份证号 IN ({people})")
                last, seconds = timed(sync, source)
                assert (last.state, last.counts["rows"]) == ("applied", CHANGED)
                report.figure(f"{product}: {CHANGED:,} changed rows", seconds, unit=" s", at_most=15)
                report.figure(f"{product}: no change", timed(sync, source)[1], unit=" s")
        except pytest.skip.Exception as absent:
            report.line(f"skipped: {absent}")
    (folder / "missed.json").write_text(json.dumps(report.missed))


if __name__ == "__main__":
    django.setup()
    main(Path(sys.argv[1]))
