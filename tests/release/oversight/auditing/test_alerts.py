import uuid
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from gateway.audit import chaining
from gateway.audit.models import Event
from release.ledger import actions as ledger
from release.operations.demo.records import resident_id
from release.oversight.alerts import enumeration, spending, usage, watching
from release.oversight.alerts.models import Alert, Usage
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from tests.gateway.audit.tools import undone
from tests.gateway.helpers import ID_NUMBER, REGISTRY, logged, problem, wrong_fields
from tests.gateway.urls.callers import COUNT, QUESTION, RELEASE
from tests.world import run_jobs

DAY = timedelta(days=1)


@pytest.fixture(autouse=True)
def few_subjects(settings):
    settings.ALERT_SUBJECTS = 20


def raised():
    return sorted(Alert.objects.filter(acknowledged_at=None).values_list("kind", "about"))


def asks(subjects, holds, *, by="partner:1", department="", days_ago=0):
    Event.objects.bulk_create(
        Event(
            action="lookup.answered",
            at=timezone.now() - days_ago * DAY,
            actor_id=by,
            end_department=department,
            subject=f"token{subject}",
            detail={"holds": holds},
        )
        for subject in subjects
    )


def looked():
    chaining.seal()
    usage.count_sealed()
    enumeration.look()
    return raised()


def test_ordinary_lookups_raise_nothing(db):
    asks(range(19), False, by="partner:small")
    asks([1] * 50, False, by="partner:probe")
    asks(range(40), False, by="partner:screening")
    asks(range(10), True, by="partner:screening")
    asks(range(200), True, by="partner:new")
    asks(range(30), True, by="partner:growing", days_ago=9)
    asks(range(200), True, by="partner:growing")
    asks(range(50), False, by="partner:past", days_ago=2)
    assert looked() == []


def test_enumeration_is_found_however_it_is_spread(db, monkeypatch):
    monkeypatch.setattr(usage, "IDS_A_PASS", 100)
    asks(range(4), True, by="partner:quiet", days_ago=9)
    asks(range(40), True, by="partner:quiet")
    asks(range(20), False, by="partner:platform", department="A")
    asks(range(99), True, by="partner:platform", department="B")
    for place in range(4):
        asks(range(5 * place, 5 * place + 5), False, by="partner:sly", department=f"C{place}")
    looked()
    assert looked() == [
        ("mostly_no", "department:A"),
        ("mostly_no", "partner:sly"),
        ("surge", "partner:quiet"),
    ]
    looked()
    assert sum(Usage.objects.values_list("asked", flat=True)) == 183


def test_an_end_department_is_named_if_it_is_known(world):
    known = world.organization(world.person())
    for code in (known.credit_code, "B"):
        asks(range(20), False, department=code)
    looked()
    assert set(Alert.objects.values_list("name", flat=True)) == {known.name, "B"}


def test_an_alert_from_real_lookups_to_its_acknowledgement(world, clock, settings, mailoutbox):
    partner = world.partner()
    world.registry(REGISTRY)
    world.lookup_grant(partner)
    caller, api, portal = world.api(partner), world.api(world.auditor), world.portal(world.auditor)
    settings.EMAIL_HOST, world.auditor.email = "mail.example", "auditor@example.org"
    world.auditor.save()

    def try_numbers(numbers):
        subjects = [{"type": "resident_id", "id": number} for number in numbers]
        batch = {"credential": QUESTION["credential"], "purpose": QUESTION["purpose"], "subjects": subjects}
        assert caller.post("/api/v1/lookups/batch", batch).status_code == 200
        chaining.seal()
        usage.count_sealed()
        enumeration.look()

    try_numbers(resident_id(serial, 1970) for serial in range(20))
    try_numbers(["1"] * 20)
    assert raised() == [("malformed", partner.actor_id), ("mostly_no", partner.actor_id)]
    run_jobs()
    assert [letter.to for letter in mailoutbox] == [["auditor@example.org"]] * 2
    assert "20 of 40 numbers were malformed" in portal.get("/").text

    listed = {each["kind"]: each for each in api.get("/api/v1/audit/alerts").json()["results"]}
    assert api.post("/api/v1/audit/search", listed["mostly_no"]["search"]).json()["count"] == 21
    url, page = (
        f"/api/v1/audit/alerts/{listed['mostly_no']['id']}/acknowledge",
        f"/alerts/{listed['malformed']['id']}",
    )
    assert wrong_fields(portal.post(page, {"note": f"号码{ID_NUMBER}"})) == ["note"]
    assert portal.post(page, {"note": "A broken form"}).status_code == 302
    assert api.post(url, {"note": "Screening"}).json()["acknowledged_by"] == "auditor"
    assert problem(api.post(url, {"note": "Again"})) == (409, "already_acknowledged")
    assert [event.detail["note"] for event in logged("alert.acknowledged")] == ["A broken form", "Screening"]
    assert "A broken form" in portal.get(page).text
    assert "To be looked into" not in portal.get("/alerts").text

    try_numbers(resident_id(serial, 1971) for serial in range(19))
    assert raised() == []
    try_numbers([resident_id(1, 1972)])
    assert raised() == [("mostly_no", partner.actor_id)]


def test_spending_is_judged_by_what_is_usual(world, clock):
    population = ledger.population_named(actor=world.admin, slug="people", total=Cost.parse("10"))

    def spend(*requesters, epsilon):
        for name in requesters:
            requester, price = SimpleNamespace(actor_id=name, actor_name=name), Spend(Cost.parse(epsilon))
            ledger.charge(
                actor=None,
                requester=requester,
                budgets=[population.budget],
                spend=price,
                version_id=uuid.uuid4(),
            )
        spending.look()
        return raised()

    with undone():
        assert spend(*"a" * 8, epsilon="1") == []
    with undone():
        assert spend(*"a" * 20, epsilon="0.25") == [("spending", "a")]
    spend("a", epsilon="0.2")
    clock(3 * DAY)
    with undone():
        assert spend("a", epsilon="5") == []
    with undone():
        assert spend(*"aaaaa", epsilon="0.2") == []
        assert spend(*"aaaaa", epsilon="0.2") == [("spending", "a")]
    assert spend(*"bcdef", epsilon="0.4") == [("spending", f"population:{population.id}")]


def test_repeated_refusals_are_logged_and_noticed(world, monkeypatch):
    monkeypatch.setattr(spending, "LEAST_REFUSALS", 4)
    world.dataset(epsilon="0.01")
    client = world.api(world.steward)
    for path, body in (("datasets/people/queries", COUNT), ("publications", RELEASE)):
        refused = client.post(f"/api/v1/{path}", body, headers={"Idempotency-Key": "once"})
        assert problem(refused) == (409, "budget_exhausted")
    portal, cost = world.portal(world.steward), {"epsilon": "1", "delta": "0"}
    portal.post("/datasets/people/ask", COUNT | cost)
    portal.post("/datasets/people/release/pca", {"purpose": "研究", "columns": ["age", "field"], **cost})
    assert logged("budget.refused").count() == 4
    watching.on_tick()
    assert raised() == [("refusals", world.steward.actor_id)]
