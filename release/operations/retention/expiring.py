"""Which rows' files have expired. Each function takes the moment before which a thing counts as old."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from gateway.audit.models import Event
from gateway.jobs.models import Job
from release.access.subjects.models import Petition
from release.data.datasets.models import Dataset, Version
from release.data.drafts.models import Draft
from release.data.registries.models import Change
from release.exits.exact.models import Declaration
from release.exits.publications.models import Draw, Publication, State
from release.ledger.models import Charge
from release.oversight.webhooks.models import Delivery

# What once left is itself a record of disclosure.
DISCLOSURES_KEPT = timedelta(days=1096)
UNFINISHED_JOBS = Job.objects.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING])
CLOSED = (State.REJECTED, State.WITHDRAWN)


def _acted_on(since: datetime, *actions: str) -> list[str]:
    """Rows do not say when their state last changed, but the log does."""
    targets = Event.objects.filter(action__in=actions, at__gte=since).values_list("target", flat=True)
    return [target.partition(":")[2] for target in targets.distinct()]


def _idle(cutoff: datetime) -> Q:
    jobs = Job.objects.filter(created_at__gte=cutoff) | UNFINISHED_JOBS
    return Q(~Exists(jobs.filter(target_id=OuterRef("id"))), created_at__lt=cutoff)


def drafts(cutoff: datetime) -> QuerySet[Draft]:
    """One that has lately been paid for or imported is still in use."""
    paid = Charge.objects.filter(version_id=OuterRef("id"), created_at__gte=cutoff)
    imports = Version.objects.filter(Q(created_at__gte=cutoff) | Q(state=Version.State.IMPORTING))
    return Draft.objects.filter(
        _idle(cutoff),
        ~Exists(paid),
        ~Exists(imports.filter(id=OuterRef("version"))),
        state=Draft.State.EDITING,
    ).exclude(id__in=_acted_on(cutoff, "dataset.domains_declared_public"))


def dataset_previews(cutoff: datetime) -> QuerySet[Version]:
    return Version.objects.filter(_idle(cutoff), state=Version.State.PREVIEW)


def registry_previews(cutoff: datetime) -> QuerySet[Change]:
    return Change.objects.filter(_idle(cutoff), state=Change.State.PREVIEW)


def reports(cutoff: datetime) -> QuerySet[Change]:
    """A rollback needs the registry's rows, and not the report."""
    closed = (Change.State.APPLIED, Change.State.ROLLED_BACK, Change.State.FAILED)
    return Change.objects.filter(_idle(cutoff), state__in=closed).exclude(report="")


def _superseded(cutoff: datetime) -> QuerySet[Version]:
    lately = Event.objects.filter(action="dataset.version_ready", at__gte=cutoff)
    successors = Version.objects.filter(
        dataset=OuterRef("dataset"), number__gt=OuterRef("number"), created_at__lt=cutoff
    ).exclude(id__in=[detail["version"] for detail in lately.values_list("detail", flat=True)])
    return Version.objects.filter(Exists(successors), state=Version.State.READY)


def results(cutoff: datetime) -> QuerySet[Draw]:
    """While its version can be asked about, a result is kept: the same question must get the same answer."""
    steps = ("publication.rejected", "publication.withdrawn")
    recorded = min(cutoff, timezone.now() - DISCLOSURES_KEPT)
    may_ask_again = Publication.objects.filter(state__in=[State.SUBMITTED, State.RETURNED]).values("version")
    holding = Publication.objects.filter(
        ~Q(state__in=CLOSED)
        | ~Q(version__in=_superseded(cutoff))
        | Q(version__in=may_ask_again)
        | Q(id__in=_acted_on(cutoff, *steps))
        | Q(id__in=_acted_on(recorded, "publication.withdrawn"), published_at__isnull=False)
        # A withdrawal that a restore replayed has no row of its own in the log.
        | Q(published_at__gte=recorded)
    )
    return Draw.objects.filter(~Exists(holding.filter(draw=OuterRef("id"))), state=Draw.State.STORED)


def _with_older_views() -> QuerySet[Dataset]:
    """Deletion finds a person's rows in a view through the version of the source that it was built from."""
    current = Dataset.objects.exclude(current=None).values("current")
    later = Version.objects.filter(
        id__in=current, dataset=OuterRef("dataset"), created_at__gt=OuterRef("created_at")
    )
    # Either it has rows itself, or it has yet to replace the view's present ones.
    others = Version.objects.filter(~Q(snapshot="") | ~Exists(later)).exclude(id__in=current)
    return Dataset.objects.filter(views__versions__in=others)


def snapshots(cutoff: datetime) -> QuerySet[Version]:
    """Only those from which nothing was ever asked: a person may see which releases drew on their rows."""
    return _superseded(cutoff).filter(
        ~Exists(Charge.objects.filter(version_id=OuterRef("id"))),
        ~Exists(Publication.objects.filter(version=OuterRef("id"))),
        ~Exists(Declaration.objects.filter(version=OuterRef("id"))),
        ~Q(dataset__in=_with_older_views()),
        # Cohorts list their members from every version, and deletion finds them likewise.
        dataset__in=Dataset.objects.filter(divisions=None),
    )


def jobs(cutoff: datetime) -> QuerySet[Job]:
    """A deletion under way goes by its latest job."""
    return Job.objects.filter(state__in=[Job.State.DONE, Job.State.FAILED], created_at__lt=cutoff).exclude(
        target_id__in=Petition.objects.filter(state=Petition.State.ACCEPTED).values("id")
    )


def deliveries(cutoff: datetime) -> QuerySet[Delivery]:
    """Those who were told of a publication must still be told if it is withdrawn."""
    published = Publication.objects.filter(state=State.PUBLISHED).values("id")
    return (
        Delivery.objects.filter(
            state__in=[Delivery.State.DELIVERED, Delivery.State.FAILED], created_at__lt=cutoff
        )
        .exclude(attempted_at__gte=cutoff)
        .exclude(object_state=State.PUBLISHED, object_id__in=published)
    )
