from gateway.journal.rules import Rule, revive
from gateway.policies import Exempt, Why
from release.exits.bulletins.models import OfficialRecord

POLICIES = [
    Rule(OfficialRecord, ("facts", "published"), only=lambda record: record.published, apply=revive),
    Exempt(
        OfficialRecord,
        erasure="It names no subject, and it is what keeps a deletion from showing between two totals.",
        retention=Why.RECORD,
        reconciliation=Why.NO_RESULT,
    ),
]
