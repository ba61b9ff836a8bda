from django.utils.translation import gettext_lazy as _

ACTIONS = {"partner.address_refused": _("Call from an address that is not allowed")}
