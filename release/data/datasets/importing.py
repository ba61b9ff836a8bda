"""The job that turns an upload into a snapshot."""

from dataclasses import asdict
from functools import partial
from typing import Any
from uuid import UUID

import polars as pl
from django.db import transaction
from django.db.models import QuerySet

from gateway import vault
from gateway.audit import log
from gateway.errors import Refusal
from gateway.jobs.actions import Kind, Progress
from gateway.messages import Message
from release.data.datasets import actions, overlaps, populations, snapshots
from release.data.datasets.members import Contents
from release.data.datasets.models import Dataset, Shard, Version
from release.data.suppression.models import Part, Suppression
from release.tables import fit, headers, persons
from release.tables.conform import conform, expected_names
from release.tables.progress import stage
from release.tables.reading import Sheet, read_sheet
from release.tables.schema import Schema
from release.tables.words import fold

SAMPLE_ROWS = 10
SKIPPED_LISTED = 200
BROKEN = Refusal("import_failed", Message("The import failed on our side. Nothing was imported; try again."))


def _sheet(version: Version, progress: Progress) -> Sheet:
    """If the file in use had no header, neither has this one, unless a row of it names the columns."""
    schema, current = version.dataset.schema, version.dataset.current
    expected = expected_names(schema)
    read = partial(read_sheet, sheet=version.sheet or None, expected=expected)
    if version.header_row is not None or current is None or current.report["header_row"]:
        return read(vault.get(version.upload), header_row=version.header_row, progress=progress)
    sheet, names = read(vault.get(version.upload), header_row=0, progress=progress), {*map(fold, expected)}
    rows = sheet.frame.head(headers.SAMPLE_ROWS).rows()
    if all(2 * len(names.intersection(map(fold, row))) <= len(schema.fields) for row in rows):
        return sheet
    del sheet
    return read(vault.get(version.upload))


def _read(version: Version, progress: Progress) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The table, and how the file was read. Its text, which takes most memory, goes when this returns."""
    schema = version.dataset.schema
    sheet = _sheet(version, stage(progress, 0.15, 0.6))
    conformed = conform(sheet, schema, stage(progress, 0.6, 1), consume=True)
    persons.check_rows_are_people(conformed.table, schema, sheet.row_numbers, sheet.frame)
    return conformed.table, asdict(conformed.report) | {
        "sheet": sheet.name,
        "sheets": sheet.sheets,
        "header_row": sheet.header_row,
        "skipped_count": len(sheet.skipped),
        "skipped": [
            {"row": row.row, "reason": row.reason.to_json()} for row in sheet.skipped[:SKIPPED_LISTED]
        ],
    }


def _summary(table: pl.DataFrame, schema: Schema) -> dict[str, Any]:
    sample = table.head(SAMPLE_ROWS).cast(pl.String)
    sample = sample.with_columns(pl.lit("••••").alias(field.name) for field in schema.identifiers)
    rows_each, spanning, shared = None, 0, 0
    if schema.unit:
        units, owners = table[schema.unit], persons.owners(table, schema)
        rows_each = persons.bounded_units(units, owners).unique_counts()
        if owners is not None:
            spanning = owners.filter(persons.spans(units, owners)).n_unique()
            shared = int(persons.sharing(units, owners).sum())
    return {
        "people_in_several_units": spanning,
        "shared_rows": shared,
        "units": table.height if rows_each is None else len(rows_each),
        "rows_over_limit": 0
        if rows_each is None
        else table.height - rows_each.clip(0, schema.max_rows).sum(),
        "sample": sample.rows(),
    }


def _misfits(report: dict[str, Any], dataset: Dataset) -> list[Message]:
    """A first version has no other to go on serving, so its report alone tells of what does not fit."""
    if dataset.current is None:
        return []
    reasons, before = fit.misfits(report, dataset.schema), dataset.current.report["rows"]
    if 2 * report["rows"] < before:
        gone = Message(
            "Over half of the rows are gone: this file has %(rows)s, and the version in use has %(before)s. "
            "A new version replaces all the rows, so it must hold the old ones too.",
            rows=f"{report['rows']:,}",
            before=f"{before:,}",
        )
        reasons.append(gone)
    return reasons


def _importing(version_id: UUID) -> QuerySet[Version]:
    """Empty if another attempt has finished it, and a failed version may even be gone by now."""
    return Version.objects.filter(id=version_id, state=Version.State.IMPORTING)


@transaction.atomic
def _fail(version_id: UUID, refusal: Refusal = BROKEN) -> None:
    if version := _importing(version_id).select_for_update().first():
        version.problem = refusal.to_json()
        actions.close(version, Version.State.FAILED)
        log.record(None, "dataset.import_failed", version.dataset, version=version.id, code=refusal.code)


def _deliver(version: Version) -> None:
    """Judged under the dataset's lock, against whichever version is in use by now."""
    populations.lock(version.dataset)
    version.report["misfits"] = [reason.to_json() for reason in _misfits(version.report, version.dataset)]
    version.save()
    if version.is_held and not actions.is_overtaken(version, version.dataset):
        log.record(None, "dataset.version_held", version.dataset, version=version.id)
    elif version.is_held or not version.needs_preview:
        actions.make_current(None, version)


def _run(version_id: UUID, progress: Progress) -> None:
    version = _importing(version_id).first()
    if version is None:
        return
    schema = version.dataset.schema
    progress(0.01)
    try:
        table, report = _read(version, stage(progress, 0, 0.5))
    except Refusal as refusal:
        _fail(version_id, refusal)
        return
    contents, barred = (
        Contents.of(table, schema, stage(progress, 0.5, 0.8)),
        Suppression.tokens(Part.DATASETS),
    )
    deleted, contents = contents.about(barred), contents.without(barred)
    report |= _summary(table.filter(~deleted), schema) | {"rows_of_deleted": deleted.sum()}
    progress(0.83)
    files = snapshots.write(version, contents)
    progress(0.9)
    shards = contents.shards(version)
    progress(0.95)
    # Before any lock is taken, since it reads the index of every other dataset.
    version.snapshot, version.identities = files
    overlaps.foresee(version, shards)
    with transaction.atomic():
        # It may even be gone, with the empty dataset that it was for.
        locked = Version.objects.select_for_update().filter(id=version_id).first()
        if locked and locked.state == Version.State.IMPORTING:
            locked.snapshot, locked.identities, locked.overlaps = *files, version.overlaps
            locked.state, locked.report, locked.upload = Version.State.PREVIEW, report, ""
            Shard.objects.bulk_create(shards, batch_size=256)
            _deliver(locked)
        vault.keep_only(version.folder, *((locked.snapshot, locked.identities) if locked else ()))


IMPORT = Kind(actions.IMPORT_JOB, run=_run, give_up=_fail, refuse=_fail)
