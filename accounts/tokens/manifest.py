from accounts.tokens import actions
from gateway.manifests import Receiver
from gateway.schedule import tidying

MANIFEST = [
    Receiver(tidying, actions.forget_expired),
]
