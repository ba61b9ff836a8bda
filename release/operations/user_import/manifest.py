from gateway.policies import Exempt, Why
from release.operations.user_import import actions
from release.operations.user_import.models import Move, Newcomer

MANIFEST = [
    actions.WRAPPING,
    Exempt(Move, retention=Why.RECORD),
    Exempt(Newcomer, retention=Why.TIDIED),
    Exempt(Move, Newcomer, replay="An unfinished import fails with its job.", erasure=Why.ACCOUNT),
    Exempt(Move, Newcomer, reconciliation=Why.NO_RESULT),
]
