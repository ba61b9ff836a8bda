"""Horizons, zCDP and cohorts: the three ways in which a budget lasts."""

from datetime import date, datetime
from decimal import Decimal

import pytest
from django.utils import timezone

from gateway.errors import Conflict, Invalid
from release.access.budgets import horizons
from release.data.datasets import actions as datasets
from release.data.datasets import cohorts, populations
from release.data.datasets.snapshots import read_rows
from release.data.uploads import Upload
from release.exits.queries import actions as queries
from release.exits.queries import batch_quotes
from release.exits.series import actions as standing
from release.ledger.models import Charge
from release.privacy.cost import Cost
from tests.release.exits.publications.calls import budget, refusal
from tests.world import ROWS, fresh, run_jobs

pytestmark = pytest.mark.postgresql
URL = "/api/v1/datasets/people"
MONTHS = [date(2027 + month // 12, month % 12 + 1, 1) for month in range(24)]
PROJECTS = {
    "fields": [
        {"name": "firm", "type": "string", "role": "identifier"},
        {
            "name": "awarded",
            "type": "date",
            "constraints": {"minimum": "2027-01-01", "maximum": "2028-12-31"},
        },
    ],
    "privacy": {"unit": "firm", "maxRows": 2},
}


def awards(months, *more, each=20):
    rows = [*((f"{month}/{n}", month) for month in months for n in range(each)), *more]
    return "firm,awarded\n" + "".join(f"{firm},{day}\n" for firm, day in rows)


def during(month):
    return {"awarded": {"gte": str(month), "lte": str(month.replace(day=28))}}


def upload(world, dataset, rows):
    datasets.add_version(actor=world.steward, dataset=dataset, upload=Upload(rows.encode()))
    run_jobs()


def ask(world, dataset, epsilon, where=None, delta="0"):
    specs = [{"statistic": "count", "where": where}]
    quote = batch_quotes.quote(
        actor=world.steward, dataset=fresh(dataset), specs=specs, epsilon=epsilon, delta=delta
    )
    return queries.ask(actor=world.steward, quote=quote)


def spent(dataset):
    (amount,) = {each.epsilon_spent for each in fresh(dataset).budgets}
    return amount


@pytest.fixture
def travel(monkeypatch):
    def to(day):
        moment = datetime(day.year, day.month, day.day, 12, tzinfo=timezone.get_current_timezone())
        monkeypatch.setattr(timezone, "now", lambda: moment)

    return to


def plan(world, dataset, until, reserved_percent=0):
    approval = horizons.propose(
        actor=world.steward, dataset=dataset, until=until, reserved_percent=reserved_percent
    )
    world.approve(dataset.horizon_set.get(id=approval.target_id), world.approver)


@pytest.mark.slow
def test_a_budget_lasts_through_24_monthly_updates_beside_a_greedy_asker(world, travel):
    travel(MONTHS[0])
    dataset = world.dataset(rows=awards(MONTHS[:1]), schema=PROJECTS, epsilon="9.6")
    cohorts.declare(actor=world.steward, dataset=dataset, column="awarded", part="month")
    plan(world, dataset, date(2028, 12, 31), reserved_percent=25)
    series = world.series(dataset, epsilon="0.1")
    for number, month in enumerate(MONTHS, 1):
        travel(month)
        if number > 1:
            upload(world, dataset, awards(MONTHS[:number]))
            standing.advance_all()
            run_jobs()
        # Of the 0.3 that each month frees, this takes all in the first and nothing afterwards.
        ask(world, dataset, "0.3", during(month))
        if number > 1:
            ask(world, dataset, "0.3")
        with pytest.raises(Conflict) as refused:
            ask(world, dataset, "0.001")
        assert refused.value.code == ("budget_held_back" if number < 24 else "budget_exhausted")
        assert spent(dataset) == Decimal("0.4") * number
    assert series.editions.filter(state="published").count() == 24
    assert sum(charge.epsilon for charge in Charge.objects.all()) == Decimal("16.5")


def test_a_month_carries_over_and_an_edition_waits_for_its_month(world, travel):
    travel(MONTHS[0])
    dataset = world.dataset(epsilon="4")
    plan(world, dataset, MONTHS[3])
    series = world.series(dataset, epsilon="1")
    travel(MONTHS[0].replace(day=20))
    upload(world, dataset, ROWS)
    standing.advance_all()
    assert (fresh(series).state, series.editions.count()) == ("active", 1)
    travel(MONTHS[2])
    standing.advance_all()
    assert series.editions.count() == 2
    assert fresh(dataset).budget.available.epsilon == 1
    travel(MONTHS[4])
    assert fresh(dataset).budget.available.epsilon == 2


def test_a_horizon_takes_a_second_person_binds_the_population_and_can_be_lifted(world):
    both = world.staff("both", "steward", "approver")
    world.dataset(by=both, epsilon="2")
    other, api, approver = (
        world.dataset("other", population="people"),
        world.api(both),
        world.api(world.approver),
    )
    today = timezone.localdate()
    assert refusal(api.post(f"{URL}/budget/horizon", {"until": "2020-01-01"})) == (400, "invalid_horizon")
    id = api.post(f"{URL}/budget/horizon", {"until": today, "reserved_percent": 75}).json()["id"]
    assert refusal(api.post(f"/api/v1/approvals/{id}/approve")) == (403, "own_request")
    assert api.get(URL).json()["budget"]["available"]["epsilon"] == "2"
    approver.post(f"/api/v1/approvals/{id}/approve")
    shown = api.get(URL).json()["budget"]
    assert (shown["available"]["epsilon"], shown["lasts_until"]) == ("0.5", str(today))
    assert "75% for standing publications" in world.portal(both).get("/datasets/people/budget").text
    with pytest.raises(Conflict):
        ask(world, other, "0.6")
    id = api.post(f"{URL}/budget/horizon", {"until": None}).json()["id"]
    approver.post(f"/api/v1/approvals/{id}/approve")
    assert ask(world, other, "2").paid


@pytest.mark.slow
def test_zcdp_pays_for_more_small_queries_and_then_stops(world):
    dataset, api = world.dataset(epsilon="1", delta="1e-6", accounting="zcdp"), world.api(world.steward)
    asked = [
        api.post(f"{URL}/queries", {"statistic": "count", "where": {"age": age}, "epsilon": "0.04"})
        for age in range(20, 50)
    ]
    assert [answer.status_code for answer in asked] == [200] * 28 + [409] * 2
    shown = api.get(URL).json()["budget"]
    assert shown["rho"]["spent"] == "0.0224"
    assert Decimal("0.97") < spent(dataset) <= 1
    assert "of a limit of 1" in world.portal(world.steward).get("/datasets/people").text


def test_zcdp_charges_a_gaussian_release_far_less_than_a_pure_one(world):
    world.dataset(epsilon="5", delta="1e-6", accounting="zcdp")
    api = world.api(world.steward)
    batch = [{"statistic": "count", "where": {"age": age}} for age in range(20, 70)]
    asked = {"queries": batch, "epsilon": "1"}
    assert refusal(api.post(f"{URL}/queries", asked)) == (409, "budget_exhausted")
    assert api.post(f"{URL}/queries", asked | {"delta": "1e-9"}).status_code == 200
    shown = api.get(URL).json()["budget"]
    assert Decimal("0.01") < Decimal(shown["rho"]["spent"]) < Decimal("0.02")
    assert shown["delta"]["spent"] == "0.0000005"


def test_accounting_is_fixed_when_a_population_is_created(world):
    with pytest.raises(Invalid, match="needs a δ"):
        world.dataset(accounting="zcdp")
    world.dataset(delta="1e-6", accounting="zcdp")
    with pytest.raises(Invalid, match="cannot change"):
        world.dataset("other", delta="1e-6", population="people", accounting="basic")
    assert world.dataset("other", delta="1e-7", population="people").budget.in_rho
    assert world.draft(population="people").budgets[0].in_rho


def test_a_unit_in_several_cohorts_pays_for_each(world):
    dataset, api = world.dataset(rows=awards(MONTHS[:4]), schema=PROJECTS), world.api(world.steward)
    declared = api.post(f"{URL}/budget/cohorts", {"column": "awarded", "part": "month", "limit": 2})
    assert declared.json()["cohorts"] == {"column": "awarded", "part": "month", "limit": 2}
    totals = []
    for month, epsilon in zip(MONTHS, ("1", "0.5", "0.5", "2"), strict=False):
        ask(world, dataset, epsilon, during(month))
        totals.append(budget(api)["spent"])
    assert totals == ["1", "1.5", "1.5", "3"]
    ask(world, dataset, "0.25")
    assert spent(dataset) == Decimal("3.25")


def test_a_charge_on_a_cohort_buys_only_the_rows_of_its_members(world):
    january, february = MONTHS[:2]
    dataset = world.dataset(rows=awards([january], ("moves", january)), schema=PROJECTS)
    cohorts.declare(actor=world.steward, dataset=dataset, column="awarded", part="month")
    assert read_rows(ask(world, dataset, "1", during(january)).answer.charge).height == 21
    # Corrected to February, it would be read a second time at no further charge.
    upload(world, dataset, awards([january, february], ("moves", february)))
    inquiry = ask(world, dataset, "1", during(february))
    assert read_rows(inquiry.answer.charge)["awarded"].to_list() == [february] * 20
    assert spent(dataset) == 1
    assert "only in the first 1" in world.portal(world.steward).get(f"/answers/{inquiry.id}").text
    assert read_rows(ask(world, dataset, "1").answer.charge).height == 41
    page = "/datasets/people/budget"
    assert "in the current version: 1." in world.portal(world.steward).get(page).text
    assert "in the current version" not in world.portal(world.auditor).get(page).text


def test_releases_compose_in_parallel_too_and_a_new_division_starts_afresh(world):
    dataset = world.dataset(rows=awards(MONTHS[:2], each=300), schema=PROJECTS)
    declare = {"actor": world.steward, "dataset": dataset, "column": "awarded"}
    for month in MONTHS[:2]:
        cohorts.declare(**declare, part="month")
        assert world.publication(
            dataset, method="tables", options={"where": during(month)}
        ).cost == Cost.parse(1)
    assert spent(dataset) == 1
    cohorts.declare(**declare, part="year")
    ask(world, dataset, "1", during(MONTHS[12]))
    assert spent(dataset) == 2


def test_cohorts_need_a_unit_and_a_limit_below_their_number(world):
    world.dataset()
    world.dataset("projects", rows=awards(MONTHS[:1]), schema=PROJECTS)
    api = world.api(world.steward)
    assert refusal(api.post(f"{URL}/budget/cohorts", {"column": "field"})) == (400, "invalid_cohorts")
    asked = {"column": "awarded", "part": "year", "limit": 2}
    assert refusal(api.post("/api/v1/datasets/projects/budget/cohorts", asked)) == (400, "invalid_cohorts")


def test_a_filter_that_spares_only_the_blank_cohort_loses_no_rows(world):
    dataset = world.dataset(rows=awards([], ("both", MONTHS[0]), ("both", MONTHS[1])), schema=PROJECTS)
    cohorts.declare(actor=world.steward, dataset=dataset, column="awarded", part="month")
    inquiry = ask(world, dataset, "1", [{"column": "awarded", "op": "not_null"}])
    assert (read_rows(inquiry.answer.charge).height, spent(dataset)) == (2, 1)


def test_a_population_that_is_joined_between_quote_and_charge_bears_the_charge(world):
    known, dataset = world.dataset("known").population, world.dataset()
    quote = batch_quotes.quote(
        actor=world.steward, dataset=dataset, specs=[{"statistic": "count"}], epsilon="1"
    )
    populations.join(actor=world.steward, dataset=fresh(dataset), population=known)
    queries.ask(actor=world.steward, quote=quote)
    assert fresh(known.budget).epsilon_spent == 1
