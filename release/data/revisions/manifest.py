from gateway.policies import Exempt, Why
from release.data.revisions import actions
from release.data.revisions.models import Revision

MANIFEST = [
    actions.REVISION,
    Exempt(Revision, replay="The schema that it gave its dataset is noted, and replayed."),
    Exempt(Revision, erasure=Why.NO_SUBJECT, retention=Why.RECORD, reconciliation=Why.NO_RESULT),
]
