from gateway import mail
from gateway.manifests import Receiver, ticking

MANIFEST = [
    mail.POSTING,
    Receiver(ticking, mail.retry_due),
]
