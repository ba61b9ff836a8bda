"""Lookups among 1,000,000 records, most of them made by SQL: singly, in batches and as a bulk job."""

import csv
import io
import json
import os
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import django
import requests

from tests.benchmarks import registry_load, registry_office
from tests.benchmarks.registry_load import CREDENTIAL, PURPOSE, check_answers, question, seconds_to_seal
from tests.benchmarks.report import Report
from tests.processes.installation import Installation, eventually

IMPORTED, BATCH, BULK_ROWS, ROUNDS = 10_000, 100, 50_000, 3
ASKING = {"credential": CREDENTIAL, "purpose": PURPOSE}


def batches(race, expected):
    subjects = [{"type": "resident_id", "id": number} for number in expected]
    starts = range(0, len(subjects) - BATCH + 1, BATCH)
    bodies = cycle([json.dumps(ASKING | {"subjects": subjects[at : at + BATCH]}) for at in starts])
    runs = [race.sealed(f"{race.url}/batch", bodies, each=BATCH) for _ in range(ROUNDS)]
    check_answers([item["answer"] for told in runs[-1][2][:200] for item in told["results"]], expected)
    return median(rate for rate, *_ in runs)


def bulk_job(api, partner, expected):
    """Subjects a second, from the upload until the file is downloaded and the log sealed."""
    numbers = list(islice(cycle(expected), BULK_ROWS))
    session, file = requests.Session(), "\n".join(["身份证号", *numbers]).encode()
    session.headers.update(partner)
    seconds_to_seal()
    start = time.perf_counter()
    url = (
        f"{api}/bulk-lookups/{session.post(f'{api}/bulk-lookups', ASKING, files={'file': file}).json()['id']}"
    )

    def ended():
        time.sleep(0.2)
        return session.get(url).json()["state"] not in ("reading", "answering", "writing")

    eventually(ended)
    content = session.get(f"{url}/download").content
    seconds = time.perf_counter() - start + seconds_to_seal()
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    assert [(row["subject"], row["holds"] == "true") for row in rows] == [(n, expected[n]) for n in numbers]
    check_answers(
        [{"receipt": row["receipt"], "holds": row["holds"] == "true"} for row in rows[::10]], expected
    )
    return BULK_ROWS / seconds


def main(folder):
    total = int(os.environ.get("SHUZHA_BENCH_CREDENTIALS", "1000000").split(",")[0])
    report = Report()
    with registry_office.serving(Installation(folder)) as (api, steward, partner):
        registry_office.imported(api, steward, registry_office.table(IMPORTED))
        expected = registry_office.subjects(IMPORTED, registry_office.fill(IMPORTED, total))
        registry_load.swap_tables()
        with registry_load.Race(folder, f"{api}/lookups", partner) as race:
            ((ours, bare),) = race.run(report, {total: expected}, ROUNDS)
            in_turn = race.sealed(race.url, cycle(map(question, expected)), connections=1)[0]
            batched = batches(race, expected)
        in_bulk = bulk_job(api, partner, expected)
    report.line(
        f"subjects a second: {in_turn:.0f} in turn, {batched:.0f} in batches, {in_bulk:.0f} in a bulk job"
    )
    report.figure("single lookups over the bare view, 16 connections each", ours / bare, at_least=1)
    report.figure("batches over single lookups, 16 connections each", batched / ours, at_least=8)
    report.figure("one bulk job over single lookups on one connection", in_bulk / in_turn, at_least=8)
    report.figure("one bulk job over single lookups on 16 connections", in_bulk / ours)
    (folder / "missed.json").write_text(json.dumps(report.missed))


if __name__ == "__main__":
    django.setup()
    main(Path(sys.argv[1]))
