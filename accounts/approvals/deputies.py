"""Who may name a stand-in, and who may be one. No organization means the department's approvers."""

from accounts.organizations.models import ANCESTORS, Appointment, Organization, OrgRole
from accounts.organizations.permissions import roots_of
from accounts.people.models import User
from gateway.roles import ADMINISTRATORS, Role

DECIDING_ORG_ROLES = (OrgRole.ADMIN, OrgRole.APPROVER)
# An approver's power is lent only within the staff, and never to one of the three administrators.
DEPUTY_ROLES = frozenset({Role.STEWARD, Role.APPROVER})


def places_of(user: User) -> list[Organization]:
    """The organizations in whose trees the user decides something in their own name."""
    held = Appointment.objects.in_force().filter(membership__user=user, role__in=DECIDING_ORG_ROLES)
    places = Organization.objects.filter(id__in=held.values("membership__organization"))
    return sorted({place.root for place in places.select_related(ANCESTORS)}, key=str)


def has_power_to_lend(principal: User, organization: Organization | None) -> bool:
    if organization:
        return organization in places_of(principal)
    return principal.is_active and Role.APPROVER in principal.roles


def may_deputize(deputy: User, organization: Organization | None) -> bool:
    if organization:
        return deputy.is_verified and organization in roots_of(deputy)
    return deputy.is_active and bool(deputy.roles & DEPUTY_ROLES) and deputy.roles.isdisjoint(ADMINISTRATORS)
