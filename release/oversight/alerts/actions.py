"""Raising and acknowledging alerts."""

from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.urls import reverse
from django.utils import timezone

from accounts.people.models import User
from gateway import mail
from gateway.audit import log
from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from gateway.roles import Actor, Role, require_role
from release.oversight.alerts.models import Alert

# What the watchers look back over.
WINDOW = timedelta(days=1)
# How long an acknowledgement holds, unless the cause doubles. Some callers' work is mostly "no" every day.
QUIET = {Alert.Kind.MOSTLY_NO: timedelta(days=30), Alert.Kind.MALFORMED: timedelta(days=7)}


def _is_known(kind: Alert.Kind, about: str, size: int, messages: list[dict]) -> bool:
    same = Alert.objects.filter(kind=kind, about=about)
    if kind == Alert.Kind.VERIFICATION:
        # Damage to the log never heals, but any further damage is news.
        return any(alert.messages == messages for alert in same.filter(size=size))
    return same.filter(
        acknowledged_at__gt=timezone.now() - QUIET.get(kind, WINDOW), size__gt=size // 2
    ).exists()


def _tell_auditors(alert: Alert) -> None:
    subject = Message("An alert awaits you: %(kind)s", kind=Alert.Kind(alert.kind).label)
    link = settings.PUBLIC_URL + reverse("alert", args=[alert.id])
    body = Message("%(subject)s\n\nLog in to read more: %(link)s", subject=subject, link=link)
    for auditor in User.objects.filter(held_roles__role=Role.AUDITOR, is_active=True):
        mail.send(auditor, subject, body)


@transaction.atomic
def raise_alert(
    kind: Alert.Kind, about: str, *, size: int, messages: Sequence[Message], name: str = ""
) -> None:
    """While one is open for the same cause, that one shows the worst seen."""
    stored = [message.to_json() for message in messages]
    cause = {"kind": kind, "about": about, "acknowledged_at": None}
    if Alert.objects.filter(**cause).update(seen_at=timezone.now()):
        Alert.objects.filter(**cause, size__lte=size).update(size=size, messages=stored)
    elif not _is_known(kind, about, size, stored):
        alert, is_new = Alert.objects.get_or_create(
            **cause, defaults={"name": name, "size": size, "messages": stored}
        )
        if is_new:
            log.record(None, "alert.raised", alert, kind=kind, about=about, size=size)
            _tell_auditors(alert)


def visible(actor: Actor) -> QuerySet[Alert]:
    """Open ones first."""
    require_role(actor, Role.AUDITOR)
    order = F("acknowledged_at").desc(nulls_first=True)
    return Alert.objects.select_related("acknowledged_by").order_by(order, "-raised_at")


@transaction.atomic
def acknowledge(*, actor: User, alert: Alert, note: str) -> None:
    require_role(actor, Role.AUDITOR)
    if not (note := note.strip()):
        raise Invalid("note_required", Message("Say what you found."), field="note")
    log.check_no_id_number(note, field="note")
    if not Alert.objects.filter(id=alert.id, acknowledged_at=None).update(
        acknowledged_at=timezone.now(), acknowledged_by=actor, note=note
    ):
        raise Conflict("already_acknowledged", Message("This alert has been acknowledged already."))
    log.record(actor, "alert.acknowledged", alert, kind=alert.kind, note=note)
    alert.refresh_from_db()
