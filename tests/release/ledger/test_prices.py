from decimal import Decimal
from importlib import import_module

import numpy as np
import pytest
from django.apps import apps

from accounts.approvals.models import Approval
from release.access.budgets import actions as spending
from release.data.datasets import actions as datasets
from release.data.drafts import actions as drafts
from release.data.drafts import findings
from release.data.joins import actions as joins
from release.ledger import prices, reconciling
from release.privacy.accounting import Neighbour, Spend, epsilon_of, running_bound
from release.privacy.cost import Cost
from tests.release.data.datasets.people import add_version
from tests.release.exits.publications.calls import budget, refusal
from tests.world import ROWS, fresh, run_jobs

pytestmark = pytest.mark.postgresql
API = "/api/v1/datasets/people"


def count(api, epsilon, slug="people"):
    return api.post(f"/api/v1/datasets/{slug}/queries", {"statistic": "count", "epsilon": epsilon})


def publish_size(api, slug="people"):
    return api.post(f"/api/v1/datasets/{slug}/size", {"approximate_rows": 300, "official_rows": 300})


def test_a_public_size_doubles_what_was_asked_of_that_version_and_what_will_be(world):
    dataset, steward = world.dataset(), world.api(world.steward)
    count(steward, "0.5")
    publish_size(steward)
    assert budget(steward)["spent"] == "1"
    steward.post(f"{API}/size", {"approximate_rows": 300})  # Nobody forgets it.
    count(steward, "0.25")
    publish_size(steward)
    assert budget(steward)["spent"] == "1.5"
    assert [each["epsilon"] for each in steward.get(f"{API}/budget").json()["spenders"]] == ["1.5"]
    add_version(world, dataset, ROWS)
    count(steward, "0.25")
    assert budget(steward)["spent"] == "1.75"
    for check in (reconciling.budgets, reconciling.entries, reconciling.charges, reconciling.results):
        assert list(check()) == []


def test_a_release_and_a_view_pay_double_too(world):
    dataset, steward = world.dataset(), world.api(world.steward)
    joins.create_view(
        actor=world.steward, base=dataset, stack=[world.dataset("more")], slug="all", title="All"
    )
    run_jobs()
    publish_size(steward)
    count(steward, "0.25", "all")
    assert budget(steward)["spent"] == "0.5"
    world.publication(dataset, until="computing")
    assert budget(steward)["spent"] == "2.5"


def test_the_editors_search_of_the_same_rows_pays_double_too(world):
    draft = world.draft("field\n" + "农业\n信息\n" * 200, slug="people")
    findings.discover(actor=world.steward, draft=draft, names=["field"], cost=Cost.parse("1", "1e-7"))
    run_jobs()
    version = drafts.finish(actor=world.steward, draft=draft)
    run_jobs()
    datasets.accept(actor=world.steward, version=version, row_is_a_person=True)
    publish_size(steward := world.api(world.steward))
    assert budget(steward)["spent"] == "2"


def test_a_size_that_the_budget_cannot_bear_stays_unpublished(world):
    dataset, steward = world.dataset(), world.api(world.steward)
    count(steward, "3")
    assert refusal(publish_size(steward)) == (409, "budget_exhausted")
    assert (fresh(dataset).current.official_rows, budget(steward)["spent"]) == (None, "3")


def test_replacing_a_person_is_the_group_bound_for_two():
    cost = Cost.parse("1", "1e-9")
    once, twice = (Spend(cost, True, neighbour=each) for each in (Neighbour.ADDED, Neighbour.REPLACED))
    assert twice.charged.epsilon == 2
    assert float(twice.charged.delta) == pytest.approx((1 + np.e) * 1e-9)
    assert float(twice.load(in_rho=True).amount / once.load(in_rho=True).amount) == pytest.approx(4)


def test_the_loss_shown_under_zcdp_holds_for_one_who_stops_when_it_is_highest():
    """Gaussian steps. The plain conversion, taken at the best moment, is passed far more often than δ."""
    delta, steps = Decimal("0.01"), np.geomspace(1e-3, 20, 60)
    rhos = np.cumsum(steps)
    losses = np.random.default_rng(0).normal(steps, np.sqrt(2 * steps), (20_000, len(steps))).cumsum(axis=1)

    def excess(bound):
        limits = np.array([float(bound(Decimal(rho), delta)) for rho in rhos])
        return (1 - np.exp(-(losses - limits).max(axis=1).clip(0))).mean()

    assert excess(running_bound) < delta < excess(epsilon_of) / 2


def test_that_loss_is_what_pages_call_a_bound(world):
    dataset, steward = world.dataset(delta="1e-6", accounting="zcdp"), world.api(world.steward)
    count(steward, "0.1")
    shown, borne = steward.get(API).json()["budget"], fresh(dataset).budget
    assert Decimal(shown["loss"]) == running_bound(borne.rho_spent, borne.conversion_delta)
    assert Decimal(shown["epsilon"]["spent"]) < Decimal(shown["loss"])
    assert f"At most ε {shown['loss']}" in world.portal(world.steward).get("/datasets/people").text


def test_a_refusal_names_the_budget_and_what_to_do(world):
    world.dataset("whole", epsilon="4")
    part, person = world.dataset(population="whole", epsilon="2"), world.person()
    world.dataset_grant(person, part, "1")
    steward = world.api(world.steward)
    said = count(world.api(person), "1.5").json()["detail"]
    assert "in your grant's share of the budget. Ask for no more than that. To spend more, apply" in said
    assert "ε 2 and δ 0 remain in the budget of the dataset “People”" in count(steward, "3").json()["detail"]
    count(steward, "4", "whole")
    assert "population “whole”. To spend more, the steward must" in count(steward, "1").json()["detail"]
    assert refusal(count(steward, "0.0009")) == (400, "invalid_epsilon")


def test_neither_a_refusal_nor_a_quote_advises_a_raise_past_the_ceiling(world):
    dataset = world.dataset(epsilon="10")
    count(steward := world.api(world.steward), "9")
    said = count(steward, "2").json()["detail"]
    assert "population “people”. Ask for no more than that. It is at the ceiling" in said
    assert str(prices.in_words(fresh(dataset).budgets, Spend(Cost.parse("2")))) == said


@pytest.mark.parametrize("upgraded", [False, True])
def test_a_raise_reads_as_it_did_when_it_was_decided(world, upgraded):
    dataset = world.dataset(epsilon="3")
    for total in ("5", "7"):
        approval = spending.propose_raise(
            actor=world.steward, dataset=fresh(dataset), total=Cost.parse(total), reason="需要"
        )
        world.approve(dataset.raise_set.get(id=approval.target_id), world.approver)
    if upgraded:
        dataset.raise_set.update(before=[])
        import_module("release.access.budgets.migrations.0003_earlier_terms").recall(apps, None)
    portal = world.portal(world.approver)
    first, second = (
        portal.get(f"/approvals/{a.id}").text
        for a in Approval.objects.filter(kind_name="budget_raise").order_by("created_at")
    )
    assert (first.count("ε 3 → 5"), second.count("ε 5 → 7")) == (2, 2)
