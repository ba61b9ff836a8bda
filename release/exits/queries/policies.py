from collections.abc import Iterator

from django.db import transaction
from django.db.models import Count, Exists, OuterRef

from gateway.audit import log
from gateway.messages import Message
from gateway.policies import Comparison, Exempt, Hold, NoteKind, Replay, ReplayStep, Stage, Why
from release.data.datasets.erasure import CopyEraser
from release.data.datasets.models import Version
from release.data.datasets.policies import DAILY_VERSIONS
from release.exits.queries import measurements, uses
from release.exits.queries.models import Answer, Inquiry, Measurement
from release.exits.queries.quotes import digest
from release.ledger.reconciling import ChargedResult, paid

_UNANSWERED = Answer.objects.filter(charge__isnull=False, tables__isnull=True)


@transaction.atomic
def _drop_unanswered(replay: Replay) -> None:
    unanswered = _UNANSWERED.all()
    Inquiry.objects.filter(answer__in=unanswered).delete()
    replay.jobs += unanswered.delete()[1].get(Answer._meta.label, 0)


def _erase_answers(version: Version) -> None:
    """Its question can then be asked, and paid for, afresh."""
    for id, used in Answer.objects.filter(versions=version).exclude(charge=None).values_list("id", "uses"):
        if uses.may_name(used, version):
            Answer.objects.filter(id=id).update(tables=[], question=digest(str(id)))


def _erase_measurements(version: Version) -> None:
    """Those that were made together hold each other's labels."""
    kept = Measurement.objects.values_list("charge", "subject", "uses")
    named = {(charge, subject) for charge, subject, used in kept if uses.may_name(used, version)}
    for charge, subject in named:
        Measurement.objects.filter(charge=charge, subject=subject).delete()


def _versions_are_paid_for(**_: object) -> Iterator[Message]:
    """Each private table of an answer is among the versions of its charge."""
    joined = Answer.objects.exclude(charge=None).annotate(count=Count("versions")).filter(count__gt=1)
    for answer in Answer.objects.filter(id__in=joined.values("id")).select_related("charge").defer("tables"):
        private = answer.versions.filter(dataset__slug__in=answer.pins).values_list("id", flat=True)
        if answer.charge and not set(private) <= set(answer.charge.version_ids):
            yield Message("The result %(target)s has no charge of its own.", target=log.name_of(answer))


POLICIES = [
    ReplayStep(Stage.STOP_WORK, _drop_unanswered, [Answer, Inquiry]),
    NoteKind(measurements.WITHDRAWN, measurements.replay_withdrawal, [Measurement]),
    # Figures are noisy. But groups are labelled exactly by a public table, and that may name its subjects.
    CopyEraser(Answer, _erase_answers),
    CopyEraser(Measurement, _erase_measurements),
    Hold(DAILY_VERSIONS, Exists(_UNANSWERED.filter(versions=OuterRef("id")))),
    ChargedResult(
        Answer.objects.exclude(charge=None, tables__isnull=True).exclude(
            paid(version_id=OuterRef("version_id"))
        )
    ),
    Comparison(Message("Result"), _versions_are_paid_for, []),
    Exempt(Answer, retention="The same question must get the same answer."),
    Exempt(Measurement, retention="It was paid for.", reconciliation="It cannot be stored without a charge."),
    Exempt(Inquiry, erasure=Why.RECORD, retention=Why.RECORD, reconciliation=Why.NO_RESULT),
]
