from django.utils.translation import gettext_lazy as _

from gateway.web.navigation import MenuItem
from release.data.registries import importing, policies

MANIFEST = [
    importing.CHECK,
    importing.APPLY,
    MenuItem(11, "registries", _("Registries")),
    *policies.POLICIES,
]
