from django.utils.translation import gettext_lazy as _

from accounts.partners.models import Partner
from gateway.audit.wording import column_of

AREAS = [(210, "partner", _("Partners"))]
ACTIONS = {
    "partner.created": _("Partner system added"),
    "partner.secret_replaced": _("Secret replaced"),
    "partner.enabled": _("Partner system enabled"),
    "partner.disabled": _("Partner system disabled"),
    "partner.platform_proposed": _("Exchange platform proposed"),
    "partner.platform_confirmed": _("Exchange platform confirmed"),
    "partner.platform_unmarked": _("Exchange platform unmarked"),
    "partner.overlap_ended": _("Old secret stopped"),
    "partner.networks_set": _("Allowed addresses set"),
}
DETAILS = {"overlap_hours": _("Hours that the old secret still works"), "networks": _("Allowed addresses")}
VALUES = {"partner": column_of(Partner, "name")}
OBJECTS = {"partner": _("Partner system")}
NAMES = {"partner": column_of(Partner, "name")}
