from datetime import datetime

import pytest
from django.db import DatabaseError

from accounts.people.models import User
from accounts.tokens.models import TokenFamily
from gateway import keys
from gateway.audit import actions, log
from gateway.audit.models import Event
from gateway.errors import Forbidden
from tests.gateway.helpers import CREDIT_CODE, ID_NUMBER, PERSON, log_in, logged, problem, wrong_fields


@pytest.fixture
def search(world):
    client = world.api(world.auditor)
    return lambda query="", **filters: client.post(f"/api/v1/audit/search{query}", filters)


def found(response, member="action"):
    return [event[member] for event in response.json()["results"]]


def test_filters_combine_and_the_newest_comes_first(world, search):
    partner = world.partner()
    assert found(search(who="ADMIN")) == ["partner.created", "organization.entered", "user.password_changed"]
    assert found(search(who=world.admin.actor_id, action="partner")) == ["partner.created"]
    assert found(search(target=str(partner.id)), "actor_name") == ["admin"]
    assert found(search(who="%")) == []


def test_answers_are_paged(search):
    first, last, beyond = (search(f"?page={n}&page_size=2", action="user.founded").json() for n in (1, 2, 3))
    assert [len(page["results"]) for page in (first, last, beyond)] == [2, 1, 0]
    assert (first["count"], first["previous"], last["next"]) == (3, None, None)
    assert "page=2" in first["next"]


def test_days_are_those_of_shanghai(search):
    for moment in ("01T15:59:59", "01T16:00:00", "02T15:59:59", "02T16:00:00"):
        Event.objects.create(action="old", target=moment, at=datetime.fromisoformat(f"2024-05-{moment}Z"))
    assert found(search(since="2024-05-02", until="2024-05-02"), "target") == ["02T15:59:59", "01T16:00:00"]
    assert len(found(search(action="old", since="0001-01-01", until="9999-12-31"))) == 4
    assert found(search(until="0001-01-01")) == []


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        (ID_NUMBER, "110105491231002"),
        (CREDIT_CODE, "91310115-ma1k3btp2-b"),
        ("110105491231002", "110105491231002"),
    ],
)
def test_a_subject_is_found_under_any_spelling(search, stored, typed):
    log.record(None, "lookup.answered", subject=keys.subject_token(stored))
    log.record(None, "lookup.refused", subject=keys.subject_token("someone else"))
    assert found(search(subject=typed)) == ["lookup.answered"]


def test_a_damaged_subject_is_refused(world, search):
    assert wrong_fields(search(subject="5.20102E+17")) == ["subject"]
    assert wrong_fields(world.portal(world.auditor).post("/audit", {"subject": "5.20102E+17"})) == ["subject"]


def test_reading_is_logged_without_what_was_typed(world, search):
    search(who="typed text", subject=ID_NUMBER)
    assert "First administrator created" in world.portal(world.auditor).get("/audit").text
    assert [(event.actor_name, event.detail) for event in logged("audit.read")] == [
        ("auditor", {"filters": ["who", "subject"], "about": keys.subject_token(ID_NUMBER)}),
        ("auditor", {"filters": [], "about": ""}),
    ]


def test_the_actions_themselves_need_an_auditor(world):
    for action in (actions.search, actions.digest):
        with pytest.raises(Forbidden):
            action(actor=world.admin)


@pytest.mark.parametrize(
    ("behind_proxy", "forwarded", "address"),
    [
        (False, "192.0.2.1", "198.51.100.7"),
        (True, "192.0.2.1, 192.0.2.2", "192.0.2.2"),
        (True, ID_NUMBER, ""),
    ],
)
def test_only_our_own_proxy_is_believed_about_the_address(world, settings, behind_proxy, forwarded, address):
    settings.BEHIND_TLS_PROXY = behind_proxy
    log_in(world.api(), "admin", REMOTE_ADDR="198.51.100.7", HTTP_X_FORWARDED_FOR=forwarded)
    assert logged("login.succeeded").get().address == address


def test_nothing_is_done_or_shown_when_the_log_cannot_be_written(world, monkeypatch):
    def fail(*args, **kwargs):
        raise DatabaseError

    client = world.api(world.auditor)
    client.raise_request_exception = False
    monkeypatch.setattr(Event, "save", fail)
    assert problem(client.post("/api/v1/audit/search", {})) == (500, "server_error")
    assert problem(client.post("/api/v1/people", PERSON)) == (500, "server_error")
    assert problem(log_in(client, "admin")) == (500, "server_error")
    assert not User.objects.filter(username=PERSON["username"]).exists()
    assert not TokenFamily.objects.filter(user=world.admin).exists()
