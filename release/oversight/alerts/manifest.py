from gateway.manifests import Receiver
from gateway.schedule import ticking, tidying
from release.oversight.alerts import usage, watching

MANIFEST = [
    Receiver(ticking, watching.on_tick),
    Receiver(tidying, usage.forget_old),
]
