"""By no route does a system administrator alone come to read a person's or a firm's records."""

import pytest

from accounts.administration import resets, staff
from accounts.approvals import actions as approvals
from accounts.membership import actions as organizations
from accounts.organizations.permissions import organizations_of
from accounts.registration import actions as registration
from accounts.registration import personal_details
from gateway.errors import Conflict, Forbidden
from tests.gateway.helpers import CREDIT_CODE, ID_NUMBER, NAME, REGISTRY, decide, log_in, problem
from tests.world import PASSWORD, fresh


@pytest.fixture(autouse=True)
def _records(world):
    world.registry(REGISTRY)


def approve_all(world):
    while approval := approvals.awaiting(world.admin).first():
        approvals.approve(actor=world.admin, approval=approval)


def reads(world, user):
    return "TPY-0042" in world.portal(user).get("/").text


def take_number(user):
    personal_details.change(actor=fresh(user), password=PASSWORD, name=NAME, id_number=ID_NUMBER)


def test_not_by_verifying_an_account(world):
    user = world.person(id_number=ID_NUMBER, verified=False)
    approve_all(world)
    assert decide(world, world.admin, user).status_code in (403, 404)
    assert not reads(world, user)
    assert reads(world, world.approve(user, world.security))


def test_not_by_changing_a_number_that_is_verified_or_half_verified(world):
    for user in (world.admin, world.person("verified")):
        with pytest.raises(Conflict):
            take_number(user)
    user = world.approve(world.person(verified=False), world.admin)
    confirmation = approvals.awaiting(world.security).get()
    take_number(user)
    approve_all(world)
    with pytest.raises(Conflict):
        approvals.approve(actor=world.security, approval=confirmation)
    assert not reads(world, user)


def test_not_by_giving_a_number_to_a_staff_account(world):
    user, one_time = staff.create_staff(actor=world.admin, username="lin", name="林", role="steward")
    registration.change_password(actor=user, current_password=one_time, new_password=PASSWORD)
    with pytest.raises(Conflict):
        take_number(user)
    decide(world, world.security, user.rolerequest_set.get(), "reject", "不需要")
    take_number(user)
    approve_all(world)
    with pytest.raises(Conflict):
        staff.propose_role(actor=world.admin, user=fresh(user), role="steward")
    assert not reads(world, user)


def test_a_roles_decider_is_told_that_the_administrator_knows_the_password(world):
    user, one_time = staff.create_staff(actor=world.admin, username="lin", name="林", role="steward")
    portal, page = world.portal(world.security), f"/approvals/{approvals.awaiting(world.security).get().id}"
    assert "Not replaced yet" in portal.get(page).text
    registration.change_password(actor=user, current_password=one_time, new_password=PASSWORD)
    assert "Not replaced yet" not in portal.get(page).text


def test_not_by_resetting_its_owners_account(world):
    owner = world.person(id_number=ID_NUMBER)
    one_time = resets.propose(actor=world.admin, user=owner, password=True, factor=False, reason="来电")
    approve_all(world)
    assert log_in(world.api(), owner.username, one_time).status_code == 401


@pytest.mark.parametrize("on_record", [False, True])
def test_not_by_verifying_a_claim_to_a_firm(world, on_record):
    user, firm = world.person(), {"organization_name": "某公司", "kind": "social", "credit_code": CREDIT_CODE}
    if on_record:
        organizations.enter(actor=world.admin, **firm)
    claim = organizations.claim(actor=user, **firm)
    approve_all(world)
    assert not organizations.represented_by(user)
    world.approve(claim, world.security)
    assert organizations.represented_by(user).get().credit_code == CREDIT_CODE


def test_not_by_enabling_an_account_whose_verification_was_withdrawn(world):
    impostor = world.person("impostor", id_number=ID_NUMBER)
    world.organization(impostor)
    withdraw = f"/api/v1/users/{impostor.id}/withdraw-verification"
    assert world.api(world.security).post(withdraw).json()["is_active"] is False
    assert problem(world.api(world.security).post(withdraw)) == (409, "wrong_state")
    with pytest.raises(Forbidden):
        staff.set_active(actor=world.admin, user=fresh(impostor), active=True)
    assert not organizations_of(impostor)
    assert reads(world, world.person("owner", id_number=ID_NUMBER))
