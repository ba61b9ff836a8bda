from django.utils.translation import gettext_lazy as _

from gateway.web.navigation import MenuItem
from release.access.grants import actions, policies, topics, views

MANIFEST = [
    actions.GRANT,
    topics.GRANTS,
    *views.SECTIONS,
    MenuItem(40, "grants", _("Grants")),
    *policies.POLICIES,
]
