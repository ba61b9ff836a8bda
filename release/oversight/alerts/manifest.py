from gateway.manifests import Receiver, ticking
from gateway.policies import Exempt, Why, lapsing
from release.oversight.alerts import usage, watching
from release.oversight.alerts.models import Alert, Usage, Verification, Watch

MANIFEST = [
    Receiver(ticking, watching.on_tick),
    lapsing(Usage, "hour", usage.HISTORY),
    Exempt(Alert, retention=Why.RECORD),
    Exempt(Usage, Verification, retention=Why.TIDIED),
    Exempt(Watch, retention=Why.IN_USE),
    Exempt(Alert, Usage, Watch, Verification, replay=Why.NO_RIGHT, erasure=Why.NO_SUBJECT),
    Exempt(Alert, Usage, Watch, Verification, reconciliation=Why.NO_RESULT),
]
