"""Callers who keep trying, and remember all that they were told."""

import hashlib
import json
import random
import threading
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import count
from uuid import uuid4

import requests

from release.operations.demo.records import resident_id
from tests.world import COMMISSIONER, PURPOSE, ROWS, SCHEMA

HOLDERS = 200
# `scarce` and `scarcer` share one small budget, which runs out while the faults go on.
ROOMY, SCARCE = "roomy", ("scarce", "scarcer")


@dataclass
class Told:
    """What the gateway acknowledged or disclosed."""

    statuses: Counter = field(default_factory=Counter)
    wrong_answers: list = field(default_factory=list)
    receipts: set = field(default_factory=set)
    # For each inquiry or publication, the digest of every result that it gave.
    answers: dict = field(default_factory=lambda: defaultdict(list))
    downloads: dict = field(default_factory=lambda: defaultdict(list))
    # The last step that each publication was told to have taken.
    steps: dict = field(default_factory=dict)
    datasets: set = field(default_factory=set)
    # Each registry import, and whether it was accepted for applying.
    imports: dict = field(default_factory=dict)
    added_holders: list = field(default_factory=list)
    jobs_ended: int = 0

    @property
    def writes(self):
        return len(self.answers) + len(self.steps) + len(self.datasets) + len(self.imports)


def registry_of(numbers):
    return "身份证号,姓名,起始日期\n" + "".join(f"{number},示例,2020-01-01\n" for number in numbers)


def digest(content):
    return hashlib.sha256(content).hexdigest()


class Stopped(Exception):
    pass


class Caller:
    def __init__(self, urls, tokens, told, stopping, seed):
        self.urls, self.tokens, self.told, self.stopping = urls, tokens, told, stopping
        self.random, self.serials = random.Random(seed), count(1)

    def pause(self, seconds):
        if self.stopping.wait(seconds):
            raise Stopped

    def send(self, who, path, method="POST", **sent):
        """Any web process will do. Tries until the gateway says yes or no."""
        headers = {"Authorization": f"Bearer {self.tokens[who]}", "Idempotency-Key": uuid4().hex}
        while True:
            url = f"{self.random.choice(self.urls)}/api/v1/{path}"
            try:
                response = requests.request(method, url, headers=headers, timeout=60, **sent)
            except requests.RequestException:
                self.told.statuses["no answer"] += 1
            else:
                self.told.statuses[response.status_code] += 1
                if response.status_code < 500:
                    return response
            self.pause(0.3)

    def wait_out(self, who, path, *passing):
        waited = False
        while (shown := self.send(who, path, "GET").json())["state"] in passing:
            waited = True
            self.pause(0.5)
        self.told.jobs_ended += waited
        return shown["state"]

    def look_up(self):
        serial = self.random.randrange(2 * HOLDERS)
        number, holds = resident_id(serial, 1970), serial < HOLDERS
        if self.told.added_holders and self.random.random() < 0.3:
            number, holds = self.random.choice(self.told.added_holders), True
        subject = {"type": "resident_id", "id": number}
        asked = {"credential": COMMISSIONER, "subject": subject, "purpose": PURPOSE}
        answer = self.send("partner", "lookups", json=asked).json()
        if answer.get("holds") is holds:
            self.told.receipts.add(answer["receipt"])
        else:
            self.told.wrong_answers.append(answer)

    def ask(self):
        # Few enough questions that some are repeated, also by two callers at once.
        dataset = self.random.choice([ROOMY, ROOMY, *SCARCE])
        epsilon = f"0.00{self.random.randrange(100, 400)}"
        asked = {"statistic": "count", "group_by": ["field"], "epsilon": epsilon}
        response = self.send(
            self.random.choice(["partner", "steward"]), f"datasets/{dataset}/queries", json=asked
        )
        if response.ok:
            answer = response.json()
            self.told.answers[answer["id"]].append(digest(json.dumps(answer["rows"]).encode()))

    def _step(self, id, step):
        if self.send("approver", f"publications/{id}/{step}", json={}).ok:
            self.told.steps[id] = step

    def release(self):
        asked = {
            "dataset": self.random.choice([ROOMY, ROOMY, ROOMY, *SCARCE]),
            "method": self.random.choice(["laplace", "pca"]),
            "epsilon": f"0.0{self.random.randrange(100, 200)}",
            "purpose": "研究",
        }
        if not (response := self.send("steward", "publications", json=asked)).ok:
            return
        id = response.json()["id"]
        self.told.steps[id] = "request"
        self._step(id, "approve")
        if self.wait_out("steward", f"publications/{id}", "computing") == "review":
            self._step(id, "publish")
            for _ in range(2):
                if (file := self.send("steward", f"publications/{id}/download?format=csv", "GET")).ok:
                    self.told.downloads[id].append(digest(file.content))

    def upload(self):
        slug = f"set-{uuid4().hex[:12]}"
        files = {"file": ROWS.encode(), "schema": json.dumps(SCHEMA)}
        if self.send(
            "steward", "datasets", data={"slug": slug, "title": slug, "epsilon": "1"}, files=files
        ).ok:
            self.told.datasets.add(slug)
            self.wait_out("steward", f"datasets/{slug}", "importing")

    def appoint(self):
        number = resident_id(next(self.serials), 1990)
        files = {"file": registry_of([number]).encode()}
        if not (response := self.send("steward", f"registries/{COMMISSIONER}/imports", files=files)).ok:
            return
        id = response.json()["id"]
        path, self.told.imports[id] = f"imports/{id}", False
        if self.wait_out("steward", path, "checking") == "preview":
            self.told.imports[id] = self.send("steward", f"{path}/apply").ok
            if self.wait_out("steward", path, "applying") == "applied":
                self.told.added_holders.append(number)


# Each caller's one kind of work, and its rest in between.
MIX = (
    (Caller.look_up, 0.05),
    (Caller.look_up, 0.05),
    (Caller.ask, 0.4),
    (Caller.ask, 0.4),
    (Caller.release, 1),
    (Caller.release, 1),
    (Caller.upload, 2),
    (Caller.appoint, 2),
)


class Traffic:
    def __init__(self, urls, tokens, seed):
        self.told, self.stopping = Told(), threading.Event()
        self.threads = [
            threading.Thread(
                target=self._keep_at, args=(Caller(urls, tokens, self.told, self.stopping, seed + n), *habit)
            )
            for n, habit in enumerate(MIX)
        ]

    def _keep_at(self, caller, work, rest):
        try:
            while True:
                work(caller)
                caller.pause(rest)
        except Stopped:
            return
        except Exception as error:
            self.told.wrong_answers.append(f"{work.__name__}: {error!r}")

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self.told

    def __exit__(self, *_):
        self.stopping.set()
        for thread in self.threads:
            thread.join()
