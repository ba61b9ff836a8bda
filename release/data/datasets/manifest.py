from gateway.manifests import Receiver
from release.data.datasets import actions, cohorts, importing, policies, relinking

MANIFEST = [
    importing.IMPORT,
    Receiver(actions.imported, cohorts.follow_version),
    relinking.RELINK,
    Receiver(actions.imported, relinking.follow_version),
    *policies.POLICIES,
]
