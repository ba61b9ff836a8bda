from gateway.manifests import Receiver
from gateway.schedule import tidying
from release.operations.retention import actions

MANIFEST = [
    Receiver(tidying, actions.tidy),
]
