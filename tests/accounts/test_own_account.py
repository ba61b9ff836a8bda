"""The password policy, idleness, the list of one's logins, and the administrators' list of accounts."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accounts.people import session_store
from accounts.people.models import User
from accounts.registration import actions
from gateway.errors import Conflict, Invalid, passes
from tests.gateway.helpers import PERSON, problem, set_clock
from tests.world import PASSWORD, fresh

NEW = "another long phrase"
LOGINS = "/api/v1/account/logins"


@pytest.mark.parametrize(
    "part", ["11010519491231002x", "1949-12-31", "31002X", "139 0000 1234", "００１２３４"]
)
def test_a_password_may_not_hold_ones_own_numbers(db, part):
    with pytest.raises(Invalid, match="part of your ID or phone"):
        actions.register_person(**PERSON | {"password": f"river {part} stone"})
    assert actions.register_person(**PERSON | {"password": "river 1949 stone"})


def test_recent_passwords_cannot_come_back(world, settings):
    settings.PASSWORD_HISTORY = 3
    user, current, outcomes = world.person(), PASSWORD, []
    for new in (f"{NEW} 1", f"{NEW} 2", PASSWORD, f"{NEW} 3", f"{NEW} 1", PASSWORD):
        change = {"actor": fresh(user), "current_password": current, "new_password": new}
        outcomes.append(passes(lambda change=change: actions.change_password(**change)))
        current = new if outcomes[-1] else current
    assert outcomes == [True, True, False, True, False, True]


def test_an_ended_login_cannot_finish_a_password_change(world):
    user = world.person()
    world.api(user).post(f"{LOGINS}/end")
    with pytest.raises(Conflict):
        actions.change_password(actor=user, current_password=PASSWORD, new_password=NEW)


def test_only_staff_passwords_grow_old(world, settings):
    person = world.person()
    User.objects.update(password_set_at=timezone.now() - timedelta(days=90))
    api = world.api(world.admin)
    assert world.portal(person).get("/").status_code == 200
    assert "has expired" in world.portal(world.admin).get("/users", follow=True).text
    assert problem(api.get("/api/v1/users")) == (403, "password_change_required")
    api.post("/api/v1/account/password", {"current_password": PASSWORD, "new_password": NEW})
    assert fresh(world.admin).duty is None
    assert fresh(world.auditor).duty
    settings.STAFF_PASSWORD_LIFE = timedelta(0)
    assert fresh(world.auditor).duty is None


def test_someone_without_a_password_sets_one_just_after_logging_in(world, monkeypatch):
    user, client, sent = world.person(), world.portal(), {"new_password": NEW, "again": NEW}
    user.set_unusable_password()
    user.save()
    client.force_login(user)
    with monkeypatch.context() as later:
        set_clock(later, timezone.now() + session_store.JUST_NOW)
        assert "Log out and in again" in client.post("/password", sent).text
    assert client.post("/password", sent).url == "/"
    assert fresh(user).check_password(NEW)


def test_activity_keeps_a_session_alive_and_polling_does_not(world, monkeypatch):
    active, polling = world.portal(world.admin), world.portal(world.admin)

    def twenty_minutes_later():
        set_clock(monkeypatch, timezone.now() + timedelta(minutes=20))
        return active.get("/").status_code, polling.get("/", headers={"HX-Request": "true"}).get(
            "HX-Redirect"
        )

    assert [twenty_minutes_later() for _ in range(2)] == [(200, None), (200, "/login?next=/")]
    set_clock(monkeypatch, timezone.now() + timedelta(minutes=30))
    assert active.get("/").status_code == 302


def test_logins_are_listed_and_ended_one_by_one(world):
    user, phone = world.person(), world.portal()
    agent = {"User-Agent": "Mozilla/5.0 (Linux; Android 14) Chrome/120 Safari/537"}
    phone.post("/login", {"username": "person", "password": PASSWORD}, headers=agent, REMOTE_ADDR="192.0.2.7")
    script, api, desk = world.api(user), world.api(user), world.portal(user)
    world.portal(user).post("/logout")
    listed = api.get(LOGINS)
    assert phone.cookies["sessionid"].value not in listed.text
    _, on_phone, _, of_script = logins = listed.json()["results"]
    assert [login["kind"] for login in logins] == ["portal", "portal", "api", "api"]
    assert (on_phone["device"], on_phone["address"]) == ("Chrome · Android", "192.0.2.7")

    assert world.api(world.admin).post(f"{LOGINS}/{on_phone['id']}/end").status_code == 404
    assert phone.get("/").status_code == 200
    assert api.post(f"{LOGINS}/{on_phone['id']}/end").status_code == 204
    desk.post(f"/account/logins/{of_script['id']}/end")
    assert (phone.get("/").status_code, script.get("/api/v1/me").status_code) == (302, 401)
    assert api.get(LOGINS).json()["count"] == 2


def test_ending_all_the_others_keeps_this_one(world):
    here, there, api = world.portal(world.admin), world.portal(world.admin), world.api(world.admin)
    page = here.post("/account/logins/end", follow=True)
    assert [login.id for login in page.context["logins"]] == [page.context["this_login"]]
    assert (there.get("/").status_code, api.get("/api/v1/me").status_code) == (302, 401)


def test_the_list_of_accounts_is_walked_both_ways_without_counting(world):
    names = [f"user{number:02}" for number in range(70)]
    User.objects.bulk_create(User(username=name, name="", phone="", id_number="") for name in names)
    api, portal = world.api(world.admin), world.portal(world.security)

    def walk(url, side):
        while url:
            found = api.get(url).json()
            yield [user["username"] for user in found["results"]], url
            url = found[side]

    forth = list(walk("/api/v1/users?q=USER&page_size=30", "next"))
    assert [page for page, _ in forth] == [names[:30], names[30:60], names[60:]]
    assert [page for page, _ in walk(forth[-1][1], "previous")] == [page for page, _ in reversed(forth)]
    with CaptureQueriesContext(connection) as queries:
        assert "after=user26" in portal.get("/users").text
    assert not [query for query in queries if "COUNT" in query["sql"] and "people_user" in query["sql"]]
    staff = portal.get("/users?staff=on").context["found"].users
    assert [user.username for user in staff] == ["admin", "auditor", "security"]
