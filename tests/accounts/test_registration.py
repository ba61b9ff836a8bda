from functools import partial

import pytest
from django.utils import timezone

from accounts.approvals.models import Approval
from accounts.organizations.models import Membership, Organization
from accounts.people.models import User
from accounts.registration import actions
from tests.gateway.helpers import (
    CREDIT_CODE,
    ID_NUMBER,
    NAME,
    PERSON,
    PHONE,
    REGISTRY,
    at_once,
    decide,
    problem,
    set_clock,
    wrong_fields,
)
from tests.world import PASSWORD, fresh

ORGANIZATION = {"organization_name": "示例公司", "kind": "enterprise", "credit_code": CREDIT_CODE}


@pytest.fixture(params=["api", "portal"])
def register(request, world):
    def send(**changes):
        sent = PERSON | changes
        if request.param == "api":
            return world.api().post("/api/v1/organizations" if "kind" in sent else "/api/v1/people", sent)
        url = "/register/organization" if "kind" in sent else "/register"
        return world.portal().post(url, sent | {"again": sent["password"]})

    return send


def claim(world, user, **changes):
    world.portal(user).post("/organizations/new", ORGANIZATION | changes)
    return user.memberships.get(standing="unverified")


def test_a_person_starts_unverified_whatever_they_send(register):
    for more in ({"standing": "verified"}, {}):  # The API refuses the first, and the portal the second.
        register(username="OuYang", id_number="110105491231002", phone="139 0000-1234", **more)
    user = User.objects.get(username="ouyang")
    assert (user.name, user.id_number, user.phone) == (NAME, ID_NUMBER, PHONE)
    assert (user.standing, user.roles) == ("unverified", frozenset())
    assert Approval.objects.get().target_id == user.id


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["enterprise", "government", "institution", "social"])
def test_an_organization_is_verified_after_its_person(world, register, kind):
    register(**ORGANIZATION | {"kind": kind, "credit_code": CREDIT_CODE.lower()})
    membership = Membership.objects.get(user__username="ouyang")
    assert problem(decide(world, world.admin, membership)) == (409, "not_verified")
    decide(world, world.admin, membership.user)
    decide(world, world.admin, membership)
    assert problem(decide(world, world.security, membership)) == (409, "not_verified")
    decide(world, world.security, membership.user)
    assert fresh(membership).standing == fresh(membership.organization).standing == "unverified"
    decide(world, world.security, membership)
    assert Organization.objects.values_list(
        "kind", "credit_code", "standing", "membership__standing"
    ).get() == (
        kind,
        CREDIT_CODE,
        "verified",
        "verified",
    )


def test_a_fault_is_shown_beside_its_field_and_nothing_is_kept(register):
    for field, value in [
        ("username", "ADMIN"),
        ("username", "欧阳"),
        ("username", f"u{PHONE}"),
        ("username", "u139-0000-1234"),
        ("password", "short"),
        ("password", "90210384756"),
        ("password", "password123"),
        ("name", " "),
        ("id_number", "110105194912310021"),
        ("phone", "call me"),
        ("credit_code", CREDIT_CODE[:-1] + "C"),
        ("kind", "club"),
    ]:
        assert wrong_fields(register(**ORGANIZATION | {field: value})) == [field], value
    assert (User.objects.count(), Organization.objects.count(), Approval.objects.count()) == (3, 0, 0)


@pytest.mark.slow
def test_a_squatter_neither_blocks_the_owner_nor_sees_their_records(world, register):
    world.registry(REGISTRY)
    register(username="squatter")
    register(username="owner")
    squatter, owner = User.objects.get(username="squatter"), User.objects.get(username="owner")
    assert "TPY-0042" not in world.portal(owner).get("/").text
    assert decide(world, world.admin, owner).status_code == 200
    assert "TPY-0042" not in world.portal(owner).get("/").text
    assert decide(world, world.security, owner).status_code == 200
    assert "TPY-0042" in world.portal(owner).get("/").text
    assert problem(decide(world, world.admin, squatter)) == (409, "already_verified")
    assert "TPY-0042" not in world.portal(squatter).get("/").text
    decide(world, world.admin, squatter, "reject", "No document shown.")
    home = world.portal(squatter).get("/").text
    assert (fresh(squatter).standing, "No document shown." in home, "TPY" in home) == ("refused", True, False)


@pytest.mark.slow
def test_a_false_claim_to_an_organization_blocks_and_reveals_nothing(world):
    squatter, owner, colleague = (world.person(name) for name in ("squatter", "owner", "colleague"))
    false_claim = claim(world, squatter, organization_name="冒名公司")
    organization = world.organization(owner, CREDIT_CODE)
    assert organization.name == "示例公司"
    world.portal(owner).post(f"/organizations/{organization.id}/partners/new", {"name": "内部系统"})
    decide(world, world.security, world.approve(claim(world, colleague), world.admin))
    assert colleague.organizations.get() == organization
    assert "内部系统" in world.portal(colleague).get("/").text
    assert "内部系统" not in world.portal(squatter).get("/").text
    for tried in (organization, false_claim.organization):
        assert world.portal(squatter).get(f"/organizations/{tried.id}/partners/new").status_code == 404


def test_a_claim_is_made_again_only_after_a_refusal(world):
    user = world.person()
    first = claim(world, user)
    assert wrong_fields(world.portal(user).post("/organizations/new", ORGANIZATION)) == ["credit_code"]
    decide(world, world.admin, first, "reject", "No licence shown.")
    assert claim(world, user) != first


@pytest.mark.slow
@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_claims_and_verifications_at_once_leave_one_organization(world):
    users = [world.person(f"person{n}") for n in range(3)]
    at_once(*(partial(world.portal(user).post, "/organizations/new", ORGANIZATION) for user in users * 2))
    for decider in (world.admin, world.security):
        urls = [f"/api/v1/approvals/{found.id}/approve" for found in Approval.objects.filter(state="pending")]
        answers = at_once(*(partial(world.api(decider).post, url) for url in urls))
        assert [answer.status_code for answer in answers] == [200] * 3
    assert Organization.objects.get().members.count() == 3


def test_registrations_from_one_address_are_limited(world, monkeypatch):
    monkeypatch.setattr(actions, "REGISTRATIONS_AN_HOUR", 1)
    set_clock(monkeypatch, timezone.now())

    def send(username, address):
        return world.api().post("/api/v1/people", PERSON | {"username": username}, REMOTE_ADDR=address)

    assert send("first", "192.0.2.1").status_code == send("second", "192.0.2.2").status_code == 201
    assert problem(send("third", "192.0.2.1")) == (429, "too_many_registrations")


def test_a_name_is_shown_to_staff_as_text(world):
    world.portal().post("/register", PERSON | {"name": "<b>甲</b>", "again": PASSWORD})
    assert "&lt;b&gt;甲" in world.portal(world.admin).get(f"/approvals/{Approval.objects.get().id}").text
