from django.db.models import QuerySet

from accounts.approvals import actions as approvals
from gateway.manifests import Receiver
from gateway.policies import Exempt, Replay, ReplayStep, Stage, Why
from release.access.grants.models import Grant
from release.data.datasets.models import Dataset
from release.data.datasets.policies import outdated
from release.exits.rosters.models import Outdated, Roster


def _outdate(datasets: QuerySet[Dataset], **_: object) -> None:
    """Their rosters would name people who have since been taken off, and miss the rest."""
    current = datasets.exclude(current=None).values_list("current", flat=True)
    Outdated.objects.bulk_create([Outdated(version_id=id) for id in current], ignore_conflicts=True)


def _follow_grants(replay: Replay) -> None:
    for roster in Roster.objects.filter(grant__state=Grant.State.ENDED):
        approvals.withdraw(roster)


POLICIES = [
    Receiver(outdated, _outdate),
    ReplayStep(Stage.REBUILD, _follow_grants, [Roster]),
    ReplayStep(Stage.WRITE_OFF, lambda _: _outdate(Dataset.objects.all()), [Outdated]),
    Exempt(Roster, Outdated, erasure=Why.NO_SUBJECT, retention=Why.RECORD, reconciliation=Why.NO_RESULT),
]
