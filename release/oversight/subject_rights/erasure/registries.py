from functools import partial

from django.db import transaction
from django.db.models import F

from gateway import keys
from release.access.subjects.permissions import Subject, registries_for
from release.data import stored_tables
from release.data.registries import lost_records, sheets
from release.data.registries.models import Change, Credential, CredentialType
from release.oversight.subject_rights.erasure import files, staged

AT_WORK = (Change.State.CHECKING, Change.State.APPLYING)


def _check_idle(change: Change) -> None:
    if change.state in AT_WORK:
        raise files.Busy


def _without(subject: Subject, change: Change) -> files.Changes:
    headings = [name for names in sheets.headings(change.credential_type).values() for name in names]
    owner = change.reading["columns"]["subject"] if change.reading else ""
    changes = staged.without(change, subject, owner=owner, expected=headings)
    if change.report:
        report = stored_tables.get(change.report)
        if (theirs := report["token"] == subject.token).any():
            changes["report"] = stored_tables.put(change.folder, report.filter(~theirs))
    return changes


def erase(subject: Subject) -> None:
    for kind in registries_for(subject):
        with transaction.atomic():
            # Previews go stale. `updated_at` stays, since every lookup shows it.
            CredentialType.objects.filter(id=kind.id).update(revision=F("revision") + 1)
            # Retired rows too, which a rollback would bring back.
            forms = keys.forms_of(kind.subject_type, subject.number)
            Credential.objects.filter(credential_type=kind, subject_index__in=forms).delete()
    lost_records.forget([subject.token])
    for change in Change.objects.exclude(upload="", report=""):
        _check_idle(change)
        files.replace(change, ("upload", "report"), partial(_without, subject), when_locked=_check_idle)
