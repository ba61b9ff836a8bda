from gateway.journal.rules import Rule
from gateway.policies import Exempt, Why
from release.data.suppression.models import Suppression

MANIFEST = [
    Rule(Suppression, key=("subject", "part"), deletions=True, released_as="subjects.bar"),
    Exempt(
        Suppression,
        erasure="It is what keeps a deleted subject out.",
        retention=Why.IN_USE,
        reconciliation=Why.NO_RESULT,
    ),
]
