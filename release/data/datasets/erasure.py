"""A version keeps its id, number and official total, so its answered questions stay answered."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from django.db import transaction
from django.db.models import Model, QuerySet
from django.dispatch import Signal

from gateway import workflow
from gateway.downloads import building
from gateway.errors import Refusal
from gateway.manifests import declared
from release.data import stored_tables
from release.data.datasets import cache, members, snapshots, upload_erasure
from release.data.datasets.models import Dataset, Division, Mode, Version
from release.data.suppression import files
from release.data.suppression.erasure import DeletedSubject
from release.data.suppression.models import Part, Suppression
from release.tables.conform import expected_names, match_columns

# Sent with `token` and `datasets`, before the subject's rows leave them.
rows_found = Signal()


@dataclass(frozen=True)
class CopyEraser:
    """For an app that keeps true rows of a version. It is called once a subject has left that version."""

    model: type[Model]
    erase: Callable[[Version], None]


def _version_without(tokens: set[str], version: Version) -> files.Changes:
    if not version.snapshot:
        return {}
    before = snapshots.contents(version)
    after, theirs = before.without(tokens), before.about(tokens)
    if not theirs.any() and after.identities.equals(before.identities):
        return {}
    snapshot, identities = snapshots.write(version, after)
    changes: files.Changes = {"snapshot": snapshot, "identities": identities}
    if version.schema.is_list:  # Its file has no number to search for, and its sample may be of any rows.
        return changes | {"upload": "", "report": version.report | {"sample": None}}
    if version.report and (sample := version.report["sample"]):
        # A merged version's sample is of its file's rows, wherever those now stand.
        kept = [
            row for row, own in zip(sample, theirs, strict=False) if not own and version.mode == Mode.REPLACE
        ]
        changes["report"] = version.report | {"sample": kept}
    return changes


def _drop_spent_sample(version: Version) -> None:
    """A preview may be accepted while it is rewritten, and then keeps no sample."""
    if version.report and version.state != Version.State.PREVIEW:
        version.report["sample"] = None


def _erase_from_division(division: Division, units: set[str]) -> None:
    """The cohorts keep what they have borne."""
    folder = f"divisions/{division.id}"
    with transaction.atomic():
        workflow.lock(division.dataset)
        names = Division.objects.get(id=division.id).members
        for place, name in enumerate(names):
            table = stored_tables.get(name)
            if (theirs := table["unit"].is_in(list(units))).any():
                names[place] = stored_tables.put(folder, table.filter(~theirs))
        Division.objects.filter(id=division.id).update(members=names)
    with transaction.atomic():
        workflow.lock(division.dataset)
        files.purge(folder, Division.objects.get(id=division.id).members)


def _erase_from_version(version: Version, tokens: set[str]) -> None:
    rewrite = partial(_version_without, tokens)
    files.replace(version, Version.FILES, rewrite, when_locked=_drop_spent_sample)


def _erase_copies(version: Version) -> None:
    for copy in declared(CopyEraser):
        copy.erase(version)


def _units(versions: list[Version], token: str) -> tuple[set[str], set[str]]:
    """The units of their rows, which may be serial numbers; and those that have others' rows too."""
    units, others = {token}, []
    for version in versions:
        if version.snapshot and (unit := version.schema.unit):
            contents = snapshots.contents(version)
            theirs = contents.about([token])
            units |= set(contents.rows[unit].filter(theirs))
            others.append(contents.rows[unit].filter(~theirs))
    return units, {unit for cells in others for unit in cells.filter(cells.is_in(list(units)))}


def _erase_from_dataset(dataset: Dataset, versions: list[Version], token: str) -> None:
    """What was derived goes first, and the index last: they are how a further attempt finds what is left."""
    units, shared = _units(versions, token)
    for derived in Version.objects.filter(dataset__sources=dataset).exclude(snapshot=""):
        # A view keeps its base's tokens, but only the units of its other side.
        _erase_from_version(derived, units if derived.dataset.join.other_id == dataset.id else {token})
    for division in dataset.divisions.all():
        _erase_from_division(division, units - shared)
    for version in versions:
        _erase_from_version(version, {token})
        _erase_copies(version)
        with transaction.atomic():
            workflow.lock(version)
            members.strike(version, token)


def _erase_rows(token: str) -> None:
    held = members.versions_holding(token)
    own = [id for id, has_own_rows in held.items() if has_own_rows]
    # A dataset with no accepted version can still be replaced, and nothing has been released from it.
    released = Dataset.objects.filter(versions__in=own, versions__state=Version.State.READY)
    rows_found.send(sender=None, token=token, datasets=released)
    for dataset in Dataset.objects.filter(versions__in=held).distinct():
        _erase_from_dataset(dataset, list(dataset.versions.filter(id__in=held)), token)
    # They may have joined its cohorts in a version that has lost its rows, and its index with them.
    thinned = Dataset.objects.filter(versions__state=Version.State.READY, versions__snapshot="")
    for division in Division.objects.filter(dataset__in=thinned):
        _erase_from_division(division, {token})
    # An import that was killed as it finished may have left its upload behind.
    for version in Version.objects.defer("report", "problem"):
        with transaction.atomic(), suppress(Version.DoesNotExist):
            workflow.lock(version)
            if version.state != Version.State.IMPORTING:
                files.purge(version.folder, version.files)


def _upload_without(subject: DeletedSubject, version: Version) -> files.Changes:
    schema, owner = version.schema, ""
    expected = expected_names(schema)
    if version.upload and schema.unit and not schema.looked_up:
        try:
            owner = match_columns(version.read(expected), schema)[schema.unit]
        except Refusal:  # It cannot be searched as it was read, so it goes whole.
            return {"upload": ""}
    return upload_erasure.without(version, subject, owner=owner, expected=expected)


def of_lists() -> QuerySet[Version]:
    """Those that have rows."""
    versions = Version.objects.filter(dataset__descriptor__privacy__list=True).exclude(snapshot="")
    return versions.select_related("dataset")


def erase_from_lists() -> None:
    """They have no index, so each is read, for everything that has been deleted."""
    tokens = Suppression.tokens(Part.DATASETS)

    def without(version: Version) -> files.Changes:
        # Before the rows go as well as after, since a further attempt would find nothing left to tell it.
        if changes := _version_without(tokens, version):
            _erase_copies(version)
        return changes

    for version in of_lists():
        before = version.snapshot
        files.replace(version, Version.FILES, without, when_locked=_drop_spent_sample)
        if version.snapshot != before:
            _erase_copies(version)
    cache.forget_deleted()
    building.forget_outdated()


def _erase(tokens: set[str], rewrite_upload: Callable[[Version], files.Changes]) -> None:
    for version in Version.objects.filter(state=Version.State.PREVIEW).exclude(upload=""):
        files.replace(version, Version.FILES, rewrite_upload)
    for token in tokens:
        _erase_rows(token)
    erase_from_lists()


def erase(tokens: set[str]) -> None:
    """The file of a version that waits cannot be searched without the number, so it goes whole."""
    _erase(tokens, lambda _: {"upload": ""})


def erase_subject(subject: DeletedSubject) -> None:
    _erase({subject.token}, partial(_upload_without, subject))
