from functools import partial
from itertools import islice

from django.db import transaction
from django.db.models import F

from gateway import identifiers, keys
from release.data import stored_tables
from release.data.datasets import upload_erasure
from release.data.registries import importing, lost_records, sheets
from release.data.registries.models import Change, Credential, CredentialType
from release.data.suppression import files
from release.data.suppression.erasure import DeletedSubject
from release.data.suppression.models import Part, Suppression

BATCH = 900
AT_WORK = (Change.State.CHECKING, Change.State.APPLYING)


def _check_idle(change: Change) -> None:
    if change.state in AT_WORK:
        raise files.Busy


def _without(subject: DeletedSubject, change: Change) -> files.Changes:
    headings = [name for names in sheets.headings(change.credential_type).values() for name in names]
    owner = change.reading["columns"]["subject"] if change.reading else ""
    changes = upload_erasure.without(change, subject, owner=owner, expected=headings)
    if change.report:
        report = stored_tables.get(change.report)
        if (theirs := report["token"] == subject.token).any():
            changes["report"] = stored_tables.put(change.folder, report.filter(~theirs))
    return changes


def by_number(subject: DeletedSubject) -> None:
    # One that takes any code may have been filled with ID numbers or credit codes.
    for kind in CredentialType.objects.filter(subject_type__in=[subject.type, identifiers.CODE]):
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


def _report_without(tokens: set[str], change: Change) -> files.Changes:
    report = stored_tables.get(change.report)
    theirs = report["token"].is_in(list(tokens)).fill_null(False)
    return {"report": stored_tables.put(change.folder, report.filter(~theirs))} if theirs.any() else {}


def by_tokens(tokens: set[str]) -> None:
    """With no number to look up, every record is opened, once for all the subjects."""
    records, doomed = Credential.objects.values_list("id", "particulars").iterator(BATCH), []
    while batch := list(islice(records, BATCH)):
        found = keys.subject_tokens(particulars["subject"] for _, particulars in batch)
        doomed += [id for (id, _), token in zip(batch, found, strict=True) if token in tokens]
    for at in range(0, len(doomed), BATCH):
        Credential.objects.filter(id__in=doomed[at : at + BATCH]).delete()
    CredentialType.objects.update(revision=F("revision") + 1)
    # Those who have been readmitted may have new records among the lost.
    lost_records.forget(tokens & Suppression.tokens(Part.REGISTRIES))
    for change in Change.objects.all():
        if change.state == Change.State.PREVIEW:  # Its upload cannot be searched without the number.
            importing.drop(change)
        elif change.report:
            files.replace(change, ("upload", "report"), partial(_report_without, tokens))
