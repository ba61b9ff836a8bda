import secrets
from dataclasses import replace

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind
from accounts.partners.models import Partner, check_may_read
from accounts.people.models import User
from gateway import addresses
from gateway.audit import log
from gateway.errors import Conflict
from gateway.messages import Message
from gateway.roles import Role
from gateway.web import rates
from gateway.workflow import Transition, Workflow, lock
from release.oversight.webhooks.delivering import DELIVERY, dispatch_on_commit
from release.oversight.webhooks.models import Delivery, EventType, Webhook
from release.oversight.webhooks.permissions import check_may_manage, check_may_remove

MAX_ADDRESSES = 5
REGISTRATIONS_A_DAY, SENDS_AN_HOUR = 30, 120
State = Webhook.State
WORKFLOW = Workflow(
    "webhook.",
    {
        "allowed": Transition([State.REQUESTED], State.ACTIVE, logged=False),
        "rejected": Transition([State.REQUESTED], State.REJECTED, logged=False),
        "secret_replaced": Transition(Webhook.OPEN),
        "sent_by_hand": Transition([State.ACTIVE], logged=False),
        "removed": Transition(Webhook.OPEN, State.REMOVED),
    },
)


def _new_secret() -> str:
    return f"whsec_{secrets.token_urlsafe(32)}"


def _decision_for(actor: User | Partner, partner: Partner) -> Kind:
    """Often the only administrator made the system, has had its secret, and so may not decide for it."""
    interested = {actor.actor_id, partner.actor_id}
    admins = User.objects.filter(is_active=True, held_roles__role=Role.ADMIN)
    return (
        ALLOW if any(interested.isdisjoint(approvals.own_ids(admin)) for admin in admins) else ALLOW_INSTEAD
    )


@transaction.atomic
def register(*, actor: User | Partner, partner: Partner, url: str) -> Webhook:
    """Show its `secret` this once. Nothing is sent until another person allows the address."""
    check_may_manage(actor, partner)
    check_may_read(partner)
    addresses.check_url(url, loopback=addresses.loopback_allowed())
    Partner.objects.select_for_update(no_key=True).get(id=partner.id)
    registered = Webhook.objects.filter(partner=partner, state__in=Webhook.OPEN).values_list("url", flat=True)
    if url in registered:
        raise Conflict("address_registered", Message("This address is already registered."), field="url")
    if len(registered) >= MAX_ADDRESSES:
        message = Message("A system has at most %(limit)s addresses. Remove one first.", limit=MAX_ADDRESSES)
        raise Conflict("too_many_addresses", message, field="url")
    too_many = Message("A system may register %(limit)s addresses a day.", limit=REGISTRATIONS_A_DAY)
    key = f"webhooks:{partner.id}"
    rates.take(key, rates.Limit(REGISTRATIONS_A_DAY, rates.DAY, "quota_exceeded", too_many))
    webhook = Webhook.objects.create(partner=partner, url=url, secret=_new_secret())
    log.record(actor, "webhook.requested", webhook, partner=partner.actor_id)
    kind = _decision_for(actor, partner)
    approvals.submit(kind, webhook, requester=actor, beneficiary=partner, summary=str(webhook))
    return webhook


@transaction.atomic
def replace_secret(*, actor: User | Partner, webhook: Webhook) -> str:
    """Every later attempt is signed with the new one, retries included."""
    check_may_manage(actor, webhook.partner)
    lock(webhook)
    webhook.secret = _new_secret()
    WORKFLOW.take(actor, webhook, "secret_replaced")
    return webhook.secret


@transaction.atomic
def remove(*, actor: User | Partner, webhook: Webhook) -> None:
    check_may_remove(actor, webhook)
    lock(webhook)
    WORKFLOW.take(actor, webhook, "removed")
    approvals.withdraw(webhook)
    DELIVERY.update(webhook.deliveries.all(), "cancelled", due_at=None)


def _send_by_hand(actor: User | Partner, webhook: Webhook) -> None:
    """Whoever asks has probably repaired the receiver, so the pause after its last failure ends."""
    check_may_manage(actor, webhook.partner)
    WORKFLOW.begin(webhook, "sent_by_hand")
    too_many = Message("A system may ask for %(limit)s tests and redeliveries an hour.", limit=SENDS_AN_HOUR)
    key = f"webhooks:{webhook.partner_id}"
    rates.take(key, rates.Limit(SENDS_AN_HOUR, rates.HOUR, "rate_limited", too_many))
    webhook.turn_at = min(webhook.turn_at, timezone.now())
    webhook.save(update_fields=["turn_at"])
    dispatch_on_commit()


@transaction.atomic
def send_test(*, actor: User | Partner, webhook: Webhook) -> Delivery:
    _send_by_hand(actor, webhook)
    log.record(actor, "webhook.tested", webhook)
    return webhook.deliveries.create(type=EventType.TEST, object_id=webhook.id, object_state=webhook.state)


@transaction.atomic
def redeliver(*, actor: User | Partner, delivery: Delivery) -> None:
    """Sends it now, under the same id, with all its retries anew."""
    _send_by_hand(actor, delivery.webhook)
    DELIVERY.move(delivery, "requeued", attempts=0, due_at=timezone.now())
    log.record(actor, "webhook.redelivery_requested", delivery.webhook, event=delivery.id)
    delivery.refresh_from_db()


def _facts(webhook: Webhook) -> Facts:
    in_clear = not webhook.url.lower().startswith("https:")
    return [
        (_("Partner system"), webhook.partner.name),
        (_("Organization"), webhook.partner.organization.name),
        (_("Receiving address"), webhook.url),
        (_("Encryption"), in_clear and _("None. Events are signed, but can be read on the way.")),
    ]


ALLOW = Kind(
    name="webhook",
    title=_("Allow a webhook address"),
    advice=_(
        "The gateway will call this address from inside its own network. "
        "Check that it belongs to the partner, and is none of the department's own services."
    ),
    role=Role.ADMIN,
    model=Webhook,
    facts=_facts,
    approve=lambda actor, webhook: WORKFLOW.move(webhook, "allowed"),
    reject=lambda actor, webhook, reason: WORKFLOW.move(webhook, "rejected", reason=reason),
)
ALLOW_INSTEAD = replace(ALLOW, name="webhook_by_security", role=Role.SECURITY)
