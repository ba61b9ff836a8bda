"""Official tables that have left stay known, whatever the backup holds of them."""

import pytest

from tests.gateway.helpers import problem
from tests.release.exits.bulletins.test_official import BY_INDUSTRY, OWNERS, TOTAL, Office, rows, take


@pytest.mark.slow
@pytest.mark.parametrize("backed_up", ["before", "in review"])
def test_they_still_bind_their_period(disaster, world, backed_up):
    office = Office(world)
    path = disaster.back_up()
    publication = office.made(BY_INDUSTRY)
    path = disaster.back_up() if backed_up == "in review" else path
    take(office.steward, take(office.first, publication, "publish"), "withdraw", "有误")

    disaster.restore(path)
    office.log_in()
    assert office.figures(office.published(TOTAL)) == [[None]]
    office.replace(rows(owners=OWNERS[:-1]))
    assert problem(office.ask(TOTAL)) == (409, "period_taken")
