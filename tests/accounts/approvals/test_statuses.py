"""A request's page and a stand-in's badge say how things stand now."""

import pytest

from accounts.approvals import actions
from accounts.membership import joining
from accounts.organizations.models import Appointment, Membership
from accounts.organizations.permissions import organizations_of
from tests.accounts.approvals.campus import approval_of, set_chain
from tests.gateway.helpers import decide, problem
from tests.world import fresh

pytestmark = pytest.mark.postgresql


@pytest.mark.parametrize("loser", ["dean", "student"])
def test_a_stand_in_is_not_in_force_once_either_has_lost_their_place(world, campus, loser):
    stand_in = campus.stand_in(campus.dean, campus.student)
    assert stand_in.status == "active"
    if loser == "dean":
        Appointment.objects.filter(membership__user=campus.dean).delete()
    else:
        Membership.objects.filter(user=campus.student).update(standing="ended")
    [listed] = world.api(campus.rector).get("/api/v1/approvals/stand-ins").json()["results"]
    assert listed["state"] == fresh(stand_in).status == "lapsed"
    assert "has lost their role" in world.portal(campus.rector).get("/approvals/stand-ins").text


def test_a_late_decision_is_told_what_came_first(world):
    user, other = world.person(verified=False), world.staff("other", "admin")
    page = f"/approvals/{approval_of(user).id}"
    decide(world, world.admin, user, "reject", "未到场")
    late = world.portal(other).post(page, {"reject": "", "reason": "材料不全"})
    assert "admin has already decided this request" in late.text


def test_the_request_of_a_member_who_has_left_says_so(world):
    founder, heir = world.person("founder"), world.person("heir")
    firm = world.organization(founder)
    claim = founder.memberships.get()
    world.organization(heir, firm.credit_code)
    page = f"/approvals/{approval_of(claim).id}"
    assert "no longer belongs" not in world.portal(world.security).get(page).text
    assert world.api(founder).post(f"/api/v1/memberships/{claim.id}/end").status_code == 204
    shown = world.portal(world.security).get(page).text
    assert ("no longer belongs" in shown, "Verified" in shown) == (True, False)


def test_a_role_is_asked_for_by_its_title(world):
    world.staff("lin", "steward")
    assert "lin · Data steward" in world.portal(world.admin).get("/approvals/mine").text


def test_a_one_person_firm_admits_someone_under_a_chain_and_then_needs_two(world):
    owner, first, second = (world.person(name) for name in ("owner", "first", "second"))
    firm = world.organization(owner)
    set_chain(world, "membership", organization=True)
    actions.approve(actor=owner, approval=joining.apply(actor=first, organization=firm))
    assert firm in organizations_of(first)

    Appointment.objects.create(membership=first.memberships.get(), role="approver")
    asked = joining.apply(actor=second, organization=firm)
    early = world.api(owner).post(f"/api/v1/approvals/{asked.id}/approve")
    assert problem(early) == (403, "second_person_needed"), "Or nobody would be left to decide last."
    assert not actions.awaiting(owner)
    for decider in (first, owner):
        actions.approve(actor=decider, approval=fresh(asked))
    assert firm in organizations_of(second)


def test_a_one_person_firm_invites_someone_under_a_chain(world):
    owner, guest = world.person("owner"), world.person("guest")
    firm = world.organization(owner)
    set_chain(world, "membership", unit=True, organization=True)
    invitation = joining.invite(actor=owner, organization=firm, name=guest.name, account="guest")
    assert world.api(guest).post(f"/api/v1/me/invitations/{invitation.id}/accept").status_code < 300
    assert firm in organizations_of(guest)
