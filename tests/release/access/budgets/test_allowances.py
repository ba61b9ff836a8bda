"""Past the ceiling: one allowance a year, by two approvers."""

from datetime import date
from decimal import Decimal
from functools import partial

import pytest
from django.db import IntegrityError, transaction

from accounts.approvals import actions as approvals
from gateway.audit.models import Event
from gateway.errors import Conflict, Invalid
from release.access.budgets import actions, allowances
from release.access.budgets.models import AllowanceRequest
from release.data.datasets import populations
from release.ledger.models import Allowance
from release.privacy.cost import Cost
from tests.gateway.helpers import at_once
from tests.release.access.budgets.test_lasting import URL, ask, travel  # noqa: F401
from tests.release.exits.publications.calls import budget, refusal
from tests.world import fresh

pytestmark = pytest.mark.postgresql
ASKED = {"epsilon": "2", "reason": "年度公报"}


@pytest.fixture
def second(world):
    return world.staff("second", "approver")


def request(world, dataset, epsilon="2"):
    approval = allowances.propose(actor=world.steward, dataset=fresh(dataset), epsilon=epsilon, reason="公报")
    return AllowanceRequest.objects.get(id=approval.target_id)


def grant(world, dataset, second, epsilon="2"):
    world.approve(world.approve(request(world, dataset, epsilon), world.approver), second)


def totals(dataset):
    return [each.epsilon for each in fresh(dataset).budgets]


def test_two_approvers_reopen_a_spent_budget_and_the_label_shows_the_lifetime_sum(world, second):
    dataset, api, first = world.dataset(epsilon="10"), world.api(world.steward), world.api(world.approver)
    ask(world, dataset, "10")
    with pytest.raises(Conflict, match="ask two approvers"):
        ask(world, dataset, "1")
    id = api.post(f"{URL}/budget/allowance", ASKED).json()["id"]
    assert first.post(f"/api/v1/approvals/{id}/approve").status_code == 200
    assert budget(api)["remaining"] == "0"
    other = world.api(second)
    (waiting,) = other.get("/api/v1/approvals").json()["results"]
    assert first.post(f"/api/v1/approvals/{waiting['id']}/approve").status_code == 403
    assert other.post(f"/api/v1/approvals/{waiting['id']}/approve").status_code == 200
    assert budget(api) == {"total": "12", "spent": "10", "remaining": "2"}
    assert [each["epsilon"] for each in api.get(f"{URL}/budget").json()["allowances"]] == ["2"]
    assert Event.objects.get(action="budget.allowance_granted").detail["epsilon"] == "2"

    (sum,) = api.get(f"/api/v1/publications/{world.publication(dataset).id}").json()["label"]["lifetime"]
    assert [sum[name] for name in ("epsilon", "limit", "allowances")] == ["11", "12", "2"]
    with pytest.raises(Conflict, match="has had its allowance"):
        ask(world, dataset, "1.5")


def test_a_population_has_one_a_year_whichever_dataset_asks_and_none_by_itself(world, second, travel):  # noqa: F811
    travel(date(2027, 12, 31))
    dataset, other = world.dataset(epsilon="10"), world.dataset("other", epsilon="3", population="people")
    rival = world.approve(request(world, dataset), world.approver)
    grant(world, other, second, "0.5")
    assert (totals(dataset), totals(other)) == ([Decimal("10.5"), 10], [Decimal("10.5"), Decimal("3.5")])
    for late in (lambda: world.approve(rival, second), lambda: request(world, dataset)):
        with pytest.raises(Conflict, match="has had its allowance for 2027"):
            late()
    with pytest.raises(IntegrityError), transaction.atomic():
        Allowance.objects.create(population=dataset.population, year=2027, epsilon=1)
    travel(date(2028, 1, 1))
    assert totals(dataset)[0] == Decimal("10.5")
    world.approve(rival, second)
    assert totals(dataset) == [Decimal("12.5"), 12]
    assert [each.year for each in Allowance.objects.all()] == [2027, 2028]


def test_a_raise_lets_a_dataset_follow_its_population_and_go_no_further(world, second):
    dataset, other = world.dataset(epsilon="10"), world.dataset("other", epsilon="10", population="people")
    grant(world, dataset, second)
    proposal = {"actor": world.steward, "dataset": fresh(other), "reason": "公报"}
    with pytest.raises(Invalid, match="at most 12"):
        actions.propose_raise(total=Cost.parse("12.1"), **proposal)
    actions.propose_raise(total=Cost.parse("12"), **proposal)
    world.approve(other.raise_set.get(), world.approver)
    assert totals(other) == [12, 12]
    with pytest.raises(Invalid, match="at most 10"):
        world.dataset("new", epsilon="12")


@pytest.mark.parametrize("accounting", ["zcdp", "renyi"])
def test_it_adds_rho_and_no_delta(world, second, accounting):
    dataset = world.dataset(epsilon="10", delta="1e-6", accounting=accounting)
    ask(world, dataset, str(dataset.budget.available.epsilon))
    with pytest.raises(Conflict):
        ask(world, dataset, "0.5")
    grant(world, dataset, second)
    assert ask(world, dataset, "0.5").paid
    assert {each.cost for each in fresh(dataset).budgets} == {Cost.parse("12", "1e-6")}


def test_what_cannot_be_granted_is_refused_at_once(world, settings):
    world.dataset(epsilon="10"), world.dataset("small")
    api, url = world.api(world.steward), f"{URL}/budget/allowance"
    assert refusal(api.post("/api/v1/datasets/small/budget/allowance", ASKED)) == (409, "below_ceiling")
    assert refusal(api.post(url, ASKED | {"epsilon": "2.001"})) == (400, "over_ceiling")
    assert refusal(api.post(url, ASKED | {"epsilon": "-1"})) == (400, "invalid_epsilon")
    assert api.post(url, ASKED | {"delta": "1e-7"}).status_code == 400
    settings.YEARLY_ALLOWANCE = Decimal(0)
    assert refusal(api.post(url, ASKED)) == (409, "no_allowances")
    assert not AllowanceRequest.objects.exists()


def test_it_does_not_follow_a_dataset_to_a_population_that_the_first_approver_never_saw(world, second):
    dataset, known = world.dataset(epsilon="10"), world.dataset("known", epsilon="10").population
    asked = world.approve(request(world, dataset), world.approver)
    populations.join(actor=world.steward, dataset=fresh(dataset), population=known)
    with pytest.raises(Conflict, match="another population"):
        world.approve(asked, second)


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_of_two_granted_at_once_one_stands(world, second):
    both = world.dataset(epsilon="10"), world.dataset("other", epsilon="10", population="people")
    waiting = [approvals.latest(world.approve(request(world, each), world.approver)) for each in both]
    calls = (partial(world.api(second).post, f"/api/v1/approvals/{each.id}/approve") for each in waiting)
    assert sorted(answer.status_code for answer in at_once(*calls)) == [200, 409]
    assert sorted(totals(each) for each in both) == [[12, 10], [12, 12]]
