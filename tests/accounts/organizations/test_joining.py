from datetime import timedelta
from functools import partial

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accounts.approvals.models import Approval
from accounts.membership import joining, units
from accounts.organizations.models import Invitation
from accounts.organizations.permissions import organizations_of, roles_in
from accounts.people.models import User
from gateway.audit.models import Event
from gateway.manifests import tidying
from release.operations.demo.organizations import found_university
from tests.gateway.helpers import ID_NUMBER, at_once, logged, problem, set_clock, wrong_fields
from tests.units import seat, unit
from tests.world import run_jobs

pytestmark = pytest.mark.postgresql


def ask(campus, user, where):
    return campus.api(user).post(f"/api/v1/organizations/{where.id}/join", {"note": "工号 7"})


def invite(campus, account, name="示例甲", by=None):
    url = f"/api/v1/organizations/{campus.lab.id}/invitations"
    return campus.api(by or campus.rector).post(url, {"name": name, "account": account})


def invitations(campus, user):
    return [found["id"] for found in campus.api(user).get("/api/v1/me/invitations").json()["results"]]


def test_a_request_is_decided_by_an_administrator_there_or_above(campus, world):
    user = world.person()
    dean = campus.member("dean", campus.school, "admin")
    others = campus.member("other", campus.other_school, "admin"), campus.member("plain", campus.lab)
    found = campus.api(user).get("/api/v1/organizations/directory", {"q": "示例"}).json()["results"]
    assert [one["id"] for one in found] == [str(campus.university.id)]
    url = f"/api/v1/approvals/{ask(campus, user, campus.lab).json()['id']}/approve"
    assert problem(ask(campus, user, campus.lab)) == (409, "already_asked")
    for caller in (*others, user, world.admin):
        assert campus.api(caller).post(url).status_code in (403, 404)
    assert not organizations_of(user).exists()
    assert campus.api(dean).post(url).status_code == 200
    [joined] = campus.api(user).get("/api/v1/me/memberships").json()["results"]
    assert (joined["organization"]["full_name"], joined["roles"]) == ("示例公司 / 学院 / 实验室", [])
    assert problem(ask(campus, user, campus.lab)) == (409, "already_a_member")


def test_a_person_asks_again_after_withdrawing_refusal_or_leaving(campus, world):
    user = world.person()
    api, rector = campus.api(user), campus.api(campus.rector)
    for client, path in (
        (api, "approvals/{}/withdraw"),
        (rector, "approvals/{}/reject"),
        (rector, "approvals/{}/approve"),
    ):
        asked = ask(campus, user, campus.lab).json()["id"]
        sent = {"reason": "不详"} if client is rector else {}
        assert client.post(f"/api/v1/{path.format(asked)}", sent).status_code == 200
    assert campus.on(user, user, "end").status_code == 204
    ask(campus, user, campus.lab)
    states = [asked["state"] for asked in api.get("/api/v1/approvals/mine").json()["results"]]
    assert states[:4] == ["pending", "approved", "rejected", "withdrawn"]
    assert problem(ask(campus, user, world.partner().organization)) == (409, "nobody_to_decide")


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_asking_twice_at_once_makes_one_request(campus, world):
    user = world.person()
    url = f"/api/v1/organizations/{campus.lab.id}/join"
    answers = at_once(*(partial(world.api(user).post, url) for _ in range(2)))
    assert sorted(answer.status_code for answer in answers) == [201, 409]


def test_an_invitation_does_not_say_who_has_an_account(campus, world):
    real, seen = world.person("real"), []
    invite(campus, "first")
    for account in ("real", "nobody"):
        with CaptureQueriesContext(connection) as queries:
            answer = invite(campus, account)
        same = answer.json() | {"id": "", "username": "", "expires_at": ""}
        seen.append((answer.status_code, same, len(queries)))
    assert seen[0] == seen[1]
    listing = partial(campus.api(campus.rector).get, f"/api/v1/organizations/{campus.lab.id}/invitations")
    before = listing().json()
    declined = campus.api(real).post(f"/api/v1/me/invitations/{invitations(campus, real)[0]}/decline")
    assert declined.status_code == 204
    assert (invitations(campus, real), listing().json()) == ([], before)


def test_an_invitation_by_number_waits_for_its_verified_owner(campus, world):
    sent = invite(campus, ID_NUMBER.lower(), "示例 甲").json()["id"]
    assert ID_NUMBER not in str([*Invitation.objects.values(), *Event.objects.values()])
    squatter = world.person("squatter", id_number=ID_NUMBER, verified=False)
    owner, namesake = world.person("owner", id_number=ID_NUMBER), world.person("namesake")
    invite(campus, "namesake", "别的名字")
    assert [invitations(campus, user) for user in (squatter, namesake, owner)] == [[], [], [sent]]
    assert campus.api(owner).post(f"/api/v1/me/invitations/{sent}/accept").json()["state"] == "approved"
    assert list(organizations_of(owner)) == [campus.lab]
    for wrong in ("13900001234", ID_NUMBER[:-1] + "1", f"a{ID_NUMBER}", "<b>"):
        assert wrong_fields(invite(campus, wrong)) == ["account"]


def test_an_invitation_ends_with_time_and_with_the_inviters_role(campus, world, monkeypatch):
    dean, first, second = (
        campus.member("dean", campus.school, "admin"),
        world.person("one"),
        world.person("two"),
    )
    invite(campus, "one", by=dean)
    invite(campus, "two")
    assert invitations(campus, first)
    campus.on(campus.rector, dean, "withdraw", role="admin")
    assert (invitations(campus, first), joining.invitations_to(second).count()) == ([], 1)
    set_clock(monkeypatch, timezone.now() + timedelta(days=15))
    assert not joining.invitations_to(second).exists()
    tidying.send(sender=None)
    assert not Invitation.objects.exists()


def test_an_unused_invitation_does_not_undo_a_removal(campus, world):
    person = world.person("one")
    sent, other = invite(campus, "one").json()["id"], invite(campus, "two").json()["id"]
    seat(person, campus.lab)
    assert campus.on(campus.rector, person, "end").status_code == 204
    assert campus.api(person).post(f"/api/v1/me/invitations/{sent}/accept").status_code == 404
    assert str(Invitation.objects.get().id) == other


def test_inviting_oneself_is_not_approving_oneself(campus):
    sent = invite(campus, "rector").json()["id"]
    assert (
        campus.api(campus.rector).post(f"/api/v1/me/invitations/{sent}/accept").json()["state"] == "pending"
    )
    assert not organizations_of(campus.rector).contains(campus.lab)


def test_an_invitation_and_a_role_are_told_by_email(campus, world, settings, mailoutbox):
    user = world.person()
    User.objects.filter(id=user.id).update(email="person@example.org")
    settings.EMAIL_HOST = "localhost"
    invite(campus, "person", "别的名字")
    sent = invite(campus, "person").json()["id"]
    run_jobs()
    assert [letter.to for letter in mailoutbox] == [["person@example.org"]]
    campus.api(user).post(f"/api/v1/me/invitations/{sent}/accept")
    campus.delegate(campus.rector, user, "agent", 0)
    run_jobs()
    assert str(timezone.localdate()) in mailoutbox[-1].body


def test_the_tree_has_limits_and_only_an_empty_unit_is_dissolved(campus, monkeypatch):
    def post(where, step, by=campus.rector, **body):
        return campus.api(by).post(f"/api/v1/organizations/{where.id}/{step}", body)

    head = campus.member("head", campus.lab, "admin")
    assert problem(post(campus.school, "units", name="实验室")) == (409, "name_taken")
    assert problem(post(campus.school, "rename", name="另一学院")) == (409, "name_taken")
    assert problem(post(campus.university, "rename", name="别名")) == (403, "not_a_unit")
    assert problem(post(campus.lab, "rename", head, name="别名")) == (403, "role_required")
    assert post(campus.lab, "rename", name="新名").json()["full_name"] == "示例公司 / 学院 / 新名"
    deepest = unit(unit(campus.other_school, "三"), "四")
    fifth = units.add_unit(actor=campus.rector, parent=deepest, name="五")
    assert organizations_of(campus.rector, "admin").contains(fifth)
    assert problem(post(fifth, "units", name="六")) == (409, "tree_too_large")
    for full in (campus.school, campus.lab):
        assert problem(post(full, "dissolve")) == (409, "unit_not_empty")
    campus.on(head, head, "end")
    assert post(campus.lab, "dissolve").status_code == 204
    assert ask(campus, head, campus.lab).status_code == 404
    assert post(campus.school, "units", name="新名").status_code == 201
    monkeypatch.setattr(units, "MAX_UNITS", 6)
    assert problem(post(campus.school, "units", name="第七个")) == (409, "tree_too_large")


def test_the_log_says_whom_a_session_acted_for_until_the_membership_ends(campus, world):
    dean = campus.member("dean", campus.school, "admin")
    portal, new_unit = world.portal(dean), f"/organizations/{campus.school.id}/units/new"
    for wrong in (campus.university.id, "nonsense"):
        assert portal.post("/organizations/acting", {"organization": wrong}).status_code == 403
    portal.post(new_unit, {"name": "甲"})
    switched = portal.post(
        "/organizations/acting", {"organization": campus.school.id, "next": "//example.org"}
    )
    assert switched.url == "/"
    assert "Acting for 学院" in portal.post(new_unit, {"name": "乙"}, follow=True).text
    added = logged("organization.unit_added").filter(actor_name="dean")
    assert [event.organization_name for event in added] == ["", "示例公司 / 学院"]
    for sought in ("学院", str(campus.school.id)):
        found = campus.api(world.auditor).post("/api/v1/audit/search", {"organization": sought}).json()
        assert found["count"] == 2
    assert "for 示例公司 / 学院" in world.portal(world.auditor).get("/audit").text

    campus.on(campus.rector, dean, "end")
    assert (
        portal.post(f"/organizations/{campus.lab.id}/join", {"organization": campus.lab.id}).status_code
        == 409
    )
    assert "Acting for" not in portal.get("/").text


@pytest.mark.slow
def test_lists_make_no_more_queries_as_they_grow(campus, world):
    portal, api, root = world.portal(campus.rector), campus.api(campus.rector), campus.university.id
    pages = ["", "/directory", f"/{root}", f"/{root}/invitations", f"/{root}/join"]
    lists = [
        "me/memberships",
        *(f"organizations/{root}/{name}" for name in ("members", "units", "invitations")),
    ]
    visits = [partial(portal.get, f"/organizations{path}") for path in pages]
    visits += [partial(api.get, f"/api/v1/{path}") for path in lists]

    def grow_and_count(step):
        campus.member(f"member{step}", campus.university, "admin", "agent")
        seat(campus.rector, unit(campus.lab, f"组{step}"))
        joining.invite(actor=campus.rector, organization=campus.university, name="某", account=f"guest{step}")
        counts = []
        for visit in visits:
            with CaptureQueriesContext(connection) as queries:
                assert visit().status_code == 200
            counts.append(len(queries))
        return counts

    grow_and_count(0)
    assert grow_and_count(1) == grow_and_count(2)


def test_the_demo_has_a_university_with_things_to_decide(world):
    visitor = world.person()
    laboratory, logins = found_university(verifiers=(world.admin, world.security), visitor=visitor)
    assert len(laboratory.lineage) == 3
    held = [len(roles_in(User.objects.get(username=name), laboratory)) for name in logins]
    assert held == [3, 3, 2, 0]
    assert joining.invitations_to(visitor).count() == Approval.objects.filter(state="pending").count() == 1
