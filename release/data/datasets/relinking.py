"""When a parent gets a new version, its children's rows follow their parent rows to their units and people.

A child's version is rewritten where it stands, whether or not any row moves. Its rows are the same, so its
answers stay answered, and nobody can tell from it what changed in the parent.
"""

from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.dispatch import Signal

from gateway.audit import log
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from gateway.workflow import lock
from release.data.datasets import cohorts, members, snapshots
from release.data.datasets.members import OWNER, Contents
from release.data.datasets.models import Dataset, Version
from release.data.datasets.permissions import ready_version
from release.data.suppression import files
from release.data.suppression.models import Part, Suppression
from release.tables.linked_rows import Linked, relinked

# Sent with `dataset`, under its lock.
rewritten = Signal()
_JOBS = Job.objects.filter(kind="dataset.relink")


def as_linked(version: Version) -> Linked:
    contents = snapshots.contents(version)
    return Linked(contents.schema, contents.table, contents.rows.get_column(OWNER, default=None))


def is_under_way() -> bool:
    return _JOBS.filter(state__in=jobs.UNFINISHED).exists()


def _queue_children(parent: Dataset) -> None:
    for child in Dataset.objects.filter(descriptor__has_key="foreignKeys"):
        if (link := child.schema.unit_link) and link.table == parent.slug:
            jobs.enqueue(RELINK.name, child.id)


def follow_version(dataset: Dataset, **_: object) -> None:
    """Its own parent may have changed while it was read, or waited in its preview."""
    missed = Q(created_at__gte=ready_version(dataset).created_at) | Q(state__in=jobs.UNFINISHED)
    if _JOBS.filter(missed, target_id=dataset.id).exists():
        jobs.enqueue(RELINK.name, dataset.id)
    else:
        _queue_children(dataset)


def _rewrite(version: Version) -> files.Changes:
    link = version.schema.unit_link
    parent = as_linked(ready_version(Dataset.objects.get(slug=link.table)))  # type: ignore[union-attr]
    child, orphans = relinked(as_linked(version), parent)
    contents = Contents.of(child.rows, child.schema, inherited=child.owners)
    contents = contents.without(Suppression.tokens(Part.DATASETS))
    # The index first, and it forgets nobody: views and cohorts still hold rows under their former units.
    members.add_shards(version, contents.shards(version))
    snapshot, identities = snapshots.write(version, contents)
    return {"snapshot": snapshot, "identities": identities, "report": version.report | {"orphans": orphans}}


def _relink(dataset_id: UUID, _: jobs.Progress) -> None:
    dataset = Dataset.objects.filter(id=dataset_id).exclude(current=None).first()
    if dataset is None or dataset.schema.unit_link is None:
        return
    files.replace(ready_version(dataset), ("snapshot", "identities"), _rewrite)
    with transaction.atomic():
        lock(dataset)
        cohorts.follow_version(dataset)
        rewritten.send(sender=None, dataset=dataset)
        _queue_children(dataset)
        log.record(None, "dataset.relinked", dataset)


def _give_up(dataset_id: UUID) -> None:
    if dataset := Dataset.objects.filter(id=dataset_id).first():
        log.record(None, "dataset.relink_failed", dataset)


RELINK = jobs.Kind("dataset.relink", _relink, _give_up)
