from django.utils.translation import gettext_lazy as _

from gateway.manifests import Receiver
from gateway.web.navigation import MenuItem
from release.access.grants import actions, policies, scope, topics, views
from release.data.datasets import schemas

MANIFEST = [
    actions.GRANT,
    topics.GRANTS,
    *views.SECTIONS,
    MenuItem(42, "grants", _("Grants")),
    Receiver(schemas.widening, scope.lock_grants_of_all_columns),
    Receiver(schemas.widened, scope.keep_to_known_columns),
    *policies.POLICIES,
]
