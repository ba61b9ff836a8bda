"""Correcting and changing one's name, ID number and phone, and finding out whose an account is."""

import pytest

from accounts.approvals.models import Approval
from accounts.membership import actions as organizations
from accounts.people import names
from accounts.people.models import User
from gateway.errors import Forbidden
from tests.gateway.helpers import CREDIT_CODE, ID_NUMBER, NAME, PHONE, decide, logged, problem, wrong_fields
from tests.world import PASSWORD, fresh

PARTICULARS = "/api/v1/account/particulars"


def change(world, user, **sent):
    return world.api(user).post(PARTICULARS, {"password": PASSWORD} | sent)


def waiting():
    return list(Approval.objects.filter(state="pending").values_list("kind_name", flat=True))


@pytest.mark.parametrize("refuser", ["admin", "security"])
def test_a_refused_person_corrects_it_and_the_refusal_goes(world, refuser):
    user = world.person(verified=False)
    if refuser == "security":
        world.approve(user, world.admin)
    decide(world, getattr(world, refuser), user, "reject", "证件号码不符")
    refusal = Approval.objects.get(state="rejected")
    assert world.api(user).get("/api/v1/account").json()["refusal"] == "证件号码不符"

    answer = change(world, user, name=NAME, id_number=ID_NUMBER).json()
    assert (answer["standing"], answer["refusal"], waiting()) == ("unverified", "", ["identity"])
    assert world.verify(user).own_number == ID_NUMBER
    assert "证件号码不符" not in world.portal(user).get("/").text
    page = world.portal(getattr(world, refuser)).get(f"/approvals/{refusal.id}").text
    assert (user.id_number in page, ID_NUMBER in page) == (True, False), "It shows what was refused."


def test_a_refused_claim_is_shown_until_it_is_made_again(world):
    user = world.person()
    claim = organizations.claim(actor=user, organization_name="错名", kind="social", credit_code=CREDIT_CODE)
    decide(world, world.admin, claim, "reject", "名称不符")
    portal = world.portal(user)
    assert "名称不符" in portal.get("/").text
    initial = portal.get(f"/organizations/new?again={claim.id}").context["form"].initial
    assert initial == {"organization_name": "错名", "kind": "social", "credit_code": CREDIT_CODE}
    world.organization(user, CREDIT_CODE)
    assert "名称不符" not in portal.get("/").text


def test_a_verified_name_changes_only_when_two_have_checked_it(world):
    user = world.person()
    answer = change(world, user, name=NAME, phone=PHONE).json()
    assert [answer[field] for field in ("name", "awaited_name", "phone")] == ["示例甲", NAME, PHONE]
    assert world.approve(user, world.admin).name == "示例甲"
    change(world, user, name="未经核验")
    assert waiting() == ["name_change"], "Another name starts again."
    change(world, user, name=NAME)
    assert world.verify(user).name == NAME
    assert User.objects.get(names.called(NAME)) == user


@pytest.mark.parametrize(("owner", "decider"), [("admin", "security"), ("security", "auditor")])
def test_another_administrator_checks_an_administrators_name(world, owner, decider):
    user = getattr(world, owner)
    change(world, user, name=NAME)
    with pytest.raises(Forbidden):
        world.approve(user, user)
    assert world.approve(user, getattr(world, decider)).name == NAME


def test_a_refused_change_leaves_everything_as_it_was(world):
    user = world.person()
    assert problem(change(world, user, id_number=ID_NUMBER, phone=PHONE)) == (409, "number_settled")
    assert wrong_fields(change(world, user, name=NAME, phone="call me")) == ["phone"]
    assert wrong_fields(change(world, user, name=NAME, password="wrong")) == ["password"]
    assert (fresh(user).id_number, fresh(user).phone, waiting()) == (user.id_number, "", [])


def test_an_account_is_found_by_its_whole_name_and_says_whose_it_is(world):
    user, earlier = world.person("first"), world.person("second")
    User.objects.filter(id=earlier.id).update(name_index="")  # As it was stored before names had an index.
    api = world.api(world.admin)

    def found(text):
        return [each["username"] for each in api.get("/api/v1/users", {"q": text}).json()["results"]]

    assert (found("示例 甲"), found("示例")) == (["first", "second"], [])
    names.index_the_rest()
    assert fresh(earlier).name_index == user.name_index
    shown = {
        each["name"]: each["value"] for each in api.get(f"/api/v1/users/{user.id}").json()["particulars"]
    }
    assert shown == {
        "Full name": "示例甲",
        "ID number": f"{user.id_number[:6]}********{user.id_number[-4:]}",
        "Verified by": "admin, security",
    }
    assert logged("user.read").get().target == f"user:{user.id}"
