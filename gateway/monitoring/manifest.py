from celery.signals import after_task_publish

from gateway import deadlines
from gateway.manifests import Receiver
from gateway.monitoring import heartbeats
from gateway.monitoring.gauges import Source

MANIFEST = [
    Receiver(after_task_publish, heartbeats.note_scheduler),
    Source(deadlines.gauges),
]
