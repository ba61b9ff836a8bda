from gateway.calendars.models import Arrangement
from gateway.policies import Exempt, Why

MANIFEST = [
    Exempt(
        Arrangement,
        replay=Why.NO_RIGHT,
        erasure=Why.NO_SUBJECT,
        retention=Why.IN_USE,
        reconciliation=Why.NO_RESULT,
    ),
]
