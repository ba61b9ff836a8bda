"""What a steward does to a registry."""

from datetime import date
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Q

from accounts.people.models import User
from gateway import keys, vault
from gateway.audit import log
from gateway.errors import Conflict
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.rotation.rows import align
from release.credentials import importing, records, reports
from release.credentials.differences import Line, Outcome, closeness
from release.credentials.models import Change, Credential, CredentialType
from release.credentials.records import Record
from release.subjects.models import Bar, Part
from release.uploads import Upload


def create_type(*, actor: User, slug: str, **description: Any) -> CredentialType:
    require_role(actor, Role.STEWARD)
    try:
        with transaction.atomic():
            kind = CredentialType.objects.create(slug=slug.lower(), **description)
            log.record(actor, "registry.created", kind, credential=kind.slug)
    except IntegrityError:
        raise Conflict(
            "slug_taken", Message("A credential with this short name exists."), field="slug"
        ) from None
    return kind


def begin_import(
    *,
    actor: User,
    kind: CredentialType,
    upload: Upload,
    mode: str = Change.Mode.MERGE,
    default_start: date | None = None,
) -> Change:
    require_role(actor, Role.STEWARD)
    hints = {"sheet": upload.sheet, "header_row": upload.header_row, "default_start": default_start}
    change = Change(credential_type=kind, author=actor, mode=mode, **hints)
    with vault.staged(change.folder, upload.content) as change.upload:
        log.record(actor, "registry.uploaded", change, credential=kind.slug, mode=mode)
        importing.check_again(change)
    return change


def _locked_in(actor: User, change: Change, state: Change.State) -> Change:
    require_role(actor, Role.STEWARD)
    change = importing.locked(change.id)
    if change.state != state:
        raise Conflict("wrong_state", Message("The import's present state does not allow this."))
    return change


def apply(*, actor: User, change: Change) -> None:
    with transaction.atomic():
        change = _locked_in(actor, change, Change.State.PREVIEW)
        if change.revision == change.credential_type.revision:
            change.state = Change.State.APPLYING
            change.save()
            log.record(actor, "registry.import_confirmed", change)
            jobs.enqueue(importing.APPLY.name, change.id)
            return
        importing.check_again(change)
    raise Conflict(
        "stale_preview",
        Message(
            "The registry has changed since this preview. The file is being compared again; confirm it then."
        ),
    )


@transaction.atomic
def discard(*, actor: User, change: Change) -> None:
    change = _locked_in(actor, change, Change.State.PREVIEW)
    importing.discard(change)
    log.record(actor, "registry.import_discarded", change)


def _is_built_upon(change: Change) -> bool:
    """A later file counts on the rows that it lists unchanged, and a replacing one on all the rest too."""
    later = change.credential_type.changes.filter(state=Change.State.APPLIED, revision__gt=change.revision)
    ours = Q(added_by=change) | Q(retired_by=change)
    subjects = Credential.objects.filter(ours).values("subject_index")
    for mode, confirms in later.values_list("mode", "confirms"):
        if str(change.id) in confirms or (mode == Change.Mode.REPLACE and subjects.exists()):
            return True
    theirs = Q(added_by__in=later) | Q(retired_by__in=later)
    # While the index key rotates, one subject's rows may be stored under different indexes.
    align(Credential.objects.filter(ours | theirs))
    return Credential.objects.filter(theirs, subject_index__in=subjects).exists()


@transaction.atomic
def roll_back(*, actor: User, change: Change) -> None:
    change = _locked_in(actor, change, Change.State.APPLIED)
    kind = change.credential_type
    if _is_built_upon(change):
        raise Conflict(
            "built_upon",
            Message("A later change touched some of the same subjects. Roll that one back first."),
        )
    change.added.all().delete()
    change.retired.update(retired_by=None)
    importing.close(change, Change.State.ROLLED_BACK)
    importing.mark_changed(kind)
    log.record(actor, "registry.rolled_back", change, credential=kind.slug)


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


@transaction.atomic
def correct(*, actor: User, kind: CredentialType, old: Credential | None, new: Record | None) -> Change:
    """Adds, rewrites or removes one record. It is a change like any other, and can be rolled back."""
    require_role(actor, Role.STEWARD)
    kind = CredentialType.objects.select_for_update(no_key=True).get(id=kind.id)
    if old and not records.current(kind).contains(old):
        raise Conflict("stale_record", Message("This record has been changed meanwhile. Find it again."))
    new = new and records.with_term(kind, records.normalized(kind, new))
    if new and Bar.objects.filter(part=Part.REGISTRIES, subject=keys.subject_token(new.subject)).exists():
        raise Conflict("subject_deleted", importing.DELETED, field="subject")
    if new and any(
        closeness(Record.of(held), new) > 1 for held in records.held_by(kind, new.subject) if held != old
    ):
        raise Conflict(
            "record_exists", Message("The registry already holds this credential. Correct that record.")
        )
    change = Change.objects.create(credential_type=kind, author=actor, mode=Change.Mode.CORRECTION)
    before = Record.of(old) if old else None
    outcome = Outcome.ADDED if old is None else Outcome.CHANGED if new else Outcome.REVOKED
    importing.write(change, [Line(None, outcome, new, before, old.id if old else None)])
    for subject in {record.subject for record in (before, new) if record}:
        log.record(
            actor, "registry.corrected", change, subject=keys.subject_token(subject), credential=kind.slug
        )
    return change
