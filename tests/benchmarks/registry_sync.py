"""A registry that follows a PostgreSQL table, beside importing it as CSV, with the jobs run in this process.

SHUZHA_BENCH_SOURCE_ROWS chooses a size other than 1,000,000.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import django
import numpy as np
import polars as pl
import pytest

from tests.benchmarks.datasets import resident_ids
from tests.benchmarks.report import Report
from tests.benchmarks.sources import CHANGED, load, timed
from tests.processes.installation import installation


def syncs(report):
    report.heading("A registry that follows a table, one run each")
    with tempfile.TemporaryDirectory() as folder, installation(Path(folder)) as shuzha:
        subprocess.run([sys.executable, "-m", __name__, folder], env=shuzha.env, check=True)
        report.missed += json.loads(Path(folder, "missed.json").read_text())


def measure(report, business, size):
    from release.data.registries import actions, records
    from tests.release.data.sources.business import follow, sync
    from tests.world import World

    world, serial = World(), pl.int_range(size).cast(pl.String)
    rows = pl.select(
        身份证号=resident_ids(np.arange(size)),
        姓名="示例" + serial,
        证书编号="T" + serial,
        起始日期=pl.lit("2020-01-01"),
    ).with_columns(服务地区=pl.lit("贵阳"))
    load(business, rows)
    business.connect(world)
    synced, imported = (
        actions.create_type(actor=world.steward, slug=slug, title=slug, subject_type="resident_id")
        for slug in ("synced", "imported")
    )
    # The sync has the harder part: it comes second, into a table that already holds as many rows.
    as_csv = timed(world.registry, rows.write_csv(), "imported")[1]
    report.figure(f"{size:,} credentials as CSV", as_csv, unit=" s")
    source, seconds = timed(follow, world, "registry", "synced", mode="changed_at", order_column="changed")
    assert records.current(synced).count() == records.current(imported).count() == size
    report.figure("the first sync", seconds, unit=" s", at_most=round(as_csv, 1))

    people = ", ".join(f"'{each}'" for each in rows["身份证号"].gather_every(size // CHANGED))
    business.run(f"UPDATE projects SET 姓名 = '更名', changed = '2026-01-01' WHERE 身份证号 IN ({people})")
    last, seconds = timed(sync, source)
    assert (last.state, synced.changes.first().counts["changed"]) == ("applied", CHANGED)
    report.figure(f"{CHANGED:,} changed rows", seconds, unit=" s", at_most=10)
    report.figure("no change", timed(sync, source)[1], unit=" s")
    business.run(f"UPDATE projects SET 起始日期 = '2020-02-01' WHERE 身份证号 IN ({people})")
    last, seconds = timed(sync, source)
    assert (last.state, synced.changes.first().counts["changed"]) == ("applied", CHANGED)
    report.figure(f"{CHANGED:,} rows whose key changed", seconds, unit=" s", at_most=10)
    business.run(f"DELETE FROM projects WHERE 身份证号 IN ({people})")
    report.figure(f"{CHANGED:,} rows gone", timed(sync, source)[1], unit=" s", at_most=10)
    assert synced.changes.first().counts["revoked"] == CHANGED


def main(folder):
    from gateway.setup.actions import prepare
    from tests.release.data.sources.business import on_server

    prepare(demo=False)
    report = Report()
    try:
        with on_server("postgresql") as business:
            measure(report, business, int(os.environ.get("SHUZHA_BENCH_SOURCE_ROWS", "1000000")))
    except pytest.skip.Exception as absent:
        report.line(f"skipped: {absent}")
    (folder / "missed.json").write_text(json.dumps(report.missed))


if __name__ == "__main__":
    django.setup()
    main(Path(sys.argv[1]))
