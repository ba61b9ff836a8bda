from django.utils.translation import gettext_lazy as _

from accounts.sso.models import Scope

ACTIONS = {
    "entrance.proposed": _("Business system proposed"),
    "entrance.confirmed": _("Business system confirmed"),
    "entrance.ended": _("Business system's registration ended"),
    "entrance.allowed": _("Business system allowed"),
    "entrance.disconnected": _("Business system disconnected"),
    "entrance.signed_in": _("Signed in to a business system"),
    "entrance.person_read": _("Account details read by a business system"),
    "entrance.code_reused": _("Sign-in code used twice"),
    "entrance.request_submitted": _("Request submitted by a business system"),
    "entrance.request_amended": _("Request changed by a business system"),
    "entrance.request_withdrawn": _("Request withdrawn by a business system"),
}
DETAILS = {
    "scopes": _("What it may learn or do"),
    "organization_name": _("Organization"),
    "home_url": _("Home address"),
    "redirect_uris": _("Return addresses"),
    "request_types": _("Request types"),
    "person": _("Account"),
    "entrance:type": _("Request type"),
}
VALUES = {"scopes": Scope.choices}
OBJECTS = {"registration": _("Business system"), "businessrequest": _("A business system's request")}
