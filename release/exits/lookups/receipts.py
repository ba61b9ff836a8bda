"""A receipt names a lookup's audit row and signs what it said, so neither can change unnoticed."""

import hmac
import json
import re
from datetime import date, datetime, time
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from accounts.membership.actions import represented_by
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway import identifiers, keys, statements
from gateway.audit import log
from gateway.audit.actions import EARLIEST
from gateway.audit.models import Event
from gateway.crypto import sm3
from gateway.crypto.keyring import Key, Purpose
from gateway.errors import NotFound, blaming
from gateway.messages import Message
from gateway.roles import Role
from release.access.grants.models import Grant
from release.data.registries.models import CredentialType
from release.exits.lookups.models import Receipt

_FORM = re.compile(r"r1\.[0-9a-f]{8}\.([0-9a-f]{32})\.[0-9a-f]{32}")


def _said(event: Event) -> dict[str, Any]:
    return {name: event.detail.get(name) for name in ("credential", "purpose", "as_of", "holds")}


def _signed(event: Event, key: Key) -> str:
    facts = [event.reference.hex, int(event.at.timestamp()), event.actor_id, event.subject, _said(event)]
    facts += [event.actor_name, event.end_department, event.target, event.detail.get("disclosed")]
    mac = sm3.hmac(key.secret, json.dumps(facts).encode())[:16].hex()
    return f"r1.{key.id}.{event.reference.hex}.{mac}"


def issue(grant: Grant, event: Event) -> str:
    """Writes the audit row with its receipt."""
    text = _signed(event, keys.ring().current(Purpose.RECEIPTS))
    receipt = Receipt(partner_id=grant.partner_id, end_department=grant.end_department, text=text)
    statements.create_pair(event, receipt)
    return text


def _vouches_for(text: str, event: Event) -> bool:
    candidates = (_signed(event, key).encode() for key in keys.ring().keys[Purpose.RECEIPTS])
    return any(hmac.compare_digest(text.encode(), each) for each in candidates)


def is_whole(receipt: Receipt) -> bool:
    """Whether its audit row still says what it said when the receipt was issued."""
    return _vouches_for(receipt.text, receipt.event)


def kept_by(actor: User | Partner) -> QuerySet[Receipt]:
    """Administrators can manage any system, but its answers are not theirs to read."""
    if isinstance(actor, Partner):
        return Receipt.objects.filter(**Grant.by(actor))
    return Receipt.objects.filter(partner__organization__in=represented_by(actor))


def facts(receipt: Receipt) -> dict[str, Any]:
    event = receipt.event
    asker = {"asked_by": event.actor_name, "end_department": event.end_department or None}
    return _said(event) | asker | {"answered_at": event.at, "receipt": receipt.text}


def search(
    *, actor: User | Partner, credential: str = "", since: date | None = None, until: date | None = None
) -> QuerySet[Receipt]:
    """Newest first: a partner's own, or those of the systems of the organizations that a person acts for."""
    found, zone = kept_by(actor).select_related("event"), timezone.get_current_timezone()
    if credential:
        found = found.filter(event__detail__credential=credential.lower())
    if since:
        found = found.filter(event__at__gte=datetime.combine(max(since, EARLIEST), time.min, zone))
    if until:
        found = found.filter(event__at__lte=datetime.combine(until, time.max, zone))
    if found.exists():  # Anyone may ask, and must not fill the log by it.
        log.record(actor, "lookup.receipts_listed")
    return found.order_by("-event_id")


def check(*, actor: User | Partner, receipt: str, subject: dict[str, str] | None = None) -> dict[str, Any]:
    """For the partner who was given it, those who act for its organization, and auditors."""
    visible = Receipt.objects.all() if Role.AUDITOR in actor.roles else kept_by(actor)
    form = _FORM.fullmatch(receipt)
    kept = visible.select_related("event").filter(event__reference=form[1]).first() if form else None
    if kept is None or not _vouches_for(receipt, kept.event):
        raise NotFound(
            "unknown_receipt", Message("This receipt matches no lookup that you may see."), field="receipt"
        )
    event, matches = kept.event, None
    if subject:
        asked_of = CredentialType.objects.filter(slug=event.detail["credential"])
        with blaming("subject"):
            number = identifiers.normalize(subject.get("type") or asked_of.get().subject_type, subject["id"])
        matches = keys.subject_token(number) == event.subject
    log.record(actor, "lookup.receipt_checked", event)
    return facts(kept) | {"subject_matches": matches}
