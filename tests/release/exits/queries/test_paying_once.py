"""What follows from kept measurements is free, for those whose grants cover them."""

from datetime import datetime

import pytest
from django.db import transaction
from django.utils import timezone

from release.data.datasets import snapshots
from release.exits.queries import bills, measurements, pacing, reading
from release.exits.queries.models import Measurement
from release.ledger.models import Charge
from release.privacy import sql
from release.privacy.cost import Cost
from tests.release.exits.publications.calls import refusal, upload_version
from tests.release.exits.queries.linked import URL, ask, granted, post, quote
from tests.world import ROWS, run_jobs

pytestmark = pytest.mark.postgresql
CELLS = "SELECT field, age, COUNT(*) FROM people GROUP BY field, age"
BY_FIELD = "SELECT field, COUNT(*) FROM people GROUP BY field"
FARMERS = "SELECT COUNT(*) FROM people WHERE field = '农业'"
NOT_MEASURED = (409, "not_measured")


@pytest.fixture
def dataset(world):
    return world.dataset()


@pytest.fixture
def steward(world, dataset):
    return world.api(world.steward)


def test_rollups_slices_and_shares_are_free_once_the_budget_is_gone_and_read_no_row(steward, monkeypatch):
    assert refusal(post(steward, BY_FIELD, "0")) == NOT_MEASURED
    cells = ask(steward, CELLS, "5")["rows"]
    monkeypatch.setattr(snapshots, "check_committed", lambda *_: 1 / 0)
    monkeypatch.setattr(sql, "measure", lambda *_: 1 / 0)
    totals = ask(steward, BY_FIELD, 0)
    # Each table is rounded on its own.
    assert all(abs(total - sum(n for f, _, n in cells if f == name)) <= 3 for name, total in totals["rows"])
    assert (totals["epsilon"], totals["cost"], totals["exact"]) == ("0", None, False)
    assert totals["low"][0][1] < totals["rows"][0][1] < totals["high"][0][1]
    assert ask(steward, FARMERS, "0.0")["rows"] == [totals["rows"][0][1:]]
    shares = ask(steward, "SELECT COUNT(*) / SUM(COUNT(*)) OVER () FROM people GROUP BY field", "0")["rows"]
    assert sum(share for (share,) in shares) == pytest.approx(1)
    assert steward.get(f"{URL}/answers/{totals['id']}").json() == totals
    assert refusal(post(steward, "SELECT SUM(age * age) FROM people", "0")) == NOT_MEASURED
    assert refusal(post(steward, "SELECT SUM(age * age) FROM people")) == (409, "budget_exhausted")


def test_only_more_accuracy_is_charged_and_the_quote_says_so(steward):
    ask(steward, BY_FIELD, "0.5")
    rough = ask(steward, FARMERS, "0.1")
    assert (rough["epsilon"], ask(steward, FARMERS, within=20)["epsilon"]) == ("0", "0")
    assert quote(steward, FARMERS, "0.2")["free"]
    for finer in (quote(steward, FARMERS, "2"), quote(steward, FARMERS, within=2)):
        assert (finer["free"], "ε 0 to get it free" in " ".join(finer["notes"])) == (False, True)
    # No row is left to show how rough the figures are.
    assert not quote(steward, f"{BY_FIELD} HAVING COUNT(*) > 9999", within=2)["free"]
    assert ask(steward, FARMERS, "2")["epsilon"] == "2"
    again, best = ask(steward, FARMERS, "0.1"), ask(steward, FARMERS, "0")
    assert [again[name] for name in ("rows", "low", "high")] == [
        rough[name] for name in ("rows", "low", "high")
    ]
    assert best["high"][0][0] - best["low"][0][0] < rough["high"][0][0] - rough["low"][0][0]


def test_a_json_query_is_kept_too(steward):
    body = {"statistic": "count", "group_by": ["field"], "epsilon": "1"}
    rows = steward.post("/api/v1/datasets/people/queries", body).json()["rows"]
    assert ask(steward, FARMERS, "0")["rows"] == [[rows[0]["value"]]]


@pytest.mark.parametrize("scope", [{"columns": ["field"]}, {"region_column": "field", "regions": ["农业"]}])
def test_a_measurement_beyond_their_grant_is_not_there_for_them(world, dataset, steward, scope):
    person = world.person()
    granted(world, person, dataset, **scope)
    api = world.api(person)

    def seen():
        return post(api, FARMERS, "0").json(), quote(api, FARMERS, "0.01") | {"budget": None, "notes": None}

    before = seen()
    ask(steward, CELLS)
    assert (seen(), before[0]["code"]) == (before, "not_measured")
    within = ask(steward, FARMERS, "2")
    assert ask(api, FARMERS, "0")["rows"] == within["rows"]


def test_an_older_version_answers_on_request_but_is_not_measured_again(steward):
    first = ask(steward, BY_FIELD)
    upload_version(steward, ROWS)
    run_jobs()
    refused = post(steward, FARMERS, "0")
    assert (refusal(refused), "Version 1 of “people” answers this" in refused.text) == (NOT_MEASURED, True)
    assert "Version 1" not in post(steward, CELLS, "0").text
    old = ask(steward, FARMERS, "0", versions={"people": 1})
    assert (old["rows"], old["versions"]) == ([first["rows"][0][1:]], first["versions"])
    assert ask(steward, BY_FIELD, versions={"people": 1})["rows"] == first["rows"]
    assert refusal(post(steward, FARMERS, "3", versions={"people": 1})) == NOT_MEASURED
    assert Charge.objects.count() == 1


def test_a_jobs_measurements_serve_only_while_they_are_published(world, steward, monkeypatch):
    read = reading.read(world.steward, [BY_FIELD, "SELECT AVG(age) FROM people"])
    plan = sql.plan(read.statements, Cost.parse(1))
    with transaction.atomic():
        charge = bills.of(read, plan).charge(actor=world.approver)
    measurements.keep(charge, read, sql.fit(sql.measure(pacing.prepared(charge), plan, charge.spend)))
    assert refusal(post(steward, FARMERS, "0")) == NOT_MEASURED
    measurements.publish(charge)
    answer, notes = ask(steward, FARMERS, "0.01"), []
    assert answer["epsilon"] == "0"
    monkeypatch.setattr(measurements.journal, "note", lambda kind, **facts: notes.append(facts))
    measurements.withdraw(charge)
    assert refusal(post(steward, FARMERS, "0")) == NOT_MEASURED
    assert refusal(steward.get(f"{URL}/answers/{answer['id']}")) == (409, "answer_gone")
    assert not quote(steward, FARMERS, "0.01")["free"]
    # As a backup from before would have them.
    Measurement.objects.update(serves=True)
    assert measurements.replay_withdrawal(*notes)
    assert refusal(post(steward, FARMERS, "0")) == NOT_MEASURED


def test_free_questions_have_a_limit_of_their_own(steward, settings, monkeypatch):
    settings.QUESTIONS_A_MINUTE, now = 1, datetime.now(timezone.get_default_timezone())
    monkeypatch.setattr("gateway.web.rates._now", lambda: now)
    monkeypatch.setattr(pacing, "FREE_FOR_EACH", 4)
    asked = [(BY_FIELD, "1"), (CELLS, "1"), *[(FARMERS, "0")] * 3]
    assert [post(steward, *each).status_code for each in asked] == [200, 429, 200, 200, 429]
