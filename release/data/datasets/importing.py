"""The job that turns an upload into a snapshot."""

from dataclasses import asdict
from typing import Any

import polars as pl

from gateway.errors import Refusal
from gateway.jobs.actions import Progress
from gateway.messages import Message
from gateway.workflow import lock
from release.data import staging
from release.data.datasets import actions, links, overlaps, relinking, snapshots
from release.data.datasets.members import Contents, tokens_of
from release.data.datasets.models import VERSIONS, Dataset, Shard, Version
from release.data.datasets.permissions import ready_version
from release.data.suppression.models import Part, Suppression
from release.tables import fit, headers, persons
from release.tables.conform import conform, expected_names
from release.tables.linked_rows import Linked, link_rows
from release.tables.progress import stage
from release.tables.reading import Sheet
from release.tables.schema import Schema
from release.tables.words import fold

SAMPLE_ROWS = 10
SKIPPED_LISTED = 200
IMPORTING = Version.objects.filter(state=Version.State.IMPORTING)


def _sheet(version: Version, progress: Progress) -> Sheet:
    """If the file in use had no header, neither has this one, unless a row of it names the columns."""
    schema, current = version.dataset.schema, version.dataset.current
    expected = expected_names(schema)
    if version.header_row is not None or current is None or current.report["header_row"]:
        return version.read(expected, progress)
    sheet, names = version.read(expected, progress, headless=True), {*map(fold, expected)}
    rows = sheet.frame.head(headers.SAMPLE_ROWS).rows()
    if all(2 * len(names.intersection(map(fold, row))) <= len(schema.fields) for row in rows):
        return sheet
    del sheet
    return version.read(expected)


def _was_deleted(keys: pl.Series) -> pl.Series:
    return tokens_of(keys).is_in(list(Suppression.tokens(Part.DATASETS))).fill_null(False)


def _read(version: Version, progress: Progress) -> tuple[Linked, dict[str, Any]]:
    """The table, and how the file was read. Its text, which takes most memory, goes when this returns."""
    schema = version.dataset.schema
    sheet = _sheet(version, stage(progress, 0.15, 0.6))
    conformed = conform(sheet, schema, stage(progress, 0.6, 1), consume=True)
    persons.check_rows_are_people(conformed.table, schema, sheet.row_numbers, sheet.frame)
    checked = links.checked_against(version.dataset)
    parents = {parent.slug: relinking.as_linked(ready_version(parent)) for parent in checked}
    linked = link_rows(
        version.dataset.slug, schema, conformed.table, sheet.row_numbers, parents, _was_deleted
    )
    return linked, asdict(conformed.report) | {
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
    sample = sample.select(field.name for field in schema.in_file)
    count, kept, spanning, shared = table.height, table.height, 0, 0
    if schema.unit:
        units, owners = table[schema.unit], persons.owners(table, schema)
        rows_each = persons.bounded_units(units, owners).unique_counts()
        count, kept = len(rows_each), int(rows_each.clip(0, schema.max_rows).sum())
        if owners is not None:
            spanning = owners.filter(persons.spans(units, owners)).n_unique()
            shared = int(persons.sharing(units, owners).sum())
    return {
        "people_in_several_units": spanning,
        "shared_rows": shared,
        "units": count,
        "rows_over_limit": table.height - kept,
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


def fail(version: Version, refusal: Refusal) -> None:
    actions.close(None, version, "import_failed", code=refusal.code)


def _deliver(version: Version) -> None:
    """Judged under the dataset's lock, against whichever version is in use by now."""
    lock(version.dataset)
    misfits = _misfits(version.report, version.dataset)
    version.report["misfits"] = [reason.to_json() for reason in misfits]
    if misfits and not actions.is_overtaken(version, version.dataset):
        VERSIONS.take(None, version, "version_held")
        return
    VERSIONS.take(None, version, "read")
    if misfits or not version.needs_preview:
        actions.make_current(None, version)


def _import(version: Version, progress: Progress) -> None:
    schema = version.dataset.schema
    progress(0.01)
    linked, report = _read(version, stage(progress, 0, 0.5))
    contents = Contents.of(linked.rows, schema, stage(progress, 0.5, 0.8), linked.owners)
    suppressed = Suppression.tokens(Part.DATASETS)
    deleted, contents = contents.about(suppressed), contents.without(suppressed)
    report |= _summary(linked.rows.filter(~deleted), schema) | {"rows_of_deleted": deleted.sum()}
    progress(0.83)
    files = snapshots.write(version, contents)
    progress(0.9)
    shards = contents.shards(version)
    progress(0.95)
    # Before any lock is taken, since it reads the index of every other dataset.
    version.snapshot, version.identities = files
    overlaps.compare_unsaved(version, shards)
    with staging.storing(VERSIONS, version, "read") as locked:
        if locked:
            locked.snapshot, locked.identities, locked.overlaps = *files, version.overlaps
            locked.report, locked.upload = report, ""
            Shard.objects.bulk_create(shards, batch_size=256)
            _deliver(locked)


IMPORT = staging.job(actions.IMPORT_JOB, IMPORTING, _import, fail)
