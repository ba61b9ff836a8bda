from gateway.journal import watching, writing
from gateway.journal.models import Head, Note
from gateway.manifests import Receiver, loaded, ticking
from gateway.policies import Exempt, Why

MANIFEST = [
    Receiver(ticking, writing.flush_if_possible),
    Receiver(loaded, watching.connect),
    Exempt(Note, retention=Why.TIDIED),
    Exempt(Head, retention=Why.IN_USE),
    Exempt(Note, Head, replay="They are how a replay knows its place.", reconciliation=Why.NO_RESULT),
    Exempt(Note, Head, erasure="A subject appears only as a token, which a replay erases by."),
]
