from gateway.manifests import Receiver
from gateway.schedule import tidying
from gateway.web import expiry

MANIFEST = [
    Receiver(tidying, expiry.forget_expired),
]
