from django.utils.translation import gettext_lazy as _

from accounts.approvals.policies import ending
from gateway.policies import Exempt, Why
from gateway.web.navigation import MenuItem
from release.data.connections import actions
from release.data.connections.models import Connection

MANIFEST = [
    actions.CONNECTION,
    MenuItem(73, "connections", _("Database connections")),
    ending(Connection, Connection.State.ENDED, Connection.State.REJECTED, also=("password",)),
    Exempt(Connection, erasure=Why.NO_SUBJECT, retention=Why.RECORD, reconciliation=Why.NO_RESULT),
]
