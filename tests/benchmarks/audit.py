"""Sealing and verifying a log of lookups, on the database that DATABASE_URL names or on SQLite."""

import json
import os
import subprocess
import sys
import time

ENTRIES = 100_000


def seal(report):
    report.heading(f"The audit log, with {ENTRIES:,} lookups")
    command = [sys.executable, "-m", "tests.benchmarks.audit"]
    measured = subprocess.check_output(command, env=os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings"})
    for name, (wall, processor) in json.loads(measured).items():
        # The sealer may work for a third of each tick, and must keep up with 1,000 entries a second.
        least = 3 if name == "Sealing" else None
        report.figure(f"{name}: thousands of entries a second", ENTRIES / wall / 1000, at_least=least)
        report.figure(f"{name}: the gateway's processor time an entry", 1e6 * processor / ENTRIES, unit=" µs")


def _timed(work):
    wall, processor = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - processor


def _measure():
    from gateway.audit import chaining, checking
    from gateway.audit.models import Event
    from gateway.audit.report import Report
    from release.oversight.alerts import enumeration, usage

    said = {
        "credential": "sci-tech-commissioner",
        "purpose": "资格核验",
        "disclosed": [],
        "as_of": "2027-01-01",
    }
    who = {"actor_id": f"partner:{'0' * 36}", "actor_name": "示例平台", "target": f"grant:{'0' * 36}"}
    for start in range(0, ENTRIES, 5000):
        Event.objects.bulk_create(
            Event(action="lookup.answered", subject=f"{n:032x}", detail=said | {"holds": n % 20 == 0}, **who)
            for n in range(start, start + 5000)
        )
    found = Report()
    times = {
        "Sealing": _timed(chaining.seal),
        "Checking against the chain": _timed(lambda: checking.check_chain(found)),
        "Looking for alerts": _timed(lambda: (usage.count_sealed(), enumeration.look())),
    }
    assert (found.ok, found.entries) == (True, ENTRIES)
    return times


if __name__ == "__main__":
    import django
    from django.test.utils import setup_databases, teardown_databases

    django.setup()
    databases = setup_databases(verbosity=0, interactive=False, serialized_aliases=())
    try:
        print(json.dumps(_measure()))
    finally:
        teardown_databases(databases, verbosity=0)
