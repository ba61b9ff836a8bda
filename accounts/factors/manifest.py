from accounts.factors.models import Factor, RecoveryCode
from gateway.journal.rules import Rule, revive
from gateway.policies import Exempt, KeyedColumns, Why

MANIFEST = [
    Rule(Factor, ("secret", "last_step"), key=("user_id",), creations=True, deletions=True, apply=revive),
    # Not by its index, which a rotation rewrites. An id given out twice costs a spare code at worst.
    Rule(RecoveryCode, key=("factor_id", "id"), deletions=True),
    KeyedColumns(RecoveryCode, ["code_index"]),
    Exempt(Factor, RecoveryCode, erasure=Why.ACCOUNT, retention=Why.IN_USE, reconciliation=Why.NO_RESULT),
]
