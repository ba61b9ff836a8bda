"""Sends what is due, one attempt to a job, at least once.

Each attempt queues the next behind whatever else awaits a worker, and the addresses take turns.
"""

import ssl
from contextlib import suppress
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.db import IntegrityError, transaction
from django.utils import timezone

from gateway import addresses, http_client
from gateway.crypto import sm3
from gateway.errors import Invalid
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.workflow import Transition, Workflow
from release.oversight.webhooks.models import Delivery, Outcome, Webhook

# Nearly four days in all, which outlasts a weekend.
RETRY_AFTER = [timedelta(minutes=minutes) for minutes in (1, 5, 30, 120, 360, 720, 1440, 1440, 1440)]
# An address that gives no answer is left alone this long, whatever waits for it.
REST = timedelta(minutes=1)
State = Delivery.State
DELIVERY = Workflow(
    "webhook.",
    {
        "claimed": Transition([State.PENDING], State.SENDING, logged=False),
        "delivered": Transition([State.SENDING], State.DELIVERED),
        "postponed": Transition([State.SENDING], State.PENDING, logged=False),
        "abandoned": Transition([State.SENDING], State.FAILED),
        "cancelled": Transition([State.PENDING], State.FAILED, logged=False),
        "requeued": Transition(
            set(State) - {State.SENDING},
            State.PENDING,
            Message("This event is being sent right now."),
            logged=False,
        ),
    },
    about=lambda delivery: (delivery, {"webhook": delivery.webhook_id, "event": delivery.event}),
)


def signed_headers(delivery: Delivery) -> dict[str, str]:
    timestamp = int(timezone.now().timestamp())
    signed = f"{delivery.id}.{timestamp}.".encode() + delivery.body
    return {
        "Content-Type": "application/json",
        "Webhook-Id": str(delivery.id),
        "Webhook-Timestamp": str(timestamp),
        "Webhook-Signature": f"sm3={sm3.hmac(delivery.webhook.secret.encode(), signed).hex()}",
    }


def post(url: str, body: bytes, headers: dict[str, str], *, loopback: bool) -> tuple[Outcome, int | None]:
    """Returns the HTTP status too, if there was one. The answer's body is never read."""
    try:
        addresses.check_url(url, loopback=loopback)
        check_ip = partial(addresses.check_host, loopback=loopback)
        status, _ = http_client.send(url, body, headers, check_ip=check_ip)
    except Invalid:
        return Outcome.ADDRESS_REFUSED, None
    except TimeoutError:
        return Outcome.TIMEOUT, None
    except ssl.SSLError:
        return Outcome.TLS_FAILED, None
    except ConnectionError:
        return Outcome.UNREACHABLE, None
    return Outcome.ACCEPTED if 200 <= status < 300 else Outcome.DECLINED, status


def dispatch(**_: object) -> None:
    """Starts the next delivery, unless one is under way: that one starts the next when it ends."""
    now = timezone.now()
    due = Delivery.objects.filter(
        state=State.PENDING,
        due_at__lte=now,
        webhook__state=Webhook.State.ACTIVE,
        webhook__turn_at__lte=now,
        webhook__partner__is_active=True,
    )
    if Delivery.objects.filter(state=State.SENDING).exists():
        return
    if delivery := due.order_by("webhook__turn_at", "created_at").first():
        with suppress(IntegrityError), transaction.atomic():
            if DELIVERY.update(Delivery.objects.filter(id=delivery.id, due_at__lte=now), "claimed"):
                jobs.enqueue(SEND.name, delivery.id)


def dispatch_on_commit() -> None:
    # Robust: the act is done by then, and the next tick makes up for a failure here.
    transaction.on_commit(dispatch, robust=True)


@transaction.atomic
def _settle(delivery_id: UUID, outcome: Outcome, status: int | None = None) -> None:
    delivery = Delivery.objects.get(id=delivery_id)
    webhook = Webhook.objects.select_for_update(no_key=True).get(id=delivery.webhook_id)
    delivery.refresh_from_db()
    if delivery.state != State.SENDING:
        return
    now = timezone.now()
    delivery.attempts += 1
    delivery.attempted_at, delivery.outcome, delivery.http_status = now, outcome, status
    if outcome == Outcome.ACCEPTED:
        step, delivery.due_at = "delivered", None
    elif delivery.attempts > len(RETRY_AFTER) or webhook.state != Webhook.State.ACTIVE:
        step, delivery.due_at = "abandoned", None
    else:
        step, delivery.due_at = "postponed", now + RETRY_AFTER[delivery.attempts - 1]
    DELIVERY.take(None, delivery, step)
    webhook.turn_at = now if status else now + REST
    webhook.save(update_fields=["turn_at"])
    dispatch_on_commit()


def _interrupt(delivery_id: UUID) -> None:
    _settle(delivery_id, Outcome.INTERRUPTED)


def _send(delivery_id: UUID, progress: jobs.Progress) -> None:
    delivery = Delivery.objects.select_related("webhook__partner").get(id=delivery_id)
    webhook = delivery.webhook
    if delivery.state != State.SENDING:
        return
    # It may have been removed while the job waited for a worker.
    if webhook.state != Webhook.State.ACTIVE or not webhook.partner.is_active:
        _interrupt(delivery_id)
        return
    headers = signed_headers(delivery)
    _settle(delivery_id, *post(webhook.url, delivery.body, headers, loopback=addresses.loopback_allowed()))


SEND = jobs.Kind(name="webhook.send", run=_send, give_up=_interrupt, long=False)
