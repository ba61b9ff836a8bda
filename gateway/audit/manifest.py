from gateway.audit import chaining, expiry
from gateway.audit.models import Batch, CheckpointCopy, Event, Fence
from gateway.manifests import Receiver, ticking, tidying
from gateway.policies import Exempt, Why

MANIFEST = [
    Receiver(ticking, chaining.on_tick),
    Receiver(tidying, expiry.remove_expired),
    Exempt(Event, Batch, Fence, CheckpointCopy, replay="A restore declares the lost tail as a gap."),
    Exempt(Event, Batch, Fence, CheckpointCopy, reconciliation="The chain's own verification checks them."),
    Exempt(
        Event, Batch, erasure=Why.RECORD, retention="Entries go after the log's own period. The chain stays."
    ),
    Exempt(Fence, CheckpointCopy, erasure=Why.NO_SUBJECT, retention=Why.TIDIED),
]
