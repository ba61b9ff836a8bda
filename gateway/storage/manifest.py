from gateway.manifests import Receiver, tidying
from gateway.storage import folder

MANIFEST = [
    Receiver(tidying, folder.clear_drafts),
]
