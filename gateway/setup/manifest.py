from gateway import mail
from gateway.manifests import Receiver
from gateway.schedule import ticking

MANIFEST = [
    mail.POSTING,
    Receiver(ticking, mail.retry_due),
]
