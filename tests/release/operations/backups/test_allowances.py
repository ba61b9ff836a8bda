"""A restore neither loses an allowance nor lets it be granted again."""

from decimal import Decimal

import pytest

from accounts.approvals.models import Approval
from gateway.errors import Conflict
from release.ledger.models import Allowance, Population
from tests.release.access.budgets.test_allowances import grant, request, totals
from tests.release.access.budgets.test_lasting import ask
from tests.release.operations.backups.disaster import shuzha
from tests.world import fresh


@pytest.mark.slow
def test_an_allowance_stands_once_whatever_the_backup_holds_of_it(disaster, world):
    dataset, second = world.dataset(epsilon="10"), world.staff("second", "approver")
    ask(world, dataset, "10")
    asked = world.approve(request(world, dataset), world.approver)
    before = disaster.back_up()
    world.approve(asked, second)
    ask(world, dataset, "1.5")
    later = world.dataset("later", epsilon="10", delta="1e-6", accounting="renyi")
    grant(world, later, second, "1")
    unspent = fresh(later.population.budget)
    after = disaster.back_up()

    for path in (after, before):
        disaster.restore(path)
        shuzha("restore", "--replay")
        assert (totals(dataset), fresh(dataset.budget).epsilon_spent) == ([12, 12], Decimal("11.5"))
        again = Population.objects.get(slug="later").budget
        assert (again.epsilon, again.accounting, again.unspent) == (11, "renyi", unspent.unspent)
        assert Allowance.objects.count() == 2
        assert not Approval.objects.filter(state="pending").exists()
        with pytest.raises(Conflict, match="has had its allowance"):
            request(world, dataset)
