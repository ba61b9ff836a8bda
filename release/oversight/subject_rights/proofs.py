"""A code that proves one credential to someone who has no account. It holds nothing but chance."""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import segno
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from accounts.people.models import User
from gateway.audit import log
from gateway.audit.models import Event
from gateway.crypto import sm3
from gateway.errors import Conflict, NotFound, Refusal
from gateway.journal import watching
from gateway.messages import Message
from gateway.web import rates
from release.access.listings.terms import check_shared
from release.access.subjects.models import Proof
from release.access.subjects.permissions import ME, Subject, check_speaks_for, registries_for, subject_for
from release.data.registries import records
from release.data.registries.models import CredentialType

LIFETIME, KEPT = timedelta(minutes=10), timedelta(days=30)
PER_DAY, MAX_OPENINGS = 50, 20
OPENED = "proof.opened"


@dataclass(frozen=True)
class Shown:
    """Enough to match with an identity card or a business licence."""

    credential: CredentialType
    name: str
    number_ending: str
    is_person: bool
    checked_at: datetime


def _check_holds(subject: Subject, kind: CredentialType) -> None:
    if kind.is_behind:
        records.check_answers(kind)
    today = timezone.localdate()
    held = records.held_by(kind, subject.number) if registries_for(subject).contains(kind) else ()
    if not any(row.holds_on(today) for row in held):
        raise Conflict("not_held", Message("This credential is not in force today."), field="credential")
    check_shared(kind)


@transaction.atomic
def make(*, actor: User, subject: Subject, kind: CredentialType) -> Proof:
    check_speaks_for(actor, subject)
    _check_holds(subject, kind)
    too_many = Message("You can make %(limit)s codes a day.", limit=PER_DAY)
    rates.take(f"proof:{subject.token}", rates.Limit(PER_DAY, rates.DAY, "rate_limited", too_many))
    code = secrets.token_urlsafe(18)
    proof = Proof.objects.create(
        subject=subject.token,
        maker=actor,
        organization=subject.organization,
        credential_type=kind,
        code=code,
        code_digest=sm3.hex_digest(code),
        expires_at=timezone.now() + LIFETIME,
    )
    log.record(actor, "proof.made", proof, subject=subject.token, credential=kind.slug)
    return proof


@transaction.atomic
def revoke(*, actor: User, subject: Subject, proof: Proof) -> None:
    check_speaks_for(actor, subject)
    if of(subject).filter(id=proof.id, revoked=False).update(revoked=True):
        log.record(actor, "proof.revoked", proof, subject=subject.token)
    proof.refresh_from_db()
    watching.changed(Proof, [proof])


def of(subject: Subject) -> QuerySet[Proof]:
    return Proof.objects.filter(subject=subject.token).select_related("credential_type")


def address(proof: Proof) -> str:
    return settings.PUBLIC_URL + reverse("open_proof", args=[proof.code])


def picture(proof: Proof) -> str:
    """As a data URI."""
    return segno.make_qr(address(proof), error="m").svg_data_uri(scale=7, light="#fff")


def _masked(name: str) -> str:
    """张*三, or *三: the rest is on the card that the bearer shows."""
    if len(name) < 3:
        return "*" + name[1:]
    return name[0] + "*" * (len(name) - 2) + name[-1]


def _holder(proof: Proof) -> Subject | None:
    """All is checked as it stands now, down to whether its maker still speaks for the subject."""
    try:
        subject = subject_for(proof.maker, str(proof.organization_id or ME))
        _check_holds(subject, proof.credential_type)
    except Refusal:
        return None
    return subject if subject.token == proof.subject else None


def state(proof: Proof) -> str:
    """`active` only if opening it now would prove the credential."""
    if proof.revoked:
        return "revoked"
    if proof.expires_at <= timezone.now():
        return "expired"
    openings = Event.objects.filter(subject=proof.subject, action=OPENED, target=f"proof:{proof.id}")
    if openings.count() >= MAX_OPENINGS:
        return "used_up"
    return "active" if _holder(proof) else "void"


def working(subject: Subject) -> list[Proof]:
    return [proof for proof in of(subject).filter(expires_at__gt=timezone.now()) if state(proof) == "active"]


def _vouch(proof: Proof) -> Shown | None:
    if state(proof) != "active" or (subject := _holder(proof)) is None:
        return None
    name = _masked(subject.name) if subject.is_person else subject.name
    return Shown(proof.credential_type, name, subject.number[-4:], subject.is_person, timezone.now())


def open_by(code: str) -> Shown:
    """Every failure looks the same, so a dead code tells nothing of its subject."""
    shown = None
    if (
        proof := Proof.objects.select_related("maker", "credential_type")
        .filter(code_digest=sm3.hex_digest(code))
        .first()
    ):
        # Each opening is a line on the subject's page, which a stranger must not be able to flood.
        too_many = Message("This code has been opened too often. Ask for a new one.")
        rates.take(f"proof:{proof.id}", rates.Limit(MAX_OPENINGS, rates.DAY, "rate_limited", too_many))
        shown = _vouch(proof)
        said: dict[str, Any] = {"credential": proof.credential_type.slug, "holds": True if shown else None}
        log.record(None, OPENED, proof, subject=proof.subject, **said)
    if shown is None:
        raise NotFound(
            "invalid_proof", Message("This code proves nothing now. Ask its bearer for a new one.")
        )
    return shown
