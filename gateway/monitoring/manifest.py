from celery.signals import after_task_publish

from gateway import deadlines
from gateway.manifests import Receiver
from gateway.monitoring import heartbeats
from gateway.monitoring.gauges import Source
from gateway.monitoring.models import Pulse
from gateway.policies import Exempt, Why

MANIFEST = [
    Receiver(after_task_publish, heartbeats.note_scheduler),
    Source(deadlines.gauges),
    Exempt(
        Pulse, replay=Why.NO_RIGHT, erasure=Why.NO_SUBJECT, retention=Why.IN_USE, reconciliation=Why.NO_RESULT
    ),
]
