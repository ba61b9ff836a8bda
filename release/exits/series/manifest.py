from django.utils.translation import gettext_lazy as _

from gateway.manifests import Receiver
from gateway.schedule import ticking
from gateway.web.navigation import MenuItem
from release.exits.series import actions

MANIFEST = [
    actions.SERIES,
    Receiver(ticking, actions.advance_all),
    MenuItem(20, "publications", _("Publications")),
]
