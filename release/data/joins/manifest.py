from gateway.manifests import Receiver
from gateway.policies import Exempt, Why
from release.data.datasets import actions as datasets
from release.data.datasets import relinking
from release.data.joins import actions
from release.data.joins.models import Join

MANIFEST = [
    actions.BUILD,
    Receiver(datasets.imported, actions.follow_source),
    Receiver(relinking.rewritten, actions.follow_source),
    Exempt(Join, replay="It never changes, and goes with its view."),
    Exempt(Join, erasure=Why.NO_SUBJECT, retention=Why.IN_USE, reconciliation=Why.NO_RESULT),
]
