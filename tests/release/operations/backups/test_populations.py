"""No restore parts people from a budget that they bear, or makes a request cheaper."""

from decimal import Decimal

import pytest

from release.data.datasets import actions as datasets
from release.data.datasets import overlaps, populations
from release.data.datasets.models import Version
from release.ledger import actions as ledger
from tests.release.data.datasets import test_holds as holds
from tests.release.data.datasets.people import add_version, projects
from tests.release.data.datasets.test_populations import KNOWN, load
from tests.release.operations.backups.disaster import ask
from tests.world import fresh

# Whether the act is in the backup, or only in the journal.
either_way = pytest.mark.parametrize("backed_up", [True, False])


def outlive(disaster, backed_up, act):
    path = disaster.back_up()
    act()
    disaster.restore(disaster.back_up() if backed_up else path)


def two_populations(world, spent):
    first, second = load(world, "first", KNOWN), load(world, "second", range(500, 600))
    world.publication(first, epsilon="6")
    world.publication(second, epsilon=spent)
    return first, second


@pytest.mark.slow
@either_way
def test_a_merger_stands_and_can_still_be_overridden(disaster, world, backed_up):
    first, second = two_populations(world, "1")
    outlive(disaster, backed_up, lambda: add_version(world, second, projects(KNOWN)))
    assert fresh(second).population == ledger.find_population("second") == first.population
    assert fresh(first).population.budget.epsilon_spent == 7
    assert populations.separable(fresh(second)) == [first.population]


@pytest.mark.slow
@either_way
def test_a_further_population_goes_on_bearing_the_charges(disaster, world, backed_up):
    first, second = two_populations(world, "5")
    outlive(disaster, backed_up, lambda: add_version(world, second, projects(KNOWN)))
    ask(world.api(fresh(world.steward)), "second", epsilon="0.5")
    assert fresh(first).population.budget.epsilon_spent == Decimal("6.5")


@pytest.mark.slow
@either_way
@pytest.mark.parametrize("spent", ["1", "5"], ids=["merged", "further"])
def test_an_override_stands(disaster, world, backed_up, spent):
    first, second = two_populations(world, spent)
    add_version(world, second, projects(KNOWN))
    terms = {"dataset": fresh(second), "population": first.population, "reason": "另有法定依据"}
    outlive(disaster, backed_up, lambda: populations.separate(actor=world.approver, **terms))
    second = fresh(second)
    assert second.populations == [ledger.find_population("second")] != [first.population]
    (overlap,) = overlaps.comparison(second).overlaps
    assert (overlap.must_join, overlap.separation.reason) == (False, "另有法定依据")


@pytest.mark.slow
@either_way
def test_a_size_stays_public(disaster, world, backed_up):
    dataset, sizes = world.dataset(), {"approximate_rows": 300, "official_rows": 300}
    ask(world.api(world.steward), epsilon="0.5")
    outlive(disaster, backed_up, lambda: datasets.declare_size(actor=world.steward, dataset=dataset, **sizes))
    ask(world.api(fresh(world.steward)), epsilon="0.25")
    assert fresh(dataset).budget.epsilon_spent == Decimal("1.5")


def test_a_held_version_comes_back_held_unless_it_was_discarded(disaster, world):
    dataset = world.dataset(rows=holds.grants(), schema=holds.SCHEMA)
    discarded, held = (add_version(world, dataset, holds.LATER) for _ in range(2))
    outlive(disaster, False, lambda: datasets.discard(actor=world.steward, version=discarded))
    assert [fresh(each).status for each in (discarded, held)] == [Version.State.DISCARDED, "held"]
    assert datasets.accept(actor=world.steward, version=fresh(held)).number == 2
