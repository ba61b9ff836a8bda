"""Exchange platforms, which call on behalf of other departments and say which."""

from django.db import transaction
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Kind
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict
from gateway.messages import Message
from gateway.roles import Role, require_role


@transaction.atomic
def propose_platform(*, actor: User, partner: Partner) -> None:
    """The gateway takes a platform's word for who is asking, so a second person agrees."""
    require_role(actor, Role.ADMIN)
    partner.refresh_from_db(from_queryset=Partner.objects.select_for_update())
    if partner.relay != Partner.Relay.NO:
        raise Conflict("wrong_state", Message("This system is already marked as an exchange platform."))
    _set_relay(partner, Partner.Relay.PROPOSED)
    approvals.submit(PLATFORM, partner, requester=actor, beneficiary=partner, summary=partner.name)
    log.record(actor, "partner.platform_proposed", partner)


@transaction.atomic
def unmark_platform(*, actor: User, partner: Partner) -> None:
    """Its end departments' grants stay on record, and none of them works."""
    require_role(actor, Role.ADMIN)
    partner.refresh_from_db(from_queryset=Partner.objects.select_for_update())
    if partner.relay == Partner.Relay.NO:
        raise Conflict("wrong_state", Message("This system is not marked as an exchange platform."))
    approvals.withdraw(partner, PLATFORM)
    _set_relay(partner, Partner.Relay.NO)
    log.record(actor, "partner.platform_unmarked", partner)


def _set_relay(partner: Partner, relay: Partner.Relay) -> None:
    partner.relay = relay
    partner.save(update_fields=["relay"])


def _confirm(actor: User, partner: Partner) -> None:
    _set_relay(partner, Partner.Relay.CONFIRMED)
    log.record(actor, "partner.platform_confirmed", partner)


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
    approve=_confirm,
    reject=lambda actor, partner, reason: _set_relay(partner, Partner.Relay.NO),
)
