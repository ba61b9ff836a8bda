"""A steward's import of a large table over HTTP: its time, its memory and its progress.

SHUZHA_BENCH_ROWS chooses a size other than 10,000,000.
"""

import json
import os
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import requests

from tests.processes.installation import installation

CATEGORIES = {
    "地区": ["贵阳市", "遵义市", "六盘水市", "安顺市", "毕节市", "铜仁市", "黔东南州", "黔南州", "黔西南州"],
    "性别": ["男", "女"],
    "学历": ["初中", "高中", "大专", "本科", "硕士", "博士"],
    "行业": ["农林牧渔业", "制造业", "建筑业", "信息技术服务业", "教育", "卫生", "金融业", "其他"],
}
RANGES = {
    "年收入": ("number", 0, 500_000),
    "参保月数": ("integer", 0, 480),
    "登记日期": ("date", "2000-01-01", "2026-12-31"),
    "更新日期": ("date", "2000-01-01", "2026-12-31"),
}
SCHEMA = {
    "fields": [
        {"name": "身份证号", "role": "identifier", "format": "resident_id"},
        *({"name": name, "constraints": {"enum": values}} for name, values in CATEGORIES.items()),
        *(
            {"name": name, "type": kind, "constraints": {"minimum": low, "maximum": high}}
            for name, (kind, low, high) in RANGES.items()
        ),
    ],
    "privacy": {"unit": "身份证号", "maxRows": 2},
}
PART_ROWS = 500_000
SET_UP = """
import json
from django.conf import settings
from gateway.setup.actions import prepare
from tests.world import PASSWORD, World

def appoint_a_steward():
    world = World()
    login = {"username": "steward", "password": PASSWORD, "otp": world.enrol(world.steward)[0]}
    (settings.HOME / "login.json").write_text(json.dumps(login))

prepare(demo=False, then=appoint_a_steward)
"""


def days_after(first, days):
    return (pl.Series(days, dtype=pl.Int32) + (first - date(1970, 1, 1)).days).cast(pl.Date)


def resident_ids(people):
    """A valid number for each, none alike."""
    born = days_after(date(1955, 1, 1), people % 18_000).dt.to_string("%Y%m%d").cast(pl.Int64).to_numpy()
    body = (520_101 + people // 18_000 % 90) * 10**11 + born * 1000 + people // (18_000 * 90)
    total = sum(body // 10**place % 10 * 2 ** (place + 1) for place in range(17))
    return pl.Series(body).cast(pl.String) + pl.Series(list("10X98765432")).gather(total % 11)


def write_table(path, size):
    """Nine people for ten rows, some blanks and dashes, and a note. Returns how many rows each region has."""
    random, regions = np.random.default_rng(1), []
    people = random.permutation(size) % (size * 9 // 10)
    with path.open("wb") as file:
        for start in range(0, size, PART_ROWS):
            count = min(PART_ROWS, size - start)
            part = pl.DataFrame(
                {
                    "身份证号": resident_ids(people[start : start + count]),
                    **{
                        name: pl.Series(values).gather(random.integers(len(values), size=count))
                        for name, values in CATEGORIES.items()
                    },
                    "年收入": pl.Series(random.lognormal(11, 0.6, count).round(2))
                    .cast(pl.String)
                    .scatter(range(7, count, 100), "—"),
                    "参保月数": pl.Series(random.integers(481, size=count)).scatter(
                        range(3, count, 50), None
                    ),
                    "登记日期": days_after(date(2000, 1, 1), random.integers(9000, size=count)),
                    "更新日期": days_after(date(2024, 1, 1), random.integers(1000, size=count)),
                }
            )
            part.write_csv(file, include_header=start == 0)
            regions.append(part["地区"].value_counts())
        file.write("\n注：以上为生成的数据。\n".encode())
    return dict(pl.concat(regions).group_by("地区").sum().rows())


def family(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/children")
    return [
        pid,
        *(member for each in threads for child in each.read_text().split() for member in family(child)),
    ]


def gigabytes(pid, measure, source="status"):
    return int(Path(f"/proc/{pid}/{source}").read_text().split(f"{measure}:")[1].split()[0]) * 1024 / 1e9


def resident(pid):
    """Pages that several processes share count once among them."""
    return gigabytes(pid, "Pss", "smaps_rollup")


def processor_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def watching(server):
    """Yields the memory of all its processes together over time, and each one's peak and CPU time."""
    totals, peaks, worked, done = [], {}, {}, threading.Event()
    before = {pid: processor_seconds(pid) for pid in family(server.pid)}

    def watch():
        while not done.wait(0.25):
            with suppress(OSError, IndexError):  # A process has just ended.
                members = family(server.pid)
                totals.append(sum(map(resident, members)))
                peaks.update({pid: gigabytes(pid, "VmHWM") for pid in members})
                worked.update({pid: processor_seconds(pid) - before.get(pid, 0) for pid in members})

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield totals, peaks, worked
    finally:
        done.set()
        thread.join()


@contextmanager
def stewarding(shuzha):
    """Serves a new installation. Yields its API's address, and a steward's session."""
    shuzha.env["SHUZHA_ACCESS_TOKEN_MINUTES"] = "60"
    shuzha.run("shell", "--command", SET_UP).check_returncode()
    with shuzha.serving() as url:
        api, steward = f"{url}/api/v1", requests.Session()
        login = json.loads((shuzha.home / "login.json").read_bytes())
        token = steward.post(f"{api}/auth/login", json=login).json()["access_token"]
        steward.headers["Authorization"] = f"Bearer {token}"
        yield api, steward


def imported(api, steward, path, **changes):
    """The finished import, and each percentage shown on the way."""
    fields = {"slug": "residents", "title": "参保人员", "epsilon": "10"}
    files = {"file": path.read_bytes(), "schema": json.dumps(SCHEMA | changes)}
    steward.post(f"{api}/datasets", fields, files=files).raise_for_status()
    shown = []
    while (last := steward.get(f"{api}/datasets/residents").json()["last_import"])["state"] == "importing":
        shown.append(last["percent"])
        assert len(shown) < 3600, "The import never finished."
        time.sleep(1)
    return last, shown


def large_import(report):
    size = int(os.environ.get("SHUZHA_BENCH_ROWS", "10000000"))
    database = "PostgreSQL" if os.environ.get("DATABASE_URL") else "SQLite"
    report.heading(f"Importing {size:,} rows of 9 columns, over HTTP on {database}")
    with tempfile.TemporaryDirectory() as folder, installation(Path(folder)) as shuzha:
        path = Path(folder, "residents.csv")
        regions = write_table(path, size)
        report.figure("The file", path.stat().st_size / 2**20, unit=" MiB")
        with stewarding(shuzha) as (api, steward):
            with watching(shuzha.server) as (totals, peaks, worked):
                start = time.perf_counter()
                version, shown = imported(api, steward, path)
                seconds = time.perf_counter() - start
            assert version["state"] == "ready", version["error"]
            assert (version["report"]["rows"], version["report"]["units"]) == (size, size * 9 // 10)
            assert shown == sorted(shown)
            question = {"sql": "SELECT 地区, COUNT(*) FROM residents GROUP BY 地区", "epsilon": "1"}
            answer = steward.post(f"{api}/datasets/residents/queries", json=question).json()
    counts = {row["地区"]: row["value"] for row in answer["rows"]}
    report.figure("From the upload's start until ready", seconds, unit=" s", at_most=300)
    report.figure("Processor time of all processes", sum(worked.values()), unit=" s")
    report.figure("Peak memory of all processes together", max(totals), unit=" GB", at_most=4)
    report.figure("  before the upload", totals[0], unit=" GB")
    report.figure("  the largest process's own peak", max(peaks.values()), unit=" GB")
    report.figure("  the two added, in case a moment was missed", totals[0] + max(peaks.values()), unit=" GB")
    report.figure("Different percentages shown", len(set(shown)))
    report.figure("Most polls, a second apart, with one percentage", max(map(shown.count, shown), default=0))
    error = max(abs(counts[name] - count) for name, count in regions.items())
    report.figure("Largest error of a count by region at ε 1", error, at_most=50)
