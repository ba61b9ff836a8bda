"""The job that turns an upload into a snapshot."""

from dataclasses import asdict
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
from release.catalog import actions, snapshots
from release.catalog.members import Contents
from release.catalog.models import Shard, Version
from release.subjects.models import Bar, Part
from release.tables.conform import conform, expected_names
from release.tables.progress import stage
from release.tables.reading import read_sheet
from release.tables.schema import Schema

SAMPLE_ROWS = 10
SKIPPED_LISTED = 200
BROKEN = Refusal("import_failed", Message("The import failed on our side. Nothing was imported; try again."))


def _read(version: Version, progress: Progress) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The table, and how the file was read. Its text, which takes most memory, goes when this returns."""
    schema = version.dataset.schema
    sheet = read_sheet(
        vault.get(version.upload),
        sheet=version.sheet or None,
        header_row=version.header_row,
        expected=expected_names(schema),
        progress=stage(progress, 0.15, 0.6),
    )
    conformed = conform(sheet, schema, stage(progress, 0.6, 1), consume=True)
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
    rows_each = table[schema.unit].unique_counts() if schema.unit else None
    return {
        "units": table.height if rows_each is None else len(rows_each),
        "rows_over_limit": 0
        if rows_each is None
        else table.height - rows_each.clip(0, schema.max_rows).sum(),
        "sample": sample.rows(),
    }


def _importing(version_id: UUID) -> QuerySet[Version]:
    """Empty if another attempt has finished it, and a failed version may even be gone by now."""
    return Version.objects.filter(id=version_id, state=Version.State.IMPORTING)


@transaction.atomic
def _fail(version_id: UUID, refusal: Refusal = BROKEN) -> None:
    if version := _importing(version_id).select_for_update().first():
        version.problem = refusal.to_json()
        actions.close(version, Version.State.FAILED)
        log.record(None, "dataset.import_failed", version.dataset, version=version.id, code=refusal.code)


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
    contents, barred = Contents.of(table, schema, stage(progress, 0.5, 0.8)), Bar.tokens(Part.DATASETS)
    deleted, contents = contents.about(barred), contents.without(barred)
    report |= _summary(table.filter(~deleted), schema) | {"rows_of_deleted": deleted.sum()}
    progress(0.83)
    files = snapshots.write(version, contents)
    progress(0.9)
    shards = contents.shards(version)
    progress(0.95)
    with transaction.atomic():
        version = Version.objects.select_for_update().get(id=version_id)
        if version.state == Version.State.IMPORTING:
            version.snapshot, version.identities = files
            version.state, version.report, version.upload = Version.State.PREVIEW, report, ""
            version.save()
            Shard.objects.bulk_create(shards, batch_size=256)
            if not version.needs_preview:
                actions.make_current(None, version)
        vault.keep_only(version.folder, version.snapshot, version.identities)


IMPORT = Kind(actions.IMPORT_JOB, run=_run, give_up=_fail, refuse=_fail)
