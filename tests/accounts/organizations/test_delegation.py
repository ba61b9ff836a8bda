from datetime import datetime, time, timedelta
from functools import partial

import pytest
from django.utils import timezone

from accounts.administration import staff
from accounts.membership import actions, delegation
from accounts.organizations.models import Appointment, OrgRole
from accounts.organizations.permissions import holders_of, in_care, organizations_of, principals
from gateway.manifests import tidying
from tests.gateway.helpers import CREDIT_CODE, at_once, decide, logged, problem, set_clock

pytestmark = pytest.mark.postgresql
ALL = set(OrgRole)


def test_a_role_reaches_down_and_neither_up_nor_across(campus):
    dean = campus.member("dean", campus.school, "approver")
    assert set(organizations_of(dean, "approver")) == {campus.school, campus.lab}
    assert set(holders_of(campus.lab, "approver")) == {dean, campus.rector}
    assert set(holders_of(campus.other_school, "approver")) == {campus.rector}
    assert campus.roles(dean, campus.university) == set()


@pytest.mark.slow
def test_only_an_administrator_has_the_organizations_systems(campus, world):
    url = f"/organizations/{campus.university.id}/partners/new"
    world.portal(campus.rector).post(url, {"name": "内部系统"})
    for roles, allowed in (((), False), (("agent", "approver"), False), (("admin",), True)):
        portal = world.portal(campus.member(f"holder{len(roles)}", campus.university, *roles))
        assert ("内部系统" in portal.get("/").text) == (portal.get(url).status_code == 200) == allowed


def test_nobody_delegates_more_wider_or_longer_than_they_hold(campus):
    dean = campus.member("dean", campus.school, "admin")
    head, outside = campus.member("head", campus.lab), campus.member("outside", campus.other_school)
    assert problem(campus.delegate(dean, head, "approver")) == (403, "not_held")
    assert problem(campus.delegate(dean, head, "admin", 31)) == (400, "longer_than_held")
    assert problem(campus.delegate(dean, head, "admin", -1)) == (400, "invalid_date")
    assert problem(campus.delegate(dean, dean, "admin")) == (403, "own_account")
    assert problem(campus.on(campus.rector, head, "delegate", role="admin", until="9999-12-31"))[0] == 400
    assert campus.delegate(dean, outside, "admin").status_code == 404
    # The right to delegate bounds it as well as the role does.
    campus.delegate(campus.rector, dean, "agent", 90)
    assert problem(campus.delegate(dean, head, "agent", 60)) == (400, "longer_than_held")
    assert campus.roles(head) == set()
    assert campus.delegate(dean, head, "admin").json()["roles"][0]["delegated_by"] == "dean"
    assert problem(campus.delegate(campus.rector, head, "admin")) == (409, "already_held")


@pytest.fixture
def chain(campus):
    dean = campus.member("dean", campus.school, "admin", "approver")
    head = campus.member("head", campus.lab, "admin", "approver", by=dean, days=20)
    return dean, head, campus.member("deputy", campus.lab, "approver", by=head, days=10)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "sent", "left"),
    [
        ("withdraw", {"role": "approver"}, [{"admin"}, {"admin"}, set()]),
        ("withdraw", {"role": "admin"}, [{"approver"}, set(), set()]),
        ("end", {}, [set(), set(), set()]),
    ],
)
def test_withdrawing_takes_back_all_that_came_from_it(campus, chain, step, sent, left):
    bystander = campus.member("bystander", campus.lab, "approver")
    assert campus.on(campus.rector, chain[0], step, **sent).status_code < 300
    assert [campus.roles(user) for user in chain] == left
    assert campus.roles(bystander) == {"approver"}
    assert logged("organization.role_withdrawn").count() == 5 - sum(map(len, left))


def test_shortening_and_lapsing_reach_the_whole_chain(campus, chain, monkeypatch):
    campus.delegate(campus.rector, chain[0], "admin", 5)
    last = datetime.combine(
        timezone.localdate() + timedelta(5), time(23, 59), timezone.get_current_timezone()
    )
    set_clock(monkeypatch, last)
    assert all(campus.roles(user) for user in chain)
    set_clock(monkeypatch, last + timedelta(minutes=1))
    assert [campus.roles(user) for user in chain] == [{"approver"}, set(), set()]
    tidying.send(sender=None)
    assert logged("organization.role_lapsed").count() == 4
    assert Appointment.objects.exclude(source=None).count() == 1


def test_a_role_is_withdrawn_only_from_above(campus):
    first, second = (campus.member(name, campus.university, "admin") for name in ("first", "second"))
    third = campus.member("third", campus.university, "admin", by=first)
    dean = campus.member("dean", campus.school, "admin")
    for by, member in ((first, second), (third, first), (first, campus.rector)):
        assert problem(campus.on(by, member, "withdraw", role="admin")) == (403, "outranked")
        assert problem(campus.on(by, member, "end")) == (403, "outranked")
    for by, member in ((second, dean), (first, third), (second, second)):
        assert campus.on(by, member, "withdraw", role="admin").json()["roles"] == []


def test_the_last_principal_stays_until_they_hand_over(campus, chain):
    rector, heir = campus.rector, campus.member("heir", campus.university, "admin")
    assert problem(campus.on(rector, rector, "end")) == (409, "last_administrator")
    assert problem(campus.on(rector, rector, "withdraw", role="agent")) == (409, "last_administrator")
    assert problem(campus.on(rector, chain[0], "appoint")) == (409, "not_eligible")
    assert problem(campus.on(heir, rector, "appoint")) == (403, "not_principal")
    assert campus.on(rector, heir, "appoint", step_down=True).json() == {"appointed": True}
    assert [campus.roles(user) for user in (rector, heir, chain[2])] == [set(), ALL, {"approver"}]
    assert campus.on(rector, rector, "end").status_code == 204


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("each_other", [False, True])
def test_two_principals_going_at_once_leave_one(campus, each_other):
    pair = [campus.rector, campus.member("second", campus.university)]
    campus.on(*pair, "appoint")
    campus.api(pair[1])
    calls = zip(pair, pair[::-1] if each_other else pair, strict=True)
    urls = [(by, f"/api/v1/memberships/{member.memberships.get().id}/end") for by, member in calls]
    answers = at_once(*(partial(campus.api(by).post, url) for by, url in urls))
    assert sorted(answer.status_code // 100 for answer in answers) == [2, 4]
    assert principals().count() == 1


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_a_delegation_does_not_survive_a_withdrawal_made_at_once(campus):
    dean, head = campus.member("dean", campus.school, "admin"), campus.member("head", campus.lab)
    campus.api(dean)
    answers = at_once(
        partial(campus.on, campus.rector, dean, "withdraw", role="admin"),
        partial(campus.delegate, dean, head, "admin"),
    )
    assert answers[0].status_code == 200
    assert answers[1].status_code in (200, 403, 404)
    assert campus.roles(head) == set()


def test_disabling_the_last_principal_puts_it_in_the_departments_care(campus, world):
    second, heir = (
        campus.member("second", campus.university),
        campus.member("heir", campus.university, "agent"),
    )
    campus.on(campus.rector, second, "appoint")
    staff.set_active(actor=world.security, user=second, active=False)
    assert problem(campus.on(campus.rector, campus.rector, "end")) == (409, "last_administrator")
    assert campus.on(world.admin, heir, "appoint").status_code == 404

    staff.set_active(actor=world.security, user=campus.rector, active=False)
    assert (campus.roles(campus.rector), campus.roles(heir)) == (set(), {"agent"})
    portal = world.portal(world.admin)
    assert f"/organizations/{campus.university.id}" in portal.get("/").text
    assert "heir" in portal.get(f"/organizations/{campus.university.id}").text
    assert problem(campus.delegate(world.admin, heir, "admin")) == (403, "role_required")
    assert campus.on(world.admin, heir, "appoint").json() == {"appointed": False}
    assert campus.roles(heir) == {"agent"}
    assert decide(world, world.security, heir.memberships.get()).status_code == 200
    assert campus.roles(heir) == ALL
    assert not in_care().exists()


def test_a_legal_representative_is_neither_blocked_nor_captured(world, campus):
    fooled_staff, waiting, rightful = (world.person(name) for name in ("fooled", "waiting", "rightful"))
    captured = world.organization(fooled_staff, CREDIT_CODE)
    claims = [
        actions.claim(actor=user, organization_name="冒名", kind="social", credit_code=CREDIT_CODE)
        for user in (waiting, rightful)
    ]
    for _ in range(2):
        organization = actions.admit_legal_representative(rightful, CREDIT_CODE, "真名", "institution")
    assert (organization, organization.name) == (captured, "真名")
    assert logged("organization.vouched_for").count() == 1
    assert problem(decide(world, world.admin, claims[0])) == (409, "has_legal_representative")
    assert problem(decide(world, world.admin, claims[1])) == (409, "wrong_state")
    assert problem(campus.on(fooled_staff, rightful, "end")) == (403, "outranked")
    assert campus.on(rightful, fooled_staff, "end").status_code == 204
    assert list(holders_of(organization, "admin")) == [rightful]


def test_a_member_whose_claim_is_verified_becomes_a_principal(campus, world):
    member = campus.member("member", campus.university, "agent")
    sent = {"organization_name": "示例", "kind": "social", "credit_code": campus.university.credit_code}
    assert campus.api(member).post("/api/v1/organizations/claims", sent).status_code == 201
    world.approve(member.memberships.get(standing="unverified"), world.admin)
    assert campus.roles(member) == {"agent"}
    world.approve(member.memberships.get(standing="unverified"), world.security)
    assert campus.roles(member) == ALL
    assert list(organizations_of(member)) == [campus.university]
    assert delegation.longest_held(member, campus.lab, "agent").ends_at is None
