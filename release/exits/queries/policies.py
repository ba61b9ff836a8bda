from django.db import transaction
from django.db.models import OuterRef

from gateway.policies import Exempt, Replay, ReplayStep, Stage, Why
from release.exits.queries.models import Answer, Inquiry
from release.ledger.reconciling import ChargedResult, paid


@transaction.atomic
def _drop_unanswered(replay: Replay) -> None:
    unanswered = Answer.objects.filter(tables__isnull=True)
    Inquiry.objects.filter(answer__in=unanswered).delete()
    replay.jobs += unanswered.delete()[0]


POLICIES = [
    ReplayStep(Stage.STOP_WORK, _drop_unanswered, [Answer, Inquiry]),
    ChargedResult(Answer.objects.exclude(paid(version_id=OuterRef("version_id")))),
    Exempt(Answer, erasure="It is noisy.", retention="The same question must get the same answer."),
    Exempt(Inquiry, erasure=Why.RECORD, retention=Why.RECORD, reconciliation=Why.NO_RESULT),
]
