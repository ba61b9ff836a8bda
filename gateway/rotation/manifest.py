from celery.signals import worker_ready
from django.core.signals import request_started
from django.db.models.signals import post_save

from gateway.keys.models import Holder, KeyState, Recipient, Resealing
from gateway.manifests import Receiver, ticking, tidying
from gateway.policies import Exempt, ReplayStep, Stage, Why
from gateway.rotation import machines, reencryption, replay

MANIFEST = [
    reencryption.JOB,
    Receiver(ticking, reencryption.resume),
    Receiver(tidying, reencryption.retry),
    Receiver(tidying, machines.forget_gone),
    Receiver(request_started, machines.start_reporting),
    Receiver(worker_ready, machines.start_reporting),
    Receiver(post_save, replay.note, KeyState),
    ReplayStep(Stage.KEYS, replay.replay, [KeyState, Recipient, Resealing], kinds=[replay.KIND]),
    Exempt(Holder, replay="Each running machine reports again."),
    Exempt(KeyState, Recipient, retention=Why.IN_USE),
    Exempt(Holder, Resealing, retention=Why.TIDIED),
    Exempt(KeyState, Recipient, Holder, Resealing, erasure=Why.NO_SUBJECT, reconciliation=Why.NO_RESULT),
]
