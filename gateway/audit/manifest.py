from gateway.audit import chaining, expiry
from gateway.manifests import Receiver
from gateway.schedule import ticking, tidying

MANIFEST = [
    Receiver(ticking, chaining.on_tick),
    Receiver(tidying, expiry.remove_expired),
]
