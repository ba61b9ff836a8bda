from gateway.journal import writing
from gateway.manifests import Receiver
from gateway.schedule import ticking

MANIFEST = [
    Receiver(ticking, writing.flush_if_possible),
]
