import hmac
from datetime import timedelta
from unittest import mock

import pytest
from django.db import transaction
from django.utils import timezone

from accounts.approvals.models import Approval
from accounts.partner_admin import actions as partners
from gateway import http_client
from gateway.audit.models import Event
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from gateway.manifests import ticking
from release.oversight.webhooks import actions, delivering
from release.oversight.webhooks.models import Delivery
from tests.gateway.helpers import at_once
from tests.gateway.test_nothing_in_clear import every_cell
from tests.release.data.registries.office import refusal
from tests.release.oversight.webhooks.helpers import allowed, deliver
from tests.release.oversight.webhooks.receiver import status, without_end
from tests.world import fresh, run_jobs

WEBHOOKS = "/api/v1/webhooks"


def at(moment):
    return mock.patch("django.utils.timezone.now", return_value=moment)


def signed_with(secret, request):
    signed = (
        f"{request.headers['Webhook-Id']}.{request.headers['Webhook-Timestamp']}.".encode() + request.body
    )
    return (
        request.headers["Webhook-Signature"] == f"sm3={hmac.new(secret.encode(), signed, 'sm3').hexdigest()}"
    )


def decide(world, user, webhook, step="approve", **body):
    approval = Approval.objects.get(target_id=webhook["id"])
    return world.api(user).post(f"/api/v1/approvals/{approval.id}/{step}", body)


def test_from_registration_to_a_signed_event(world, partner, receiver):
    client, second_admin = world.api(partner), world.staff("admin2", "admin")
    made = client.post(WEBHOOKS, {"url": receiver.url}).json()
    own = f"{WEBHOOKS}/{made['id']}"
    world.lookup_grant(partner)
    assert refusal(client.post(f"{own}/test")) == (409, "wrong_state")
    assert refusal(decide(world, world.admin, made)) == (403, "own_request")
    assert decide(world, second_admin, made).status_code == 200
    deliver()
    assert receiver.got == []

    grant = world.lookup_grant(partner)
    deliver()
    (request,) = receiver.got
    (listed,) = client.get(f"{own}/deliveries?state=delivered").json()["results"]
    event = {"type": "grant.changed", "object_id": str(grant.id), "state": "active", "end_department": None}
    assert receiver.events == [listed["event"]] == [event | {"id": request.headers["Webhook-Id"]}]
    assert (listed["attempts"], listed["outcome"], listed["http_status"]) == (1, "accepted", 204)
    assert client.get(f"{own}/deliveries?state=failed").json()["count"] == 0
    assert Event.objects.get(action="webhook.delivered").detail["event"] == listed["event"]
    assert signed_with(made["secret"], request)
    assert made["secret"] not in client.get(own).text + client.get(WEBHOOKS).text
    assert not any(made["secret"].encode() in cell for _, cell in every_cell())

    secret = client.post(f"{own}/secret").json()["secret"]
    assert client.post(f"{own}/deliveries/{listed['id']}/redeliver").status_code == 202
    deliver()
    assert receiver.got[1].body == request.body
    assert [signed_with(key, receiver.got[1]) for key in (made["secret"], secret)] == [False, True]


def test_security_decides_only_where_no_administrator_may(world, partner, receiver):
    made = world.api(partner).post(WEBHOOKS, {"url": receiver.url}).json()
    assert decide(world, world.admin, made).status_code == 404
    assert decide(world, world.security, made, "reject", reason="非贵单位地址").status_code == 200
    shown = world.api(partner).get(f"{WEBHOOKS}/{made['id']}").json()
    assert (shown["state"], shown["reason"]) == ("rejected", "非贵单位地址")

    owner = world.person("owner")
    system, _ = partners.create(actor=owner, organization=world.organization(owner), name="自有系统")
    made = world.api(owner).post(WEBHOOKS, {"url": receiver.url, "partner": system.client_id}).json()
    assert decide(world, world.security, made).status_code == 404
    assert decide(world, world.admin, made).status_code == 200


def test_refused_registrations(world, partner, receiver, settings):
    client, other = world.api(partner), world.partner("另一平台")

    def register(path="", client=client, **more):
        return refusal(client.post(WEBHOOKS, {"url": receiver.url + path} | more))

    assert register(" x") == (400, "invalid_address")
    assert register(partner=other.client_id) == (403, "forbidden")
    assert register(client=world.api(world.admin)) == (400, "partner_required")
    assert register(client=world.api(world.person()), partner=other.client_id) == (403, "not_representative")
    assert [register(f"/{number}")[0] for number in range(5)] == [201] * 5
    assert (register("/0"), register("/5")) == ((409, "address_registered"), (409, "too_many_addresses"))
    own = client.get(WEBHOOKS).json()["results"][0]
    assert world.api(other).get(WEBHOOKS).json()["count"] == 0
    assert world.api(other).post(f"{WEBHOOKS}/{own['id']}/remove").status_code == 404
    assert client.post(f"{WEBHOOKS}/{own['id']}/remove").json()["state"] == "removed"
    assert refusal(decide(world, world.security, own)) == (409, "wrong_state")
    assert register("/4")[0] == 201
    settings.PUBLIC_URL = "https://gateway.example"
    assert register(client=world.api(other)) == (400, "address_refused")


def test_retries_back_off_and_end(world, partner, receiver):
    receiver.answer = status(503)
    webhook = allowed(world, partner, receiver.url)
    delivery, minutes = actions.send_test(actor=partner, webhook=webhook), []
    deliver()
    while (delivery := fresh(delivery)).state == "pending":
        minutes.append((delivery.due_at - delivery.attempted_at) / timedelta(minutes=1))
        for moment, attempts in ((delivery.due_at - timedelta(seconds=1), 0), (delivery.due_at, 1)):
            with at(moment):
                deliver()
            assert len(receiver.got) == len(minutes) + attempts
    assert minutes == [1, 5, 30, 120, 360, 720, 1440, 1440, 1440]
    assert (delivery.state, delivery.outcome, delivery.http_status) == ("failed", "declined", 503)
    assert Event.objects.filter(action="webhook.abandoned").count() == 1
    assert len({request.body for request in receiver.got}) == 1
    assert len({request.headers["Webhook-Timestamp"] for request in receiver.got}) == 10

    receiver.answer = status(200)
    actions.redeliver(actor=partner, delivery=delivery)
    deliver()
    assert fresh(delivery).state == "delivered"


def test_an_act_that_is_rolled_back_tells_nobody(world, partner, receiver):
    allowed(world, partner, receiver.url)
    grant, approver = world.lookup_grant(partner, approved=False), world.approver
    with transaction.atomic():
        world.approve(grant, approver)
        assert Delivery.objects.count() == 1
        transaction.set_rollback(True)
    assert Delivery.objects.count() == 0


def test_nothing_goes_to_a_removed_address_or_a_disabled_system(world, partner, receiver):
    webhook = allowed(world, partner, receiver.url)
    held = actions.send_test(actor=partner, webhook=webhook)
    partners.set_active(actor=world.admin, partner=partner, active=False)
    deliver()
    assert receiver.got == []
    partners.set_active(actor=world.admin, partner=partner, active=True)
    deliver()
    assert fresh(held).state == "delivered"

    queued, waiting = (actions.send_test(actor=partner, webhook=webhook) for _ in range(2))
    delivering.dispatch()
    actions.remove(actor=world.security, webhook=webhook)
    world.lookup_grant(partner)
    deliver()
    assert (fresh(queued).state, fresh(waiting).state, len(receiver.got)) == ("failed", "failed", 1)


@pytest.mark.django_db(transaction=True)
def test_a_slow_receiver_holds_one_job_and_rests(world, partner, receiver, other_receiver, monkeypatch):
    other = world.partner("另一平台")
    allowed(world, partner, receiver.url)
    allowed(world, other, other_receiver.url)
    receiver.answer = without_end(b"", b"", pause=0.01)
    for holder in (partner, partner, partner, other, other):
        world.lookup_grant(holder)
    (job,) = Job.objects.all()
    with at(timezone.now()):
        with monkeypatch.context() as patch:
            patch.setattr(http_client, "TIMEOUT_SECONDS", 0.2)
            jobs.run(job.id)
        run_jobs()
    slow = Delivery.objects.filter(webhook__partner=partner).values_list("outcome", flat=True)
    assert (sorted(slow), len(other_receiver.got)) == (["", "", "timeout"], 2)


def test_addresses_take_turns(world, partner, receiver):
    busy, quiet = (allowed(world, partner, f"{receiver.url}/{name}") for name in ("busy", "quiet"))
    for webhook in (busy, busy, busy, quiet):
        actions.send_test(actor=partner, webhook=webhook)
    deliver()
    assert [request.path[6:] for request in receiver.got] == ["busy", "quiet", "busy", "busy"]


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_ticks_at_once_start_one_delivery(world, partner, receiver):
    webhook = allowed(world, partner, receiver.url)
    for _ in range(4):
        webhook.deliveries.create(type="webhook.test", object_id=webhook.id, object_state="active")
    at_once(*[delivering.dispatch] * 6)
    assert Job.objects.count() == 1
    run_jobs()
    assert len({event["id"] for event in receiver.events}) == len(receiver.got) == 4


def test_a_job_whose_workers_keep_dying_frees_the_line(world, partner, receiver):
    delivery = actions.send_test(actor=partner, webhook=allowed(world, partner, receiver.url))
    delivering.dispatch()
    Job.objects.update(state="running", attempts=jobs.MAX_ATTEMPTS)
    jobs.run(Job.objects.get().id)
    assert (fresh(delivery).state, fresh(delivery).outcome) == ("pending", "interrupted")
    with at(fresh(delivery).due_at):
        ticking.send(sender=None)
        run_jobs()
    assert fresh(delivery).state == "delivered"


def test_tests_and_redeliveries_are_limited(world, partner, receiver, monkeypatch):
    monkeypatch.setattr(actions, "SENDS_AN_HOUR", 2)
    url, client = f"{WEBHOOKS}/{allowed(world, partner, receiver.url).id}/test", world.api(partner)
    with at(timezone.now()):
        assert [client.post(url).status_code for _ in range(3)] == [202, 202, 429]
