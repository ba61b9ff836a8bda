from django.db.models import QuerySet

from accounts.approvals.policies import ending
from accounts.sso.models import BusinessRequest, Code, Permission, Registration
from gateway.journal.rules import Rule, Values
from gateway.policies import Exempt, KeyedColumns, Why, deleted_by_restore


def _narrow(rows: QuerySet[Permission], key: Values, values: Values) -> int:
    if (given := rows.first()) is None:
        return 0
    return rows.update(scopes=[scope for scope in given.scopes if scope in values["scopes"]])


POLICIES = [
    ending(Registration, Registration.State.ENDED, Registration.State.REJECTED),
    ending(BusinessRequest, BusinessRequest.State.WITHDRAWN, BusinessRequest.State.REJECTED),
    Rule(Permission, ("scopes",), key=("user_id", "partner_id"), deletions=True, apply=_narrow),
    deleted_by_restore(Code),
    KeyedColumns(BusinessRequest, ["digest"]),
    Exempt(Registration, BusinessRequest, retention=Why.RECORD),
    Exempt(Permission, retention=Why.IN_USE),
    Exempt(Code, retention=Why.TIDIED),
    Exempt(
        Registration, BusinessRequest, Permission, Code, erasure=Why.ACCOUNT, reconciliation=Why.NO_RESULT
    ),
]
