"""The portal chooses how a new population's spending is counted. The API adds up ε unless told otherwise."""

import json
from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from release.data.datasets.models import Dataset
from release.exits.publications import quotes
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from tests.release.access.budgets.test_lasting import ask
from tests.world import ROWS, SCHEMA, fresh


def sent(slug, **terms):
    files = {"file": ("rows.csv", ROWS), "schema": ("schema.json", json.dumps(SCHEMA))}
    uploads = {field: SimpleUploadedFile(name, text.encode()) for field, (name, text) in files.items()}
    return {"slug": slug, "title": slug, "epsilon": "5", "delta": "1e-6"} | uploads | terms


def ways(slug):
    return [budget.accounting for budget in Dataset.objects.get(slug=slug).budgets]


def test_the_portal_chooses_only_for_a_new_population_that_gains(world):
    world.api(world.steward).post("/api/v1/datasets", sent("program"), format="multipart")
    assert ways("program") == ["basic", "basic"]
    portal = world.portal(world.steward)
    for slug, terms, expected in (
        ("usual", {}, ["renyi", "renyi"]),
        ("small", {"epsilon": "2"}, ["basic", "basic"]),
        ("pure", {"delta": "0"}, ["basic", "basic"]),
        ("chosen", {"accounting": "basic"}, ["basic", "basic"]),
        ("known", {"population": "program"}, ["basic", "basic"]),
        ("part", {"population": "usual", "epsilon": "1"}, ["renyi", "basic"]),
    ):
        assert portal.post(reverse("new_dataset"), sent(slug, **terms)).status_code == 302
        assert ways(slug) == expected, slug


@pytest.mark.parametrize(
    ("accounting", "times"), [("basic", [50, 5, 5]), ("zcdp", [88, 0, 29]), ("renyi", [88, 2, 29])]
)
def test_what_each_accounting_pays_for(world, accounting, times):
    budget = world.dataset(delta="1e-6", accounting=accounting).budget
    spends = Spend(Cost.parse("0.1")), Spend(Cost.parse("1")), Spend(Cost.parse("1", "1e-9"), True)
    assert [budget.times(spend) for spend in spends] == times


def test_the_loss_shown_is_the_plain_sum_for_as_long_as_that_is_the_smaller_bound(world):
    dataset = world.dataset(epsilon="10", delta="1e-6", accounting="renyi")
    ask(world, dataset, "0.1"), ask(world, dataset, "1")
    budget = fresh(dataset.budget)
    assert budget.bound.epsilon == Decimal("1.1")
    for _ in range(100):
        budget.bear(Spend(Cost.parse("0.1")))
    assert budget.epsilon_spent < budget.bound.epsilon < 10 < budget.summed_epsilon

    budget = fresh(dataset.budget)
    budget.bear(Spend(Cost.parse("0.1", "1e-6"), concentrated=True))
    assert budget.bound.epsilon > Decimal("1.2")  # The sum's own δ has passed its part.


def test_advice_tells_the_share_that_the_ledger_will_take(world):
    dataset = world.dataset(delta="1e-6", accounting="renyi", approximate_rows=50_000)
    advice = quotes.advice(actor=world.steward, dataset=dataset)
    assert advice.cost == Cost.parse("0.1")
    assert "This takes 1.1% of the budget that remains." in map(str, advice.sentences)
