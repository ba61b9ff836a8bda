"""wrk against lookups and the bare view by turns, with every answer checked afterwards."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from django.db import connection, transaction

from tests.processes.installation import eventually

CREDENTIAL, PURPOSE = "sci-tech-commissioner", "资格核验"
REGISTRY, SPARE = "credentials_credential", "spare_registry"
JSON = {"Content-Type": "application/json"}
SECONDS, ROUNDS, CONNECTIONS = int(os.environ.get("SHUZHA_BENCH_SECONDS", "3")), 7, 16
# More than either side can ask in a second. Each run asks about subjects of its own, while they last.
SUBJECTS_A_SECOND = 4_000


def question(number):
    subject = {"type": "resident_id", "id": number}
    return json.dumps({"credential": CREDENTIAL, "purpose": PURPOSE, "subject": subject})


def check_answers(answers, expected):
    """Each has a receipt of its own, whose audit row names a subject for whom that answer is right."""
    from gateway import keys
    from release.exits.lookups.models import Receipt

    right = dict(zip(keys.subject_tokens(expected), expected.values(), strict=True))
    told = {answer["receipt"]: answer["holds"] for answer in answers}
    logged = Receipt.objects.filter(text__in=told, event__action="lookup.answered")
    rows = logged.values_list("text", "event__subject", "event__detail__holds")
    assert len(rows) == len(answers), "An answer has no audit row."
    assert all(told[text] == holds == right[subject] for text, subject, holds in rows), "An answer is wrong."
    assert set(told.values()) == {True, False}


def seconds_to_seal():
    """The sealer wakes twice a minute, so a short run would leave its work to be done in the rival's."""
    from gateway.audit import chaining

    def all_sealed():
        chaining.seal()
        return not chaining.state().unsealed

    start = time.perf_counter()
    eventually(all_sealed)
    return time.perf_counter() - start


@transaction.atomic
def swap_tables():
    with connection.cursor() as cursor:
        for old, new in ((REGISTRY, "aside"), (SPARE, REGISTRY), ("aside", SPARE)):
            cursor.execute(f"ALTER TABLE {old} RENAME TO {new}")


class Lane:
    """The questions and runs at one size of registry."""

    def __init__(self, size, expected):
        from gateway import keys

        self.size, self.expected, self.ours, self.bare = size, expected, [], []
        self.questions = cycle([question(number) for number in expected])
        # From the other end, so that neither side finds its pages read in by the other.
        indexes = keys.indexes("resident_id", expected)[::-1]
        self.indexes = cycle([json.dumps({"index": each}) for each in indexes])

    def sum_up(self, report):
        answers = [answer for *_, run in self.ours for answer in run]
        check_answers(answers, self.expected)
        for name, runs in (("bare view", self.bare), ("lookups, sealed", self.ours)):
            rates = ", ".join(f"{rate:.0f}" for rate, *_ in runs)
            slow = median(p99 for _, p99, _ in runs)
            report.line(f"{self.size:,} credentials, {name}: {rates} a second; 99% within {slow:.0f} ms")
        report.line(f"{len(answers):,} answers were all right, each with its audit row")
        return median(rate for rate, *_ in self.ours), median(rate for rate, *_ in self.bare)


class Race(ExitStack):
    def __init__(self, folder, url, headers):
        super().__init__()
        self.folder, self.url, self.headers = folder, url, headers
        with connection.cursor() as cursor:
            cursor.execute("CREATE TABLE bare_log (id bigserial PRIMARY KEY, subject text, holds boolean)")

    def __enter__(self):
        """The bare view with threads, as the product is served, and without. The quicker is the rival."""
        self.rivals = [self._serve_bare(threads) for threads in (1, 4)]
        return self

    def _serve_bare(self, threads):
        listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        command = [sys.executable, "-m", "gunicorn", "tests.benchmarks.bare", "--workers=2"]
        command += [f"--threads={threads}", f"--bind=fd://{listener.fileno()}"]
        command += ["--log-level=warning", "--no-control-socket"]
        server = self.enter_context(subprocess.Popen(command, pass_fds=[listener.fileno()]))
        self.callback(server.terminate)
        return f"http://127.0.0.1:{listener.getsockname()[1]}/lookups"

    def wrk(self, url, bodies, seconds, *, connections=CONNECTIONS, each=1):
        """Requests a second, the 99th percentile of milliseconds, and the answers."""
        sent, received = self.folder / "requests", self.folder / "answers"
        sent.write_text("\n".join(islice(bodies, seconds * SUBJECTS_A_SECOND * min(each, 10) // each)))
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}", "--timeout=30"]
        command += [f"-H{name}: {value}" for name, value in (self.headers | JSON).items()]
        command += ["-s", Path(__file__).with_name("post.lua"), url, "--", sent, received]
        summary = json.loads(subprocess.check_output(command).splitlines()[-1])
        lines = received.read_text().splitlines()
        assert (len(lines), summary["lost"]) == (summary["requests"], 0), summary
        assert all(line.startswith("200 ") for line in lines), max(lines)
        return len(lines) / summary["seconds"], summary["p99"], [json.loads(line[4:]) for line in lines]

    def sealed(self, url, bodies, **options):
        """As `wrk`, but the rate is of subjects, and takes in the time to seal their audit rows."""
        seconds_to_seal()
        rate, slow, told = self.wrk(url, bodies, SECONDS, **options)
        return len(told) * options.get("each", 1) / (len(told) / rate + seconds_to_seal()), slow, told

    def _round(self, lane, rival):
        self.wrk(self.url, lane.questions, 1)  # The table has changed, and so the plans are made anew.
        seconds_to_seal()
        lane.bare.append(self.wrk(rival, lane.indexes, SECONDS))
        lane.ours.append(self.sealed(self.url, lane.questions))

    def run(self, report, expected, rounds=ROUNDS):
        """For the registry and then the spare table, the median rates of lookups and of the bare view.

        The tables take turns as the registry, since a machine's speed drifts by more than they differ.
        """
        with connection.cursor() as cursor:
            # Or the import's housekeeping would fall into one side's runs.
            cursor.execute(f"VACUUM ANALYZE {REGISTRY}, {SPARE}")
            cursor.execute("CHECKPOINT")
        lanes = [Lane(size, answers) for size, answers in expected.items()]
        for _ in range(2):  # The first time warms them up.
            rival = max(self.rivals, key=lambda url: self.wrk(url, lanes[0].indexes, 1)[0])
        for lane in lanes * rounds:
            self._round(lane, rival)
            if len(lanes) > 1:
                swap_tables()
        return [lane.sum_up(report) for lane in lanes]
