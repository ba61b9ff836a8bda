from accounts.partner_admin import platforms
from release.access.grants import actions as grants
from release.exits.publications import actions as publications
from release.exits.publications.models import Publication
from release.operations.demo.records import credit_code
from tests.accounts.sso.office import System
from tests.accounts.sso.test_requests import Desk
from tests.gateway.helpers import decide
from tests.release.exits.exact.lists import apply_for_roster, experts, open_roster, two_approvers
from tests.release.exits.publications import test_extracts as extracts
from tests.release.oversight.webhooks.helpers import allowed, deliver


def heard(receiver, about):
    """The states that each address was told of, in order."""
    deliver()
    told = {}
    for request, event in zip(receiver.got, receiver.events, strict=True):
        if event["object_id"] == str(about.id):
            told.setdefault(request.path.removeprefix("/hook/"), []).append(event["state"])
    return told


def listeners(world, receiver, *names):
    systems = [world.partner(name) for name in names]
    for system in systems:
        allowed(world, system, f"{receiver.url}/{system.name}")
    return systems


def test_a_grants_holder_hears_its_states_and_no_reason(world, receiver):
    holder, _ = listeners(world, receiver, "holder", "stranger")
    grant = world.lookup_grant(holder)
    grants.end(actor=world.approver, grant=grant, reason="misuse")
    assert heard(receiver, grant) == {"holder": ["active", "ended"]}
    assert all(
        set(event) == {"id", "type", "object_id", "state", "end_department"} for event in receiver.events
    )


def test_a_publication_is_told_to_those_who_may_see_it(world, receiver):
    dataset = world.dataset()
    asker, reader, applicant, _ = listeners(world, receiver, "asker", "reader", "applicant", "stranger")
    for holder in (asker, reader, reader):
        world.dataset_grant(holder, dataset)
    world.dataset_grant(applicant, dataset, approved=False)
    published = world.publication(dataset, by=asker)
    unseen = world.publication(dataset, by=asker, epsilon="0.5", until="submitted")
    for publication in (published, unseen):
        publications.withdraw(actor=world.approver, publication=publication, reason="other")
    assert heard(receiver, published) == {
        "asker": ["computing", "published", "withdrawn"],
        "reader": ["published", "withdrawn"],
    }
    assert heard(receiver, unseen) == {"asker": ["withdrawn"]}


def test_a_standing_publications_decision_and_editions(world, receiver):
    dataset, (asker,) = world.dataset(), listeners(world, receiver, "asker")
    world.dataset_grant(asker, dataset)
    series = world.series(dataset, by=asker)
    assert heard(receiver, series) == {"asker": ["active"]}
    assert heard(receiver, series.editions.get()) == {"asker": ["computing", "published"]}


def test_an_extract_is_told_to_its_recipient_alone(world, receiver):
    dataset = world.dataset(rows=extracts.ROWS, schema=extracts.SCHEMA)
    recipient, reader = listeners(world, receiver, "recipient", "reader")
    world.dataset_grant(reader, dataset)
    approvers = world.api(world.approver), world.api(world.staff("second", "approver"))
    id = extracts.release(world.api(world.steward), approvers, recipient=recipient.client_id)
    assert heard(receiver, Publication.objects.get(id=id)) == {"recipient": ["published"]}


def test_a_returned_application_and_a_suspension(world, receiver):
    (holder,) = listeners(world, receiver, "holder")
    grant = world.lookup_grant(holder, approved=False)
    grants.send_back(actor=world.approver, grant=grant, reason="incomplete")
    grants.amend(actor=holder, grant=grant, scenario="补充说明")
    grants.approve(actor=world.approver, grant=grant, revision=2)
    for step in (grants.suspend, grants.resume):
        step(actor=world.approver, grant=grant, reason="checked")
    assert heard(receiver, grant) == {"holder": ["returned", "requested", "active", "suspended", "active"]}


def test_a_platform_hears_for_each_end_department(world, receiver):
    platform, dataset, codes = world.platform(), world.dataset(), [credit_code(n) for n in (1, 2, 3)]
    webhook = allowed(world, platform, receiver.url)
    for code, approved in zip(codes, (True, True, False), strict=True):
        world.dataset_grant(platform.relaying_for(code), dataset, approved=approved)
    world.publication(dataset)
    deliver()
    assert sorted((event["type"], event["end_department"]) for event in receiver.events) == [
        (type, code) for type in ("grant.changed", "publication.changed") for code in sorted(codes[:2])
    ]
    relayed = world.api(platform.relaying_for(codes[0]))
    assert relayed.get(f"/api/v1/webhooks/{webhook.id}/deliveries").status_code == 404
    assert relayed.post("/api/v1/webhooks", {"url": f"{receiver.url}/own"}).status_code == 403


def test_a_former_platform_hears_of_no_department(world, receiver):
    platform = world.platform()
    relayed, own = world.lookup_grant(platform.relaying_for(credit_code(1))), world.lookup_grant(platform)
    allowed(world, platform, f"{receiver.url}/platform")
    platforms.unmark_platform(actor=world.admin, partner=platform)
    for grant in (relayed, own):
        grants.end(actor=world.approver, grant=grant, reason="停用")
    assert (heard(receiver, relayed), heard(receiver, own)) == ({}, {"platform": ["ended"]})


def test_a_rosters_second_decision_is_told(world, receiver):
    dataset, (holder,) = experts(world), listeners(world, receiver, "holder")
    open_roster(world, holder, dataset)
    refused, (first, second) = apply_for_roster(world, holder, dataset), two_approvers(world)
    world.approve(refused.grant, first)
    world.api(second).post(f"/api/v1/rosters/{refused.grant_id}/reject", {"reason": "列过多"})
    deliver()
    assert [(event["type"], event["state"]) for event in receiver.events] == [
        ("grant.changed", "active"),
        ("roster.changed", "active"),
        ("grant.changed", "active"),
        ("grant.changed", "ended"),
    ]
    ready = receiver.events[1]["object_id"]
    assert world.api(holder).post(f"/api/v1/rosters/{ready}/rows").status_code == 200


def test_a_business_system_hears_of_its_request(world, receiver):
    system, _ = System(world), listeners(world, receiver, "stranger")
    allowed(world, system.partner, f"{receiver.url}/system")
    desk = Desk(system, world.person())
    request = desk.submit()
    decide(world, world.approver, request, "return", "缺材料")
    desk.amend(request, note="已补")
    decide(world, world.approver, request)
    assert heard(receiver, request) == {"system": ["returned", "pending", "approved"]}
