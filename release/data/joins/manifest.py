from gateway.manifests import Receiver
from release.data.datasets import actions as datasets
from release.data.joins import actions

MANIFEST = [
    actions.BUILD,
    Receiver(datasets.imported, actions.follow_source),
]
