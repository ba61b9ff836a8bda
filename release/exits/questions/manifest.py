from django.utils.translation import gettext_lazy as _

from gateway.web.navigation import MenuItem

MANIFEST = [MenuItem(22, "sql", _("SQL queries"))]
