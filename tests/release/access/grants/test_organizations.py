"""An organization's grant, as its people use it; and someone who holds several."""

import pytest

from accounts.organizations.models import Membership
from gateway.errors import Conflict
from release.access.grants import actions
from tests.gateway.helpers import problem
from tests.release.access.grants.calls import GRANTS
from tests.units import seat
from tests.world import fresh, run_jobs

COUNT = {"statistic": "count", "epsilon": "0.1"}
ASK, RELEASE = "/datasets/people/ask", "/datasets/people/release/laplace"


@pytest.fixture
def dataset(world):
    return world.dataset()


@pytest.fixture
def partner(world):
    return world.partner()


@pytest.fixture
def member(world, partner):
    user = seat(world.person("member"), partner.organization)
    user.acting_for = partner.organization
    return user


def acting(world, user):
    portal = world.portal(user)
    portal.post("/organizations/acting", {"organization": user.acting_for.id})
    return portal


def test_its_people_use_it_only_while_they_act_for_it(world, dataset, partner, member):
    grant = world.dataset_grant(partner, dataset, sharing_method="portal")
    refused = world.portal(member).get(ASK)
    assert (refused.status_code, "choose to act for that organization" in refused.text) == (403, True)
    portal = acting(world, member)
    assert [portal.get(page).status_code for page in (ASK, RELEASE, f"/grants/{grant.id}")] == [200] * 3
    assert problem(world.api(member).post("/api/v1/datasets/people/queries", COUNT)) == (403, "no_grant")
    assert world.api(member).post(f"{GRANTS}/{grant.id}/end", {"reason": "不用"}).status_code == 404
    Membership.objects.filter(user=member).update(standing="ended")
    assert portal.get(ASK).status_code == 403


def test_a_grant_for_the_interface_stays_the_systems_own(world, dataset, partner, member):
    world.dataset_grant(partner, dataset, sharing_method="interface")
    assert acting(world, member).get(ASK).status_code == 403


def test_a_members_release_is_charged_to_it(world, dataset, partner, member):
    grant = world.dataset_grant(partner, dataset, sharing_method="portal")
    assert world.publication(dataset, by=member).grant == grant


def test_a_members_standing_release_runs_under_it(world, dataset, partner, member):
    grant = world.dataset_grant(partner, dataset, "3", sharing_method="files")
    series = world.series(dataset, by=member)
    run_jobs()
    assert (fresh(series).state, series.editions.get().grant) == ("active", grant)
    actions.end(actor=world.approver, grant=grant, reason="到期")
    assert acting(world, member).get(RELEASE).status_code == 403


def test_a_release_lapses_when_its_requester_leaves(world, dataset, partner, member):
    world.dataset_grant(partner, dataset, sharing_method="portal")
    publication = world.publication(dataset, by=member, until="submitted")
    Membership.objects.filter(user=member).update(standing="ended")
    with pytest.raises(Conflict, match="no longer has the right"):
        world.approve(publication, world.approver)


def test_a_relayed_grant_is_for_the_end_departments_people_alone(world, dataset):
    platform, owner = world.platform(), world.person("owner")
    owner.acting_for = department = world.organization(owner)
    grant = world.dataset_grant(
        platform.relaying_for(department.credit_code), dataset, sharing_method="portal"
    )
    assert world.publication(dataset, by=owner).grant == grant
    operator = seat(world.person("operator"), platform.organization)
    operator.acting_for = platform.organization
    assert acting(world, operator).get(ASK).status_code == 403


def test_the_release_form_offers_the_columns_of_every_grant(world, dataset):
    user = world.person()
    for column in ("age", "field"):
        world.dataset_grant(user, dataset, columns=[column])
    portal = world.portal(user)
    form = portal.get(RELEASE).context["form"]
    assert [name for name, _ in form.fields["columns"].choices] == ["age", "field"]
    sent = {"purpose": "研究", "epsilon": "1", "delta": "0"}
    for column in ("age", "field"):
        assert "quote" in portal.post(RELEASE, sent | {"columns": [column]}).context
    assert "No one grant of yours" in portal.post(RELEASE, sent | {"columns": ["age", "field"]}).text
