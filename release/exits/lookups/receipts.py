"""A receipt names a lookup's audit row and signs what it said, so neither can change unnoticed."""

import hmac
import json
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from itertools import starmap
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from accounts.membership.actions import represented_by
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway import identifiers, keys
from gateway.audit import log
from gateway.audit.actions import EARLIEST
from gateway.audit.models import Event
from gateway.crypto import sm3
from gateway.crypto.keyring import Key, Purpose
from gateway.errors import NotFound, blaming
from gateway.messages import Message
from gateway.roles import Role
from release.access.grants.models import Disclosure, Grant
from release.data.registries import records
from release.data.registries.models import CredentialType
from release.exits.lookups.models import Receipt

_FORM = re.compile(r"r1\.[0-9a-f]{8}\.([0-9a-f]{32})\.[0-9a-f]{32}")
# Details that are signed only where the row has them.
_OPTIONAL = ("request_number", "certificate")


def _said(detail: Mapping[str, Any]) -> dict[str, Any]:
    return {name: detail.get(name) for name in ("credential", "purpose", "as_of", "holds")}


def signed(key: Key, common: Event, rows: Sequence[tuple[str, str, Mapping[str, Any]]]) -> list[str]:
    """Receipts for audit rows that differ from `common` only in their reference, subject and detail."""
    second, asker = int(common.at.timestamp()), [common.actor_name, common.end_department, common.target]

    def facts(reference: str, subject: str, detail: Mapping[str, Any]) -> bytes:
        always = [reference, second, common.actor_id, subject, _said(detail), *asker, detail.get("disclosed")]
        return json.dumps(always + [[name, detail[name]] for name in _OPTIONAL if name in detail]).encode()

    macs = sm3.hmac_each(key.secret, starmap(facts, rows))
    return [f"r1.{key.id}.{row[0]}.{mac[:16].hex()}" for row, mac in zip(rows, macs, strict=True)]


def _vouches_for(text: str, event: Event) -> bool:
    row = event.reference.hex, event.subject, event.detail
    candidates = (signed(key, event, [row])[0].encode() for key in keys.ring().keys[Purpose.RECEIPTS])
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
    disclosed = event.detail.get("disclosed") or ()
    asked = {
        "request_number": event.detail.get("request_number"),
        "name_checked": Disclosure.NAME_CHECK in disclosed,
        "by_certificate": Disclosure.BY_CERTIFICATE in disclosed,
    }
    return _said(event.detail) | asker | asked | {"answered_at": event.at, "receipt": receipt.text}


def search(
    *,
    actor: User | Partner,
    credential: str = "",
    request_number: str = "",
    since: date | None = None,
    until: date | None = None,
) -> QuerySet[Receipt]:
    """Newest first: a partner's own, or those of the systems of the organizations that a person acts for."""
    found, zone = kept_by(actor).select_related("event"), timezone.get_current_timezone()
    if credential:
        found = found.filter(event__detail__credential=credential.lower())
    if request_number:
        found = found.filter(request_number=request_number).exclude(request_number="")
    if since:
        found = found.filter(event__at__gte=datetime.combine(max(since, EARLIEST), time.min, zone))
    if until:
        found = found.filter(event__at__lte=datetime.combine(until, time.max, zone))
    if found.exists():  # Anyone may ask, and must not fill the log by it.
        log.record(actor, "lookup.receipts_listed")
    return found.order_by("-event_id")


def certificate_token(number: str) -> str:
    """What the log keeps of a certificate number. No subject's number has small letters."""
    return keys.subject_token(f"{records.CERTIFICATE}:{number}")


def _is_about(actor: User | Partner, event: Event, subject: dict[str, str]) -> bool | None:
    by_certificate = "certificate" in event.detail
    kind = CredentialType.objects.get(slug=event.detail["credential"])
    type = subject.get("type") or (records.CERTIFICATE if by_certificate else kind.subject_type)
    if type == records.CERTIFICATE:
        return certificate_token(records.plain_number(subject["id"])) == event.detail.get("certificate")
    with blaming("subject"):
        token = keys.subject_token(identifiers.normalize(type, subject["id"]))
    # Or whoever knows a certificate's number could find its holder's by guessing.
    return None if by_certificate and Role.AUDITOR not in actor.roles else token == event.subject


def check(*, actor: User | Partner, receipt: str, subject: dict[str, str] | None = None) -> dict[str, Any]:
    """For the partner who was given it, those who act for its organization, and auditors."""
    visible = Receipt.objects.all() if Role.AUDITOR in actor.roles else kept_by(actor)
    form = _FORM.fullmatch(receipt)
    kept = visible.select_related("event").filter(event__reference=form[1]).first() if form else None
    if kept is None or not _vouches_for(receipt, kept.event):
        raise NotFound(
            "unknown_receipt", Message("This receipt matches no lookup that you may see."), field="receipt"
        )
    matches = _is_about(actor, kept.event, subject) if subject else None
    log.record(actor, "lookup.receipt_checked", kept.event)
    return facts(kept) | {"subject_matches": matches}
