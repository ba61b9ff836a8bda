from datetime import timedelta

import pytest
from django.utils import timezone

from release.ledger.models import Charge
from tests.release.exits.publications.calls import budget, refusal

pytestmark = pytest.mark.postgresql
URL = "/api/v1/datasets/people/budget"


def test_the_statement_says_who_spent_what_across_the_population_and_when_it_runs_out(world):
    dataset, person, api = world.dataset(), world.person(), world.api(world.steward)
    assert api.get(URL).json()["runs_out_on"] is None
    other = world.dataset("other", population="people")
    world.dataset_grant(person, other)
    for where, who, epsilon in ((dataset, None, "0.1"), (dataset, None, "0.2"), (other, person, "0.7")):
        world.publication(where, by=who, epsilon=epsilon, until="computing")
    Charge.objects.update(created_at=timezone.now() - timedelta(days=30))
    shown = api.get(URL).json()
    spent = [(spender["name"], spender["charges"], spender["epsilon"]) for spender in shown["spenders"]]
    assert spent == [("person", 1, "0.7"), ("steward", 2, "0.3")]
    # ε 1 in 30 days, with 4 left.
    assert shown["runs_out_on"] == str(timezone.localdate() + timedelta(days=120))
    assert shown["runs_out_on"] in world.portal(world.auditor).get("/datasets/people/budget").text


def test_a_raise_takes_a_second_person_and_gives_nothing_back(world):
    both = world.staff("both", "steward", "approver")
    dataset, api = world.dataset(by=both, epsilon="2"), world.api(both)
    world.publication(dataset, by=both, epsilon="2", until="computing")
    id = api.post(URL, {"epsilon": "3", "reason": "年报"}).json()["id"]
    assert refusal(api.post(f"/api/v1/approvals/{id}/approve")) == (403, "own_request")
    assert budget(api)["remaining"] == "0"
    approver = world.portal(world.approver)
    assert "ε 2 → 3" in approver.get(f"/approvals/{id}").text
    approver.post(f"/approvals/{id}", {"approve": ""})
    assert budget(api) == {"total": "3", "spent": "2", "remaining": "1"}


def test_a_raise_never_lowers_a_budget_or_passes_the_ceiling(world):
    world.dataset(delta="1e-7")
    api, approver = world.api(world.steward), world.api(world.approver)
    assert refusal(api.post(URL, {"epsilon": "10.1", "reason": "更多"})) == (400, "over_ceiling")
    assert refusal(api.post(URL, {"epsilon": "5", "reason": "更多"})) == (400, "not_a_raise")
    larger, smaller = (
        api.post(URL, {"epsilon": total, "reason": "更多"}).json()["id"] for total in ("8", "6")
    )
    for id in (larger, smaller):
        approver.post(f"/api/v1/approvals/{id}/approve")
    shown = api.get(URL).json()["budget"]
    assert (shown["epsilon"]["total"], shown["delta"]["total"]) == ("8", "0.0000001")
