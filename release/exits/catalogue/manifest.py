from django.utils.translation import gettext_lazy as _

from gateway.web.navigation import MenuItem
from release.exits.catalogue import actions

MANIFEST = [
    actions.LISTING,
    MenuItem(10, "catalogue", _("Catalogue")),
]
