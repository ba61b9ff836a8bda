from django.utils.translation import gettext_lazy as _

from accounts.administration import recovery, resets, staff
from gateway.web.navigation import MenuItem

MANIFEST = [
    staff.ROLE,
    resets.RESET,
    resets.ADMINISTRATOR_RESET,
    recovery.SECTION,
    MenuItem(70, "users", _("Accounts")),
]
