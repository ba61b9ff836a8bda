from django.utils.translation import gettext_lazy as _

from accounts.partners.models import Partner
from gateway.audit.wording import column_of
from gateway.web.envelopes import Protection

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
    "partner.protection_set": _("Signing and encryption set"),
}
DETAILS = {
    "overlap_hours": _("Hours that the old secret still works"),
    "networks": _("Allowed addresses"),
    "protection": _("Each call must have"),
}
VALUES = {"partner": column_of(Partner, "name"), "protection": Protection.choices}
OBJECTS = {"partner": _("Partner system")}
NAMES = {"partner": column_of(Partner, "name")}
