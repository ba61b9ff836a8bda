from django.utils.translation import gettext_lazy as _

from accounts.organizations.models import Organization, OrgRole
from gateway.audit.wording import column_of

AREAS = [(200, "organization", _("Organizations"))]
ACTIONS = {
    "organization.claimed": _("Organization registered"),
    "organization.entered": _("Organization entered by staff"),
    "organization.vouched_for": _("Legal representative vouched for"),
    "organization.unit_added": _("Unit added"),
    "organization.unit_renamed": _("Unit renamed"),
    "organization.unit_dissolved": _("Unit dissolved"),
    "organization.join_requested": _("Asked to join an organization"),
    "organization.invited": _("Invitation sent"),
    "organization.invitation_accepted": _("Invitation accepted"),
    "organization.invitation_declined": _("Invitation declined"),
    "organization.invitation_cancelled": _("Invitation taken back"),
    "organization.member_admitted": _("Member admitted"),
    "organization.membership_ended": _("Membership ended"),
    "organization.role_delegated": _("Role delegated"),
    "organization.role_withdrawn": _("Role in an organization withdrawn"),
    "organization.role_lapsed": _("Delegated role lapsed"),
    "organization.principal_appointed": _("Principal administrator appointed"),
    "organization.successor_proposed": _("Successor proposed"),
}
DETAILS = {"member": _("Member"), "invitation": _("Invitation number"), "parent": _("Parent unit")}
VALUES = {
    "organization:role": OrgRole.choices,
    "parent": column_of(Organization, "name"),
    "job:kind": {"invitation": _("Sending an invitation")},
}
OBJECTS = {
    "organization": _("Organization"),
    "membership": _("Membership"),
    "appointment": _("Delegated role"),
    "joinrequest": _("Request to join"),
    "invitation": _("Invitation"),
}
NAMES = {"organization": column_of(Organization, "name")}
