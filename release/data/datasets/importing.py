"""The job that turns an upload into a snapshot."""

from contextlib import suppress

from django.core.files.storage import default_storage
from django.db import transaction

from gateway.errors import Refusal
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.workflow import lock
from release.data import staging
from release.data.datasets import actions, intake, overlaps, schemas, snapshots
from release.data.datasets.intake import Intake
from release.data.datasets.models import IMPORT_JOB, VERSIONS, Dataset, Mode, Shard, Version

IMPORTING = Version.objects.filter(state=Version.State.IMPORTING)


class _Outrun(Exception):
    """The schema, or the rows that it was merged with, changed while it was read."""


def _misfits(taken: Intake, version: Version) -> list[Message]:
    """A first version has no other to go on serving, so its report alone tells of what does not fit."""
    if (current := version.dataset.current) is None or version.mode == Mode.REVISE:
        return []
    rows, before = taken.report["rows"], current.report["rows"]
    if 2 * rows >= before:
        return taken.misfits
    sizes = {"rows": f"{rows:,}", "before": f"{before:,}"}
    if version.mode == Mode.REPLACE:
        gone = Message(
            "Over half of the rows are gone: this file has %(rows)s, and the version in use has %(before)s. "
            "A new version replaces all the rows, so it must hold the old ones too.",
            **sizes,
        )
    else:
        gone = Message("Over half of the rows would be removed, leaving %(rows)s of %(before)s.", **sizes)
    return [*taken.misfits, gone]


@transaction.atomic
def _must_wait(version: Version) -> bool:
    """Changes apply in the order they were sent. Asked under the lock that `_wake_next` is called under."""
    lock(version.dataset)
    earlier = IMPORTING.filter(dataset=version.dataset, created_at__lt=version.created_at)
    return (earlier.filter(mode=Mode.REVISE) if version.mode == Mode.REPLACE else earlier).exists()


def _wake_next(ended: Version) -> None:
    waiting = IMPORTING.filter(dataset=ended.dataset_id).order_by("created_at")
    behind = waiting if ended.mode == Mode.REVISE else waiting.exclude(mode=Mode.REPLACE)
    for version in behind:
        if not _must_wait(version):
            jobs.enqueue(IMPORT_JOB, version.id)


def fail(version: Version, refusal: Refusal) -> None:
    lock(version.dataset)
    actions.close(None, version, "import_failed", code=refusal.code)
    _wake_next(version)


def _deliver(version: Version, taken: Intake) -> None:
    """Judged under the dataset's lock, against whichever version is in use by now."""
    misfits = _misfits(taken, version)
    version.report["misfits"] = [reason.to_json() for reason in misfits]
    if misfits and not version.is_accepted and not actions.is_overtaken(version):
        VERSIONS.take(None, version, "version_held")
        return
    VERSIONS.take(None, version, "read")
    if misfits or not version.needs_preview:
        actions.make_current(None, version)


def _footing(dataset: Dataset, *, with_rows: bool) -> object:
    return (
        dataset.schema_number,
        dataset.schema.unit,
        with_rows and dataset.current and dataset.current.snapshot,
    )


def _attempt(version: Version, progress: jobs.Progress) -> None:
    dataset = version.dataset
    base = dataset.current
    schemas.prepare(version)
    progress(0.01)
    taken = intake.take(version, progress)
    # A new year's bounds are public, so they must not wait for a row to change.
    is_unchanged = taken.is_unchanged and not taken.misfits and not version.revised
    with_rows = is_unchanged or version.mode != Mode.REPLACE
    if not is_unchanged:
        progress(0.83)
        version.snapshot, version.identities = snapshots.write(version, taken.contents)
        progress(0.9)
        shards = taken.contents.shards(version)
        progress(0.95)
        # Before any lock is taken, since it reads the index of every other dataset.
        overlaps.compare_unsaved(version, shards)
    with staging.storing(VERSIONS, version, "read") as locked:
        if locked is None:
            return
        schemas.announce(version)
        lock(locked.dataset)
        if _footing(locked.dataset, with_rows=with_rows) != _footing(dataset, with_rows=with_rows):
            raise _Outrun
        if not all(map(default_storage.exists, filter(None, (version.snapshot, version.identities)))):
            raise _Outrun  # A deletion has cleared its folder.
        if is_unchanged:
            actions.close(None, locked, "version_unchanged")
        else:
            for name in ("snapshot", "identities", "overlaps", "schema_number", "revised"):
                setattr(locked, name, getattr(version, name))
            locked.report, locked.base, locked.by_person = taken.report, base, taken.by_person
            if base is None:  # A later one keeps its file while it waits, to be read again if need be.
                locked.upload = ""
            Shard.objects.bulk_create(shards, batch_size=256)
            _deliver(locked, taken)
        _wake_next(locked)


def _import(version: Version, progress: jobs.Progress) -> None:
    while not _must_wait(version):
        with suppress(_Outrun):
            return _attempt(version, progress)
        version.refresh_from_db()
    return None


IMPORT = staging.job(IMPORT_JOB, IMPORTING, _import, fail)
