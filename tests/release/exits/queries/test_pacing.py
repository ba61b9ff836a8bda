"""An answer's time tells nothing. The clock is the test's own: work and sleep move it, and nothing else."""

from datetime import datetime
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from gateway import deadlines, prepared
from gateway.audit.models import Event
from release.access.subjects.models import Petition
from release.data.datasets import cache, sizes
from release.exits.queries import pacing
from release.exits.queries.models import Answer
from release.ledger.models import Charge
from release.privacy import sql
from tests.release.exits.publications.calls import budget, refusal
from tests.world import ROWS

pytestmark = pytest.mark.postgresql
URL = "/api/v1/datasets/people/queries"


class Clock:
    def __init__(self):
        self.now, self.work, self.turn = 0.0, 0.0, 0
        self.while_waiting = []

    def sleep(self, seconds):
        while self.while_waiting:
            self.while_waiting.pop()()
        self.now += seconds

    def time(self, api, url=URL, **spec):
        """How long a question takes that has not been asked before."""
        self.turn += 1
        start = self.now
        self.response = api.post(url, {"statistic": "count", "epsilon": f"0.01{self.turn:03}"} | spec)
        return round(self.now - start, 6)


@pytest.fixture
def clock(monkeypatch):
    clock, measure = Clock(), sql.measure

    def slowly(*args):
        clock.now += clock.work
        return measure(*args)

    monkeypatch.setattr(deadlines, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=clock.sleep))
    monkeypatch.setattr(sql, "measure", slowly)
    return clock


@pytest.fixture
def steward(world):
    world.dataset()
    return world.api(world.steward)


def test_public_facts_alone_set_the_deadline(world, steward, clock):
    world.dataset("few", rows="\n".join(ROWS.splitlines()[:2]))
    world.dataset("large", approximate_rows=1_000_000)
    (cold, warm), few, large = (
        [clock.time(steward, URL.replace("people", slug)) for _ in range(2)]
        for slug in ("people", "few", "large")
    )
    assert few == [cold, warm]
    assert 0 < warm < cold < large[0]
    assert warm < large[1]
    clock.work = 0.9 * warm
    assert clock.time(steward) == warm
    assert deadlines.recent_overruns() == 0


def test_an_overrun_leaves_at_the_next_multiple_and_is_reported(steward, clock):
    _, warm = clock.time(steward), clock.time(steward)
    clock.work = 2.1 * warm
    assert clock.time(steward) == pytest.approx(3 * warm, abs=1e-5)
    assert (clock.response.status_code, deadlines.recent_overruns()) == (200, 1)


def test_a_fault_leaves_at_the_deadline_too(steward, clock, monkeypatch):
    _, warm = clock.time(steward), clock.time(steward)
    monkeypatch.setattr(sql, "measure", lambda *_: 1 / 0)
    steward.raise_request_exception = False
    assert (clock.time(steward), clock.response.status_code) == (warm, 500)


def test_nothing_shows_before_the_deadline_that_the_work_is_done(world, steward, clock):
    def look():
        answered = Event.objects.filter(action="query.answered").exists()
        seen.append((Answer.objects.get().tables, answered, snapshot in cache.held()))

    seen, snapshot = [], world.steward.dataset_set.get().current.snapshot
    clock.while_waiting.append(look)
    clock.time(steward)
    assert seen == [(None, False, False)]
    assert snapshot in cache.held()


def test_nothing_is_written_from_the_first_row_read_until_the_deadline(steward, clock, monkeypatch):
    """Earlier answers, budgets, the log and webhooks all come from the database, so none can show sooner."""
    read_linked, marks = pacing.read_linked, []
    with CaptureQueriesContext(connection) as statements:
        monkeypatch.setattr(
            pacing, "read_linked", lambda paid: marks.append(len(statements)) or read_linked(paid)
        )
        clock.while_waiting.append(lambda: marks.append(len(statements)))
        clock.time(steward)
    plans = prepared._plans.get(connection.connection, {}) if connection.vendor == "postgresql" else {}
    meant = {executing.partition("(")[0]: sql for sql, executing in plans.items()}
    sent = (meant.get(each["sql"].partition("(")[0], each["sql"]) for each in statements)
    verbs, (start, end) = [sql.split()[0] for sql in sent], marks
    assert set(verbs[start:end]) - {"SAVEPOINT", "RELEASE"} == {"SELECT"}
    assert {"INSERT", "UPDATE"} <= set(verbs[end:])


def test_the_steward_alone_is_told_that_a_dataset_has_outgrown_its_deadlines(world, steward, monkeypatch):
    def warned(portal):
        page = portal.get("/datasets/people")
        assert page.status_code == 200
        return "late answers" in page.content.decode()

    own, other = world.portal(world.steward), world.portal(world.person())
    assert not warned(own)
    monkeypatch.setattr(sizes, "LEAST_ROWS", 1)
    assert steward.post("/api/v1/datasets/people/size", {"approximate_rows": 1}).status_code == 200
    assert (warned(own), warned(other)) == (True, False)
    steward.post("/api/v1/datasets/people/size", {"approximate_rows": len(ROWS.splitlines())})
    assert not warned(own)


@pytest.mark.slow
@pytest.mark.parametrize("route", ["repeat", "replay", "by id", "page", "file"])
def test_a_request_that_comes_meanwhile_waits_as_long_and_gets_the_same_answer(world, steward, clock, route):
    clock.time(steward, statistic="sum", column="age")
    warm = clock.time(steward, statistic="sum", column="age")
    body, key = {"statistic": "sum", "column": "age", "epsilon": "0.1"}, {"Idempotency-Key": "one"}
    portal, waited = world.portal(world.steward), []

    def come():
        id, start = Answer.objects.get(tables__isnull=True).inquiry_set.get().id, clock.now
        response = {
            "repeat": lambda: steward.post(URL, body),
            "replay": lambda: steward.post(URL, body, headers=key),
            "by id": lambda: steward.get(f"/api/v1/answers/{id}"),
            "page": lambda: portal.get(f"/answers/{id}"),
            "file": lambda: portal.get(f"/answers/{id}/0/csv"),
        }[route]()
        stored = Answer.objects.get(inquiry=id).tables[0]["rows"][0]
        waited.append((response.status_code, round(clock.now - start, 6), stored[0]))

    clock.while_waiting.append(come)
    answer = steward.post(URL, body, headers=key).json()
    assert waited == [(200, warm, answer["rows"][0]["value"])]


def test_after_any_deletion_every_snapshot_is_loaded_afresh(world, steward, clock):
    """Or a slow answer would tell that the person who was deleted had been in this dataset."""
    cold, warm = clock.time(steward), clock.time(steward)
    petition = Petition.objects.create(
        kind="deletion", state="accepted", requester=world.person(), identity={}, parts=[], reply_days=15
    )
    assert [clock.time(steward), clock.time(steward)] == [cold, cold]
    Petition.objects.filter(id=petition.id).update(state="done", identity=None)
    assert [clock.time(steward), clock.time(steward)] == [cold, warm]


def test_each_caller_may_ask_only_so_often(world, steward, clock, settings, monkeypatch):
    settings.QUESTIONS_A_MINUTE, now = 2, datetime.now(timezone.get_default_timezone())
    monkeypatch.setattr("gateway.web.rates._now", lambda: now)
    for _ in range(4):
        clock.time(steward)
    assert (refusal(clock.response), "Retry-After" in clock.response) == ((429, "rate_limited"), True)
    assert (Charge.objects.count(), Event.objects.filter(action="query.refused").count()) == (2, 1)
    pacing.count_question(world.partner())
    # An answer that was never drawn reads the rows again.
    Answer.objects.update(tables=None)
    id = Answer.objects.first().inquiry_set.get().id
    assert refusal(steward.get(f"/api/v1/answers/{id}")) == (429, "rate_limited")


def test_nothing_costs_less_than_the_least_charge(steward):
    for url in (URL, f"{URL}/quote"):
        assert refusal(steward.post(url, {"statistic": "count", "epsilon": "0.00099"})) == (
            400,
            "invalid_epsilon",
        )
    assert steward.post(URL, {"statistic": "count", "within": 10**6}).json()["epsilon"] == "0.001"
    assert budget(steward)["spent"] == "0.001"
