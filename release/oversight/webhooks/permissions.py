from django.db.models import QuerySet

from accounts.partner_admin import actions as partners
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.errors import Forbidden
from gateway.messages import Message
from gateway.roles import Role
from release.oversight.webhooks.models import Webhook


def visible_webhooks(actor: User | Partner) -> QuerySet[Webhook]:
    webhooks = Webhook.objects.select_related("partner__organization").defer("secret")
    if isinstance(actor, Partner):
        # A platform's addresses hear of all its departments, so none of them may see those.
        return webhooks.none() if actor.end_department else webhooks.filter(partner=actor)
    if Role.SECURITY in actor.roles:
        return webhooks
    return webhooks.filter(partner__in=partners.managed_by(actor))


def check_may_manage(actor: User | Partner, partner: Partner) -> None:
    if isinstance(actor, User):
        partners.check_manages(actor, partner.organization)
    elif actor != partner or actor.end_department:
        message = Message("A system manages only its own webhooks, and not in a call that it relays.")
        raise Forbidden("forbidden", message)


def check_may_remove(actor: User | Partner, webhook: Webhook) -> None:
    if Role.SECURITY not in actor.roles:
        check_may_manage(actor, webhook.partner)
