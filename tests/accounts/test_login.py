import base64
from functools import partial

import pytest
from django.contrib.auth.hashers import check_password, make_password
from django.utils import timezone

from accounts.administration import staff
from accounts.people.models import LoginFailures
from gateway import settings as product_settings
from gateway.crypto import sm3
from gateway.manifests import tidying
from tests.gateway.helpers import at_once, log_in, logged, problem, set_clock, wrong_fields
from tests.world import PASSWORD, fresh

NEW = "another long phrase"
CHANGE = {"current_password": PASSWORD, "new_password": NEW, "again": NEW}


def guess(client, username, times):
    return [log_in(client, username, "wrong").status_code for _ in range(times)]


def test_the_real_hasher_is_salted_pbkdf2_sm3_with_enough_rounds(settings):
    settings.PASSWORD_HASHERS = product_settings.PASSWORD_HASHERS
    algorithm, rounds, salt, derived = make_password("口令 password").split("$")
    assert algorithm == "pbkdf2_sm3"
    assert int(rounds) >= 600_000
    assert len(salt) >= 22  # 128 bits, in letters and digits.
    assert base64.b64decode(derived) == sm3.pbkdf2("口令 password".encode(), salt.encode(), int(rounds))


def test_each_hash_has_its_own_salt():
    first, second = make_password(PASSWORD), make_password(PASSWORD)
    assert first.split("$")[3] != second.split("$")[3]
    assert check_password(PASSWORD, first)
    assert not check_password(PASSWORD + " ", first)


def test_a_lock_follows_the_name_and_spares_the_office(world):
    client = world.api()
    for number, spelling in enumerate(["admin", "ADMIN", " admin ", "ａｄｍｉｎ", "Admin"]):
        assert log_in(client, spelling, "wrong", REMOTE_ADDR=f"192.0.2.{number}").status_code == 401
    locked = log_in(client, "admin", REMOTE_ADDR="192.0.2.99")
    assert problem(locked) == (429, "account_locked")
    assert 0 < int(locked["Retry-After"]) <= 600
    assert "Too many wrong" in world.portal().post("/login", {"username": "admin", "password": PASSWORD}).text
    guess(client, "auditor", 6)
    assert log_in(client, "Security").status_code == 200


def test_unknown_and_disabled_names_get_the_same_answers_for_the_same_work(world, monkeypatch):
    staff.set_active(actor=world.admin, user=world.person("disabled"), active=False)
    set_clock(monkeypatch, timezone.now())
    client, hashed, pbkdf2 = world.api(), [], sm3.pbkdf2
    monkeypatch.setattr(sm3, "pbkdf2", lambda *args: hashed.append(args[2]) or pbkdf2(*args))

    def story(username, password):
        hashed.clear()
        return [log_in(client, username, password).json() for _ in range(6)], list(hashed)

    answers, work = story("admin", "wrong")
    assert ([answer["status"] for answer in answers], len(work)) == ([401] * 5 + [429], 5)
    assert story("nobody", "wrong") == story("disabled", PASSWORD) == (answers, work)


def test_a_right_password_or_time_clears_the_count(world, monkeypatch, settings):
    client = world.api()
    guess(client, "admin", 4)
    assert log_in(client, "admin").status_code == 200
    assert guess(client, "admin", 6) == [401] * 5 + [429]
    tidying.send(None)
    assert LoginFailures.objects.get().count == 5
    set_clock(monkeypatch, timezone.now() + settings.LOGIN_LOCK)
    assert guess(client, "admin", 2) == [401, 401]
    assert log_in(client, "admin").status_code == 200


def test_another_administrator_can_unlock(world):
    own, url = world.portal(world.admin), f"/users/{world.admin.id}/change"
    guess(world.api(), "admin", 5)
    assert own.post(url, {"unlock": ""}).status_code == 403
    assert log_in(world.api(), "admin").status_code == 429
    world.portal(world.security).post(url, {"unlock": ""})
    assert log_in(world.api(), "admin").status_code == 200


def test_an_administrator_cannot_unlock_and_guess_without_end(world, monkeypatch):
    set_clock(monkeypatch, timezone.now())
    portal, url = world.portal(world.admin), f"/users/{world.security.id}/change"
    assert [portal.post(url, {"unlock": ""}).status_code for _ in range(3)] == [302] * 3
    guess(world.api(), "security", 5)
    assert portal.post(url, {"unlock": ""}).status_code == 429
    assert log_in(world.api(), "security").status_code == 429
    assert portal.post(f"/users/{world.auditor.id}/change", {"unlock": ""}).status_code == 302


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_guesses_at_once_get_no_more_answers(world):
    answers = at_once(*(partial(log_in, world.api(), "admin", f"guess {n}") for n in range(10)))
    assert sorted(answer.status_code for answer in answers) == [401] * 5 + [429] * 5
    assert logged("login.failed").count() == 5
    answers = at_once(*(partial(log_in, world.api(), "auditor") for _ in range(8)))
    assert {answer.status_code for answer in answers} == {200}


def test_a_new_password_ends_other_sessions_and_all_tokens(world):
    here, there, api = world.portal(world.admin), world.portal(world.admin), world.api(world.admin)
    refresh_token = log_in(api, "admin").json()["refresh_token"]
    logins = logged("login.succeeded").count()
    assert here.post("/password", CHANGE).url == "/"
    assert logged("login.succeeded").count() == logins
    assert (here.get("/").status_code, there.get("/").status_code) == (200, 302)
    assert api.get("/api/v1/me").status_code == 401
    assert api.post("/api/v1/auth/refresh", {"refresh_token": refresh_token}).status_code == 401
    assert (log_in(api, "admin").status_code, log_in(api, "admin", NEW).status_code) == (401, 200)


@pytest.mark.parametrize(
    ("sent", "field"),
    [
        ({"current_password": "wrong"}, "current_password"),
        ({"again": "a slip of the finger"}, "again"),
        ({"new_password": PASSWORD, "again": PASSWORD}, "new_password"),
        ({"new_password": "short", "again": "short"}, "new_password"),
    ],
)
def test_a_refused_password_change_changes_nothing(world, sent, field):
    assert wrong_fields(world.portal(world.admin).post("/password", CHANGE | sent)) == [field]
    assert fresh(world.admin).password == world.admin.password


def test_the_password_page_is_no_way_round_the_lock(world):
    client = world.portal(world.admin)
    for _ in range(5):
        client.post("/password", CHANGE | {"current_password": "wrong"})
    assert "Too many wrong" in client.post("/password", CHANGE).text


def test_disabling_ends_sessions_and_tokens_for_good(world):
    user, admin = world.person(), world.portal(world.admin)
    session, idle_session, api = world.portal(user), world.portal(user), world.api(user)
    admin.post(f"/users/{user.id}/change", {"disable": ""})
    assert (session.get("/").status_code, api.get("/api/v1/me").status_code) == (302, 401)
    admin.post(f"/users/{user.id}/change", {"enable": ""})
    assert (idle_session.get("/").status_code, api.get("/api/v1/me").status_code) == (302, 401)
    assert log_in(api, user.username).status_code == 200


def test_enabling_cannot_revive_tokens_ended_meanwhile(world):
    user = world.person()
    api = world.api(user)
    world.portal(user).post("/password", CHANGE)
    staff.set_active(actor=world.admin, user=user, active=True)
    assert api.get("/api/v1/me").status_code == 401


def test_a_copied_cookie_is_useless_after_logging_out(world):
    client, copy = world.portal(world.admin), world.portal()
    copy.cookies["sessionid"] = client.cookies["sessionid"].value
    assert copy.get("/").status_code == 200
    client.post("/logout")
    assert copy.get("/").status_code == 302
