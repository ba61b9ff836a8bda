from datetime import datetime

from django.db.models import QuerySet
from django.db.models.signals import post_save
from django.utils.translation import gettext_lazy as _

from gateway.jobs.policies import idle
from gateway.journal.rules import Rule
from gateway.manifests import Receiver
from gateway.policies import Exempt, Expiry, Folder, KeyedColumns, Replay, ReplayStep, Stage, Why
from release.data.registries import erasure, importing, replay
from release.data.registries.models import Admission, Change, Credential, CredentialType, LostRecord
from release.data.suppression.erasure import Eraser
from release.data.suppression.models import Part


def _list_behind(run: Replay) -> None:
    run.registries = replay.behind()


def _previews(cutoff: datetime) -> QuerySet[Change]:
    return Change.objects.filter(idle(cutoff), state=Change.State.PREVIEW)


def _reports(cutoff: datetime) -> QuerySet[Change]:
    """A rollback needs the registry's rows, and not the report."""
    closed = (Change.State.APPLIED, Change.State.ROLLED_BACK, Change.State.FAILED)
    return Change.objects.filter(idle(cutoff), state__in=closed).exclude(report="")


POLICIES = [
    Rule(Admission, deletions=True),
    Receiver(post_save, replay.note, Change),
    ReplayStep(Stage.REBUILD, replay.replay, [CredentialType, Change, Credential, LostRecord], replay.KINDS),
    # Once the erasures are done, since the last records that a registry lacked may have been among them.
    ReplayStep(Stage.LOG_OUT, _list_behind),
    Eraser(
        Part.REGISTRIES,
        [Change, Credential, LostRecord],
        erasure.by_tokens,
        erasure.by_number,
        is_busy=Change.objects.filter(state__in=erasure.AT_WORK).exists,
    ),
    Expiry(
        "registry-previews", _("Unconfirmed registry imports"), Change, "uploads", _previews, importing.drop
    ),
    Expiry("reports", _("Import reports"), Change, "reports", _reports, importing.drop_report),
    Folder(Change.FOLDER, Change),
    KeyedColumns(Credential, ["subject_index", "number_index"]),
    Exempt(CredentialType, erasure=Why.NO_SUBJECT),
    Exempt(Admission, erasure="It says only that a credit code is well formed."),
    Exempt(CredentialType, Credential, LostRecord, Admission, retention=Why.IN_USE),
    Exempt(CredentialType, Change, Credential, LostRecord, Admission, reconciliation=Why.NO_RESULT),
]
