"""Email addresses, and getting back into an account."""

from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.administration import resets, staff
from accounts.people import emails, passwords
from accounts.people.models import Link, Reset
from gateway.errors import Conflict, Forbidden
from gateway.jobs.models import Job
from gateway.manifests import tidying
from tests.gateway.helpers import decide, log_in, problem, set_clock, wrong_fields
from tests.gateway.test_nothing_in_clear import every_cell
from tests.world import PASSWORD, fresh

ADDRESS, NEW = "jia@example.org", "another long phrase"
TWICE = {"new_password": NEW, "again": NEW}


def give_address(world, mailbox, user, address=ADDRESS):
    world.api(user).post("/api/v1/account/email", {"email": address, "password": PASSWORD})
    return mailbox.link()


@pytest.fixture
def person(world, mailbox):
    user = world.person()
    mailbox.take()
    world.portal().post(give_address(world, mailbox, user))
    return fresh(user)


def forgot(world, username="person", **more):
    return world.api().post("/api/v1/auth/forgot", {"username": username}, **more)


def reset(world, link, **more):
    return world.api().post("/api/v1/auth/reset", {"token": link.split("/")[-1], "new_password": NEW} | more)


def test_an_address_counts_only_once_its_own_link_is_followed(world, mailbox, person):
    portal = world.portal(person)
    sent = {"email": "yi@example.org", "password": "wrong"}
    assert wrong_fields(portal.post("/account/email", sent)) == ["password"]
    first, second = (give_address(world, mailbox, person, f"{name}@example.org") for name in ("yi", "bing"))
    assert "bing@example.org" in portal.get(second).text
    assert (portal.post(first).status_code, fresh(person).email) == (400, ADDRESS)
    assert problem(reset(world, second)) == (400, "invalid_link")
    assert [portal.post(second).status_code for _ in range(2)] == [302, 400]
    assert fresh(person).email == "bing@example.org"
    assert [letter["To"] for letter in mailbox.take()] == [ADDRESS]


def test_a_reset_link_works_once_and_ends_every_login(world, mailbox, person):
    session, api, stranger = world.portal(person), world.api(person), world.portal()
    for _ in range(5):
        log_in(api, "person", "wrong")
    links = [stranger.post("/forgot", {"username": " Person"}) and mailbox.link() for _ in range(2)]
    assert not [table for table, cell in every_cell() if links[0].split("/")[-1].encode() in cell]
    for refused in ("short", PASSWORD):
        sent = {"new_password": refused, "again": refused}
        assert wrong_fields(stranger.post(links[0], sent)) == ["new_password"]
    assert stranger.post(links[0], TWICE).url == "/login"
    assert [client.get("/").status_code for client in (stranger, session)] == [302, 302]
    assert api.get("/api/v1/me").status_code == 401
    assert [log_in(api, "person", password).status_code for password in (PASSWORD, NEW)] == [401, 200]
    assert [stranger.get(link).status_code for link in links] == [400, 400]
    assert len(mailbox.take()) == 1


@pytest.mark.parametrize("meanwhile", ["time passes", "the address goes", "it is disabled"])
def test_a_reset_link_dies(world, mailbox, person, monkeypatch, settings, meanwhile):
    forgot(world)
    link = mailbox.link()
    if meanwhile == "time passes":
        set_clock(monkeypatch, timezone.now() + settings.RESET_LINK_LIFE + timedelta(seconds=1))
    elif meanwhile == "the address goes":
        world.portal(person).post("/account/email/remove", {"password": PASSWORD})
    else:
        staff.set_active(actor=world.admin, user=person, active=False)
    assert problem(reset(world, link)) == (400, "invalid_link")
    tidying.send(None)
    assert Link.objects.exists() == (meanwhile == "it is disabled")


def test_asking_tells_nothing_of_the_account(world, mailbox, person, monkeypatch):
    set_clock(monkeypatch, timezone.now())

    def story(username):
        jobs = Job.objects.count()
        answers = [forgot(world, username) for _ in range(4)]
        return [(answer.status_code, answer.content) for answer in answers], Job.objects.count() - jobs

    answers, jobs = story("person")
    assert [status for status, _ in answers] == [202, 202, 202, 429]
    assert story("nobody") == story("admin") == (answers, jobs)
    assert [letter["To"] for letter in mailbox.take()] == [ADDRESS] * 3


def test_one_address_cannot_ask_without_end(world, mailbox, monkeypatch):
    set_clock(monkeypatch, timezone.now())
    monkeypatch.setattr(emails, "RESETS_AN_HOUR_FROM_AN_ADDRESS", 2)
    assert [forgot(world, f"name{n}").status_code for n in range(3)] == [202, 202, 429]
    assert forgot(world, REMOTE_ADDR="192.0.2.1").status_code == 202


def test_a_mailbox_does_not_get_past_the_second_factor(world, mailbox, person):
    world.enrol(person)
    mailbox.take()
    forgot(world)
    link = mailbox.link()
    assert problem(reset(world, link, new_password=PASSWORD)) == (400, "otp_required")
    assert problem(reset(world, link, otp="wrong")) == (400, "invalid_otp")
    assert reset(world, link, **world.otp(person)).status_code == 204
    assert problem(log_in(world.api(), "person", NEW)) == (401, "otp_required")


def test_staff_who_have_no_factor_get_no_link(world, mailbox, settings):
    world.portal().post(give_address(world, mailbox, world.admin))
    forgot(world, "admin")
    link = mailbox.link()
    settings.STAFF_NEED_SECOND_FACTOR = True
    forgot(world, "admin")
    assert (mailbox.take(), problem(reset(world, link))) == ([], (400, "invalid_link"))


def test_without_a_mail_server_the_page_says_what_to_do(world):
    page = world.portal().get("/forgot").text
    assert ("Without email" in page, "By email" in page) == (True, False)
    assert problem(forgot(world)) == (409, "mail_not_set_up")


def propose(world, by, user, **what):
    return world.api(by).post(f"/api/v1/users/{user.id}/reset", {"reason": "Came with an ID card."} | what)


def test_two_administrators_give_a_one_time_password(world, monkeypatch):
    user = world.person()
    world.enrol(user)
    session = world.portal(user)
    one_time = propose(world, world.admin, user, password=True).json()["one_time_password"]
    assert problem(log_in(world.api(), "person", one_time)) == (401, "invalid_credentials")
    assert decide(world, world.admin, Reset.objects.get()).status_code in (403, 404)
    assert session.get("/").status_code == 200
    assert decide(world, world.security, Reset.objects.get()).status_code == 200
    assert session.get("/").status_code == 302

    assert session.post("/login", {"username": "person", "password": one_time}).url == "/login/code"
    session.post("/login/code", world.otp(user))
    assert session.get("/").url == "/password"
    with monkeypatch.context() as later:
        set_clock(later, timezone.now() + passwords.ONE_TIME_LIFE)
        assert problem(log_in(world.api(), "person", one_time)) == (401, "password_lapsed")
    session.post("/password", TWICE | {"current_password": one_time})
    assert session.get("/").status_code == 200
    assert fresh(user).password_lapses_at is None


@pytest.mark.parametrize(("what", "address"), [("password", ""), ("factor", ADDRESS)])
def test_a_thiefs_address_does_not_undo_a_password_reset(world, mailbox, person, what, address):
    world.enrol(person)
    mailbox.take()
    propose(world, world.admin, person, **{what: True})
    world.approve(Reset.objects.get(), world.security)
    assert [letter["To"] for letter in mailbox.take()] == [ADDRESS]
    forgot(world)
    assert (fresh(person).email, len(mailbox.take())) == (address, 1 if address else 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("owner", "proposer", "seconder"),
    [("auditor", "admin", "security"), ("admin", "security", "auditor"), ("security", "admin", "auditor")],
)
def test_any_two_administrators_can_reset_the_thirds_factor(world, owner, proposer, seconder):
    user, proposer, seconder = (getattr(world, name) for name in (owner, proposer, seconder))
    world.enrol(user)
    api, sent = world.api(user), {"factor": "on", "reason": "Lost the phone."}
    assert world.portal(user).post(f"/users/{user.id}/reset", sent).status_code == 403
    shown = world.portal(proposer).post(f"/users/{user.id}/reset", sent, follow=True)
    assert "Nothing changes until" in shown.text
    for alone in (user, proposer):
        with pytest.raises(Forbidden):
            world.approve(Reset.objects.get(), alone)
    assert fresh(user).has_factor
    assert decide(world, seconder, Reset.objects.get()).status_code == 200
    assert not fresh(user).has_factor
    assert api.get("/api/v1/me").status_code == 401
    assert log_in(api, owner).status_code == 200


def test_a_reset_that_is_empty_replaced_or_overtaken_does_nothing(world):
    user = world.person()
    assert problem(propose(world, world.admin, user)) == (400, "nothing_to_reset")
    assert problem(propose(world, world.admin, user, factor=True)) == (409, "no_factor")
    resets.propose(actor=world.admin, user=user, password=True, factor=False, reason="Rang.")
    first = Reset.objects.get()
    propose(world, world.admin, user, password=True)
    assert decide(world, world.security, first).status_code == 409
    world.portal(user).post("/password", TWICE | {"current_password": PASSWORD})
    with pytest.raises(Conflict):
        world.approve(Reset.objects.exclude(id=first.id).get(), world.security)
    assert log_in(world.api(), "person", NEW).status_code == 200
