from gateway.manifests import Receiver
from gateway.schedule import tidying
from gateway.storage import folder

MANIFEST = [
    Receiver(tidying, folder.clear_drafts),
]
