import time
from collections import Counter
from dataclasses import replace
from datetime import timedelta
from functools import partial
from unittest import mock

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from rest_framework.test import APIClient

from gateway import keys
from gateway.audit.models import Event
from gateway.crypto.keyring import Key, Purpose
from release.exits.lookups import actions, express
from tests.gateway.helpers import at_once
from tests.processes.installation import eventually
from tests.release.data.registries.office import (
    ANN,
    BO,
    CAI,
    Office,
    clock_at,
    failing_to_write,
    refusal,
    table,
)

pytestmark = pytest.mark.postgresql
ROWS = table(
    f"{ANN},2020-01-01,,,甲村,K2,张三", f"{ANN},2010-01-01,2011-01-01,,乙村,K1", f"{BO},2010-01-01,2011-01-01"
)
PLAIN = {"holds", "as_of", "registry_updated_at", "receipt"}


@pytest.fixture
def loaded(office):
    office.load(ROWS)
    return office


def check(client, receipt, **more):
    return client.post("/api/v1/receipts/check", {"receipt": receipt, **more})


def test_an_unknown_subject_looks_exactly_like_a_non_holder(loaded, world):
    for asker in (loaded, Office(world, discloses=["name", "number", "scope", "validity"])):
        lapsed, unknown = asker.ask(BO), asker.ask(CAI)
        assert lapsed.json()["holds"] is False
        assert lapsed.json() | {"receipt": ""} == unknown.json() | {"receipt": ""}
        assert {**lapsed.headers, "X-Request-ID": ""} == {**unknown.headers, "X-Request-ID": ""}


def test_an_answer_tells_only_what_the_grant_allows(loaded, world):
    assert set(loaded.ask(ANN).json()) == PLAIN
    for disclosure, extra in {
        "name": {"records": [{"name": "张三"}]},
        "number": {"records": [{"number": "K2"}]},
        "scope": {"records": [{"scope": "甲村"}]},
        "validity": {"records": [{"valid_from": "2020-01-01", "valid_until": None}]},
        "known": {"known": True},
    }.items():
        asker = Office(world, discloses=[disclosure])
        assert {name: value for name, value in asker.ask(ANN).json().items() if name not in PLAIN} == extra
    assert [asker.ask(number).json()["known"] for number in (BO, CAI)] == [True, False]


def test_one_registry_does_not_answer_for_another(loaded, world):
    loaded.steward.post(
        "/api/v1/registries", {"slug": "expert", "title": "专家", "subject_type": "resident_id"}
    )
    experts = Office(world, "expert")
    assert refusal(experts.ask(ANN)) == (409, "registry_empty")
    experts.load(table(f"{CAI},2020-01-01"), mode="replace")
    assert experts.answers(ANN) + loaded.answers(ANN) + loaded.answers(CAI) == "nYn"


def test_a_bad_question_is_refused_and_uses_no_quota(loaded, world):
    asker = Office(world, per_day=1)
    for change, code in [
        ({"credential": "nothing"}, "unknown_credential"),
        ({"subject": {"type": "uscc", "id": ANN}}, "wrong_subject_type"),
        ({"subject": {"type": "resident_id", "id": ANN[:-1] + "1"}}, "invalid_identifier"),
        ({"subject": {"type": "resident_id", "id": "5.20102E+17"}}, "invalid_identifier"),
        ({"subject": {"type": "resident_id", "id": 110105491231002}}, "invalid"),
        ({"subject": {"type": ["resident_id"], "id": None}}, "invalid"),
        ({"subject": ANN}, "invalid"),
        ({"purpose": ""}, "invalid"),
        ({"purpose": "\0"}, "parse_error"),
        *(({"as_of": day}, "invalid") for day in ("2023-02-29", "", 2023, "2023-05-01T23:00:00Z", [])),
        ({"asOf": "2015-01-01"}, "invalid"),
    ]:
        response = asker.ask(ANN, **change)
        assert refusal(response) == (400, code), change
        assert ANN[:-1] not in response.text
    assert asker.partner.post("/api/v1/lookups", []).status_code == 400
    assert Event.objects.filter(detail__code="malformed", detail__count=1, subject="").count() == 3
    assert asker.answers(ANN, "9999-12-31") == "Y"


def test_a_subjects_own_date_is_honoured_and_any_other_field_refused(loaded):
    subject = {"type": "resident_id", "id": ANN, "as_of": "1999-01-01"}
    answer = loaded.ask(ANN, subject=subject).json()
    assert (answer["holds"], answer["as_of"]) == (False, "1999-01-01")
    assert refusal(loaded.ask(ANN, subject=subject, as_of="2024-01-01")) == (400, "invalid")
    assert "subject.phone" in loaded.ask(ANN, subject=subject | {"phone": "1"}).text


def test_refused_lookups_cannot_fill_the_log(loaded, world, monkeypatch):
    monkeypatch.setattr(actions, "REFUSALS_A_MINUTE", 2)
    asker = Office(world, per_minute=1)
    asker.partner.force_authenticate(asker.grant.partner)
    with clock_at("2020-06-30T08:00:45Z"):
        for _ in range(6):
            assert refusal(asker.ask(ANN, purpose="其他")) == (403, "purpose_not_granted")
            assert refusal(asker.ask("1101")) == (400, "invalid_identifier")
    logged = Event.objects.filter(action__startswith="lookup.refus").values_list("detail__code", flat=True)
    assert Counter(logged) == {"purpose_not_granted": 2, "malformed": 3, "refusals_a_minute": 2}


def test_asking_for_receipts_is_logged_only_where_some_are_shown(loaded, world):
    loaded.ask(ANN)
    for caller, entries in ((world.api(world.person()), 0), (loaded.partner, 1)):
        assert caller.get("/api/v1/receipts").status_code == 200
        assert Event.objects.filter(action="lookup.receipts_listed").count() == entries


def test_limits_start_afresh_each_minute_and_each_shanghai_day(loaded, world):
    asker = Office(world, per_minute=1, per_day=2)
    asker.partner.force_authenticate(asker.grant.partner)
    for moment, code, wait in [
        ("15:57:00", None, None),
        ("15:57:50", "rate_limited", "10"),
        ("15:58:00", None, None),
        ("15:59:00", "quota_exceeded", "60"),
        ("16:00:00", None, None),
    ]:
        with clock_at(f"2020-06-30T{moment}Z"):
            response = asker.ask(ANN)
        assert (response.json().get("code"), response.get("Retry-After")) == (code, wait)


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("limit", "code"), [("per_minute", "rate_limited"), ("per_day", "quota_exceeded")])
def test_limits_hold_across_threads(loaded, world, limit, code):
    asker = Office(world, **{limit: 5})
    partner, question = asker.grant.partner, asker.question(ANN)

    def ask():
        client = APIClient()
        client.force_authenticate(partner)
        return refusal(client.post("/api/v1/lookups", question, "json"))

    with clock_at("2020-06-30T08:00:00Z"):
        assert sorted(at_once(*[ask] * 12)) == [(200, None)] * 5 + [(429, code)] * 7
        assert Event.objects.filter(action="lookup.refused", detail__code=code).count() == 1
    assert Event.objects.filter(action="lookup.answered").count() == 5


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_lookups_that_share_a_commit_each_get_their_own_answer(loaded, monkeypatch):
    answer, headers, rounds = actions.answer, loaded.partner._credentials, []
    questions = [loaded.question(n, request_number=str(at)) for at, n in enumerate([ANN, BO, "1101"] * 2)]

    def once_all_have_come(asker, asked):
        rounds.append(len(asked))
        eventually(lambda: sum(rounds) + sum(map(len, express._answer_together._waiting.values())) == 6)
        return answer(asker, asked)

    def ask(question):
        said = APIClient().post("/api/v1/lookups", question, "json", **headers).json()
        return said.get("code") or (said["holds"], said["request_number"])

    monkeypatch.setattr(actions, "answer", once_all_have_come)
    told = at_once(*(partial(ask, question) for question in questions))
    assert told == [
        (True, "0"),
        (False, "1"),
        "invalid_identifier",
        (True, "3"),
        (False, "4"),
        "invalid_identifier",
    ]
    assert len(rounds) <= 2
    assert Event.objects.filter(action="lookup.answered").count() == 4


def test_each_answer_is_audited_under_the_subjects_token(loaded):
    loaded.ask(ANN.lower(), as_of="2015-01-01")
    event = Event.objects.get(action="lookup.answered")
    assert (event.actor_id, event.target) == (loaded.grant.partner.actor_id, f"grant:{loaded.grant.id}")
    assert event.subject == keys.subject_token(ANN)
    assert (event.detail["as_of"], event.detail["holds"]) == ("2015-01-01", False)


@pytest.mark.django_db(transaction=True)
def test_no_answer_leaves_without_both_its_audit_row_and_its_receipt(loaded, world):
    asker = Office(world, per_day=1)
    asker.partner.raise_request_exception = False
    for value in ("lookup.answered", "r1."):
        with failing_to_write(value):
            response = asker.ask(ANN)
        assert refusal(response) == (500, "server_error")
        assert not PLAIN & set(response.json())
        assert not Event.objects.filter(action="lookup.answered").exists()
    assert asker.answers(ANN) == "Y"


def test_a_receipt_keeps_what_was_said_after_the_registry_changes(loaded, world):
    receipt = loaded.ask(ANN, as_of="2022-01-01").json()["receipt"]
    loaded.load(table(f"{ANN},2020-01-01,,2021-01-01,,K2"))
    for client in (loaded.partner, world.api(world.auditor)):
        facts = check(client, receipt).json()
        assert (facts["holds"], facts["as_of"], facts["subject_matches"]) == (True, "2022-01-01", None)
    for number, matches in [("110105491231002", True), (BO, False)]:
        facts = check(loaded.partner, receipt, subject={"type": "resident_id", "id": number}).json()
        assert facts["subject_matches"] is matches


def test_a_forged_receipt_and_another_partners_are_unknown(loaded, world):
    yes, no = (loaded.ask(number).json()["receipt"] for number in (ANN, BO))
    for forged in (yes[:-32] + no[-32:], yes[:-1], yes.upper(), "收据"):
        assert refusal(check(loaded.partner, forged)) == (404, "unknown_receipt")
    for other in (Office(world).partner, loaded.steward):
        assert refusal(check(other, yes)) == (404, "unknown_receipt")


def test_a_receipt_fails_once_its_audit_row_is_changed(loaded, world):
    receipt, auditor = loaded.ask(ANN).json()["receipt"], world.api(world.auditor)
    rows = Event.objects.filter(action="lookup.answered")
    event = rows.get()
    details = {
        "holds": False,
        "as_of": "2000-01-01",
        "purpose": "x",
        "credential": "x",
        "disclosed": ["name"],
    }
    for field, value in [
        *(("detail", event.detail | {name: value}) for name, value in details.items()),
        *((field, "other") for field in ("subject", "actor_id", "actor_name", "target")),
        ("at", event.at - timedelta(seconds=1)),
    ]:
        rows.update(**{field: value})
        assert check(auditor, receipt).status_code == 404, (field, value)
        rows.update(**{field: getattr(event, field)})
    assert check(auditor, receipt).status_code == 200


def test_a_lookup_takes_few_statements_and_no_session(loaded):
    question, partner = loaded.question(ANN), loaded.partner
    with CaptureQueriesContext(connection) as queries:
        response = partner.post("/api/v1/lookups", question)
    assert response.json()["holds"] is True
    # Token, grant, records; then two counters, audit row and receipt, which PostgreSQL takes together.
    # SQLite writes a counter and reads it in two.
    assert len(queries) == (4 if connection.vendor == "postgresql" else 9)
    assert not hasattr(response.wsgi_request, "session")
    too_long = question | {"purpose": "长" * 201}
    said = [
        partner.post("/api/v1/lookups", too_long, headers={"Accept-Language": language}).json()["detail"]
        for language in ("en", "zh-CN")
    ]
    assert [detail.isascii() for detail in said] == [True, False]


def test_a_token_that_has_been_used_ends_with_its_time_or_its_key(loaded):
    assert loaded.answers(ANN) == "Y"
    later, ring = time.time() + 3600, keys.ring()
    replaced = replace(ring, keys=ring.keys | {Purpose.TOKENS: [Key.generate(Purpose.TOKENS)]})
    for target, value in [("time.time", later), ("gateway.keys.ring", replaced)]:
        with mock.patch(target, return_value=value):
            assert refusal(loaded.ask(ANN)) == (401, "invalid_token")


def test_an_auditor_checks_a_receipt(office, world):
    office.load(table(f"{ANN},2020-01-01"))
    receipt, portal = office.ask(ANN).json()["receipt"], world.portal(world.auditor)
    assert "The receipt is genuine" in portal.post("/audit/receipt", {"receipt": receipt}).text
    assert "matches no lookup" in portal.post("/audit/receipt", {"receipt": receipt[:-1]}).text
