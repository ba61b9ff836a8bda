"""Exchange platforms, which call on behalf of other departments and say which."""

from django.db import transaction
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Kind
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.workflow import Transition, Workflow, lock

Relay = Partner.Relay
WORKFLOW = Workflow(
    "partner.platform_",
    {
        "proposed": Transition(
            [Relay.NO], Relay.PROPOSED, Message("This system is already marked as an exchange platform.")
        ),
        "confirmed": Transition([Relay.PROPOSED], Relay.CONFIRMED),
        "rejected": Transition([Relay.PROPOSED], Relay.NO, logged=False),
        "unmarked": Transition(
            [Relay.PROPOSED, Relay.CONFIRMED],
            Relay.NO,
            Message("This system is not marked as an exchange platform."),
        ),
    },
    field="relay",
)


@transaction.atomic
def propose_platform(*, actor: User, partner: Partner) -> None:
    """The gateway takes a platform's word for who is asking, so a second person agrees."""
    require_role(actor, Role.ADMIN)
    lock(partner)
    WORKFLOW.take(actor, partner, "proposed")
    approvals.submit(PLATFORM, partner, requester=actor, beneficiary=partner, summary=partner.name)


@transaction.atomic
def unmark_platform(*, actor: User, partner: Partner) -> None:
    """Its end departments' grants stay on record, and none of them works."""
    require_role(actor, Role.ADMIN)
    lock(partner)
    WORKFLOW.take(actor, partner, "unmarked")
    approvals.withdraw(partner, PLATFORM)


PLATFORM = Kind(
    name="exchange_platform",
    title=_("Confirm an exchange platform"),
    advice=_(
        "Check that this is the official exchange platform. It may then call in any department's name, "
        "and its word for who is asking is believed."
    ),
    role=Role.SECURITY,
    model=Partner,
    facts=lambda partner: [
        (_("Partner system"), partner.name),
        (_("Organization"), partner.organization.name),
        (_("Credit code"), partner.organization.credit_code),
    ],
    approve=lambda actor, partner: WORKFLOW.take(actor, partner, "confirmed"),
    reject=lambda actor, partner, reason: WORKFLOW.move(partner, "rejected"),
)
