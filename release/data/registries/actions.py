"""What a steward does to a registry."""

from collections import Counter
from collections.abc import Mapping
from datetime import date
from typing import Any

from django.db import transaction
from django.db.models import Q

from accounts.people.models import User
from gateway import keys
from gateway.audit import log
from gateway.errors import Conflict, Invalid
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.rotation.rows import align
from gateway.workflow import lock, refusing_duplicates, require
from release.data import staging
from release.data.registries import importing, lost_records, records, reports
from release.data.registries.differences import NO_CHOICES, Line, Outcome
from release.data.registries.likeness import closeness, may_double
from release.data.registries.models import CHANGES, Change, Credential, CredentialType
from release.data.registries.records import Record
from release.data.suppression.models import Part, Suppression
from release.data.uploads import Upload

STALE = Message(
    "The registry has changed since this preview. The file is being compared again; confirm it then."
)


def create_type(*, actor: User, slug: str, **description: Any) -> CredentialType:
    require_role(actor, Role.STEWARD)
    message = Message("A credential with this short name exists.")
    with refusing_duplicates(Conflict("slug_taken", message, field="slug")):
        kind = CredentialType.objects.create(slug=slug.lower(), **description)
        log.record(actor, "registry.created", kind, credential=kind.slug)
    return kind


def begin_import(
    *,
    actor: User,
    kind: CredentialType,
    upload: Upload,
    mode: str = Change.Mode.MERGE,
    default_start: date | None = None,
    is_delivery: bool = False,
) -> Change:
    require_role(actor, Role.STEWARD)
    change = Change(
        credential_type=kind, author=actor, mode=mode, default_start=default_start, is_delivery=is_delivery
    )
    with staging.receiving(change, upload):
        change.save()
        log.record(
            None if is_delivery else actor, "registry.uploaded", change, credential=kind.slug, mode=mode
        )
        jobs.enqueue(importing.CHECK.name, change.id)
    return change


def deliver(
    *, actor: User, kind: CredentialType, upload: Upload, whole: bool, by_subject: bool = False
) -> Change:
    """Rows from a source or a push, for which `actor` answers. They wait only if `holds` finds a reason."""
    mode = Change.Mode.REPLACE if whole else Change.Mode.SUBJECTS if by_subject else Change.Mode.MERGE
    return begin_import(actor=actor, kind=kind, upload=upload, mode=mode, is_delivery=True)


def _begin(actor: User, change: Change, step: str) -> None:
    require_role(actor, Role.STEWARD)
    importing.lock(change)
    CHANGES.check(change, step)


def apply(*, actor: User, change: Change) -> None:
    with transaction.atomic():
        _begin(actor, change, "import_confirmed")
        if not change.is_outdated:
            if waiting := change.counts.get(Outcome.OVERLAPPING):
                message = Message(
                    "Rows that may repeat a record of the registry: %(count)s. Choose what to do with each.",
                    count=waiting,
                )
                raise Conflict("choice_needed", message)
            CHANGES.take(actor, change, "import_confirmed")
            jobs.enqueue(importing.APPLY.name, change.id)
            return
        importing.check_again(actor, change)
    raise Conflict("stale_preview", STALE)


def choose(*, actor: User, change: Change, rows: Mapping[int, str] = NO_CHOICES, others: str = "") -> None:
    """Settles overlapping rows, `others` being for those not named. The preview is then made again."""
    if not (rows or others):
        raise Invalid("choice_needed", Message("Choose what to do with at least one row."), field="rows")
    with transaction.atomic():
        _begin(actor, change, "overlaps_settled")
        if not change.is_outdated:
            waiting = reports.Report(change).rows_with(Outcome.OVERLAPPING)
            if strays := sorted(set(rows) - waiting - set(map(int, change.choices))):
                message = Message("Row %(row)s needs no choice.", row=strays[0])
                raise Invalid("no_overlap", message, field="rows")
            chosen = dict.fromkeys(waiting if others else (), others) | dict(rows)
            change.choices |= {str(row): choice for row, choice in chosen.items()}
            importing.check_again(actor, change, "overlaps_settled", choices=dict(Counter(chosen.values())))
            return
        importing.check_again(actor, change)
    raise Conflict("stale_preview", STALE)


@transaction.atomic
def choose_again(*, actor: User, change: Change) -> None:
    _begin(actor, change, "overlaps_reopened")
    change.choices = {}
    importing.check_again(actor, change, "overlaps_reopened")


@transaction.atomic
def discard(*, actor: User, change: Change) -> None:
    _begin(actor, change, "import_discarded")
    importing.drop(change, actor, "import_discarded")


@transaction.atomic
def built_upon_by(change: Change) -> Change | None:
    """The latest change that must be rolled back before this one.

    A later file counts on the rows that it lists unchanged, and a replacing one on all the rest too.
    """
    later = change.credential_type.changes.filter(state=Change.State.APPLIED, revision__gt=change.revision)
    if not later.exists():
        return None
    ours = Q(added_by=change) | Q(retired_by=change)
    subjects = Credential.objects.filter(ours).values("subject_index")
    theirs = Q(added_by__in=later) | Q(retired_by__in=later)
    # While the index key rotates, one subject's rows may be stored under different indexes.
    align(Credential.objects.filter(ours | theirs))
    shared = Credential.objects.filter(theirs, subject_index__in=subjects)
    touching = {id for pair in shared.values_list("added_by", "retired_by").distinct() for id in pair}
    for each in later.order_by("-revision"):
        replaces = each.mode == Change.Mode.REPLACE and subjects.exists()
        if replaces or each.id in touching or str(change.id) in each.confirms:
            return each
    return None


@transaction.atomic
def roll_back(*, actor: User, change: Change) -> None:
    _begin(actor, change, "undone")
    kind = change.credential_type
    if later := built_upon_by(change):
        raise Conflict(
            "built_upon",
            Message("A later change touched some of the same subjects. Roll that one back first."),
            details=[Message("The later change is %(id)s.", id=str(later.id))],
        )
    importing.undo(change)
    importing.mark_changed(kind)
    log.record(actor, "registry.rolled_back", change, credential=kind.slug)


@transaction.atomic
def accept_losses(*, actor: User, kind: CredentialType, reason: str) -> None:
    """The steward declares the registry right without the records that a restore lost."""
    require_role(actor, Role.STEWARD)
    if not reason.strip():
        raise Invalid("reason_required", Message("Say how you know that it is complete."), field="reason")
    log.check_no_id_number(reason, field="reason")
    lock(kind)
    require(kind.is_behind, Message("This registry lacks nothing."))
    count, _ = lost_records.missing().filter(credential_type=kind).delete()
    importing.mark_changed(kind)
    log.record(actor, "registry.losses_accepted", kind, credential=kind.slug, count=count, reason=reason)


def read_report(*, actor: User, change: Change) -> reports.Report:
    require_role(actor, Role.STEWARD)
    if change.report:
        log.record(actor, "registry.report_read", change)
    return reports.Report(change)


def find(*, actor: User, kind: CredentialType, subject: str) -> list[Credential]:
    require_role(actor, Role.STEWARD)
    subject = records.normal_subject(kind, subject)
    log.record(actor, "registry.record_read", kind, subject=keys.subject_token(subject), credential=kind.slug)
    return list(records.held_by(kind, subject))


def read_record(*, actor: User, stored: Credential) -> Record:
    record = Record.of(stored)
    find(actor=actor, kind=stored.credential_type, subject=record.subject)
    return record


def read_correction(*, actor: User, change: Change) -> tuple[Record | None, Record | None]:
    """The record before and after. Neither is kept once it is rolled back, or its subject deleted."""
    require_role(actor, Role.STEWARD)
    old, new = (Record.of(row) if row else None for row in (change.retired.first(), change.added.first()))
    for subject in {record.subject for record in (old, new) if record}:
        find(actor=actor, kind=change.credential_type, subject=subject)
    return old, new


def _check_fits(kind: CredentialType, old: Credential | None, new: Record, separate: bool) -> None:
    if Suppression.objects.filter(part=Part.REGISTRIES, subject=keys.subject_token(new.subject)).exists():
        raise Conflict("subject_deleted", importing.DELETED, field="subject")
    others = [Record.of(held) for held in records.held_by(kind, new.subject) if held != old]
    if any(closeness(other, new) > 1 for other in others):
        raise Conflict(
            "record_exists", Message("The registry already holds this credential. Correct that record.")
        )
    is_new_to_subject = old is None or old.particulars["subject"] != new.subject
    if is_new_to_subject and not separate and any(may_double(other, new) for other in others):
        message = Message(
            "This overlaps another record of the subject. If that is the same credential, correct it "
            "instead. Otherwise confirm that this is another one."
        )
        raise Conflict("choice_needed", message, field="separate")


@transaction.atomic
def correct(
    *, actor: User, kind: CredentialType, old: Credential | None, new: Record | None, separate: bool = False
) -> Change:
    """Adds, rewrites or removes one record. It is a change like any other, and can be rolled back."""
    require_role(actor, Role.STEWARD)
    lock(kind)
    if old and not records.current(kind).contains(old):
        raise Conflict("stale_record", Message("This record has been changed meanwhile. Find it again."))
    before, old_id = (Record.of(old), old.id) if old else (None, None)
    if new:
        new = (
            records.corrected(kind, before, new)
            if before
            else records.with_term(kind, records.normalized(kind, new))
        )
        _check_fits(kind, old, new, separate)
    change = Change.objects.create(
        credential_type=kind, author=actor, mode=Change.Mode.CORRECTION, state=Change.State.APPLYING
    )
    outcome = Outcome.ADDED if old is None else Outcome.CHANGED if new else Outcome.REVOKED
    lines = [Line(None, outcome, new, before, old_id)]
    subjects = {record.subject for record in (before, new) if record}
    # A line tells of one subject only, so that a deletion finds all that is theirs.
    apart = [Line(None, Outcome.REVOKED, old=before), Line(None, Outcome.ADDED, new)]
    change.report = reports.store(change, apart if len(subjects) > 1 else lines)
    importing.write(change, lines)
    for subject in subjects:
        log.record(
            actor, "registry.corrected", change, subject=keys.subject_token(subject), credential=kind.slug
        )
    return change


def credential_type_named(slug: str) -> CredentialType:
    if kind := CredentialType.objects.filter(slug=slug.lower()).first():
        return kind
    raise Invalid("unknown_credential", Message("There is no such kind of credential."), field="credential")
