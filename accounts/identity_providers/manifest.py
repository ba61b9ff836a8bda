from django.utils.translation import gettext_lazy as _

from accounts.identity_providers import providers
from gateway.web.navigation import MenuItem

MANIFEST = [
    providers.PROVIDER,
    MenuItem(72, "identity_providers", _("Identity providers")),
]
