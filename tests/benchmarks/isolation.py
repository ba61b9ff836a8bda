"""Lookups beside each load that one user can cause, and the memory that `serve` holds.

SHUZHA_BENCH_SECONDS sets how long each load lasts, and SHUZHA_BENCH_ROWS the size of the five datasets.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import django
import numpy as np
import polars as pl
import requests

from tests.benchmarks.datasets import family, resident
from tests.benchmarks.report import Report
from tests.processes.installation import Installation, eventually, installation
from tests.processes.watching import arguments

SECONDS = float(os.environ.get("SHUZHA_BENCH_SECONDS", 8))
ROWS = int(os.environ.get("SHUZHA_BENCH_ROWS", 1_000_000))
ID_NUMBER = "11010519491231002X"
NAMES = [f"c{n}" for n in range(10_000)]


def lookups_under_load(report):
    report.heading(f"Lookups beside {SECONDS:g} s of each load, on PostgreSQL")
    if not os.environ.get("DATABASE_URL", "").startswith("postgres"):
        report.line("skipped: set DATABASE_URL to a PostgreSQL server")
        return
    with tempfile.TemporaryDirectory() as folder, installation(Path(folder)) as shuzha:
        # It needs Django with the installation's settings, and so a process of its own.
        command = [sys.executable, "-m", "tests.benchmarks.isolation", folder]
        subprocess.run(command, env=shuzha.env | {"SHUZHA_ACCESS_TOKEN_MINUTES": "60"}, check=True)
        report.missed += json.loads(Path(folder, "missed.json").read_text())


def numbers(rows, columns):
    random, bounds = np.random.default_rng(1), {"minimum": 0, "maximum": 899}
    table = pl.DataFrame({f"n{at}": random.integers(900, size=rows) for at in range(columns)})
    fields = [{"name": name, "type": "integer", "constraints": bounds} for name in table.columns]
    return {"rows": table.write_csv(), "schema": {"fields": fields, "privacy": {"approximateRows": rows}}}


def set_up(folder):
    """Leaves in `office.json` the tokens, and what to ask for."""
    from accounts.people.models import User
    from gateway.setup.actions import prepare
    from release.access.grants.terms import MAX_RATE
    from tests.world import COMMISSIONER, PASSWORD, PURPOSE, World

    prepare(demo=False)
    world = World()
    asker, other = world.partner(), world.partner("另一平台")
    world.lookup_grant(asker, per_minute=MAX_RATE, per_day=MAX_RATE)
    world.registry(f"身份证号,起始日期\n{ID_NUMBER},2020-01-01\n")
    large = world.dataset("large", **numbers(100_000, 5))
    world.dataset_grant(other, large)
    amount = {"name": "amount", "type": "integer", "constraints": {"minimum": 0, "maximum": 1000}}
    kinds = [
        {"name": name, "constraints": {"enum": NAMES[:size]}} for name, size in (("a", 900), ("b", 10_000))
    ]
    world.dataset("kinds", rows="a,b,amount\n" + "c1,c1,5\n" * 10, schema={"fields": [*kinds, amount]})
    world.dataset("wide", **numbers(5000, 300))
    for n in range(5):
        world.dataset(f"million{n}", **numbers(ROWS, 5))
    second = world.staff("second", "approver")
    for user in User.objects.filter(id__in=[world.steward.id, world.approver.id, second.id]):
        world.enrol(user)
    callers = {"asker": asker, "other": other, "steward": world.steward, "approver": world.approver}
    office = {
        "tokens": {
            name: world.api(caller)._credentials["HTTP_AUTHORIZATION"]
            for name, caller in (callers | {"second": second}).items()
        },
        "publication": str(world.publication(large).id),
        "login": {"username": world.person().username, "password": PASSWORD},
        "lookup": {
            "credential": COMMISSIONER,
            "purpose": PURPOSE,
            "subject": {"type": "resident_id", "id": ID_NUMBER},
        },
    }
    (folder / "office.json").write_text(json.dumps(office))


class Office:
    """Each load is a method that one of its threads calls again and again. It returns what came of it."""

    def __init__(self, url, server, given):
        self.url, self.server, self.given = url, server, given
        self.done = threading.Event()

    def call(self, who, path, body=None, timeout=300, **more):
        headers, method = {"Authorization": self.given["tokens"][who]}, "POST" if body or more else "GET"
        address = f"{self.url}/api/v1/{path}"
        return requests.request(method, address, json=body, headers=headers, timeout=timeout, **more)

    def lookups(self):
        """Milliseconds, from a process of its own, which the loads' threads cannot hold up."""
        command = [
            sys.executable,
            "-S",
            Path(__file__).with_name("steady_lookups.py"),
            urlsplit(self.url).netloc,
        ]
        asked = [self.given["tokens"]["asker"], json.dumps(self.given["lookup"]), str(SECONDS)]
        return np.array(json.loads(subprocess.check_output([*command, *asked])))

    @contextmanager
    def under(self, load, threads):
        outcomes = Counter()

        def repeat():
            while not self.done.is_set():
                outcomes[outcome := load()] += 1
                self.done.wait(0.2 if outcome == 429 else 0)

        self.done.clear()
        started = [threading.Thread(target=repeat) for _ in range(threads)]
        for thread in started:
            thread.start()
        try:
            yield outcomes
        finally:
            self.done.set()
            for thread in started:
                thread.join()

    def workbook(self):
        with suppress(requests.Timeout):
            path = f"publications/{self.given['publication']}/download?format=xlsx"
            return self.call("other", path, timeout=2).status_code
        return "gave up"

    def slow_upload(self):
        address = urlsplit(self.url)
        head = (
            f"POST /api/v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: {2**25}\r\n"
            f"Authorization: {self.given['tokens']['steward']}\r\n"
            "Content-Type: multipart/form-data; boundary=b\r\n\r\n"
        )
        with socket.create_connection((address.hostname, address.port)) as sender, suppress(OSError):
            sender.sendall(head.encode())
            while not self.done.wait(0.5):
                sender.sendall(b"x" * 100)
        return "cut off"

    def medians(self):
        asked = {"statistic": "median", "column": "amount", "group_by": ["a"], "epsilon": "1"}
        return self.call("other", "datasets/kinds/queries/dummy", asked).status_code

    def login(self):
        return requests.post(
            f"{self.url}/api/v1/auth/login", json=self.given["login"], timeout=300
        ).status_code

    def long_filter(self):
        asked = {"statistic": "count", "where": {"b": NAMES[1:]}, "epsilon": "1"}
        return self.call("other", "datasets/kinds/queries/dummy", asked).status_code

    def extract(self):
        """Asked for, approved twice, left to run a little, and withdrawn."""
        asked = {"dataset": "wide", "method": "masked", "purpose": "研究"}
        asked["options"] = {"k": 2 + threading.get_native_id() % 50}
        path = "publications/" + self.call("steward", "publications", asked).json()["id"]
        for who in ("approver", "second"):
            self.call(who, f"{path}/approve", {"reason": "同意"}).raise_for_status()
        self.done.wait(4)
        return self.call("steward", f"{path}/withdraw", {"reason": "不再需要"}).status_code

    def large_queries(self):
        for n in range(5):
            asked = {"statistic": "mean", "column": "n1", "epsilon": f"0.001{time.time_ns() % 10**5:05}"}
            status = self.call("steward", f"datasets/million{n}/queries", asked).status_code
        return status

    def kill_long_worker(self):
        with suppress(OSError):
            for pid in family(self.server.pid):
                if "long-worker@" in (title := arguments(pid)[0]) and "MainProcess" in title:
                    os.kill(int(pid), 9)
        self.done.wait(3)
        return "killed"

    def polls(self):
        with closing(HTTPConnection(urlsplit(self.url).netloc)) as connection:
            while not self.done.wait(2.1):
                connection.request("GET", "/healthz")
                connection.getresponse().read()
        return "kept alive"

    def gigabytes(self, named=""):
        return sum(resident(pid) for pid in family(self.server.pid) if named in arguments(pid)[0])


def measure(report, office):
    # Until the timers have fired, the workers hold less than they will.
    time.sleep(max(0, 35 - 2 * SECONDS))
    idle = np.concatenate([office.lookups()[20:], office.lookups()[20:]])
    report.figure("Idle memory of serve (aim: 0.5)", office.gigabytes(), unit=" GB", at_most=0.7)
    report.figure("Idle: median", np.median(idle), unit=" ms")
    report.figure("Idle: 99th percentile", usual := np.percentile(idle, 99), unit=" ms")
    for name, load, threads in [
        ("A workbook of 100,000 rows, asked for 8 times", office.workbook, 8),
        ("8 slow uploads", office.slow_upload, 8),
        ("8 loops of 900 dummy medians", office.medians, 8),
        ("4 people logging in", office.login, 4),
        ("13 filters of 9,999 categories", office.long_filter, 13),
        ("2 wide masked extracts, withdrawn", office.extract, 2),
        (f"Queries on 5 datasets of {ROWS:,} rows", office.large_queries, 2),
        ("The long worker killed", office.kill_long_worker, 1),
        ("Polling every 2 s", office.polls, 1),
    ]:
        with office.under(load, threads) as outcomes:
            waits = office.lookups()
        assert outcomes, f"{name} failed."
        assert set(outcomes) <= {200, 429, "gave up", "cut off", "killed", "kept alive"}, outcomes
        report.figure(f"{name} (aim: 2)", np.percentile(waits, 99) / usual, unit=" times", at_most=5)
        report.line(
            f"  median {np.median(waits):.1f} ms, slowest {waits.max():.0f} ms; load: {dict(outcomes)}"
        )
    eventually(lambda: office.workbook() == 200)
    report.figure("Memory of all web processes afterwards", office.gigabytes("shuzha web"), unit=" GB")


def main(folder):
    report, shuzha = Report(), Installation(folder)
    del shuzha.env["SHUZHA_JOB_NICENESS"]
    # Apart, so that its memory is gone before any is measured.
    subprocess.run([sys.executable, "-m", "tests.benchmarks.isolation", folder, "set-up"], check=True)
    with shuzha.serving() as url:
        measure(report, Office(url, shuzha.server, json.loads((folder / "office.json").read_text())))
    (folder / "missed.json").write_text(json.dumps(report.missed))


if __name__ == "__main__":
    if sys.argv[2:]:
        django.setup()
        django.conf.settings.ALLOWED_HOSTS += ["testserver"]
        set_up(Path(sys.argv[1]))
    else:
        main(Path(sys.argv[1]))
