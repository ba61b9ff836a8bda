"""Who belongs where, and which roles reach them."""

from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from accounts.organizations.models import ANCESTORS, Appointment, Membership, Organization, OrgRole
from accounts.people.models import Standing, User
from gateway.errors import Forbidden
from gateway.messages import Message
from gateway.roles import Role


def reaching(organization: Organization) -> QuerySet[Appointment]:
    """The appointments in force there or above."""
    return Appointment.objects.in_force().filter(membership__organization__in=organization.lineage)


def roles_in(user: User, organization: Organization) -> frozenset[str]:
    return frozenset(reaching(organization).filter(membership__user=user).values_list("role", flat=True))


def holders_of(organization: Organization, role: str) -> QuerySet[User]:
    return User.objects.filter(id__in=reaching(organization).filter(role=role).values("membership__user"))


def with_units(tops: QuerySet[Organization]) -> QuerySet[Organization]:
    """These and everything below them. A small query for each level is quicker than one nested query."""
    found: set[UUID] = set()
    while level := set(tops.values_list("id", flat=True)) - found:
        found |= level
        tops = Organization.objects.filter(parent__in=level)
    return Organization.objects.filter(id__in=found)


def organizations_of(user: User, role: str | None = None) -> QuerySet[Organization]:
    """Those that the user is a member of; or, given a role, every one that their holding of it reaches."""
    if role is None:
        return Organization.objects.filter(
            membership__user=user, membership__user__is_active=True, membership__standing=Standing.VERIFIED
        )
    held = Appointment.objects.in_force().filter(membership__user=user, role=role)
    return with_units(Organization.objects.filter(id__in=held.values("membership__organization")))


def roots_of(user: User) -> set[Organization]:
    return {organization.root for organization in organizations_of(user).select_related(ANCESTORS)}


def acting_for(user: User, organization_id: UUID | str) -> Organization:
    try:
        return organizations_of(user).select_related(ANCESTORS).get(id=organization_id)
    except (Organization.DoesNotExist, ValidationError):
        raise Forbidden(
            "not_a_member", Message("You are not a member of that organization."), field="organization"
        ) from None


def require_org_role(user: User, organization: Organization, role: str) -> None:
    if role not in roles_in(user, organization):
        raise Forbidden(
            "role_required", Message("This needs the role: %(roles)s.", roles=str(OrgRole(role).label))
        )


def check_verified(user: User) -> None:
    if not user.is_verified:
        raise Forbidden(
            "not_verified", Message("Have your identity verified before joining an organization.")
        )


def open_units() -> QuerySet[Organization]:
    """Organizations and units that can be joined."""
    return Organization.objects.filter(standing=Standing.VERIFIED, dissolved_at=None).select_related(
        ANCESTORS
    )


def live_memberships() -> QuerySet[Membership]:
    return Membership.objects.filter(standing=Standing.VERIFIED)


def principals() -> QuerySet[Appointment]:
    """Administrators in their own right. Only they count against having none, since the others lapse."""
    return Appointment.objects.in_force().filter(role=OrgRole.ADMIN, source=None)


def in_care() -> QuerySet[Organization]:
    """Those that the department looks after, because every principal's account has been disabled."""
    disabled = Appointment.objects.filter(role=OrgRole.ADMIN, source=None, membership__user__is_active=False)
    still_led = principals().filter(membership__organization=OuterRef("id"))
    return Organization.objects.filter(~Exists(still_led), id__in=disabled.values("membership__organization"))


def is_in_care(organization: Organization) -> bool:
    """The same question of one, without looking at the others."""
    held = Appointment.objects.filter(membership__organization=organization, role=OrgRole.ADMIN, source=None)
    enabled = set(held.values_list("membership__user__is_active", flat=True))
    return organization.parent_id is None and enabled == {False}


def is_caretaker(user: User, organization: Organization) -> bool:
    return Role.ADMIN in user.roles and is_in_care(organization)


def visible_unit(user: User, organization_id: UUID) -> Organization:
    """A member of any unit sees the whole tree. To anyone else it does not exist."""
    if unit := open_units().filter(id=organization_id).first():
        in_tree = any(own.root == unit.root for own in organizations_of(user).select_related(ANCESTORS))
        if in_tree or is_caretaker(user, unit):
            return unit
    raise Http404


def sees_members(user: User, organization: Organization) -> bool:
    return OrgRole.ADMIN in roles_in(user, organization) or is_caretaker(user, organization)


def visible_membership(user: User, membership_id: UUID) -> Membership:
    found = live_memberships().select_related("user", f"organization__{ANCESTORS}")
    membership = get_object_or_404(found, id=membership_id)
    if membership.user != user and not sees_members(user, membership.organization):
        raise Http404
    return membership


def has_left(user_id: UUID | str, organization: Organization) -> bool:
    """They belonged to it, and no longer do."""
    held = Membership.objects.filter(user__id=user_id, organization=organization)
    standings = set(held.values_list("standing", flat=True))
    return Membership.State.ENDED in standings and Standing.VERIFIED not in standings


def since_leaving(user: User, organization: Organization) -> list[tuple[StrOrPromise, StrOrPromise]]:
    """For the page of a request that once made the user a member."""
    left = organization.standing == Standing.VERIFIED and has_left(user.id, organization)
    return [(_("Since then"), _("This person no longer belongs to the organization."))] if left else []
