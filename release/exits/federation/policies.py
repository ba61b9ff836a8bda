from typing import Any

from django.db import transaction
from django.db.models import OuterRef, QuerySet

from accounts.approvals.policies import end, ending
from gateway.journal.rules import Values
from gateway.policies import Exempt, Folder, Replay, ReplayStep, Stage, Why
from release.exits.federation.actions import WORKFLOW
from release.exits.federation.models import Checkpoint, Party, Run, State, Update
from release.ledger.reconciling import ChargedResult, paid


def _run(rows: QuerySet[Any], key: Values, values: Values) -> int:
    Checkpoint.objects.filter(run__in=rows).delete()
    Update.objects.filter(party__run__in=rows).update(body=None)
    return end(rows, key, values | {"deadline": None})


@transaction.atomic
def _fail_training(replay: Replay) -> None:
    for run in Run.objects.filter(state=State.TRAINING):
        WORKFLOW.take(None, run, "failed")


POLICIES = [
    ending(Run, State.WITHDRAWN, State.REJECTED, also=("reason",), apply=_run),
    ReplayStep(Stage.STOP_WORK, _fail_training, [Checkpoint, Party, Update]),
    Folder("federation", Run),
    ChargedResult(
        Run.objects.exclude(package="", round=0, charge=None).exclude(paid(version_id=OuterRef("id")))
    ),
    Exempt(Run, Checkpoint, Party, Update, erasure="The rows stay with the parties."),
    Exempt(Checkpoint, retention=Why.TIDIED),
    Exempt(Run, Party, Update, retention=Why.RECORD),
    Exempt(Checkpoint, Party, Update, reconciliation="Their run is what is paid for."),
]
