from gateway.manifests import Receiver, tidying
from release.operations.retention import actions

MANIFEST = [
    Receiver(tidying, actions.tidy),
]
