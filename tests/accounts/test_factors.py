import base64
from datetime import UTC, datetime, timedelta
from functools import partial

import pyotp
import pytest
from django.contrib.sessions.middleware import SessionMiddleware
from django.utils import timezone

from accounts.administration import staff
from accounts.factors import codes
from accounts.people import login
from accounts.self_service import factors
from gateway.installation.models import Installation
from tests.gateway.helpers import at_once, logged, problem, set_clock, wrong_fields
from tests.gateway.test_nothing_in_clear import every_cell
from tests.world import PASSWORD, fresh

FACTOR = "/api/v1/account/factor"
LOGIN = {"username": "person", "password": PASSWORD}


@pytest.fixture
def person(world, monkeypatch):
    """Enrolled two minutes ago, on a clock that stands still."""
    user = world.person()
    now = timezone.now()
    set_clock(monkeypatch, now - timedelta(minutes=2))
    recovery_codes = world.enrol(user)
    set_clock(monkeypatch, now)
    user = fresh(user)
    user.recovery_codes = recovery_codes
    app = pyotp.TOTP(user.factor.secret)
    user.code = lambda steps=0: app.at(now + timedelta(seconds=30 * steps))
    return user


def with_code(world, otp):
    return world.api().post("/api/v1/auth/login", LOGIN | {"otp": otp})


def test_the_codes_are_those_of_rfc_6238(monkeypatch):
    secret = base64.b32encode(b"12345678901234567890").decode()
    set_clock(monkeypatch, datetime.fromtimestamp(1111111109, UTC))
    assert codes.step_of(secret, "081 804") == codes.step_of(secret, "０８１８０４") == 0x23523EC
    assert codes.step_of(secret, "081805") is None


def test_a_code_works_once_and_only_near_its_time(world, person):
    assert problem(world.api().post("/api/v1/auth/login", LOGIN)) == (401, "otp_required")
    assert [with_code(world, person.code(step)).status_code for step in (-2, 2, -1)] == [401, 401, 200]
    assert with_code(world, person.code(1)).status_code == 200
    assert [problem(with_code(world, person.code(step))) for step in (1, 0)] == [(401, "invalid_otp")] * 2


def test_a_code_is_no_use_without_the_password_and_is_not_spent(world, person):
    sent = LOGIN | {"password": "wrong", "otp": person.code()}
    assert problem(world.api().post("/api/v1/auth/login", sent)) == (401, "invalid_credentials")
    assert with_code(world, person.code()).status_code == 200


def test_wrong_codes_lock_though_the_password_is_right_each_time(world, person):
    assert [with_code(world, "wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    assert problem(with_code(world, person.code())) == (429, "account_locked")


def test_a_recovery_code_works_once_and_nothing_rests_in_clear(world, person):
    first, second, *_ = person.recovery_codes
    cells = b" ".join(cell for _, cell in every_cell()).decode(errors="ignore")
    assert not any(secret in cells for secret in (person.factor.secret, first, first.replace("-", "")))
    typed = (first.upper(), first, second.replace("-", " "))
    assert [with_code(world, code).status_code for code in typed] == [200, 401, 200]
    assert logged("factor.recovery_code_used").last().detail == {"left": 8}


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_one_code_sent_at_once_lets_in_one(world, person):
    for code in (person.code(), person.recovery_codes[0]):
        login.clear_failures(person)
        answers = at_once(*[partial(with_code, world, code)] * 4)
        assert sorted(answer.status_code for answer in answers) == [200, 401, 401, 401]


def test_the_portal_lets_nobody_in_between_password_and_code(world, person):
    client, logins = world.portal(), logged("login.succeeded").count()
    assert client.post("/login?next=/account", LOGIN).url == "/login/code"
    assert (client.get("/").status_code, logged("login.succeeded").count()) == (302, logins)
    assert wrong_fields(client.post("/login/code", {"otp": "wrong"})) == ["otp"]
    assert client.post("/login/code", {"otp": person.code()}).url == "/account"
    assert (client.get("/").status_code, logged("login.succeeded").count()) == (200, logins + 1)


@pytest.mark.parametrize("meanwhile", ["time passes", "it is disabled"])
def test_a_half_login_lapses(world, person, monkeypatch, meanwhile):
    client = world.portal()
    client.post("/login", LOGIN)
    if meanwhile == "time passes":
        set_clock(monkeypatch, timezone.now() + login.TIME_FOR_A_CODE)
    else:
        staff.set_active(actor=world.admin, user=person, active=False)
    assert client.post("/login/code", {"otp": person.recovery_codes[0]}).url == "/login"


def test_a_providers_word_does_not_skip_the_code(person, rf):
    request = rf.get("/")
    SessionMiddleware(print).process_request(request)
    assert login.begin_session(request, person).url == "/login/code"
    assert "_auth_user_id" not in request.session


def test_staff_can_do_nothing_else_until_they_enrol(world, settings):
    portal, api, person = world.portal(world.admin), world.api(world.admin), world.api(world.person())
    settings.STAFF_NEED_SECOND_FACTOR = True
    assert {portal.get(url).url for url in ("/", "/users", "/account", "/password")} == {"/account/factor"}
    assert problem(api.get("/api/v1/users")) == (403, "second_factor_required")
    assert api.get("/api/v1/account").json()["duty"] == "second_factor_required"
    assert person.get("/api/v1/me").status_code == 200

    offer = api.post(f"{FACTOR}/offer").json()
    app = pyotp.parse_uri(offer["uri"])
    enrolled = api.post(FACTOR, {"ticket": offer["ticket"], "code": app.now(), "password": PASSWORD})
    assert len(set(enrolled.json()["recovery_codes"])) == 10
    assert api.get("/api/v1/users").status_code == 401
    assert portal.get("/users").url.startswith("/login")
    api = world.api(world.admin)
    assert api.get("/api/v1/users").status_code == 200
    sent = {"password": PASSWORD} | world.otp(world.admin)
    assert problem(api.post(f"{FACTOR}/remove", sent)) == (409, "factor_needed")


def test_only_the_demo_goes_without(world, settings):
    settings.STAFF_NEED_SECOND_FACTOR = True
    Installation.objects.create(id=1, key_ring_id="any", is_demo=True)
    assert world.portal(world.admin).get("/users").status_code == 200
    Installation.objects.update(is_demo=False)
    assert world.portal(world.admin).get("/users").url == "/account/factor"


def test_enrolling_needs_the_password_a_right_code_and_a_secret_drawn_for_this_account(world):
    user = world.person()
    client = world.portal(user)
    ticket, reloaded, elsewhere = (
        each.get("/account/factor").context["ticket"] for each in (client, client, world.portal(user))
    )
    assert ticket == reloaded != elsewhere

    def send(ticket, **wrong):
        code = pyotp.TOTP(ticket.partition(".")[0]).now()
        sent = {"ticket": ticket, "code": code, "password": PASSWORD} | wrong
        return client.post("/account/factor", sent, follow=True)

    for field in ("code", "password"):
        slip = send(ticket, **{field: "wrong"})
        assert (wrong_fields(slip), slip.context["ticket"]) == ([field], ticket)
    for forged in (factors.offer(world.admin).ticket, "A" * 32 + "." + ticket.partition(".")[2]):
        assert "out of date" in send(forged).text
    assert not fresh(user).has_factor
    assert len(send(ticket).context["codes"]) == 10
    assert "Recovery codes left" in client.get("/account").text


def test_replacing_renewing_and_removing_each_need_the_present_factor(world, person):
    api, old = world.api(person), person.recovery_codes
    for step in ("recovery-codes", "remove"):
        assert problem(api.post(f"{FACTOR}/{step}", {"password": PASSWORD, "otp": "0"})) == (
            400,
            "invalid_otp",
        )
    new = api.post(f"{FACTOR}/recovery-codes", {"password": PASSWORD, "otp": old[0]}).json()["recovery_codes"]
    assert with_code(world, old[1]).status_code == 401

    offer = api.post(f"{FACTOR}/offer").json()
    code = pyotp.TOTP(offer["secret"]).at(timezone.now())
    sent = {"ticket": offer["ticket"], "code": code, "password": PASSWORD}
    assert problem(api.post(FACTOR, sent)) == (400, "otp_required")
    assert api.post(FACTOR, sent | {"otp": new[0]}).status_code == 201
    assert {with_code(world, spent).status_code for spent in (person.code(1), new[1], code)} == {401}

    api = world.api(person)
    assert api.post(f"{FACTOR}/remove", {"password": PASSWORD} | world.otp(person)).status_code == 204
    assert api.post("/api/v1/auth/login", LOGIN).status_code == 200
