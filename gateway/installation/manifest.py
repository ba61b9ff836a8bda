from django.db.backends.signals import connection_created

from gateway import database
from gateway.manifests import Receiver

MANIFEST = [
    Receiver(connection_created, database.set_up_session),
]
