"""Returns, deadlines and suspensions."""

import pytest

from accounts.approvals import actions as approvals
from accounts.approvals.models import Approval
from accounts.partner_admin import actions as partners
from gateway.audit.models import Event
from release.access.grants import actions
from release.access.grants.models import STATUSES
from tests.release.access.grants.calls import (
    ANSWERED,
    GRANTS,
    NO_GRANT,
    ask,
    blamed,
    decide,
    in_days,
    terms,
    timeless,
)
from tests.release.data.registries.office import clock_at, refusal
from tests.release.exits.catalogue.office import NOT_SHARED, assess, listed, registry
from tests.release.exits.exact.lists import apply_for_roster, experts
from tests.world import COMMISSIONER, fresh

# A Friday in Shanghai, while it is still Thursday in UTC. Ten working days end on 16 October.
BEFORE_NATIONAL_DAY = "2025-09-25T16:30:00Z"


def amend(client, grant_id, **changes):
    return client.post(f"{GRANTS}/{grant_id}/amend", changes)


@pytest.fixture
def announced():
    states = []

    def listen(grant, **_):
        states.append(fresh(grant).state)

    actions.changed.connect(listen)
    yield states
    actions.changed.disconnect(listen)


def test_an_incomplete_application_goes_back_once(world, partner, announced):
    client, approver = world.api(partner), world.api(world.approver)
    bare = {name: terms()[name] for name in ("purpose", "basis", "expires_on")}
    grant = client.post(GRANTS, bare | {"credential": COMMISSIONER, "per_day": 7}).json()
    id = grant["id"]
    assert grant["missing"] == ["scenario", "use_scope", "head_agreed"]
    assert refusal(amend(client, id, scenario="场景")) == (409, "wrong_state")
    assert refusal(decide(approver, id, "return", " ")) == (400, "reason_required")
    returned = decide(approver, id, "return", "缺少场景和范围").json()
    assert (returned["state"], returned["reason"], returned["due_on"]) == ("returned", "缺少场景和范围", None)
    assert refusal(decide(approver, id, "approve")) == (409, "wrong_state")
    assert refusal(amend(approver, id, scenario="场景")) == (403, "forbidden")
    assert blamed(amend(client, id, epsilon="1")) == (400, "epsilon")
    assert blamed(amend(client, id, expires_on=in_days(-1))) == (400, "expires_on")

    amended = amend(client, id, scenario="场景", use_scope="范围", head_agreed=True).json()
    assert [amended[name] for name in ("state", "revision", "missing", "per_day")] == ["requested", 2, [], 7]
    assert refusal(decide(approver, id, "return", revision=2)) == (409, "already_returned")
    history = decide(approver, id, "approve", "", revision=2).json()["history"]
    assert [(step["kind"], step["reason"]) for step in history] == [
        ("returned", "缺少场景和范围"),
        ("amended", ""),
        ("approved", ""),
    ]
    assert (ask(client), announced) == (ANSWERED, ["returned", "requested", "active"])


def test_an_approval_that_overlooks_a_gap_says_so_in_the_log(world, partner):
    grant = world.lookup_grant(partner, scenario="场景", use_scope="范围", approved=False)
    assert "The application does not state" in world.portal(world.approver).get(f"/grants/{grant.id}").text
    world.approve(grant, world.approver)
    assert Event.objects.get(action="grant.approved").detail["missing"] == ["head_agreed"]


def test_an_approver_decides_only_on_the_terms_that_they_read(world, partner):
    grant, second = world.lookup_grant(partner, approved=False), world.staff("second", "approver")
    api, portal, page = world.api(second), world.portal(second), f"/grants/{grant.id}"
    read = Approval.objects.get(target_id=grant.id)
    assert 'name="revision" value="1"' in portal.get(page).text
    actions.send_back(actor=world.approver, grant=grant, reason="理由")
    amend(world.api(partner), grant.id, discloses=["name"])

    for step in ("approve", "reject"):
        assert refusal(decide(api, grant.id, step)) == (409, "terms_changed")
    assert refusal(api.post(f"/api/v1/approvals/{read.id}/approve")) == (409, "wrong_state")
    stale = portal.post(page, {"approve": "", "revision": 1}).text
    assert "Read it again" in stale
    assert 'name="revision" value="2"' in stale
    assert fresh(grant).state == "requested"
    portal.post(page, {"approve": "", "revision": 2})
    assert fresh(grant).state == "active"


def test_the_first_applicant_does_not_decide_what_another_amended(world, partner):
    both = world.staff("both", "approver", "admin")
    grant = world.lookup_grant(partner, actor=both, approved=False)
    actions.send_back(actor=world.approver, grant=grant, reason="理由")
    amend(world.api(partner), grant.id)
    assert refusal(decide(world.api(both), grant.id, "approve", revision=2)) == (403, "own_request")
    assert [
        approvals.awaiting(user).filter(target_id=grant.id).count() for user in (both, world.approver)
    ] == [0, 1]


def test_a_reply_is_overdue_from_midnight_in_shanghai_after_ten_working_days(world, partner):
    approver = timeless(world, world.approver)
    with clock_at("2025-09-29T02:00:00Z"):
        later = world.lookup_grant(partner, approved=False)
    with clock_at(BEFORE_NATIONAL_DAY):
        grant = world.lookup_grant(partner, approved=False)
        world.lookup_grant(partner)
    shown = approver.get(f"{GRANTS}/{grant.id}").json()
    assert (shown["due_on"], shown["due_is_estimate"]) == ("2025-10-16", False)
    for moment, late in [
        ("2025-10-16T15:59:59Z", []),
        ("2025-10-16T16:00:00Z", [grant]),
        ("2025-10-21T02:00:00Z", [grant, later]),
    ]:
        with clock_at(moment):
            portal = world.portal(world.approver)
            found = approver.get(f"{GRANTS}/overdue").json()["results"]
            assert [each["id"] for each in found] == [str(each.id) for each in late]
            assert list(portal.get("/grants/overdue").context["grants"]) == late
            assert ("Overdue applications" in portal.get("/").text) == bool(late)


def test_the_time_to_reply_is_extended_once_and_restarts_on_amendment(world, partner):
    approver, client = timeless(world, world.approver), timeless(world, partner)
    with clock_at(BEFORE_NATIONAL_DAY):
        id, late = (world.lookup_grant(partner, **terms(90), approved=False).id for _ in range(2))
        for days in (0, 11):
            assert blamed(decide(approver, id, "extend", days=days)) == (400, "days")
        assert blamed(decide(approver, id, "extend", "", days=3)) == (400, "reason")
        assert decide(approver, id, "extend", days=3).json()["due_on"] == "2025-10-21"
        assert refusal(decide(approver, id, "extend", days=3)) == (409, "already_extended")
        decide(approver, id, "return")
    with clock_at("2025-11-03T02:00:00Z"):
        assert refusal(decide(approver, late, "extend", days=10)) == (409, "overdue")
        assert [each["id"] for each in approver.get(f"{GRANTS}/overdue").json()["results"]] == [str(late)]
        assert amend(client, id).json()["due_on"] == "2025-11-17"
        assert refusal(decide(approver, id, "extend", days=3)) == (409, "already_extended")


def test_the_periods_are_settings_and_an_unknown_year_is_an_estimate(world, partner, settings):
    settings.CONDITIONAL_REPLY_DAYS = 2
    with clock_at("2075-11-07T02:00:00Z"):
        grant = world.lookup_grant(partner, approved=False)
    assert (str(grant.due_on), grant.due_is_estimate) == ("2075-11-11", True)
    assert "An estimate" in world.portal(world.approver).get(f"/grants/{grant.id}").text


def test_a_suspension_stops_the_next_use_until_another_resumes_it(world, partner, announced):
    grant, client, security = world.lookup_grant(partner), world.api(partner), world.api(world.security)
    assert refusal(decide(security, grant.id, "resume")) == (409, "wrong_state")
    assert refusal(decide(security, grant.id, "suspend", "")) == (400, "reason_required")
    for _ in range(2):
        decide(security, grant.id, "suspend", "超范围使用")
        assert (ask(client), client.get(f"{GRANTS}/{grant.id}").json()["reason"]) == (NO_GRANT, "超范围使用")
        assert decide(client, grant.id, "resume").status_code == 403
        assert decide(security, grant.id, "resume", "已整改").json()["reason"] == ""
        assert ask(client) == ANSWERED
    decide(security, grant.id, "suspend")
    with clock_at(f"{grant.expires_on}T16:00:00Z"):
        assert refusal(decide(timeless(world, world.security), grant.id, "resume")) == (409, "wrong_state")
    decide(security, grant.id, "end")
    assert refusal(decide(security, grant.id, "resume")) == (409, "wrong_state")
    assert announced == [*["active", "suspended"] * 3, "ended"]


def test_an_approver_does_not_resume_their_own_grant(world):
    holder, count = world.staff("holder", "approver"), {"statistic": "count", "epsilon": "0.1"}
    grant, client = world.dataset_grant(holder, world.dataset()), world.api(holder)
    page = f"/grants/{grant.id}"
    assert client.post("/api/v1/datasets/people/queries", count).status_code < 300
    world.portal(world.steward).post(page, {"suspend": "", "reason": "理由"})
    refused = client.post("/api/v1/datasets/people/queries", count)
    assert (refusal(refused), "is suspended" in refused.json()["detail"]) == (NO_GRANT, True)
    assert refusal(decide(client, grant.id, "resume")) == (403, "own_request")
    assert (
        "Nobody decides their own" in world.portal(holder).post(page, {"resume": "", "reason": "理由"}).text
    )
    world.portal(world.approver).post(page, {"resume": "", "reason": "理由"})
    assert fresh(grant).state == "active"


def test_the_platforms_number_can_come_later(world, partner):
    grant, client = world.lookup_grant(partner), world.api(partner)
    world.lookup_grant(partner, platform_number="SQ-1")
    url = f"{GRANTS}/{grant.id}/platform-number"
    assert client.post(url, {"platform_number": "SQ-2"}).json()["state"] == "active"
    assert [each["id"] for each in client.get(f"{GRANTS}?platform_number=SQ-2").json()["results"]] == [
        str(grant.id)
    ]
    world.portal(world.approver).post(f"/grants/{grant.id}", {"number": "", "platform_number": "SQ-3"})
    assert Event.objects.filter(action="grant.numbered").latest("id").detail == {
        "before": "SQ-2",
        "after": "SQ-3",
    }


@pytest.mark.slow
def test_each_grant_is_listed_under_its_own_status_in_a_few_queries(
    world, partner, django_assert_max_num_queries
):
    approver = timeless(world, world.approver)
    with clock_at("2025-01-06T02:00:00Z"):
        world.lookup_grant(partner)
        decide(approver, world.lookup_grant(partner).id, "suspend")
    world.lookup_grant(partner, starts_on=in_days(3))
    world.lookup_grant(partner, approved=False)
    for step in ("approve", "reject", "return", "end"):
        decide(approver, world.lookup_grant(partner, approved=False).id, step)
    decide(approver, world.lookup_grant(partner).id, "suspend")
    world.dataset_grant(partner, barred := world.dataset())
    listed(world, barred, **NOT_SHARED)
    world.lookup_grant(disabled := world.partner("停用平台"))
    partners.set_active(actor=world.admin, partner=disabled, active=False)
    world.approve(apply_for_roster(world, partner, experts(world)).grant, world.approver)
    for status, _title in STATUSES:
        found = approver.get(f"{GRANTS}?state={status}").json()["results"]
        assert [each["state"] for each in found] == [status] * (2 if status == "expired" else 1)
    assert blamed(approver.get(f"{GRANTS}?state=other")) == (400, "state")
    with django_assert_max_num_queries(4):
        assert approver.get(GRANTS).json()["count"] == 12
    assert len(world.portal(world.approver).get("/grants?state=expired").context["grants"]) == 2


def test_what_is_shared_unconditionally_gets_its_reply_in_one_working_day(world, partner):
    listed(world, registry(), sharing_class="unconditional")
    with clock_at(BEFORE_NATIONAL_DAY):
        grant, approver = world.lookup_grant(partner, approved=False), timeless(world, world.approver)
        assert str(grant.due_on) == "2025-09-28"
        assert refusal(decide(approver, grant.id, "extend", days=1)) == (409, "not_extendable")


def test_the_public_does_not_get_a_departments_deadline(world):
    dataset = world.dataset()
    listed(world, dataset, sharing_class="unconditional")
    assert world.dataset_grant(world.person(), dataset, approved=False).reply_days == 10


def test_an_assessment_against_sharing_stops_an_approval(world, partner):
    grant = world.lookup_grant(partner, approved=False)
    assess(world, registry(), ["secrecy"], conclusion="may_not_share")
    assert refusal(decide(world.api(world.approver), grant.id, "approve")) == (
        409,
        "assessed_as_not_shareable",
    )


def test_what_is_no_longer_shared_is_refused_at_every_step(world):
    person, dataset, approver = world.person(), world.dataset(), world.api(world.approver)
    _active, suspended = (world.dataset_grant(person, dataset) for _ in range(2))
    waiting, returned = (world.dataset_grant(person, dataset, approved=False) for _ in range(2))
    decide(approver, suspended.id, "suspend")
    decide(approver, returned.id, "return")
    listed(world, dataset, **NOT_SHARED)
    client = world.api(person)
    for response in (
        client.post(GRANTS, terms(dataset="people", epsilon="1")),
        amend(client, returned.id),
        decide(approver, waiting.id, "approve"),
        decide(approver, suspended.id, "resume"),
        client.post("/api/v1/datasets/people/queries", {"statistic": "count", "epsilon": "0.1"}),
    ):
        assert refusal(response) == (403, "not_shared")
    assert decide(approver, waiting.id, "reject").json()["state"] == "rejected"
