"""Callers who keep trying, and remember all that they were told."""

import csv
import hashlib
import json
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import count
from uuid import uuid4

import requests

from release.exits.lookups.bulk import PART_ROWS
from release.operations.demo.records import resident_id
from tests.release.data.sources.business import Business
from tests.world import COMMISSIONER, PURPOSE, ROWS, SCHEMA

HOLDERS = 200
# `scarce` and `scarcer` share one small budget, which runs out while the faults go on.
ROOMY, SCARCE = "roomy", ("scarce", "scarcer")
# `reported` gets bulletins all along. `settled` has had its one, and budget is left that nothing may take.
REPORTED, SETTLED = "reported", "settled"
BULLETIN = {"title": "公报", "year": 2026, "tables": [{"title": "领域", "pivot": {"rows": ["field"]}}]}
FOLLOWING = (
    f"SELECT COUNT(*) FROM {SETTLED}",
    f"SELECT field, COUNT(*) FROM {SETTLED} GROUP BY field ORDER BY field",
    *(f"SELECT COUNT(*) FROM {SETTLED} WHERE field {test} '农业'" for test in ("=", "<>")),
)
BULK_ROWS = PART_ROWS + 10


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
    bulletins: set = field(default_factory=set)
    free_inquiries: set = field(default_factory=set)
    # For each statement on `settled`, the digests of its answers.
    free_answers: dict = field(default_factory=lambda: defaultdict(set))
    # For each bulk lookup, the receipt of each row.
    bulk_receipts: dict = field(default_factory=dict)
    # The database that sources read, and the one that takes deliveries, as their owners reach them.
    business: Business | None = None
    front: Business | None = None
    syncs: Counter = field(default_factory=Counter)
    # The firms whose certificates, and whose revocations, a sync was said to have applied.
    certified: list = field(default_factory=list)
    revoked: list = field(default_factory=list)
    # Those of the public list, and those of releases.
    list_deliveries: set = field(default_factory=set)
    deliveries: set = field(default_factory=set)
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
                if response.status_code < 500 and response.status_code != 429:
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
        self.expect(COMMISSIONER, {"type": "resident_id", "id": number}, holds)

    def expect(self, credential, subject, holds):
        asked = {"credential": credential, "subject": subject, "purpose": PURPOSE}
        answer = self.send("partner", "lookups", json=asked).json()
        if answer.get("holds") is holds:
            self.told.receipts.add(answer["receipt"])
        else:
            self.told.wrong_answers.append((subject, answer))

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

    def step(self, id, step, **sent):
        if self.send("approver", f"publications/{id}/{step}", json=sent).ok:
            self.told.steps[id] = step

    def release(self):
        asked = {
            "dataset": self.random.choice([ROOMY, ROOMY, ROOMY, *SCARCE]),
            "method": self.random.choice(["laplace", "pca"]),
            "epsilon": f"0.0{self.random.randrange(100, 200)}",
        }
        return self.publish(asked)

    def publish(self, asked):
        """Returns its id, if it was published."""
        if not (response := self.send("steward", "publications", json=asked | {"purpose": "研究"})).ok:
            return None
        id = response.json()["id"]
        self.told.steps[id] = "request"
        self.step(id, "approve")
        if self.wait_out("steward", f"publications/{id}", "computing") != "review":
            return None
        self.step(id, "publish")
        for _ in range(2):
            file = self.send("steward", f"publications/{id}/download?format=csv", "GET")
            if file.status_code == 200:
                self.told.downloads[id].append(digest(file.content))
        return id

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

    def report(self):
        """Few enough prices that some bulletins are asked for again."""
        asked = {"dataset": REPORTED, "method": "bulletin", "options": BULLETIN}
        if id := self.publish(asked | {"epsilon": f"0.0{self.random.randrange(10, 50)}"}):
            self.told.bulletins.add(id)
            self._ask_free(f"SELECT COUNT(*) FROM {REPORTED}")

    def _ask_free(self, sql):
        answer = self.send("steward", "sql", json={"sql": sql, "epsilon": "0"}).json()
        if "rows" in answer and not float(answer["epsilon"]):
            self.told.free_inquiries.add(answer["id"])
            return digest(json.dumps(answer["rows"]).encode())
        self.told.wrong_answers.append(answer)

    def ask_again(self):
        sql = self.random.choice(FOLLOWING)
        if rows := self._ask_free(sql):
            self.told.free_answers[sql].add(rows)

    def look_up_many(self):
        serials = [self.random.randrange(2 * HOLDERS) for _ in range(BULK_ROWS)]
        files = {"file": "\n".join(["身份证号", *(resident_id(serial, 1970) for serial in serials)]).encode()}
        asked = {"credential": COMMISSIONER, "purpose": PURPOSE}
        id = self.send("partner", "bulk-lookups", data=asked, files=files).json()["id"]
        self.wait_out("partner", f"bulk-lookups/{id}", "reading", "answering", "writing")
        file = self.send("partner", f"bulk-lookups/{id}/download", "GET")
        rows = list(csv.DictReader(file.content.decode("utf-8-sig").splitlines()))
        if [row["holds"] == "true" for row in rows] != [serial < HOLDERS for serial in serials]:
            self.told.wrong_answers.append(f"bulk lookup {id}")
        self.told.bulk_receipts[id] = [row["receipt"] for row in rows]
        self.told.receipts.update(self.told.bulk_receipts[id])
