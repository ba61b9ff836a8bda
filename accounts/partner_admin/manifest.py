from django.utils.translation import gettext_lazy as _

from accounts.home.sections import Section
from accounts.partner_admin import actions, platforms, policies, views
from gateway.web.navigation import MenuItem

MANIFEST = [
    actions.NEW_SECRET,
    platforms.PLATFORM,
    Section(70, "partner_admin/own_section.html", views.own_section),
    MenuItem(60, "partners", _("Partners")),
    *policies.POLICIES,
]
