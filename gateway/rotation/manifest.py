from celery.signals import worker_ready
from django.core.signals import request_started

from gateway.manifests import Receiver
from gateway.rotation import machines, resealing
from gateway.schedule import ticking, tidying

MANIFEST = [
    resealing.JOB,
    Receiver(ticking, resealing.resume),
    Receiver(tidying, resealing.retry),
    Receiver(tidying, machines.forget_gone),
    Receiver(request_started, machines.start_reporting),
    Receiver(worker_ready, machines.start_reporting),
]
