from gateway.journal.rules import Rule, revive
from gateway.policies import Exempt, Why
from release.access.subjects.models import Consent, Proof

MANIFEST = [
    Rule(
        Consent,
        ("given", "source", "signed_on", "evidence"),
        key=("grant_id", "subject"),
        only=lambda consent: not consent.given,
        deletions=True,
        apply=revive,
    ),
    Rule(Proof, ("revoked",), only=lambda proof: proof.revoked),
    Exempt(
        Consent,
        erasure="A refusal must outlast a deletion.",
        retention=Why.RECORD,
        reconciliation=Why.NO_RESULT,
    ),
    Exempt(
        Proof,
        erasure="It holds a token, and lapses in minutes.",
        retention=Why.TIDIED,
        reconciliation=Why.NO_RESULT,
    ),
]
