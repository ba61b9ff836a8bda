"""A dataset that changes daily keeps the rows of its latest versions, and of each month's last.

The others stay `ready` without their rows, since nothing new is measured on a superseded version. What was
asked of them is still answered from what was stored.
"""

from datetime import datetime
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import TruncMonth

from gateway import vault
from release.data.datasets.models import Dataset, Mode, Version
from release.ledger.models import Charge, reads
from release.tables import persons

LATEST = 7


def _views_built_from(dataset: Any, since: Any, until: Any) -> QuerySet[Version]:
    """All that may have been: one is built from what is in use between its creation and its being ready."""
    views = Version.objects.filter(dataset__sources=dataset, created_at__lte=until)
    return views.filter(Q(ready_at__gte=since) | Q(state=Version.State.IMPORTING))


def _enrolled_by_serial() -> list[Dataset]:
    """Only a version's rows tell a deletion which of these cohorts' members are the person's units."""
    divided = Dataset.objects.filter(divisions__isnull=False).distinct()
    return [dataset for dataset in divided if dataset.schema.unit_link or persons.beside_unit(dataset.schema)]


def surplus(cutoff: datetime) -> QuerySet[Version]:
    successor = Version.objects.filter(dataset=OuterRef("dataset"), number=OuterRef("number") + 1)
    versions = Version.objects.annotate(
        replaced_at=Subquery(successor.values("ready_at")),
        replaced_in=Subquery(successor.values(month=TruncMonth("ready_at"))),
    )
    # Deletion finds a person's rows in a view through the version that it was built from.
    views = _views_built_from(OuterRef("dataset"), OuterRef("ready_at"), OuterRef("replaced_at"))
    # An update that waits is compared with the rows as they were when it was sent.
    waiting = Version.objects.filter(
        dataset=OuterRef("dataset"),
        state__in=Version.OPEN,
        mode=Mode.UPSERT,
        created_at__range=(OuterRef("created_at"), OuterRef("replaced_at")),
    )
    return versions.exclude(snapshot="").filter(
        ~Exists(views.filter(~Q(snapshot="") | Q(state=Version.State.IMPORTING))),
        ~Exists(waiting),
        ~Q(dataset__in=_enrolled_by_serial()),
        state=Version.State.READY,
        by_person=True,
        number__lt=F("dataset__current__number") - LATEST,
        replaced_at__lt=cutoff,
        replaced_in=TruncMonth("ready_at"),
    )


def _was_drawn_on(version: Version) -> bool:
    replaced_at = version.dataset.versions.get(number=(version.number or 0) + 1).ready_at
    views = _views_built_from(version.dataset_id, version.ready_at, replaced_at)
    charges = Charge.objects.filter(reads(version.id) | reads(views.values("id"), "in"))
    return charges.exists() or Version.objects.filter(id=version.id, declarations__isnull=False).exists()


def shed(version: Version) -> None:
    """Its index stays if anything left it: a person may see which releases drew on their rows."""
    if not _was_drawn_on(version):
        version.shards.all().delete()
    version.snapshot = version.identities = ""
    version.save(update_fields=["snapshot", "identities"])
    vault.keep_only(version.folder)
