from celery.signals import worker_ready
from django.core.signals import request_started

from gateway.manifests import Receiver
from gateway.rotation import machines, reencryption
from gateway.schedule import ticking, tidying

MANIFEST = [
    reencryption.JOB,
    Receiver(ticking, reencryption.resume),
    Receiver(tidying, reencryption.retry),
    Receiver(tidying, machines.forget_gone),
    Receiver(request_started, machines.start_reporting),
    Receiver(worker_ready, machines.start_reporting),
]
