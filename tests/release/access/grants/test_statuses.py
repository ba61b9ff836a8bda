"""A grant reads as in force exactly when it works: on its page, in the API and in the list's filter."""

import pytest

from accounts.partner_admin import actions as partners
from accounts.partner_admin import platforms
from gateway.errors import passes
from release.access.grants.permissions import grants_on
from tests.gateway.helpers import CREDIT_CODE
from tests.release.access.grants.calls import GRANTS
from tests.release.exits.catalogue.office import NOT_SHARED, listed
from tests.world import fresh


def bar(world, grant):
    listed(world, grant.dataset, **NOT_SHARED)


def disable(world, grant):
    partners.set_active(actor=world.admin, partner=grant.partner, active=False)


def unmark(world, grant):
    platforms.unmark_platform(actor=world.admin, partner=grant.partner)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stop", "status"), [(bar, "not_shared"), (disable, "holder_stopped"), (unmark, "holder_stopped")]
)
def test_a_grant_says_what_stops_it(world, stop, status):
    holder = fresh(world.platform()).relaying_for(CREDIT_CODE)
    grant, api = world.dataset_grant(holder, world.dataset()), world.api(world.approver)

    def seen():
        now = fresh(grant)
        found = [name for name in ("active", status) if api.get(GRANTS, {"state": name}).json()["results"]]
        return (
            passes(grants_on, now.holder, now.dataset),
            api.get(f"{GRANTS}/{now.id}").json()["state"],
            found,
        )

    assert seen() == (True, "active", ["active"])
    stop(world, fresh(grant))
    assert seen() == (False, status, [status])
    for page in ("/grants", f"/grants/{grant.id}"):
        assert f">{fresh(grant).status_title}</span>" in world.portal(world.approver).get(page).text
