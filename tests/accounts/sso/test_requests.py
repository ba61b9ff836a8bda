from functools import partial

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.approvals import chains
from accounts.approvals.models import Approval
from accounts.organizations.models import Membership
from accounts.sso import submitting
from accounts.sso.models import BusinessRequest
from tests.accounts.sso.office import PROJECT, System
from tests.gateway.helpers import at_once, decide, logged, problem, wrong_fields
from tests.world import fresh

URL = "/api/v1/business-requests"
SENT = {
    "reference": "XM-1",
    "type": PROJECT,
    "title": "水稻育种",
    "details": [{"name": "经费", "value": "<b>80 万元"}],
}


class Desk:
    """A system with one person signed in to it."""

    def __init__(self, system, person, organization=None, **changes):
        self.api = system.world.api(system.partner)
        self.headers = {"X-User-Token": system.sign_in(person, organization, **changes)["access_token"]}

    def send(self, **changes):
        return self.api.post(URL, SENT | changes, headers=self.headers)

    def submit(self, **changes):
        return BusinessRequest.objects.get(id=self.send(**changes).json()["id"])

    def amend(self, request, **changes):
        return self.api.post(f"{URL}/{request.id}/amend", changes, headers=self.headers)

    def read(self, request):
        return self.api.get(f"{URL}/{request.id}").json()


@pytest.fixture
def desk(system, person, organization):
    return Desk(system, person, organization)


def test_a_request_is_returned_changed_and_approved(world, desk, person, organization):
    request = desk.submit()
    page = (
        world.portal(world.approver).get(f"/approvals/{Approval.objects.get(target_id=request.id).id}").text
    )
    assert all(text in page for text in (person.name, organization.name, "水稻育种", "&lt;b&gt;80"))
    assert problem(desk.amend(request, title="另一个")) == (409, "wrong_state")
    decide(world, world.approver, request, "return", "缺预算明细")
    assert [desk.read(request)[name] for name in ("state", "reason")] == ["returned", "缺预算明细"]
    details = [{"name": "经费", "value": "60 万元"}]
    assert desk.amend(request, details=details, note="已补").json()["revision"] == 2
    decide(world, world.approver, request, reason="同意立项")
    told = desk.read(request)
    assert (told["state"], told["reason"], told["title"], told["details"]) == (
        "approved",
        "同意立项",
        "水稻育种",
        details,
    )
    assert (told["sub"], told["organization"]) == (person.actor_id, str(organization.id))
    assert [entry["state"] for entry in told["timeline"]] == [
        "submitted",
        "returned",
        "submitted",
        "approved",
    ]
    assert problem(desk.api.post(f"{URL}/{request.id}/withdraw")) == (409, "wrong_state")
    assert desk.send().json()["state"] == "approved"
    assert logged("entrance.request_submitted").get().detail["person"] == person.actor_id


def test_a_chain_matches_the_type_and_a_change_voids_its_approvals(world, desk, organization):
    head = world.person("head")
    Membership.objects.create(user=head, organization=organization, standing="verified").appointments.create(
        role="approver"
    )
    proposal = chains.propose(actor=world.admin, topic="business_request", subtype=PROJECT, organization=True)
    world.api(world.security).post(f"/api/v1/approvals/{proposal.id}/approve")
    request, other = desk.submit(), desk.submit(reference="CG-1", type="成果登记")
    tiers = [[entry["tier"] for entry in desk.read(each)["timeline"][1:]] for each in (request, other)]
    assert tiers == [["organization", "department"], ["department"]]
    assert decide(world, head, request).status_code == 200
    desk.amend(request, title="小麦育种")
    assert decide(world, world.approver, request).status_code == 409
    decide(world, head, request, "reject", "不符合方向")
    assert [each["reference"] for each in desk.api.get(f"{URL}?state=rejected").json()["results"]] == ["XM-1"]


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_a_reference_makes_one_request_however_often_it_is_sent(world, system, person, desk):
    send = [partial(world.api(system.partner).post, URL, SENT, headers=desk.headers) for _ in range(3)]
    assert sorted(answer.status_code for answer in at_once(*send)) == [200, 200, 201]
    assert Approval.objects.filter(kind_name="business_request").count() == 1
    for clash in (desk.send(title="另一个"), Desk(system, world.person("other")).send()):
        assert problem(clash) == (409, "reference_used")
    assert Desk(System(world, "别的系统"), person).send().status_code == 201


def test_it_takes_this_systems_own_signed_in_person(world, system, person, desk):
    other = Desk(System(world, "别的系统"), person)
    for headers in ({}, other.headers, {"X-User-Token": "é"}):
        assert problem(desk.api.post(URL, SENT, headers=headers)) == (403, "not_signed_in")
    assert problem(Desk(system, person, scope="profile").send()) == (403, "insufficient_scope")
    assert problem(world.api(world.partner()).post(URL, SENT)) == (403, "not_a_business_system")
    request = desk.submit()
    decide(world, world.approver, request, "return", "缺材料")
    assert other.api.get(URL).json()["count"] == 0
    for refused in (
        other.api.get(f"{URL}/{request.id}"),
        other.amend(request),
        other.api.post(f"{URL}/{request.id}/withdraw"),
    ):
        assert refused.status_code == 404
    for stranger in (Desk(system, world.person("other")), Desk(system, person)):
        assert problem(stranger.amend(request)) == (403, "not_the_applicant")


def test_neither_the_applicant_nor_a_holder_of_the_secret_decides(world, system):
    operator, third = world.staff("operator", "approver"), world.staff("third", "approver")
    system.partner.secret_holders.add(operator)
    Membership.objects.create(user=third, organization=system.partner.organization, standing="verified")
    request = Desk(system, world.approver).submit()
    for barred in (world.approver, operator):
        assert problem(decide(world, barred, request)) == (403, "own_request")
    assert decide(world, third, request).status_code == 200


def test_the_system_or_the_person_withdraws_it(world, desk, person):
    first, second = desk.submit(), desk.submit(reference="XM-2")
    assert desk.api.post(f"{URL}/{first.id}/withdraw").json()["state"] == "withdrawn"
    world.portal(person).post(f"/approvals/{Approval.objects.get(target_id=second.id).id}", {"withdraw": ""})
    for request in (first, second):
        assert fresh(request).state == "withdrawn"
        assert (
            problem(decide(world, world.approver, request))
            == problem(desk.amend(request))
            == (409, "wrong_state")
        )


def test_bad_or_too_many_requests_leave_nothing(desk, monkeypatch):
    for field, value in (
        ("type", "未登记"),
        ("reference", ""),
        ("title", "长" * 201),
        ("details", SENT["details"] * 51),
    ):
        assert wrong_fields(desk.send(**{field: value})) == [field]
    assert wrong_fields(desk.send(details=[{"name": "经费"}])) == ["details.0.value"]
    monkeypatch.setattr(submitting, "PER_PERSON_PER_HOUR", 0)
    assert problem(desk.send()) == (429, "rate_limited")
    assert not BusinessRequest.objects.exists()


def test_the_list_makes_a_constant_number_of_queries(desk):
    counts = []
    for count in (1, 2):
        desk.submit(reference=str(count))
        with CaptureQueriesContext(connection) as queries:
            assert desk.api.get(URL).json()["count"] == count
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert desk.api.get(f"{URL}?reference=2").json()["count"] == 1
