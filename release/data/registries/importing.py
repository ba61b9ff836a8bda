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
from gateway import database, keys, prepared, vault, workflow
from gateway.audit import log
from gateway.errors import Invalid, Refusal
from gateway.jobs import actions as jobs
from gateway.messages import Message
from release.data import staging
from release.data.registries import holds, lost_records, reports
from release.data.registries.differences import WRITTEN, Comparison, Line, Outcome, batches, compare
from release.data.registries.models import CHANGES, Change, Credential, CredentialType
from release.data.registries.records import Record, number_indexes
from release.data.registries.sheets import Registry, read_registry
from release.data.suppression.models import Part, Suppression
from release.tables.progress import unreported

DELETED = Message(
    "This subject has had their data deleted. Only they can allow registries to list them again."
)
_COLUMNS = (
    *("subject_index", "number_index", "particulars", "valid_from", "valid_until", "revoked_on"),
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


def mark_changed(kind: CredentialType, *, by_delivery: bool = False) -> None:
    """Every lookup shows `updated_at`, so it must not tell whether a delivery changed anything."""
    kind.revision += 1
    if not (by_delivery and kind.updated_at):
        kind.updated_at = timezone.now() if kind.changes.filter(state=Change.State.APPLIED).exists() else None
    kind.is_behind = lost_records.missing().filter(credential_type=kind).exists()
    kind.save()


def _encrypted(change: Change, lines: Sequence[Line], progress: jobs.Progress) -> list[tuple[Any, ...]]:
    """The values for _COLUMNS. Making them is the slow part, and needs no lock."""
    kind, db = change.credential_type, prepared.database()
    field: Any = Credential._meta.get_field
    records = [line.new for line in lines if line.new and line.outcome in WRITTEN]
    owners = kind.id, str(field("added_by").get_db_prep_save(change.id, db))
    encrypt, day = (
        field("particulars").get_prep_value,
        cache(lambda day: field("valid_from").get_db_prep_save(day, db)),
    )
    rows: list[tuple[Any, ...]] = []
    for batch in batches(records):
        indexes = keys.indexes(kind.subject_type, (record.subject for record in batch))
        numbers = number_indexes([record.number for record in batch])
        rows += [
            (
                index,
                number,
                encrypt(new.particulars),
                day(new.valid_from),
                day(new.valid_until),
                day(new.revoked_on),
                *owners,
            )
            for new, index, number in zip(batch, indexes, numbers, strict=True)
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
    database.load(Credential._meta.db_table, _COLUMNS, rows)
    change.revision, change.counts = kind.revision + 1, _count(lines)
    staging.close(CHANGES, None, change, "applied")
    traced = traced or lost_records.traces(lines)
    lost_records.note(change, traced)
    if kind.is_behind:
        lost_records.recover(change, traced)
    mark_changed(kind, by_delivery=change.is_delivery)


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
    reading = _throttled(progress, 0, 0.5)
    registry = read_registry(
        kind, change.as_upload(), change.default_start, reading, is_delivery=change.is_delivery
    )
    left_out = _leave_out_deleted(registry)
    lines, confirms = compare(
        kind,
        registry,
        replacing=change.mode in (Change.Mode.REPLACE, Change.Mode.SUBJECTS),
        by_subject=change.mode == Change.Mode.SUBJECTS,
        today=timezone.localdate(),
        is_delivery=change.is_delivery,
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


def _ready(
    change: Change, lines: Sequence[Line], progress: jobs.Progress
) -> tuple[list[tuple[Any, ...]], lost_records.Traces]:
    """What `write` needs, made before any lock is taken."""
    # In the order of their index, each page of which is then visited once.
    return sorted(_encrypted(change, lines, progress), key=itemgetter(0)), lost_records.traces(lines)


def _log_applied(change: Change) -> None:
    counts = {name: count for name, count in change.counts.items() if name != Outcome.OVERLAPPING}
    log.record(None, "registry.imported", change, credential=change.credential_type.slug, **counts)


def _describe(change: Change, registry: Registry, found: Comparison) -> None:
    sheet, columns = registry.sheet, registry.columns
    ignored = [name for name in sheet.frame.columns if name not in columns.values()]
    change.reading = {"sheet": sheet.name, "columns": columns, "ignored_columns": ignored}
    change.counts, change.confirms = _count(found.lines), sorted(map(str, found.confirms))


def _still_stands(change: Change) -> bool:
    """Locks it. Whether it and its registry are still as they were when they were compared."""
    compared = change.credential_type.revision
    lock(change)
    return change.state == Change.State.CHECKING and change.credential_type.revision == compared


def _take(change: Change, registry: Registry, found: Comparison, progress: jobs.Progress) -> None:
    """Applies a delivery that fits."""
    is_news = any(line.outcome in WRITTEN for line in found.lines)
    report = reports.store(change, found.lines) if is_news else ""
    ready = _ready(change, found.lines, progress) if is_news else None
    with transaction.atomic():
        if not _still_stands(change):
            return
        _describe(change, registry, found)
        if ready is None:
            staging.close(CHANGES, None, change, "found_unchanged")
            return
        change.report = report
        CHANGES.take(None, change, "fitted")
        write(change, found.lines, *ready)
        _log_applied(change)


def _revoke_ahead(change: Change, lines: Sequence[Line]) -> None:
    """As a change of their own, which stands whatever becomes of the held one, and can be rolled back."""
    part = Change(
        credential_type=change.credential_type,
        author=change.author,
        mode=Change.Mode.REVOCATIONS,
        state=Change.State.APPLYING,
        is_delivery=True,
    )
    part.report, ready = reports.store(part, lines), _ready(part, lines, unreported)
    with transaction.atomic():
        if not _still_stands(change):
            vault.keep_only(part.folder)
            return
        part.save()
        write(part, lines, *ready)
        _log_applied(part)
        change.problem = holds.refusal([]).to_json()
        change.save(update_fields=["problem"])


def _preview(change: Change, registry: Registry, found: Comparison, why: list[Message]) -> None:
    report = reports.store(change, found.lines)
    with staging.storing(CHANGES, change, "checked") as locked:
        if not locked:
            return
        locked.revision, locked.choices = change.credential_type.revision, change.choices
        locked.report = report
        _describe(locked, registry, found)
        if change.is_delivery:
            locked.problem = holds.refusal(why).to_json()
            log.record(None, "registry.import_held", locked, credential=change.credential_type.slug)
        elif errors := [line for line in found.lines if line.outcome is Outcome.ERROR]:
            locked.problem = (refusal := _rows_refused(errors)).to_json()
            _fail(locked, refusal)
            return
        CHANGES.take(None, locked, "checked")


@_without_gc()
def _check(change: Change, progress: jobs.Progress) -> None:
    """A delivery is compared again after its revocations, or if anything else changed the registry."""
    while change.state == Change.State.CHECKING:
        if change.is_outdated:  # They were made about records that may have changed since.
            change.choices = {}
        registry, found = _compare(change, _throttled(progress, 0, 0.6))
        why = holds.reasons(change, found.lines) if change.is_delivery else []
        is_undecided = change.is_delivery and not change.problem
        if is_undecided and not why:
            _take(change, registry, found, _throttled(progress, 0.6, 0.9))
        elif is_undecided and (revoking := holds.revocations(change, found.lines)):
            _revoke_ahead(change, revoking)
        else:
            _preview(change, registry, found, why)
            return


def check_again(actor: User | None, change: Change, step: str = "outdated", **detail: Any) -> None:
    CHANGES.take(actor, change, step, **detail)
    jobs.enqueue(CHECK.name, change.id)


@_without_gc()
def _apply(change: Change, progress: jobs.Progress) -> None:
    # The preview holds while the registry's revision does, which is checked below.
    unchanged = reports.Report(change).rows_with(Outcome.UNCHANGED) if change.confirms else ()
    lines, confirms = _compare(change, _throttled(progress, 0, 0.4), unchanged)[1]
    ready = _ready(change, lines, _throttled(progress, 0.4, 0.7))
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
        change.problem = None
        write(change, lines, *ready)
        _log_applied(change)


CHECK = staging.job("registry.check", Change.objects.filter(state=Change.State.CHECKING), _check, _fail)
APPLY = staging.job("registry.apply", Change.objects.filter(state=Change.State.APPLYING), _apply, _fail)
