import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from rest_framework.test import APIClient

from gateway import keys
from gateway.audit.models import Event
from release.access.grants import actions as grants
from release.exits.lookups.models import Receipt
from release.operations.demo.records import credit_code
from tests.gateway.helpers import at_once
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
from tests.release.exits.catalogue import office as listings
from tests.world import COMMISSIONER, PURPOSE

URL = "/api/v1/lookups/batch"


@pytest.fixture(autouse=True)
def loaded(office):
    office.load(table(f"{ANN},2020-01-01,,,甲村,K2,张三", f"{BO},2010-01-01,2011-01-01"))


def person(number, **more):
    return {"type": "resident_id", "id": number, **more}


def batch(*subjects, **more):
    return {"credential": COMMISSIONER, "purpose": PURPOSE, "subjects": subjects} | more


def outcomes(response):
    results = response.json()["results"]
    assert [item["index"] for item in results] == list(range(len(results)))
    return [item["answer"]["holds"] if "answer" in item else item["error"]["code"] for item in results]


def test_each_item_is_answered_and_audited_like_a_single_lookup(world):
    asker = Office(world, discloses=["known", "name", "validity"])
    asked = [(ANN, "2021-01-01"), (BO, "2021-01-01"), (BO, "2010-06-01"), (CAI, "2021-01-01")]
    subjects = [person(ANN.lower()), person(BO), person(BO, as_of="2010-06-01"), person(CAI)]
    response = asker.partner.post(URL, batch(*subjects, as_of="2021-01-01"))
    assert outcomes(response) == [True, False, True, False]
    for item, (number, day) in zip(response.json()["results"], asked, strict=True):
        assert item["answer"] | {"receipt": ""} == asker.ask(number, as_of=day).json() | {"receipt": ""}
        question = {"receipt": item["answer"]["receipt"], "subject": person(number)}
        facts = asker.partner.post("/api/v1/receipts/check", question).json()
        assert (facts["subject_matches"], facts["as_of"]) == (True, day)
    logged = Event.objects.filter(action="lookup.answered").order_by("id")
    rows = list(logged.values_list("subject", "actor_id", "target", "detail"))
    assert rows[:4] == rows[4:]
    assert [row[0] for row in rows[:4]] == keys.subject_tokens(number for number, _ in asked)


def test_a_bad_item_is_refused_alone_without_its_number_and_uses_no_quota(world):
    bad = [
        (person(ANN[:-1] + "1"), "invalid_identifier"),
        ({"type": "uscc", "id": ANN}, "wrong_subject_type"),
        ({"type": ANN, "id": "resident_id"}, "invalid"),
        (person(int(ANN[:-1])), "invalid"),
        (person(ANN, asOf="2015-01-01"), "invalid"),
        (person(ANN, as_of=ANN), "invalid"),
        *((subject, "invalid") for subject in ({ANN: "resident_id"}, ANN, [ANN], None, {})),
    ]
    response = Office(world, per_day=1).partner.post(URL, batch(*(item for item, _ in bad), person(ANN)))
    assert outcomes(response) == [*(code for _, code in bad), True]
    assert ANN[:-1] not in response.text
    assert response.json()["results"][3]["error"]["detail"].startswith("subject.id: Send it as a string")
    assert Event.objects.filter(action="lookup.answered").count() == 1
    assert Event.objects.get(detail__code="malformed").detail["count"] == 2


def test_what_refuses_a_whole_batch(office, world):
    for body, refused in [
        (batch(), (400, "invalid")),
        (batch(*[person(ANN)] * 101), (400, "invalid")),
        (batch(subjects=ANN), (400, "invalid")),
        (batch(person(ANN), asOf="2015-01-01"), (400, "invalid")),
        (batch(person(ANN), purpose="其他"), (403, "purpose_not_granted")),
    ]:
        assert refusal(office.partner.post(URL, body)) == refused
    grants.end(actor=world.approver, grant=office.grant, reason="到期")
    assert refusal(office.partner.post(URL, batch(person(ANN)))) == (403, "no_grant")
    assert not Receipt.objects.exists()


def test_batches_and_single_lookups_share_the_limits(world):
    asker = Office(world, per_minute=3, per_day=4)
    asker.partner.force_authenticate(asker.grant.partner)
    three = batch(*[person(ANN)] * 3)
    with clock_at("2020-06-30T08:00:45Z"):
        assert asker.answers(ANN) == "Y"
        response = asker.partner.post(URL, three)
        assert outcomes(response) == [True, True, "rate_limited"]
        assert response.json()["results"][2]["error"]["retry_after"] == 15
        response = asker.partner.post(URL, three)
        assert (refusal(response), response["Retry-After"]) == ((429, "rate_limited"), "15")
    with clock_at("2020-06-30T08:01:00Z"):
        assert asker.answers(ANN) == "Y"
        assert refusal(asker.partner.post(URL, three)) == (429, "quota_exceeded")
    refusals = Event.objects.filter(action="lookup.refused").order_by("id")
    assert [event.detail["code"] for event in refusals] == ["rate_limited", "quota_exceeded"]


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_a_limit_holds_across_batches_at_once(world):
    partner = Office(world, per_day=10).grant.partner

    def ask():
        client = APIClient()
        client.force_authenticate(partner)
        return client.post(URL, batch(*[person(ANN)] * 4), "json").json().get("results", [])

    with clock_at("2020-06-30T08:00:00Z"):
        answered = [item for results in at_once(*[ask] * 5) for item in results if "answer" in item]
    assert len(answered) == Receipt.objects.count() == 10


def test_a_full_batch_takes_no_more_statements_than_one_lookup(office):
    partner, question = office.partner, office.question(ANN)
    with CaptureQueriesContext(connection) as for_one:
        partner.post("/api/v1/lookups", question)
    expected = len(for_one)
    with CaptureQueriesContext(connection) as queries:
        response = partner.post(URL, batch(*[person(ANN), person(BO)] * 50))
    assert outcomes(response) == [True, False] * 50
    assert len(queries) == expected


@pytest.mark.django_db(transaction=True)
def test_nothing_leaves_or_counts_if_one_item_cannot_be_audited(world):
    partner = Office(world, per_day=2).partner
    partner.raise_request_exception = False
    with failing_to_write(keys.subject_token(BO)):
        assert refusal(partner.post(URL, batch(person(ANN), person(BO)))) == (500, "server_error")
    assert not Event.objects.filter(action="lookup.answered").exists()
    assert outcomes(partner.post(URL, batch(person(ANN), person(BO)))) == [True, False]


def test_a_partner_lists_its_own_receipts_as_they_were_issued(office, world):
    given = [office.ask(number).json()["receipt"] for number in (ANN, BO, CAI)]
    Office(world).ask(ANN)
    Event.objects.filter(receipt__text=given[0]).update(actor_name="altered")

    def listed(query="", client=office.partner):
        return [row["receipt"] for row in client.get(f"/api/v1/receipts?{query}").json()["results"]]

    today = timezone.localdate()
    assert listed() == listed(f"credential={COMMISSIONER}&since={today}&until={today}") == given[::-1]
    assert listed("since=0001-01-01&until=9999-12-31&page_size=2&page=2") == given[:1]
    assert listed("credential=other") == listed("since=2999-01-01") == listed("until=0001-01-01") == []
    assert listed(client=world.api(world.admin)) == []

    owner = world.person("owner")
    world.organization(owner, office.grant.partner.organization.credit_code)
    assert listed(client=world.api(owner)) == given[::-1]
    assert given[1] in world.portal(owner).get("/receipts").text


def test_a_suspended_grant_answers_nothing_until_it_is_resumed(office, world):
    grants.suspend(actor=world.approver, grant=office.grant, reason="核查")
    assert (
        refusal(office.ask(ANN)) == refusal(office.partner.post(URL, batch(person(ANN)))) == (403, "no_grant")
    )
    grants.resume(actor=world.approver, grant=office.grant, reason="已核查")
    assert office.answers(ANN) == "Y"


def test_each_end_department_has_its_own_grant_limits_and_receipts(world):
    platform, codes = world.platform(), [credit_code(n) for n in (1, 2, 3)]
    for code in codes[:2]:
        world.lookup_grant(platform.relaying_for(code), per_day=1)
    first, second, third, itself = (world.api(platform.relaying_for(code)) for code in (*codes, ""))
    twice = batch(person(ANN), person(ANN))
    for client in (third, itself):
        assert refusal(client.post(URL, twice)) == (403, "no_grant")
    for client, code in zip((first, second), codes, strict=False):
        assert outcomes(client.post(URL, twice)) == [True, "quota_exceeded"]
        (listed,) = client.get("/api/v1/receipts").json()["results"]
        assert listed["end_department"] == code
    about_ann = Event.objects.filter(subject=keys.subject_token(ANN)).order_by("id")
    assert [event.end_department for event in about_ann] == codes[:2]

    def checked(client):
        return client.post("/api/v1/receipts/check", {"receipt": listed["receipt"]}).status_code

    auditor = world.api(world.auditor)
    assert [checked(client) for client in (first, second, itself, auditor)] == [404, 200, 404, 200]
    assert codes[1] in world.portal(world.auditor).post("/audit/receipt", {"receipt": listed["receipt"]}).text
    about_ann.update(end_department=codes[2])
    assert checked(auditor) == 404


def test_a_registry_listed_as_not_shared_answers_nobody(office, world):
    listings.listed(
        world, office.grant.credential_type, sharing_class="not_shared", legal_basis="示例条例第一条"
    )
    for response in (office.ask(ANN), office.partner.post(URL, batch(person(ANN)))):
        assert refusal(response) == (403, "not_shared")
        assert "示例条例第一条" in response.json()["detail"]
    assert Event.objects.filter(action="lookup.refused", detail__code="not_shared").count() == 2
