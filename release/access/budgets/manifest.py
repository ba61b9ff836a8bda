from gateway.policies import Exempt, Why
from release.access.budgets import actions, horizons
from release.access.budgets.models import Horizon, Raise

MANIFEST = [
    actions.RAISE,
    horizons.HORIZON,
    actions.RAISES,
    Exempt(Raise, Horizon, replay=Why.APPROVAL, erasure=Why.NO_SUBJECT, retention=Why.RECORD),
    Exempt(Raise, Horizon, reconciliation=Why.NO_RESULT),
]
