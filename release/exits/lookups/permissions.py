"""Under which grant a caller may look up. It is read anew for each round of lookups."""

from datetime import date
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.errors import Forbidden
from gateway.messages import Message
from gateway.prepared import Prepared
from release.access.grants.models import Grant
from release.access.grants.permissions import in_force_on, may_use_grants
from release.access.listings.terms import check_shared, not_shared_by
from release.data.registries.actions import credential_type_named
from release.tables.words import fold

ZONE = timezone.get_default_timezone()


def today() -> date:
    return timezone.localdate(timezone=ZONE)


def _held(partner_id: UUID, end_department: str, slug: str, day: date) -> QuerySet[Grant]:
    """The newest first: it was applied for to change the terms of the one before."""
    held = in_force_on(day).filter(partner=partner_id, end_department=end_department)
    return held.filter(credential_type__slug=slug).order_by("-created_at")


_usable = Prepared(
    Grant,
    lambda *whose: _held(*whose).exclude(Exists(not_shared_by(credential_type=OuterRef("credential_type")))),
    related=["credential_type"],
    defer=[
        *("created_at", "kind", "state", "reason", "basis", "scenario", "use_scope", "sharing_method"),
        *("head_agreed", "platform_number", "end_department_name", "starts_on", "expires_on", "revision"),
        *("sharing_class", "submitted_on", "reply_days", "budget", "regions"),
    ],
)


def usable_grants(actor: User | Partner, credential: str) -> list[Grant]:
    """Refuses if there is none."""
    if isinstance(actor, Partner) and may_use_grants(actor):
        whose = actor.id, actor.end_department, credential.lower(), today()
        if grants := _usable(*whose):
            return grants
        if _held(*whose).exists():
            check_shared(credential_type_named(credential))
    raise Forbidden("no_grant", Message("You have no grant in force for this credential."))


def grant_for(actor: User | Partner, credential: str, purpose: str) -> Grant:
    for grant in usable_grants(actor, credential):
        if grant.purpose == purpose or fold(grant.purpose) == fold(purpose):
            return grant
    message = Message("Your grant for this credential is for another purpose.")
    raise Forbidden("purpose_not_granted", message, field="purpose")
