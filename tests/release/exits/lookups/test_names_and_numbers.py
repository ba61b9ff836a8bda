"""Checking a name, going by certificate number, and the caller's own request number."""

import json
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from gateway import keys
from gateway.audit.models import Event
from gateway.crypto import sm3
from gateway.crypto.keyring import Purpose
from release.data.registries.models import Credential
from release.operations.demo.records import resident_id
from release.oversight.subject_rights import disclosures
from tests.release.data.registries.office import ANN, BO, CAI, Office, refusal, table
from tests.release.exits.lookups.test_batches import URL, batch, outcomes, person
from tests.release.exits.lookups.test_lookups import check

pytestmark = pytest.mark.postgresql
DU, EN, FU = (resident_id(n, 1982) for n in (3, 4, 5))
ALL = ["known", "name", "number", "scope", "validity"]


@pytest.fixture(autouse=True)
def loaded(office):
    rows = [
        f"{ANN},2020-01-01,,,甲村,K2,阿依·买买提",
        f"{BO},2010-01-01,2011-01-01,,,K3,李四",
        f"{DU},2020-01-01",
    ]
    office.load(table(*rows, f"{EN},2020-01-01,,,,K9,王五", f"{FU},2020-01-01,,,,K9,赵六"))


def ask(asker, subject, **more):
    return asker.partner.post("/api/v1/lookups", asker.question("") | {"subject": subject} | more)


def certificate(number, **more):
    return {"type": "certificate", "id": number, **more}


def seen_by(number):
    return disclosures.lines(disclosures.events(SimpleNamespace(token=keys.subject_token(number))))


def test_neither_way_is_open_unless_the_grant_says_so(world):
    asker = Office(world, discloses=ALL)
    assert refusal(ask(asker, person(ANN, name="某"))) == (403, "name_check_not_granted")
    assert refusal(ask(asker, certificate("K2"))) == (403, "by_certificate_not_granted")
    assert Event.objects.filter(detail__code__endswith="_not_granted").count() == 2
    assert asker.grant.certificates_per_day == 0


def test_a_wrong_name_gets_what_a_stranger_gets_and_the_subject_sees_it(world):
    asker = Office(world, discloses=[*ALL, "name_check"])
    assert ask(asker, person(ANN, name=" 阿依 ・买买提")).json()["records"][0]["number"] == "K2"
    wrong, stranger = (ask(asker, person(number, name="阿依")).json() for number in (ANN, CAI))
    assert wrong | {"receipt": ""} == stranger | {"receipt": ""}
    assert (wrong["holds"], check(asker.partner, wrong["receipt"]).json()["name_checked"]) == (False, True)
    assert check(asker.partner, asker.ask(ANN).json()["receipt"]).json()["name_checked"] is False
    told = [(line.holds, "name_check" in line.columns) for line in seen_by(ANN)]
    assert told == [(True, False), (False, True), (True, True)]
    assert "阿依" not in json.dumps(list(Event.objects.values_list("detail")), ensure_ascii=False)


def test_a_record_without_a_name_gives_no_false_no(world):
    asker = Office(world, discloses=["name_check"])
    assert refusal(ask(asker, person(DU, name="某"))) == (409, "name_not_on_file")
    assert [line.kind for line in seen_by(DU)] == ["unanswered"]


def test_a_certificate_number_finds_its_record_and_never_its_holders_number(world):
    asker = Office(world, discloses=["by_certificate", "name_check"])
    numbers = [certificate(number) for number in ("ｋ 2", "K3", "K4", "K9")]
    response = asker.partner.post(URL, batch(*numbers, person(ANN), certificate("K9", name="赵六")))
    assert outcomes(response) == [True, False, False, "certificate_ambiguous", True, True]
    assert [line.columns for line in seen_by(FU) + seen_by(BO) + seen_by(EN)] == [
        ("by_certificate", "name_check"),
        ("by_certificate",),
    ]
    receipt = response.json()["results"][0]["answer"]["receipt"]
    for client, expected in [
        (asker.partner, [True, False, None, None]),
        (world.api(world.auditor), [True, False] * 2),
    ]:
        subjects = certificate("K2"), certificate("K3"), person(ANN), person(BO)
        assert [
            check(client, receipt, subject=each).json()["subject_matches"] for each in subjects
        ] == expected
    assert "K2" not in str(list(Event.objects.values_list("detail")))


def test_counting_certificates_off_stops_at_their_own_limit(world):
    asker = Office(world, discloses=["by_certificate"], certificates_per_day=2, per_day=4)
    response = asker.partner.post(URL, batch(*(certificate(f"K{n}") for n in range(1, 5))))
    assert outcomes(response) == [False, True, *["certificate_quota_exceeded"] * 2]
    assert refusal(ask(asker, certificate("K2"))) == (429, "certificate_quota_exceeded")
    assert outcomes(asker.partner.post(URL, batch(*[person(ANN)] * 3))) == [True, True, "quota_exceeded"]


def test_without_consent_a_certificate_looks_like_none(world):
    asker = Office(world, discloses=["by_certificate", "known"], basis_kind="consent")
    real, unknown, shared = (ask(asker, certificate(number)) for number in ("K2", "K4", "K9"))
    assert refusal(real) == (403, "consent_required")
    assert real.content == unknown.content == shared.content
    assert [line.kind for line in seen_by(ANN)] == ["refused"]


def test_the_upgrade_indexes_the_numbers_of_stored_records():
    indexes = Credential.objects.order_by("id").values_list("number_index", flat=True)
    imported = list(indexes.all())
    Credential.objects.update(number_index=None)
    migration = import_module("release.data.registries.migrations.0005_lookups_by_certificate")
    migration.index_numbers(apps, SimpleNamespace(connection=connection))
    assert list(indexes.all()) == imported
    assert len(set(imported)) == 4


def test_a_request_number_is_answered_signed_and_found(office):
    response = office.partner.post(
        URL, batch(person(ANN), person(BO, request_number="乙'2"), request_number="1")
    )
    first, second = (item["answer"] for item in response.json()["results"])
    assert (first["request_number"], second["request_number"]) == ("1", "乙'2")
    (found,) = office.partner.get("/api/v1/receipts", {"request_number": "乙'2"}).json()["results"]
    assert (found["receipt"], found["request_number"]) == (second["receipt"], "乙'2")
    event = Event.objects.get(receipt__text=first["receipt"])
    Event.objects.filter(id=event.id).update(detail=event.detail | {"request_number": "3"})
    assert [check(office.partner, each["receipt"]).status_code for each in (first, second)] == [404, 200]


def test_a_request_number_carries_no_id_number_into_the_log(office):
    wide, short = "".join(chr(ord(mark) + 0xFEE0) for mark in BO), ANN[:6] + ANN[8:17]
    for number in (f"{ANN.lower()}0001", f"SL-{BO}", "a\nb", wide, f"SL{short}", f"{ANN[:6]}-{ANN[6:]}"):
        assert refusal(office.ask(ANN, request_number=number)) == (400, "invalid_request_number")
    # A date, a time and a serial, which happen to make a sound ID number.
    assert office.ask(ANN, request_number="202701191012050012").status_code == 200


def test_a_receipt_without_a_request_number_is_signed_as_it_always_was(office):
    receipt, key = office.ask(ANN).json()["receipt"], keys.ring().current(Purpose.RECEIPTS)
    event = Event.objects.get(action="lookup.answered")
    said = {name: event.detail[name] for name in ("credential", "purpose", "as_of", "holds")}
    facts = [event.reference.hex, int(event.at.timestamp()), event.actor_id, event.subject, said]
    facts += [event.actor_name, "", event.target, []]
    mac = sm3.hmac(key.secret, json.dumps(facts).encode())[:16].hex()
    assert receipt == f"r1.{key.id}.{event.reference.hex}.{mac}"
