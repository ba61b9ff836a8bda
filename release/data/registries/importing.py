"""The jobs that check a registry's file and, once the steward agrees, apply it."""

import gc
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from operator import itemgetter
from typing import Any

from django.db import transaction
from django.utils import timezone

from accounts.people.models import User
from gateway import keys, statements, workflow
from gateway.audit import log
from gateway.errors import Invalid, Refusal
from gateway.jobs import actions as jobs
from gateway.messages import Message
from release.data import staging
from release.data.registries import lost_records, reports
from release.data.registries.differences import WRITTEN, Comparison, Line, Outcome, batches, compare
from release.data.registries.models import CHANGES, Change, Credential, CredentialType
from release.data.registries.records import Record
from release.data.registries.sheets import Registry, read_registry
from release.data.suppression.models import Part, Suppression
from release.tables.progress import unreported

DELETED = Message(
    "This subject has had their data deleted. Only they can allow registries to list them again."
)
_COLUMNS = (
    *("subject_index", "particulars", "valid_from", "valid_until", "revoked_on"),
    *("credential_type_id", "added_by_id"),
)


def lock(change: Change) -> None:
    """With its registry, which is locked first so that changes to one registry take turns."""
    workflow.lock(kind := change.credential_type)
    workflow.lock(change)
    change.credential_type = kind


def drop(change: Change, actor: User | None = None, step: str = "dropped") -> None:
    """Deletes its upload and its report."""
    change.report = ""
    staging.close(CHANGES, actor, change, step)


def drop_report(change: Change) -> None:
    drop(change, step="report_dropped")


def undo(change: Change) -> None:
    change.added.all().delete()
    change.retired.update(retired_by=None)
    lost_records.undo(change)
    staging.close(CHANGES, None, change, "undone")


def mark_changed(kind: CredentialType) -> None:
    kind.revision += 1
    kind.updated_at = timezone.now() if kind.changes.filter(state=Change.State.APPLIED).exists() else None
    kind.is_behind = lost_records.missing().filter(credential_type=kind).exists()
    kind.save()


def _encrypted(change: Change, lines: Sequence[Line], progress: jobs.Progress) -> list[tuple[Any, ...]]:
    """The values for _COLUMNS. Making them is the slow part, and needs no lock."""
    kind, db = change.credential_type, statements.database()
    field: Any = Credential._meta.get_field
    records = [line.new for line in lines if line.new and line.outcome in WRITTEN]
    owners = kind.id, str(field("added_by").get_db_prep_save(change.id, db))
    encrypt, day = field("particulars").get_prep_value, cache(db.ops.adapt_datefield_value)
    rows: list[tuple[Any, ...]] = []
    for batch in batches(records):
        indexes = keys.indexes(kind.subject_type, (record.subject for record in batch))
        rows += [
            (
                index,
                encrypt(new.particulars),
                day(new.valid_from),
                day(new.valid_until),
                day(new.revoked_on),
                *owners,
            )
            for new, index in zip(batch, indexes, strict=True)
        ]
        progress(len(rows) / len(records))
    return rows


def write(
    change: Change,
    lines: Sequence[Line],
    encrypted: list[tuple[Any, ...]] | None = None,
    traced: lost_records.Traces | None = None,
) -> None:
    """The caller holds the registry's lock, which on SQLite makes every lookup wait."""
    kind = change.credential_type
    for ids in batches([line.old_id for line in lines if line.old_id and line.outcome in WRITTEN]):
        Credential.objects.filter(id__in=ids).update(retired_by=change)
    rows = _encrypted(change, lines, unreported) if encrypted is None else encrypted
    statements.load(Credential, _COLUMNS, rows)
    change.revision, change.counts = kind.revision + 1, _count(lines)
    staging.close(CHANGES, None, change, "applied")
    traced = traced or lost_records.traces(lines)
    lost_records.note(change, traced)
    if kind.is_behind:
        lost_records.recover(change, traced)
    mark_changed(kind)


def _count(lines: Sequence[Line]) -> dict[str, int]:
    counts = Counter(line.outcome for line in lines)
    return {outcome.value: counts[outcome] for outcome in Outcome}


def _leave_out_deleted(registry: Registry) -> list[Line]:
    if not (suppressed := Suppression.tokens(Part.REGISTRIES)):
        return []
    listed = {row: record.subject for row, record in registry.rows.items() if isinstance(record, Record)}
    tokens = keys.subject_tokens(listed.values())
    rows = [row for row, token in zip(listed, tokens, strict=True) if token in suppressed]
    for row in rows:
        del registry.rows[row]
    return [Line(row, Outcome.SKIPPED, note=DELETED) for row in rows]


def _throttled(progress: jobs.Progress, start: float, end: float) -> jobs.Progress:
    """Progress through one part of a job. Each report is a write, so only every twentieth is passed on."""
    passed = 0

    def report(share: float) -> None:
        nonlocal passed
        if (step := int(20 * share)) > passed:
            passed = step
            progress(start + (end - start) * step / 20)

    return report


@contextmanager
def _without_gc() -> Iterator[None]:
    """Millions of records hold no cycles, and Python would walk them all again and again to find that out."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _compare(
    change: Change, progress: jobs.Progress, unchanged: Collection[int] = ()
) -> tuple[Registry, Comparison]:
    kind = change.credential_type
    registry = read_registry(kind, change.as_upload(), change.default_start, _throttled(progress, 0, 0.5))
    left_out = _leave_out_deleted(registry)
    lines, confirms = compare(
        kind,
        registry.rows,
        replacing=change.mode == Change.Mode.REPLACE,
        today=timezone.localdate(),
        undated=registry.undated,
        unchanged=unchanged,
        choices={int(row): choice for row, choice in change.choices.items()},
        progress=_throttled(progress, 0.5, 1),
    )
    lines += left_out
    sheet = registry.sheet
    lines += [Line(row.row, Outcome.SKIPPED, note=row.reason) for row in sheet.skipped]
    lines += [
        Line(None, Outcome.SKIPPED, note=Message("The sheet “%(name)s” was not read.", name=name))
        for name in sheet.sheets
        if name != sheet.name
    ]
    return registry, Comparison(lines, confirms)


def _rows_refused(errors: list[Line]) -> Refusal:
    first = sorted(errors, key=lambda line: line.row or 0)[:5]
    return Invalid(
        "invalid_rows",
        Message("Nothing was imported. Rows with errors: %(count)s.", count=len(errors)),
        details=[Message("Row %(row)s: %(cause)s", row=line.row, cause=line.note) for line in first],
    )


def _fail(change: Change, refusal: Refusal) -> None:
    staging.close(CHANGES, None, change, "import_failed", code=refusal.code)


@_without_gc()
def _check(change: Change, progress: jobs.Progress) -> None:
    revision = change.credential_type.revision
    if change.is_outdated:  # They were made about records that may have changed since.
        change.choices = {}
    registry, (lines, confirms) = _compare(change, _throttled(progress, 0, 0.8))
    report, sheet = reports.store(change, lines), registry.sheet
    with staging.storing(CHANGES, change, "checked") as locked:
        if locked:
            locked.revision, locked.choices = revision, change.choices
            locked.report, locked.counts = report, _count(lines)
            locked.confirms = sorted(map(str, confirms))
            ignored = [name for name in sheet.frame.columns if name not in registry.columns.values()]
            locked.reading = {"sheet": sheet.name, "columns": registry.columns, "ignored_columns": ignored}
            if errors := [line for line in lines if line.outcome is Outcome.ERROR]:
                locked.problem = (refusal := _rows_refused(errors)).to_json()
                _fail(locked, refusal)
            else:
                CHANGES.take(None, locked, "checked")


def check_again(actor: User | None, change: Change, step: str = "outdated", **detail: Any) -> None:
    CHANGES.take(actor, change, step, **detail)
    jobs.enqueue(CHECK.name, change.id)


@_without_gc()
def _apply(change: Change, progress: jobs.Progress) -> None:
    # The preview holds while the registry's revision does, which is checked below.
    unchanged = reports.Report(change).rows_with(Outcome.UNCHANGED) if change.confirms else ()
    lines, confirms = _compare(change, _throttled(progress, 0, 0.4), unchanged)[1]
    encrypted = _encrypted(change, lines, _throttled(progress, 0.4, 0.7))
    # In the order of their index, each page of which is then visited once.
    encrypted.sort(key=itemgetter(0))
    traced = lost_records.traces(lines)
    with transaction.atomic():
        previewed = change.report
        lock(change)
        if not CHANGES.allows(change, "applied") or change.report != previewed:
            return
        # What is applied is what the steward saw; otherwise they see it anew.
        if change.is_outdated or Counter(change.counts) != Counter(_count(lines)):
            check_again(None, change)
            return
        change.confirms = sorted({*change.confirms, *map(str, confirms)})
        write(change, lines, encrypted, traced)
        counts = {name: count for name, count in change.counts.items() if name != Outcome.OVERLAPPING}
        log.record(None, "registry.imported", change, credential=change.credential_type.slug, **counts)


CHECK = staging.job("registry.check", Change.objects.filter(state=Change.State.CHECKING), _check, _fail)
APPLY = staging.job("registry.apply", Change.objects.filter(state=Change.State.APPLYING), _apply, _fail)
