from django.utils.translation import gettext_lazy as _

from accounts.home.sections import Section
from gateway.audit.actions import OrganizationFilter
from gateway.manifests import Receiver, tidying
from gateway.web.navigation import MenuItem
from release.oversight import verifying
from release.oversight.auditing import alert_views, exporting, organizations, views

MANIFEST = [
    verifying.VERIFY,
    Receiver(tidying, verifying.schedule),
    exporting.FILE,
    alert_views.SECTION,
    alert_views.MENU,
    Section(25, "auditing/digest_section.html", views.digest_section),
    MenuItem(80, "audit", _("Audit log")),
    OrganizationFilter(organizations.through_systems),
]
