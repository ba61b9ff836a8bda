from datetime import datetime

from django.core.files.storage import default_storage
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.dispatch import Signal
from django.utils.translation import gettext_lazy as _

from gateway.audit.models import Event
from gateway.jobs.policies import idle
from gateway.journal.rules import Rule, Values
from gateway.policies import Exempt, Expiry, Folder, NoteKind, Why
from release.data.datasets import actions, erasure, journalling, relinking, schemas, thinning
from release.data.datasets.models import Dataset, Division, Separation, Shard, Version
from release.data.suppression.erasure import Eraser
from release.data.suppression.models import Part
from release.ledger.models import Charge, Population, reads

# Sent by a replay with `datasets`, whose current versions had been replaced since the backup.
outdated = Signal()
_POPULATION = (
    "population__slug",
    *(f"population__budget__{name}" for name in ("epsilon", "delta", "accounting")),
)


def _move_population(rows: QuerySet[Dataset], key: Values, values: Values) -> bool:
    slug, epsilon, delta, accounting = (values[name] for name in _POPULATION)
    if not rows.exclude(population__slug=slug).exists():
        return False
    population = journalling.population_again(slug, epsilon, delta, accounting)
    # An approver may have parted it again from the one that the backup has it merged into.
    Population.objects.filter(id=population.id).update(merged_into=None)
    rows.filter(named_population=population).update(named_population=None)
    rows.update(population=population)
    Dataset.objects.filter(join__base__in=rows).update(population=population)
    return True


def _end_division(rows: QuerySet[Division], key: Values, values: Values) -> int:
    """It has admitted members whom the backup lacks, and who could now be put in further cohorts free."""
    return rows.filter(is_current=True).update(is_current=False)


def _version(rows: QuerySet[Version], key: Values, values: Values) -> bool:
    version = rows.first()
    # Journals of earlier releases do not name the dataset.
    dataset_id = version.dataset_id if version else values.get("dataset_id")
    is_lost = version is None or version.state != Version.State.READY
    if dataset_id and is_lost and values.get("state") == Version.State.READY:
        outdated.send(sender=None, datasets=Dataset.objects.filter(id=dataset_id))
    if version is None or not version.snapshot:
        return False
    if values.get("state") == Version.State.DISCARDED and version.state == Version.State.PREVIEW:
        actions.drop(version)
        return True
    # A database that was put back alone finds the files as a later erasure left them.
    later = values.get("snapshot")
    if later and not default_storage.exists(version.snapshot) and default_storage.exists(later):
        return bool(rows.update(snapshot=later, identities=values.get("identities", version.identities)))
    return False


def _is_importing() -> bool:
    return Version.objects.filter(state=Version.State.IMPORTING).exists() or relinking.is_under_way()


def _previews(cutoff: datetime) -> QuerySet[Version]:
    return Version.objects.filter(idle(cutoff), state=Version.State.PREVIEW)


def superseded(cutoff: datetime) -> QuerySet[Version]:
    lately = Event.objects.filter(action="dataset.version_ready", at__gte=cutoff)
    successors = Version.objects.filter(
        dataset=OuterRef("dataset"), number__gt=OuterRef("number"), created_at__lt=cutoff
    ).exclude(id__in=[detail["version"] for detail in lately.values_list("detail", flat=True)])
    return Version.objects.filter(Exists(successors), state=Version.State.READY)


def _with_older_views() -> QuerySet[Dataset]:
    """Deletion finds a person's rows in a view through the version of the source that it was built from."""
    current = Dataset.objects.exclude(current=None).values("current")
    later = Version.objects.filter(
        id__in=current, dataset=OuterRef("dataset"), created_at__gt=OuterRef("created_at")
    )
    # Either it has rows itself, or it has yet to replace the view's present ones.
    others = Version.objects.filter(~Q(snapshot="") | ~Exists(later)).exclude(id__in=current)
    return Dataset.objects.filter(views__versions__in=others)


def _unasked(cutoff: datetime) -> QuerySet[Version]:
    """Only those from which nothing was ever asked: a person may see which releases drew on their rows."""
    return superseded(cutoff).filter(
        ~Exists(Charge.objects.filter(reads(OuterRef("id")))),
        ~Q(dataset__in=_with_older_views()),
        # Cohorts list their members from every version, and deletion finds them likewise.
        dataset__in=Dataset.objects.filter(divisions=None),
    )


SNAPSHOTS = Expiry("snapshots", _("Old versions"), Version, "snapshots", _unasked, actions.drop)
DAILY_VERSIONS = Expiry(
    "daily-versions",
    _("Rows of frequent versions"),
    Version,
    "daily_versions",
    thinning.surplus,
    thinning.shed,
)

POLICIES = [
    Rule(Dataset, _POPULATION, deletions=True, apply=_move_population),
    Rule(Version, ("state", "snapshot", "identities", "dataset_id"), apply=_version),
    Rule(Division, ("members",), apply=_end_division),
    *(NoteKind(kind, journalling.replay, [Separation]) for kind in journalling.KINDS),
    NoteKind(schemas.NOTE, schemas.replay, [Dataset]),
    Eraser(
        Part.DATASETS,
        [Version, Shard, Division],
        erasure.erase,
        erasure.erase_subject,
        is_busy=_is_importing,
    ),
    Expiry("dataset-previews", _("Unconfirmed dataset imports"), Version, "uploads", _previews, actions.drop),
    SNAPSHOTS,
    DAILY_VERSIONS,
    Folder(Version.FOLDER, Version),
    Folder("divisions", Division),
    Exempt(Shard, replay="It follows its version.", retention="It goes with its version's rows."),
    Exempt(Dataset, Separation, erasure=Why.NO_SUBJECT),
    Exempt(Dataset, Separation, Division, retention=Why.RECORD),
    Exempt(Dataset, Version, Shard, Separation, Division, reconciliation=Why.NO_RESULT),
]
