"""What a business system learns of a person, and the person's own view of that."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from accounts.organizations.models import Organization
from accounts.organizations.permissions import roles_in
from accounts.partners.models import Partner
from accounts.people.models import User
from accounts.sso.models import Scope
from gateway import keys
from gateway.audit import log
from gateway.audit.models import Event

SIGNED_IN, READ = "entrance.signed_in", "entrance.person_read"


def record(partner: Partner, action: str, user: User, *, scopes: list[str]) -> None:
    # Staff have no ID number, and are found by their account.
    subject = keys.subject_token(user.id_number or user.actor_id)
    organization = user.acting_for.full_name if user.acting_for and Scope.ORGANIZATION in scopes else ""
    log.record(partner, action, user, subject=subject, scopes=scopes, organization_name=organization)


def about(user: User) -> QuerySet[Event]:
    subjects = keys.subject_tokens(filter(None, [user.id_number, user.actor_id]))
    return Event.objects.filter(
        subject__in=subjects, action__in=[SIGNED_IN, READ], target=log.name_of(user)
    ).order_by("-id")


def _organization(user: User, organization: Organization) -> dict[str, Any]:
    return {
        "id": organization.id,
        "name": organization.name,
        "full_name": organization.full_name,
        "credit_code": organization.root.credit_code,
        "roles": sorted(roles_in(user, organization)),
    }


@transaction.atomic
def disclose(*, actor: Partner, user: User, scopes: list[str]) -> dict[str, Any]:
    """As things stand now, not as they stood at the sign-in. No scope gives an ID number."""
    record(actor, READ, user, scopes=[scope for scope in scopes if scope != Scope.REQUESTS])
    claims: dict[str, Any] = {"sub": user.actor_id}
    if Scope.PROFILE in scopes:
        claims |= {"name": user.name, "preferred_username": user.username}
    if Scope.CONTACT in scopes:
        claims |= {"phone_number": user.phone or None, "email": user.email or None}
    if Scope.ORGANIZATION in scopes:
        claims["organization"] = _organization(user, user.acting_for) if user.acting_for else None
    if Scope.STAFF in scopes:
        # A role granted after a sign-in by password alone must not count before its second factor does.
        claims["staff_roles"] = sorted(user.roles) if user.has_factor or not user.must_have_factor else []
    return claims
