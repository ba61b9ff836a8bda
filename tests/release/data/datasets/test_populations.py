from decimal import Decimal

import pytest

from gateway.audit.models import Event
from release.data.datasets import populations
from tests.release.data.datasets.people import BY_ROW, FIELDS, add_version, charge, projects
from tests.release.exits.publications.calls import refusal
from tests.world import fresh

API = "/api/v1/datasets/second/population"
KNOWN = range(100, 200)


def load(world, slug, serials, **more):
    return world.dataset(slug, rows=projects(serials), schema=BY_ROW, epsilon="10", **more)


@pytest.fixture
def first(world):
    dataset = load(world, "first", KNOWN)
    world.publication(dataset, until="computing", epsilon="6")
    return fresh(dataset)


def separate(world, by=None, **sent):
    sent = {"population": "first", "reason": "另有法定依据"} | sent
    return world.api(by or world.approver).post(f"{API}/separate", sent)


def test_the_same_people_under_another_name_get_no_second_budget(world, first):
    second = load(world, "second", KNOWN)
    assert second.population == first.population
    page = f"/publications/{world.publication(second, until='submitted').id}"
    assert "Also in “first”: 100" in world.portal(world.approver).get(page).text
    asked = {"statistic": "count", "epsilon": "5"}
    refused = world.api(world.steward).post("/api/v1/datasets/second/queries", asked)
    assert refusal(refused) == (409, "budget_exhausted")
    assert "population “first”" in refused.json()["detail"]
    assert load(world, "third", range(900, 950), population="second").population == first.population


@pytest.mark.slow
def test_a_small_overlap_is_shown_to_the_approver_and_to_no_requester(world, first):
    second, person = load(world, "second", range(195, 295)), world.person()
    assert second.population.slug == "second"
    (overlap,) = world.api(world.approver).get(API).json()["overlaps"]
    assert (overlap["population"], overlap["shared"], overlap["joined"]) == ("first", 5, False)
    page = f"/grants/{world.dataset_grant(person, second, approved=False).id}"
    assert "Also in “first”: 5" in world.portal(world.approver).get(page).text
    for path in (page, "/datasets/second"):
        seen = world.portal(person).get(path)
        assert (seen.status_code, "“first”" in seen.text) == (200, False)
    assert world.api(person).get("/api/v1/datasets/second").json()["overlaps"] is None


def test_only_another_approver_overrides_and_only_with_a_reason(world, first):
    both = world.staff("both", "steward", "approver")
    second = load(world, "second", range(150, 250), by=both)
    charge(world, second, "1")
    assert refusal(separate(world, both)) == (403, "own_dataset")
    assert separate(world, reason=" ").status_code == 400
    shown = separate(world).json()
    assert (shown["population"], shown["overlaps"][0]["separated_because"]) == ("second", "另有法定依据")
    assert [fresh(each).population.budget.epsilon_spent for each in (first, second)] == [7, 1]
    assert Event.objects.get(action="dataset.population_separated").detail["reason"] == "另有法定依据"
    assert refusal(separate(world)) == (409, "not_joined")


def test_an_override_covers_the_overlap_that_was_seen_and_no_larger_one(world, first):
    second = load(world, "second", range(170, 270))
    separate(world)
    add_version(world, second, projects(range(168, 270)))
    assert fresh(second).population.slug == "second"
    add_version(world, second, projects(KNOWN))
    assert fresh(second).population == first.population


def test_an_override_does_not_cover_a_later_dataset_of_other_people(world, first):
    load(world, "second", range(170, 270))
    separate(world)
    third = load(world, "third", range(100, 130), population="second")
    assert [each.slug for each in third.populations] == ["second", "first"]


def test_a_later_dataset_that_overlaps_both_sides_leaves_an_override_standing(world, first):
    second = load(world, "second", range(170, 270))
    separate(world)
    third = load(world, "third", range(170, 200))
    assert {each.slug for each in third.populations} == {"first", "second"}
    assert [[each.slug for each in fresh(one).populations] for one in (first, second)] == [
        ["first"],
        ["second"],
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("spent", "drawn_on"), [("1", ["first"]), ("5", ["second", "first"])])
def test_a_later_version_joins_too_even_if_its_past_cannot_be_carried_over(world, first, spent, drawn_on):
    second = load(world, "second", range(500, 600))
    world.publication(second, until="computing", epsilon=spent)
    add_version(world, second, projects(KNOWN))
    assert [each.slug for each in fresh(second).populations] == drawn_on
    before = fresh(first).population.budget.epsilon_spent
    charge(world, second, "0.5")
    assert fresh(first).population.budget.epsilon_spent == before + Decimal("0.5")


def test_populations_that_were_confirmed_uncompared_join_at_the_next_approval(world, first, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(populations, "settle", lambda actor, dataset: None)
        second = load(world, "second", KNOWN)
        world.publication(second, until="computing", epsilon="1")
    assert fresh(second).population.slug == "second"
    world.publication(fresh(second), until="computing", epsilon="2")
    assert fresh(second).population == first.population
    assert fresh(first).population.budget.epsilon_spent == 9


@pytest.mark.parametrize(
    ("prefix", "serials", "joins"),
    [("ZJ", range(20, 120), True), ("", range(100), True), ("", range(80), False)],
)
def test_serial_numbers_join_unless_they_may_only_count_rows(world, prefix, serials, joins):
    def upload(slug, numbers):
        schema = {"fields": [{"name": "编号", "role": "identifier"}, FIELDS[2]], "privacy": {"unit": "编号"}}
        rows = "编号,field\n" + "".join(f"{prefix}{n},农业\n" for n in numbers)
        return world.dataset(slug, rows=rows, schema=schema).population

    assert (upload("first", range(100)) == upload("second", serials)) == joins
    assert world.api(world.approver).get(API).json()["overlaps"][0]["certain"] == joins
