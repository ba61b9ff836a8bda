from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.partner_admin import actions as partners
from gateway.audit.models import Event
from gateway.jobs import tasks
from gateway.translation import say
from release.access.grants import actions as grants
from release.data.datasets import actions as datasets
from release.data.datasets import cohorts
from release.data.uploads import Upload
from release.exits.series import actions as standing
from release.exits.series.models import Series
from release.privacy.cost import Cost
from tests.gateway.helpers import at_once
from tests.release.access.budgets.test_lasting import (
    MONTHS,
    PROJECTS,
    ask,
    awards,
    during,
    plan,
    travel,  # noqa: F401
)
from tests.release.exits.publications.calls import budget, download, question, refusal, step
from tests.world import ROWS, fresh, run_jobs

pytestmark = pytest.mark.postgresql


def new_version(world, dataset):
    datasets.add_version(actor=world.steward, dataset=dataset, upload=Upload(ROWS.encode()))
    run_jobs()


def tick(*, days_later=0):
    for series in Series.objects.exclude(due_at=None):
        series.due_at -= timedelta(days=days_later)
        series.save()
    tasks.tick()
    run_jobs()


@pytest.mark.slow
def test_each_new_version_gives_a_charged_edition_at_one_address_when_it_is_due(world):
    dataset, api, approver = world.dataset(), world.api(world.steward), world.api(world.approver)
    url = f"/api/v1/series/{api.post('/api/v1/series', question(pace='weekly')).json()['id']}"
    tick()
    assert budget(api)["spent"] == "0"
    (first,) = approver.post(f"{url}/approve").json()["editions"]
    run_jobs()
    assert refusal(api.get(f"{url}/latest")) == (404, "no_edition")
    step(approver, first, "publish")
    assert api.get(f"{url}/latest").content == download(api, first).content

    new_version(world, dataset)
    tick(days_later=6)
    assert budget(api)["spent"] == "1"
    tick(days_later=1)
    shown = api.get(url).json()
    assert (budget(api)["spent"], shown["editions_left"], len(shown["editions"])) == ("2", 3, 2)
    assert (
        api.get(f"{url}/latest").content
        == download(api, shown["editions"][0]).content
        != download(api, first).content
    )

    tick(days_later=30)
    assert budget(api)["spent"] == "2"


def test_it_gives_notice_and_stops_before_an_edition_would_overspend(world):
    dataset = world.dataset(epsilon="2.5")
    series, portal = world.series(dataset), world.portal(world.steward)
    assert "only one more edition" in portal.get("/").text
    new_version(world, dataset)
    tick(days_later=7)
    assert fresh(series).state == "stopped"
    assert "would not pay for another edition" in portal.get("/").text
    new_version(world, dataset)
    tick(days_later=7)
    api = world.api(world.steward)
    assert budget(api)["spent"] == "2"
    assert api.get(f"/api/v1/series/{series.id}/latest").status_code == 200


def test_it_stops_as_soon_as_others_have_spent_what_it_needs(world):
    dataset = world.dataset()
    series = world.series(dataset)
    world.publication(dataset, epsilon="3.5", until="computing")
    tick()
    assert fresh(series).state == "stopped"
    assert Event.objects.get(action="budget.refused").target == f"series:{series.id}"
    assert "ε 0.5" in world.api(world.steward).get(f"/api/v1/series/{series.id}").json()["notice"]
    assert "ε 0.5" in world.portal(world.steward).get(f"/series/{series.id}").text


def test_an_edition_that_waits_for_its_month_says_why_and_is_logged_once(world, travel):  # noqa: F811
    travel(MONTHS[0])
    dataset = world.dataset(epsilon="4")
    plan(world, dataset, MONTHS[3])
    series = world.series(dataset)
    new_version(world, dataset)
    for _ in range(2):
        tick(days_later=7)
    waiting = fresh(series)
    assert (waiting.state, say(waiting.notice)) == ("active", say(standing.WAITING))
    assert "ε 1" in say(waiting.cause)
    assert Event.objects.filter(action="budget.refused").count() == 1
    travel(MONTHS[1])
    tick()
    assert (fresh(series).notice, series.editions.count()) == (None, 2)


def test_a_request_that_the_budget_refuses_is_logged(world):
    world.dataset()
    answer = world.api(world.steward).post("/api/v1/series", question("6", pace="weekly"))
    assert refusal(answer) == (409, "budget_exhausted")
    assert Event.objects.filter(action="budget.refused").count() == 1


@pytest.mark.slow
@pytest.mark.parametrize("cause", ["grant ended", "edition withdrawn", "ended"])
def test_nothing_more_is_spent_once_it_is_over(world, cause):
    dataset, person = world.dataset(), world.person()
    grant = world.dataset_grant(person, dataset, "4")
    series, approver = world.series(dataset, by=person), world.api(world.approver)
    if cause == "grant ended":
        grants.end(actor=world.approver, grant=grant, reason="misuse")
    elif cause == "edition withdrawn":
        step(approver, series.editions.get().id, "withdraw", "risk")
    else:
        approver.post(f"/api/v1/series/{series.id}/end")
    new_version(world, dataset)
    tick(days_later=7)
    assert world.api(person).get(f"/api/v1/series/{series.id}").json()["notice"]
    assert budget(approver)["spent"] == "1"


def test_no_second_edition_comes_while_the_first_awaits_review(world):
    dataset = world.dataset()
    series = world.approve(world.series(dataset, approved=False), world.approver)
    new_version(world, dataset)
    tick(days_later=7)
    assert [edition.state for edition in series.editions.all()] == ["review"]


def test_nobody_approves_their_own_plan(world):
    both = world.staff("both", "steward", "approver")
    series = world.series(world.dataset(by=both), by=both, approved=False)
    assert refusal(world.api(both).post(f"/api/v1/series/{series.id}/approve")) == (403, "own_request")


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_two_schedulers_at_once_make_one_edition(world):
    dataset = world.dataset()
    series = world.series(dataset)
    new_version(world, dataset)
    Series.objects.update(due_at=timezone.now())
    at_once(*[tasks.tick.run] * 4)
    assert series.editions.count() == 2
    assert budget(world.api(world.steward))["spent"] == "2"


def test_a_result_that_was_turned_down_is_not_published_by_the_schedule(world):
    dataset = world.dataset()
    series = world.series(dataset)
    new_version(world, dataset)
    step(world.api(world.approver), world.publication(dataset, until="review").id, "reject", "risk")
    tick(days_later=7)
    edition = series.editions.latest("created_at")
    assert (edition.state, edition.paid) == ("review", False)
    assert "turned down before" in world.portal(world.approver).get(f"/publications/{edition.id}").text


def test_a_partners_representative_gets_the_notice(world):
    dataset, person = world.dataset(), world.person()
    partner, _ = partners.create(actor=person, organization=world.organization(person), name="自有系统")
    world.dataset_grant(partner, dataset, "1")
    series, portal = world.series(dataset, by=partner), world.portal(person)
    for page in ("/", f"/series/{series.id}"):
        assert "would not pay for another edition" in portal.get(page).text


def test_editions_on_a_cohort_are_counted_by_what_that_cohort_has_left(world):
    dataset = world.dataset(rows=awards(MONTHS[:2]), schema=PROJECTS, epsilon="1")
    cohorts.declare(actor=world.steward, dataset=dataset, column="awarded", part="month")
    ask(world, dataset, "1", during(MONTHS[0]))
    asked = {"method": "tables", "cost": Cost.parse("0.2"), "options": {"where": during(MONTHS[1])}}
    series = standing.request(
        actor=world.steward, purpose="研究", pace="daily", dataset=fresh(dataset), **asked
    )
    series = world.approve(series, world.approver)
    assert (series.state, standing.editions_left(series)) == ("active", 4)


def test_a_signal_tells_when_it_stops_or_is_ended(world):
    told = []

    def listen(series, **_):
        told.append((series.id, series.state))

    standing.closed.connect(listen)  # Weakly, so it goes with this test.
    dataset = world.dataset(epsilon="2")
    ended = world.series(dataset)
    assert told == []
    standing.end(actor=world.steward, series=ended)
    stopped = world.series(dataset, epsilon="0.6")
    tick()
    assert told == [(ended.id, "ended"), (stopped.id, "stopped")]
