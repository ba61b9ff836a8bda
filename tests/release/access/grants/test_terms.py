"""Columns, region, period and share."""

import pytest

from release.access.grants import actions
from release.access.grants.models import Grant
from release.access.grants.permissions import authority_over
from release.data.datasets.models import Dataset
from release.ledger.models import Budget
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from tests.release.access.grants.calls import (
    ANSWERED,
    GRANTS,
    NO_GRANT,
    ask,
    blamed,
    decide,
    in_days,
    terms,
    timeless,
)
from tests.release.data.registries.office import clock_at, refusal
from tests.world import SCHEMA, fresh

WIDER = {
    "fields": [
        *SCHEMA["fields"],
        {
            "name": "city",
            "title": "地市",
            "type": "string",
            "constraints": {"enum": ["甲市", "乙市", "丙市"]},
        },
        {"name": "name", "type": "string", "role": "identifier"},
    ]
}


@pytest.fixture
def dataset(world):
    return world.dataset(schema=WIDER, rows="age,field,city,name\n30,农业,甲市,示例甲\n40,信息,乙市,示例乙\n")


def share(**more):
    return terms(dataset="people", epsilon="1") | more


def test_columns_and_region_come_from_the_schema(world, dataset):
    client, budgets = world.api(world.person()), Budget.objects.count()
    for sent, field in [
        (share(columns=["height"]), "columns"),
        (share(columns=["name"]), "columns"),
        (share(regions=["甲市"]), "region_column"),
        (share(region_column="age", regions=["30"]), "region_column"),
        (share(region_column="city"), "regions"),
        (share(region_column="city", regions=["农业"]), "regions"),
        (share(starts_on=in_days(-1)), "starts_on"),
        (share(starts_on=in_days(31)), "starts_on"),
        (share(epsilon="0", delta="1e-9"), "delta"),
        (share(basis_kind="contract"), "basis_kind"),
        (share(end_department_name="示例局"), "end_department_name"),
    ]:
        assert blamed(client.post(GRANTS, sent)) == (400, field), sent
    assert (Grant.objects.count(), Budget.objects.count()) == (0, budgets)
    sent = share(columns=["city", "age", "age"], region_column="city", regions=["丙市", "甲市"])
    grant = client.post(GRANTS, sent).json()
    assert (grant["columns"], grant["regions"]) == (["age", "city"], ["甲市", "丙市"])


def test_an_application_tells_nothing_of_a_schema_on_hold(world, dataset):
    Dataset.objects.update(schema_on_hold=True)
    person = world.person()
    for region in ("甲市", "丁市"):
        sent = share(region_column="city", regions=[region])
        assert refusal(world.api(person).post(GRANTS, sent)) == (403, "schema_on_hold")
    assert "甲市" not in world.portal(person).get("/datasets/people/apply").text


def test_a_grant_starts_at_midnight_in_shanghai(world, partner):
    grant, client = world.lookup_grant(partner, starts_on=in_days(3)), timeless(world, partner)
    eve = in_days(2)
    with clock_at(f"{eve}T15:59:59Z"):
        assert (ask(client), grant.status) == (NO_GRANT, "scheduled")
    with clock_at(f"{eve}T16:00:00Z"):
        assert (ask(client), grant.status) == (ANSWERED, "active")


def test_a_share_of_nothing_reaches_only_what_is_free(world, dataset):
    person, url, count = (
        world.person(),
        "/api/v1/datasets/people/queries",
        {"statistic": "count", "epsilon": "0.1"},
    )
    client = world.api(person)
    grant = client.post(GRANTS, share(epsilon=0)).json()
    decide(world.api(world.approver), grant["id"], "approve")
    assert refusal(client.post(url, count)) == (409, "budget_exhausted")
    stored = world.api(world.steward).post(url, count).json()
    assert client.post(url, count).json()["rows"] == stored["rows"]
    assert "only what is free" in world.portal(person).get(f"/grants/{grant['id']}").text


def test_the_grant_that_fits_comes_before_the_one_that_can_pay(world, dataset):
    person = world.person()
    small, narrow, large = (
        world.dataset_grant(person, dataset, epsilon, columns=columns)
        for epsilon, columns in [("1", []), ("4", ["age"]), ("2", [])]
    )
    for cost, whole, chosen in [
        ("0.5", False, small),
        ("2", False, narrow),
        ("2", True, large),
        ("3", True, small),
    ]:
        fits = {"fits": lambda grant: not grant.columns} if whole else {}
        assert authority_over(person, dataset, Spend(Cost.parse(cost)), **fits) == chosen


def test_the_portal_applies_returns_and_amends(world, dataset):
    person, approver = world.portal(world.person()), world.portal(world.approver)
    url, sent = "/datasets/people/apply", terms(epsilon="1", delta="0", head_agreed=False, columns=["age"])
    mixed = ['["city", "甲市"]', '["field", "农业"]']
    assert list(person.post(url, sent | {"regions": mixed}).context["form"].errors) == ["regions"]
    page = person.post(url, sent | {"regions": mixed[:1]}).url
    assert "地市: 甲市" in approver.get(page).text
    approver.post(page, {"return": "", "reason": "额度过大"})
    assert "Applications to complete" in person.get("/").text

    form, budgets = person.get(f"{page}/amend").context["form"], Budget.objects.count()
    shown = {field.name: field.value() for field in form if field.value() is not None}
    assert list(person.post(f"{page}/amend", shown | {"epsilon": "9"}).context["form"].errors) == ["epsilon"]
    assert person.post(f"{page}/amend", shown | {"epsilon": "0.5"}).url == page
    grant = Grant.objects.get()
    assert (grant.columns, grant.region_column, grant.regions) == (["age"], "city", ["甲市"])
    assert (grant.state, grant.budget.cost, Budget.objects.count()) == (
        "requested",
        Cost.parse("0.5"),
        budgets,
    )


def test_an_organization_applies_in_the_portal_once_its_head_has_agreed(world, dataset):
    sent = terms(holder=world.partner().pk, epsilon="1", delta="0", head_agreed=False)
    errors = world.portal(world.admin).post("/datasets/people/apply", sent).context["form"].errors
    assert list(errors) == ["head_agreed"]


def test_a_returned_roster_application_can_only_drop_columns(world, dataset):
    person = world.person()
    grant = actions.apply(person, person, "roster", dataset=dataset, columns=["name", "age"], **terms())
    actions.send_back(actor=world.approver, grant=grant, reason="理由")
    client, portal, page = world.api(person), world.portal(person), f"/grants/{grant.id}"
    for changes in (
        {"columns": []},
        {"columns": ["name", "city"]},
        {"epsilon": "1"},
        {"basis_kind": "consent"},
    ):
        assert blamed(client.post(f"{GRANTS}/{grant.id}/amend", changes)) == (400, *changes)
    assert portal.post(f"{page}/amend", terms(columns=["name"])).url == page
    assert (fresh(grant).columns, fresh(grant).is_roster) == (["name"], True)


def test_a_share_is_counted_as_its_population_is_if_it_has_a_delta(world):
    world.dataset(delta="1e-6", accounting="zcdp")
    client = world.api(world.person())
    for epsilon, delta, accounting in [("1", "1e-7", "zcdp"), ("1", "0", "basic"), ("0", "0", "basic")]:
        id = client.post(GRANTS, share(epsilon=epsilon, delta=delta)).json()["id"]
        assert Grant.objects.get(id=id).budget.accounting == accounting
