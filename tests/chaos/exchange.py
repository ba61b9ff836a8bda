"""Callers who change the tables that sources follow, and have things delivered to a front database."""

from datetime import date, timedelta
from uuid import uuid4

from sqlalchemy.exc import OperationalError

from release.operations.demo.records import credit_code
from tests.chaos.callers import ROOMY, Caller
from tests.release.data.sources.business import COLUMNS
from tests.world import ENTERPRISE

TABLES = (
    f"CREATE TABLE projects ({COLUMNS}, changed timestamp, PRIMARY KEY (code))",
    "CREATE TABLE firms (统一社会信用代码 text PRIMARY KEY, 证书编号 text, 发证日期 text, 撤销日期 text, "
    "changed timestamp)",
)
PUBLIC = ["code", "amount"]
PROJECTS = f"SELECT {', '.join(PUBLIC)} FROM projects"
DECLARATION = {"ground": "public", "evidence": "已公示", "columns": PUBLIC}
DELIVERY = {"connection": "front", "recipient": "省交换平台", "purpose": "共享"}
ISSUED, REVOKED = (date.today() - timedelta(days) for days in (100, 50))  # noqa: DTZ011


# Each of these may be run twice, since a crash can hide whether it was committed.
def new_project(serial, amount=0):
    return (
        f"INSERT INTO projects VALUES ('P{serial}', 2026, '农业', {amount}, CURRENT_TIMESTAMP) "
        "ON CONFLICT (code) DO UPDATE SET amount = excluded.amount, changed = excluded.changed"
    )


def new_firm(serial, revoked_on=""):
    cells = f"'{credit_code(serial)}', 'GR{ISSUED.year}99{serial:06}', '{ISSUED}', '{revoked_on}'"
    return (
        f"INSERT INTO firms VALUES ({cells}, CURRENT_TIMESTAMP) "
        "ON CONFLICT (统一社会信用代码) DO UPDATE "
        "SET 撤销日期 = excluded.撤销日期, changed = excluded.changed"
    )


class Clerk(Caller):
    def _run(self, *statements):
        while True:
            try:
                return self.told.business.run(*statements)
            except OperationalError:
                self.pause(0.3)

    def _listed(self, path, **facts):
        """The latest that has these facts."""
        listed = self.send("steward", path, "GET").json()["results"]
        return next(each for each in listed if facts.items() <= each.items())

    def _sync(self, into):
        """Until one that began after now has succeeded. Only a cut or a restart may make one fail."""
        path = f"sources/{self._listed('sources', into=into)['id']}/syncs"
        while True:
            if (begun := self.send("steward", path)).ok:
                while (sync := self._listed(path, id=begun.json()["id"]))["state"] in ("reading", "applying"):
                    self.pause(0.5)
                self.told.syncs[sync["state"]] += 1
                self.told.jobs_ended += 1
                if sync["state"] in ("applied", "unchanged"):
                    return
                if (sync["error"] or {}).get("code") not in (
                    "database_unreachable",
                    "source_refused",
                    "source_failed",
                ):
                    self.told.wrong_answers.append(sync)
            self.pause(1)

    def _declare(self):
        """A declaration lapses with its version. A delivery that looks meanwhile withdraws every row."""
        self.send("steward", path := "datasets/projects/declarations", json=DECLARATION)
        id = self._listed(path)["id"]
        for approver in ("approver", "second"):
            self.send(approver, f"declarations/{id}/approve", json={})

    def _await_delivery(self, id):
        """A steward who presses "Try again", and does not wait the five minutes."""
        path = f"deliveries/{id}"
        while (
            not (shown := self.send("steward", path, "GET").json())["in_step"] and shown["state"] != "ended"
        ):
            self.send("steward", f"{path}/retry")
            self.pause(1)

    def change_projects(self):
        """Half of the time it does not wait for the delivery, whose batch the next version may overtake."""
        changes = [new_project(self.random.randrange(40), self.random.randrange(1000)) for _ in range(3)]
        if self.random.random() < 0.4:
            changes.append(f"DELETE FROM projects WHERE code = 'P{self.random.randrange(40)}'")
        rows = sorted(map(list, self._run(*changes, PROJECTS)))
        self._sync("dataset")
        self._declare()
        served = self.send("steward", "sql", json={"sql": PROJECTS, "epsilon": "0"}).json()
        if sorted(served.get("rows", ())) != rows:
            self.told.wrong_answers.append(f"After a sync of {rows}, the gateway served {served}.")
        for id in self.told.list_deliveries:
            self.send("steward", f"deliveries/{id}/retry")
            if self.random.random() < 0.5:
                self._await_delivery(id)

    def _expect_firm(self, serial, holds):
        self.expect(ENTERPRISE, {"type": "uscc", "id": credit_code(serial)}, holds)

    def change_firms(self):
        """Certifies two, revokes one by a date or a deletion, and lists a revoked one as if it were not."""
        told, new = self.told, [next(self.serials), next(self.serials)]
        changes = [*map(new_firm, new)]
        if told.revoked:
            changes.append(new_firm(self.random.choice(told.revoked)))
        ended = [serial for serial in told.certified if serial not in told.revoked][:1]
        for serial in ended:
            deletion = f"DELETE FROM firms WHERE 统一社会信用代码 = '{credit_code(serial)}'"
            changes.append(self.random.choice([deletion, new_firm(serial, REVOKED)]))
        self._run(*changes)
        self._sync("registry")
        told.certified += new
        told.revoked += ended
        for serial in (*new, *ended):
            self._expect_firm(serial, serial in new)

    def look_up_a_revoked_firm(self):
        if self.told.revoked:
            self._expect_firm(self.random.choice(self.told.revoked), False)

    def _deliver(self, publication):
        terms = DELIVERY | {"publication": publication, "table": f"release_{uuid4().hex[:8]}"}
        self.send("steward", "deliveries", json=terms)
        delivery = self._listed("deliveries", publication=publication)
        self.send("approver", f"approvals/{delivery['approval']}/approve", json={})
        self.told.deliveries.add(delivery["id"])
        return delivery["id"]

    def deliver_a_release(self):
        """Two in three are withdrawn, half of them while their first batch may be on its way."""
        turn = next(self.serials) % 3
        asked = {"dataset": ROOMY, "method": "laplace", "epsilon": f"0.0{self.random.randrange(200, 300)}"}
        if not (publication := self.publish(asked)):
            return
        id = self._deliver(publication)
        if turn != 2:
            self._await_delivery(id)
        if turn:
            self.told.steps[publication] = "ask to withdraw"
            self.step(publication, "withdraw", reason="有误")
            self._await_delivery(id)

    def deliver_a_bulletin(self):
        """To a new table each time. Half of these deliveries are then ended, which withdraws their rows."""
        if self.told.bulletins:
            self._await_delivery(id := self._deliver(min(self.told.bulletins.copy())))
            if self.random.random() < 0.5:
                self.send("steward", f"deliveries/{id}/end")
                self._await_delivery(id)

    def catch_up(self):
        for into in ("dataset", "registry"):
            self._sync(into)
        self._declare()
        for id in (*self.told.list_deliveries, *self.told.deliveries):
            self._await_delivery(id)
