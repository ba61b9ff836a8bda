from accounts.tokens.models import TokenFamily
from gateway.policies import Exempt, Why, deleted_by_restore, lapsing

MANIFEST = [
    lapsing(TokenFamily),
    deleted_by_restore(TokenFamily),
    Exempt(TokenFamily, erasure=Why.ACCOUNT, retention=Why.TIDIED, reconciliation=Why.NO_RESULT),
]
