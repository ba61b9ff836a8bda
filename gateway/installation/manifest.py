from django.db.backends.signals import connection_created

from gateway import database
from gateway.installation.models import Installation, Letter
from gateway.manifests import Receiver
from gateway.policies import Exempt, Why

MANIFEST = [
    Receiver(connection_created, database.set_up_session),
    Exempt(Installation, erasure=Why.NO_SUBJECT, retention=Why.IN_USE),
    Exempt(Letter, erasure=Why.ACCOUNT, retention=Why.TIDIED),
    Exempt(Installation, Letter, replay=Why.NO_RIGHT, reconciliation=Why.NO_RESULT),
]
