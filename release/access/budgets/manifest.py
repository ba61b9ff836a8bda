from gateway.policies import Exempt, Why
from release.access.budgets import actions, allowances, horizons
from release.access.budgets.models import AllowanceRequest, Horizon, Raise

MANIFEST = [
    actions.RAISE,
    horizons.HORIZON,
    allowances.FIRST,
    allowances.SECOND,
    actions.RAISES,
    Exempt(
        Raise, Horizon, AllowanceRequest, replay=Why.APPROVAL, erasure=Why.NO_SUBJECT, retention=Why.RECORD
    ),
    Exempt(Raise, Horizon, AllowanceRequest, reconciliation=Why.NO_RESULT),
]
