from django.db.models import Exists, OuterRef

from accounts.approvals.policies import ending
from gateway.policies import Exempt, Hold, Why
from release.data.datasets.policies import SNAPSHOTS
from release.exits.exact import actions, tables
from release.exits.exact.models import Declaration
from release.exits.queries.tables import Opener

MANIFEST = [
    actions.FIRST,
    actions.SECOND,
    Opener(tables.opened),
    ending(Declaration, Declaration.State.REVOKED, Declaration.State.REJECTED, also=("reason",)),
    Hold(SNAPSHOTS, Exists(Declaration.objects.filter(version=OuterRef("id")))),
    Exempt(Declaration, erasure=Why.NO_SUBJECT, retention=Why.RECORD, reconciliation=Why.NO_RESULT),
]
