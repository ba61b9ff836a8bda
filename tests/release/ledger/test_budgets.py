import json
from decimal import Decimal

import pytest
from django.db import IntegrityError, transaction

from gateway.audit.models import Event
from release.ledger.models import Budget, Charge, Population
from tests.release.exits.publications.calls import (
    ask,
    budget,
    dataset_fields,
    question,
    refusal,
    show,
    step,
    upload,
    upload_version,
)
from tests.world import ROWS, run_jobs

pytestmark = pytest.mark.postgresql
EXHAUSTED = (409, "budget_exhausted")
# As JSON, since some cannot be written from Python values.
BAD_EPSILONS = ["NaN", "Infinity", "-1", "0", "true", "1e-400", "1e400", "null", "[1]", "{}", '""']
BAD_EPSILONS += ['"NaN"', '"sNaN"', '"Infinity"', '"1e-400"', '"1e999999999"', '"0.1234567891"', '"one"']


def test_three_tenths_buy_exactly_three_spends_of_a_tenth(world):
    world.dataset(epsilon="0.3")
    steward, approver = world.api(world.steward), world.api(world.approver)
    ids = [ask(steward, 0.1, options={"weights": {"age": n}}).json()["id"] for n in (1, 2, 3, 4)]
    assert [step(approver, id, "approve").status_code for id in ids[:3]] == [200] * 3
    assert budget(steward) == {"total": "0.3", "spent": "0.3", "remaining": "0"}
    assert refusal(step(approver, ids[3], "approve")) == EXHAUSTED
    assert refusal(ask(steward, "0.01")) == EXHAUSTED
    assert show(steward, ids[3])["state"] == "submitted"
    assert Charge.objects.count() == Event.objects.filter(action="budget.charged").count() == 3
    assert step(approver, ids[3], "reject", "No budget.").json()["state"] == "rejected"


def test_a_bad_epsilon_is_refused_and_changes_nothing(world):
    world.dataset()
    steward = world.api(world.steward)
    for epsilon in BAD_EPSILONS:
        body = json.dumps(question("?")).replace('"?"', epsilon)
        for path in ("publications", "publications/quote"):
            answer = steward.post(f"/api/v1/{path}", body, content_type="application/json")
            assert answer.status_code == 400, epsilon
        assert upload(steward, "other", epsilon=epsilon.strip('"')).status_code == 400, epsilon
    assert steward.get("/api/v1/publications").json()["count"] == 0
    assert budget(steward)["spent"] == "0"
    assert Population.objects.count() == 1


def test_the_portal_puts_a_bad_epsilon_beside_its_field(world):
    world.dataset()
    portal = world.portal(world.steward)
    for epsilon in ("NaN", "Infinity", "-1", "0", "true", "1e-400", "6"):
        sent = {"purpose": "研究", "epsilon": epsilon, "delta": "0", "columns": ["age"]}
        page = portal.post("/datasets/people/release/laplace", sent)
        assert list(page.context["form"].errors) == ["epsilon"], epsilon


@pytest.mark.parametrize("method", ["laplace", "pca"])
def test_what_is_quoted_is_what_is_charged(world, method):
    world.dataset(delta="1e-6")
    steward, asked = world.api(world.steward), {"method": method, "delta": "1e-7"}
    sent = {name: value for name, value in question(0.5, **asked).items() if name != "purpose"}
    quote = steward.post("/api/v1/publications/quote", sent).json()
    id = ask(steward, 0.5, **asked).json()["id"]
    assert budget(steward)["spent"] == "0"
    approved = step(world.api(world.approver), id, "approve").json()
    spent = steward.get("/api/v1/datasets/people").json()["budget"]
    assert quote["epsilon"] == approved["epsilon"] == spent["epsilon"]["spent"] == "0.5"
    assert quote["delta"] == approved["delta"] == spent["delta"]["spent"] == "0"


@pytest.mark.slow
@pytest.mark.parametrize("spelling", ["experts", "Experts", " ｅｘｐｅｒｔｓ", "ex perts"])
def test_datasets_about_the_same_people_share_one_budget(world, spelling):
    first, steward = world.dataset(epsilon="1", population="experts"), world.api(world.steward)
    upload(steward, "projects", epsilon="10", population=spelling)
    run_jobs()
    world.publication(first, epsilon="0.7", until="computing")
    assert budget(steward, "projects") == {"total": "1", "spent": "0.7", "remaining": "0.3"}
    assert refusal(ask(steward, "0.4", dataset="projects")) == EXHAUSTED
    assert ask(steward, "0.3", dataset="projects").status_code == 201


def test_a_dataset_keeps_to_its_own_limit_and_other_people_are_untouched(world):
    world.dataset("wide", population="experts")
    world.dataset("firms")
    world.publication(world.dataset(epsilon="1", population="experts"), until="computing")
    steward = world.api(world.steward)
    assert [budget(steward, slug)["remaining"] for slug in ("people", "wide", "firms")] == ["0", "4", "5"]


def test_an_invisible_population_name_is_no_name(world):
    assert upload(world.api(world.steward), population="\u200b").json()["population"] == "people"


@pytest.mark.parametrize(("field", "amount"), [("epsilon", "10.000000001"), ("delta", "0.0000011")])
def test_no_budget_passes_the_ceiling(world, field, amount):
    steward = world.api(world.steward)
    assert refusal(upload(steward, **{field: amount})) == (400, "over_ceiling")
    page = world.portal(world.steward).post("/new-dataset", dataset_fields(**{field: amount}))
    assert list(page.context["form"].errors) == [field]
    assert not Budget.objects.exists()
    assert upload(steward, epsilon="10", delta="1e-6").status_code == 202


def test_neither_a_new_version_nor_the_same_slug_resets_the_budget(world):
    world.publication(world.dataset(epsilon="1.5"))
    steward = world.api(world.steward)
    upload_version(steward, ROWS)
    run_jobs()
    assert refusal(upload(steward, epsilon="10")) == (409, "slug_taken")
    assert budget(steward) == {"total": "1.5", "spent": "1", "remaining": "0.5"}
    assert refusal(ask(steward)) == EXHAUSTED


def test_a_failed_dataset_gives_no_spent_population_back(world):
    world.publication(world.dataset(epsilon="1"), until="computing")
    for _attempt in range(2):
        world.dataset("retry", rows="wrong\n1\n", population="people")
    assert budget(world.api(world.steward), "retry")["remaining"] == "0"


def test_a_second_person_confirms_a_population(world):
    creator = world.staff("both", "steward", "approver")
    dataset = world.dataset(by=creator)
    grant = world.dataset_grant(world.partner(), dataset, approved=False)
    path = f"/api/v1/grants/{grant.id}/approve"
    assert refusal(world.api(creator).post(path, {})) == (403, "own_population")
    assert Population.objects.get().confirmed_by is None
    assert world.api(world.approver).post(path, {}).status_code == 200
    assert Population.objects.get().confirmed_by == world.approver


def test_a_first_publication_confirms_the_population_but_not_by_its_creator(world):
    creator = world.staff("both", "steward", "approver")
    world.dataset("first", by=creator)
    id = world.publication(world.dataset(population="first"), until="submitted").id
    assert refusal(step(world.api(creator), id, "approve")) == (403, "own_population")
    assert not Charge.objects.exists()
    assert step(world.api(world.approver), id, "approve").status_code == 200
    assert Population.objects.get().confirmed_by == world.approver


def test_a_grant_is_a_share_and_not_a_reservation(world):
    dataset, first, second = world.dataset(epsilon="3"), world.partner("甲"), world.partner("乙")
    world.dataset_grant(first, dataset, "2")
    untouched = world.dataset_grant(second, dataset, "2")
    assert refusal(ask(world.api(first), "2.1")) == EXHAUSTED
    waiting = ask(world.api(second), "1.5").json()["id"]
    world.publication(dataset, by=first, epsilon="2", until="computing")
    assert refusal(ask(world.api(first), "0.1")) == EXHAUSTED
    assert refusal(step(world.api(world.approver), waiting, "approve")) == EXHAUSTED
    assert Budget.objects.get(id=untouched.budget_id).epsilon_spent == 0
    assert ask(world.api(second), "1").status_code == 201


def test_the_database_itself_refuses_an_overspent_budget(db):
    exact = Budget.objects.create(epsilon=Decimal("9.999999999"), delta=Decimal("1e-18"))
    assert Budget.objects.get().cost == exact.cost
    for spent in ({"epsilon_spent": 10}, {"delta_spent": Decimal("2e-18")}):
        with pytest.raises(IntegrityError), transaction.atomic():
            Budget.objects.update(**spent)
