from django.db.models import QuerySet

from accounts.approvals import actions as approvals
from gateway.manifests import Receiver
from gateway.policies import Exempt, Replay, ReplayStep, Stage, Why
from release.access.grants.models import Grant
from release.data.datasets.actions import imported
from release.data.datasets.models import Dataset, Mode
from release.data.datasets.permissions import ready_version
from release.data.datasets.policies import outdated
from release.exits.rosters.models import Outdated, Roster


def _outdate(datasets: QuerySet[Dataset], **_: object) -> None:
    """Their rosters would name people who have since been taken off, and miss the rest."""
    current = datasets.exclude(current=None).values_list("current", flat=True)
    Outdated.objects.bulk_create([Outdated(version_id=id) for id in current], ignore_conflicts=True)


def _stay_outdated(dataset: Dataset, **_: object) -> None:
    """A file of some rows leaves the others as old as they were. A database sends all that was missed."""
    version = ready_version(dataset)
    is_whole = version.mode == Mode.REPLACE or version.is_delivery
    if not is_whole and Outdated.objects.filter(version=version.base_id).exists():
        Outdated.objects.create(version=version)


def _follow_grants(replay: Replay) -> None:
    for roster in Roster.objects.filter(grant__state=Grant.State.ENDED):
        approvals.withdraw(roster)


POLICIES = [
    Receiver(outdated, _outdate),
    Receiver(imported, _stay_outdated),
    ReplayStep(Stage.REBUILD, _follow_grants, [Roster]),
    ReplayStep(Stage.WRITE_OFF, lambda _: _outdate(Dataset.objects.all()), [Outdated]),
    Exempt(Roster, Outdated, erasure=Why.NO_SUBJECT, retention=Why.RECORD, reconciliation=Why.NO_RESULT),
]
