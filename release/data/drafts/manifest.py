from gateway.manifests import Receiver
from release.data.datasets import actions as datasets
from release.data.drafts import actions, policies, reading

MANIFEST = [
    reading.READ,
    reading.FIND,
    Receiver(datasets.imported, actions.forget_imported),
    *policies.POLICIES,
]
