from gateway.manifests import Receiver
from release.data.datasets import actions, cohorts, importing, policies

MANIFEST = [
    importing.IMPORT,
    Receiver(actions.imported, cohorts.follow_version),
    *policies.POLICIES,
]
