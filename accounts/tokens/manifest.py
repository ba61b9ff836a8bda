from accounts.tokens import actions
from accounts.tokens.models import TokenFamily
from gateway.manifests import Receiver, tidying
from gateway.policies import Exempt, Why, deleted_by_restore

MANIFEST = [
    Receiver(tidying, actions.forget_expired),
    deleted_by_restore(TokenFamily),
    Exempt(TokenFamily, erasure=Why.ACCOUNT, retention=Why.TIDIED, reconciliation=Why.NO_RESULT),
]
