from typing import Any
from uuid import uuid4

from django.db.models import QuerySet
from django.db.models.signals import m2m_changed
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.home.sections import Section
from accounts.partner_admin import actions, platforms, views
from accounts.partners.models import MessageSeed, Partner
from gateway.journal import watching
from gateway.journal.rules import Rule, Values, only_losses, revive
from gateway.manifests import Receiver
from gateway.policies import Exempt, ReplayStep, Stage, Why
from gateway.web.envelopes import Protection
from gateway.web.navigation import MenuItem

Holder = Partner.secret_holders.through
_SECRET = ("secret_digest", "secret_serial", "old_secret_digest", "overlap_ends_at", "secret_on_hold")


def _partner(rows: QuerySet[Partner], key: Values, values: Values) -> object:
    # An approval that waits for an earlier secret must not let this one through.
    for partner in rows.exclude(secret_digest=values["secret_digest"]) if "secret_digest" in values else ():
        approvals.withdraw(partner)
    stricter = [Protection.SIGNED, Protection.ENCRYPTED]
    return only_losses(relay=[Partner.Relay.NO], protection=stricter)(rows, key, values)


def _note_holders(instance: Partner, action: str, pk_set: set[Any], **_: object) -> None:
    """Whoever has seen a secret must not approve that system's requests."""
    if action == "post_add":
        watching.changed(Holder, Holder.objects.filter(partner=instance, user__in=pk_set))


MANIFEST = [
    actions.NEW_SECRET,
    platforms.PLATFORM,
    Section(70, "partner_admin/own_section.html", views.own_section),
    MenuItem(60, "partners", _("Partners")),
    Rule(Partner, (*_SECRET, "is_active", "allowed_networks", "relay", "protection"), apply=_partner),
    Rule(Holder, key=("partner_id", "user_id"), apply=revive),
    Receiver(m2m_changed, _note_holders, Holder),
    ReplayStep(Stage.LOG_OUT, lambda _: Partner.objects.update(stamp=uuid4())),
    Exempt(MessageSeed, replay=Why.NO_RIGHT),
    Exempt(Partner, MessageSeed, erasure=Why.NO_SUBJECT, retention=Why.RECORD, reconciliation=Why.NO_RESULT),
]
