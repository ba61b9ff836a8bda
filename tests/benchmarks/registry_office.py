"""The steward and the partner of `registry`, against `shuzha serve`."""

import json
import os
import re
import sys
import threading
import time
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from statistics import median

import django
import numpy as np
import polars as pl
import requests
from django.db import connection, transaction

from tests.benchmarks import registry_load
from tests.benchmarks.datasets import CATEGORIES, days_after, resident_ids, watching
from tests.benchmarks.registry_load import CREDENTIAL, REGISTRY, SPARE, question
from tests.benchmarks.report import Report
from tests.processes.installation import Installation, eventually

# One in this many of the rows that SQL adds is a subject who can be asked about.
ASKABLE = 100
FIRST_STRANGER = 100_000_000


def set_up():
    """The steward's token and the partner's credentials."""
    from accounts.tokens.actions import log_in
    from gateway.setup.actions import prepare
    from release.access.grants.terms import MAX_RATE
    from tests.world import PASSWORD, World

    prepare(demo=False)
    world = World()
    partner = world.partner()
    world.lookup_grant(partner, per_minute=MAX_RATE, per_day=MAX_RATE)
    world.enrol(world.steward)
    steward = log_in(username="steward", password=PASSWORD, **world.otp(world.steward))["access_token"]
    return steward, (partner.client_id, world.secrets[partner.name])


def lapsed(people):
    return people % 10 == 3


def table(size):
    """Every tenth appointment is over."""
    people, random = np.arange(size), np.random.default_rng(1)
    marks = pl.Series(list("王李张刘陈杨黄赵吴周明华强丽军敏静伟芳磊"))
    names = [marks.gather(random.integers(len(marks), size=size)) for _ in range(3)]
    return pl.DataFrame(
        {
            "身份证号": resident_ids(people),
            "姓名": names[0] + names[1] + names[2],
            "证书编号": "TP" + pl.Series(people).cast(pl.String).str.zfill(10),
            "服务地区": pl.Series(CATEGORIES["地区"]).gather(people % 9),
            "起始日期": days_after(date(2015, 1, 1), random.integers(2000, size=size)),
            "截止日期": days_after(date(2021, 1, 1), people % 365 + np.where(lapsed(people), 0, 30_000)),
        }
    )


def imported(api, steward, rows):
    """Upload, check, preview and apply. Returns the counts, the seconds and each percentage shown."""
    content, shown = rows.write_csv().encode(), []
    start = time.perf_counter()
    change = steward.post(f"{api}/registries/{CREDENTIAL}/imports", files={"file": content}).json()
    url = f"{api}/imports/{change['id']}"

    def settled():
        time.sleep(0.25)
        seen = steward.get(url).json()
        if seen["state"] not in ("checking", "applying"):
            return seen
        shown.append((seen["state"], seen["percent"]))
        return None

    assert eventually(settled)["state"] == "preview"
    assert steward.get(f"{url}/rows").json()["count"] == rows.height
    steward.post(f"{url}/apply").raise_for_status()
    change = eventually(settled)
    assert change["state"] == "applied", change
    counts = {outcome: count for outcome, count in change["counts"].items() if count}
    return counts, time.perf_counter() - start, shown


@contextmanager
def asking_meanwhile(api, token, number):
    """Yields the seconds that each lookup took, or infinity for one that was not answered yes."""
    waits, done = [], threading.Event()

    def ask():
        while not done.wait(0.2):
            start, answer = time.perf_counter(), {}
            try:
                answer = requests.post(f"{api}/lookups", question(number), headers=token, timeout=60).json()
            finally:
                waits.append(time.perf_counter() - start if answer.get("holds") else float("inf"))

    thread = threading.Thread(target=ask)
    thread.start()
    try:
        yield waits
    finally:
        done.set()
        thread.join()


def imports(report, shuzha, api, steward, partner, size):
    rows = table(size)
    # One row first, so that there is something to look up meanwhile.
    imported(api, steward, rows.head(1))
    moved = rows.with_columns(rows["服务地区"].clone().scatter(range(0, size, 1000), "贵安新区"))
    changed = len(range(0, size, 1000))
    for name, sent, expected, seconds_allowed in [
        ("import", rows, {"added": size - 1, "unchanged": 1}, 120),
        ("again, 0.1% changed", moved, {"changed": changed, "unchanged": size - changed}, 120),
    ]:
        asking = asking_meanwhile(api, partner | registry_load.JSON, rows["身份证号"][0])
        with watching(shuzha.server) as (_, peaks, worked), asking as waits:
            counts, seconds, shown = imported(api, steward, sent)
        assert counts == expected, counts
        report.figure(f"{size:,} rows, {name}: time", seconds, unit=" s", at_most=seconds_allowed)
        report.figure(f"{name}: processor time, without PostgreSQL's", sum(worked.values()), unit=" s")
        report.figure(f"{name}: largest process", max(peaks.values()), unit=" GB", at_most=2)
        report.figure(f"{name}: steps of progress seen", len(set(shown)))
        report.figure(f"{name}: median lookup meanwhile", 1000 * median(waits), unit=" ms")
        report.figure(f"{name}: slowest lookup meanwhile", max(waits), unit=" s", at_most=1)


@transaction.atomic
def fill(size, total):
    """Makes the spare table: the registry, and copies of one row under other indexes.

    Returns the people among those, who are spread over the whole table.
    """
    from gateway import keys

    people = size + np.arange((total - size) // ASKABLE)
    indexes = keys.indexes("resident_id", resident_ids(people))
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL maintenance_work_mem = '1GB'")
        cursor.execute(f"CREATE TABLE {SPARE} AS TABLE {REGISTRY}")
        cursor.execute(
            f"INSERT INTO {SPARE} "
            "(id, credential_type_id, added_by_id, particulars, valid_from, subject_index) "
            "SELECT -row_number() OVER (), credential_type_id, added_by_id, particulars, valid_from, "
            "CASE WHEN n = 1 THEN asked ELSE left(asked, 8) || md5(asked || n) END "
            f"FROM (SELECT * FROM {REGISTRY} LIMIT 1) one, unnest(%s::text[]) asked, "
            "LATERAL (SELECT generate_series(1, %s) n WHERE asked IS NOT NULL) copies",
            [indexes, ASKABLE],
        )
        cursor.execute("SELECT indexdef FROM pg_indexes WHERE tablename = %s", [REGISTRY])
        for (definition,) in cursor.fetchall():
            cursor.execute(re.sub(r"INDEX \S+ ON \S+", f"INDEX ON {SPARE}", definition))
    return people


def subjects(size, added):
    """In random order, each with the right answer: half are in the registry, from all parts of its table."""
    random = np.random.default_rng(size + len(added))
    listed = np.concatenate([random.permutation(size)[: size // ASKABLE if len(added) else 100_000], added])
    people = random.permutation(np.concatenate([listed, FIRST_STRANGER + random.permutation(len(listed))]))
    holds = (people < FIRST_STRANGER) & ~(lapsed(people) & (people < size))
    return dict(zip(resident_ids(people), holds.tolist(), strict=True))


@contextmanager
def serving(shuzha):
    """Yields the API's address, the steward's session and the partner's headers."""
    steward, (token, client) = requests.Session(), set_up()
    steward.headers["Authorization"] = f"Bearer {token}"
    with shuzha.serving() as url:
        api, sent = f"{url}/api/v1", {"grant_type": "client_credentials"}
        token = requests.post(f"{api}/oauth/token", sent, auth=client, timeout=60).json()["access_token"]
        yield api, steward, {"Authorization": f"Bearer {token}"}


def main(folder):
    size, total = map(int, os.environ.get("SHUZHA_BENCH_CREDENTIALS", "1000000,10000000").split(","))
    report, shuzha = Report(), Installation(folder)
    with serving(shuzha) as (api, steward, partner):
        imports(report, shuzha, api, steward, partner, size)
        expected = {size: subjects(size, np.arange(0)), total: subjects(size, fill(size, total))}
        with registry_load.Race(folder, f"{api}/lookups", partner) as race:
            (ours, bare), (more, _) = race.run(report, expected)
        report.figure("share of the bare view's rate", ours / bare, at_least=1)
        report.figure(f"rate at {total:,} over that at {size:,}", more / ours, at_least=0.8)
    (folder / "missed.json").write_text(json.dumps(report.missed))


if __name__ == "__main__":
    django.setup()
    main(Path(sys.argv[1]))
