"""A query over HTTP, with its charge and audit rows, beside Polars and smartnoise-sql."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
import requests

from tests.benchmarks import peers
from tests.processes.installation import eventually, installation

SQL = "SELECT region, field, COUNT(*), AVG(amount) FROM grants GROUP BY region, field"
REGIONS, FIELDS = [f"r{n}" for n in range(9)], [f"f{n}" for n in range(7)]
SCHEMA = {
    "fields": [
        {"name": "region", "constraints": {"required": True, "enum": REGIONS}},
        {"name": "field", "constraints": {"required": True, "enum": FIELDS}},
        {
            "name": "amount",
            "type": "integer",
            "constraints": {"required": True, "minimum": 0, "maximum": 1000},
        },
    ]
}
WARM_UP, TIMED = 12, 21


def generated(size):
    random = np.random.default_rng(1)
    return pl.DataFrame(
        {
            "region": pl.Series(REGIONS, dtype=pl.Enum(REGIONS)).gather(random.integers(9, size=size)),
            "field": pl.Series(FIELDS, dtype=pl.Enum(FIELDS)).gather(random.integers(7, size=size)),
            "amount": random.integers(1001, size=size),
        }
    )


def timed(work):
    seconds = []
    for turn in range(WARM_UP + TIMED):
        start = time.perf_counter()
        work(turn)
        seconds.append(time.perf_counter() - start)
    return median(seconds[WARM_UP:])


def web_peak_gigabytes(server):
    def family(pid):
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return [pid, *(member for child in children for member in family(child))]

    web = [pid for pid in family(server.pid) if b"gunicorn" in Path(f"/proc/{pid}/cmdline").read_bytes()]
    peaks = [Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0] for pid in web]
    return max(map(int, peaks)) / 2**20


def log_in(shuzha, url, role):
    """As one of the demo's users."""
    session, login = requests.Session(), json.loads((shuzha.home / "demo.json").read_bytes())["users"][role]
    token = session.post(f"{url}/api/v1/auth/login", json=login).json()["access_token"]
    session.headers["Authorization"] = f"Bearer {token}"
    return session


def over_http(api, steward, slug, path, rows):
    fields = {"slug": slug, "title": slug, "epsilon": "10", "approximate_rows": rows}
    files = {"file": path.read_bytes(), "schema": json.dumps(SCHEMA)}
    steward.post(f"{api}/datasets", fields, files=files).raise_for_status()
    eventually(lambda: steward.get(f"{api}/datasets/{slug}").json()["state"] == "ready")

    sql = SQL.replace("grants", slug)

    def pay(address, **body):
        assert steward.post(f"{api}/{address}", json=body).json()["epsilon"] != "0"

    # A new amount, or a new ε, each time, so that every answer is drawn and charged.
    return (
        timed(lambda turn: pay("sql", sql=sql.replace("amount", f"amount + {turn}"), epsilon="0.1")),
        timed(lambda turn: pay(f"datasets/{slug}/queries", sql=sql, epsilon=f"0.1{turn:03}")),
    )


def speed(report):
    database = "PostgreSQL" if os.environ.get("DATABASE_URL") else "SQLite"
    report.heading(f"Count and mean by two columns, over HTTP on {database}, warm, medians of {TIMED}")
    with tempfile.TemporaryDirectory() as folder, installation(Path(folder)) as shuzha:
        path, table = Path(folder, "grants.csv"), generated(1_000_000)
        table.write_csv(path)
        command = peers.command("smartnoise_sql", folder)
        peer = float(subprocess.check_output([*command, path, SQL])) if command else float("nan")
        plain = timed(lambda _: table.group_by("region", "field").agg(pl.len(), pl.mean("amount")))
        with shuzha.serving("demo") as url:
            api, steward = f"{url}/api/v1", log_in(shuzha, url, "steward")
            small, as_batch = over_http(api, steward, "million", path, 1_000_000)
            small_memory = web_peak_gigabytes(shuzha.server)
            generated(10_000_000).write_csv(path)
            large, _ = over_http(api, steward, "ten_million", path, 10_000_000)
            large_memory = web_peak_gigabytes(shuzha.server)
    report.figure("smartnoise-sql, 1M rows", 1000 * peer, unit=" ms")
    report.figure("Polars, not private, 1M rows", 1000 * plain, unit=" ms")
    report.figure("Shuzha, 1M rows", 1000 * small, unit=" ms")
    report.figure("  as a batch of JSON queries", 1000 * as_batch, unit=" ms")
    report.figure("Times smartnoise-sql's speed (aim: 30)", peer / max(small, as_batch), at_least=15)
    report.figure("Shuzha over Polars (aim: 5)", small / plain)
    report.figure("Time at 10M rows over 1M", large / small, at_most=10)
    report.figure("A web process's peak at 1M rows", small_memory, unit=" GB")
    report.figure("Its peak at 10M rows over 1M", large_memory / small_memory, at_most=10)
