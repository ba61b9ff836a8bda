from django.db.models import Exists, OuterRef

from accounts.approvals.policies import ending
from gateway.manifests import Receiver
from gateway.policies import Exempt, Hold, Why
from release.data.datasets import actions as datasets
from release.data.datasets.policies import SNAPSHOTS
from release.data.drafts import actions as drafts
from release.data.drafts.code_lists import Supplier
from release.exits.exact import actions, list_files, lists, serving, tables
from release.exits.exact.models import Declaration
from release.exits.queries.tables import Opener

MANIFEST = [
    actions.FIRST,
    actions.SECOND,
    list_files.FIRST,
    list_files.SECOND,
    serving.FILE,
    Opener(tables.opened),
    Supplier(lists.code_lists),
    Receiver(datasets.imported, actions.follow_version),
    Receiver(drafts.list_imported, actions.declare_list),
    ending(Declaration, Declaration.State.REVOKED, Declaration.State.REJECTED, also=("reason",)),
    Hold(SNAPSHOTS, Exists(Declaration.objects.filter(version=OuterRef("id")))),
    Exempt(Declaration, erasure=Why.NO_SUBJECT, retention=Why.RECORD, reconciliation=Why.NO_RESULT),
]
