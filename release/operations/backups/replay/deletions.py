"""Deleting again. The journal knows a subject by token alone, and never by number."""

from collections import defaultdict
from functools import partial
from itertools import islice
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from gateway import keys
from gateway.audit import log
from release.access.subjects.models import Petition
from release.data import stored_tables
from release.data.archives import subject_records
from release.data.archives.models import Record, Tombstone
from release.data.datasets import actions as dataset_actions
from release.data.datasets import cache
from release.data.datasets.models import Dataset, Version
from release.data.drafts import actions as drafts
from release.data.drafts.models import Draft
from release.data.registries import importing, lost_records
from release.data.registries.models import Change, Credential, CredentialType
from release.data.suppression.models import Part, Suppression
from release.exits.rosters.actions import outdate
from release.operations.backups.replay.rules import Rule, Values, end, ending, revive
from release.oversight.subject_rights.erasure import datasets, files
from release.oversight.subject_rights.erasure.job import under_way
from release.oversight.subject_rights.erasure.words import forget_words

BATCH = 900
_GRANTED = (Petition.State.ACCEPTED, Petition.State.DONE)
# The parts to be erased, by subject.
Erasures = defaultdict[str, set[str]]


def _petition(rows: QuerySet[Petition], key: Values, values: Values) -> int:
    """An accepted deletion counts as done, because this replay carries it out."""
    state = values["state"]
    if values["kind"] == Petition.Kind.DELETION and state in _GRANTED:
        state = Petition.State.DONE
        bars = [
            Suppression(subject=values["subject"], part=part)
            for part in values["parts"]
            if part != Part.ARCHIVES
        ]
        Suppression.objects.bulk_create(bars, ignore_conflicts=True)
    elif state in Petition.OPEN:
        return 0
    ending_now = rows.filter(state__in=Petition.OPEN)
    ended = end(ending_now, key, {"state": state, "identity": None, "closed_at": timezone.now()})
    forget_words(values["subject"])
    return ended


def _version(rows: QuerySet[Version], key: Values, values: Values) -> bool:
    version = rows.first()
    # Journals of earlier releases do not name the dataset.
    dataset_id = version.dataset_id if version else values.get("dataset_id")
    is_lost = version is None or version.state != Version.State.READY
    if dataset_id and is_lost and values.get("state") == Version.State.READY:
        outdate(Dataset.objects.filter(id=dataset_id))
    if version is None or not version.snapshot:
        return False
    if values.get("state") == Version.State.DISCARDED and version.state == Version.State.PREVIEW:
        dataset_actions.drop(version)
        return True
    # A database that was put back alone finds the files as a later erasure left them.
    later = values.get("snapshot")
    if later and not default_storage.exists(version.snapshot) and default_storage.exists(later):
        return bool(rows.update(snapshot=later, identities=values.get("identities", version.identities)))
    return False


def _discard_drafts(rows: QuerySet[Draft], *_: Values) -> int:
    staged = list(rows.exclude(upload=""))
    for draft in staged:
        draft.columns, draft.unit = [], ""
        drafts.drop(draft)
    return len(staged)


RULES = [
    Rule(Petition, ("state", "kind", "subject", "parts"), apply=_petition),
    Rule(Suppression, key=("subject", "part"), deletions=True, released_as="subjects.bar"),
    Rule(Tombstone, key=("mark",), apply=revive),
    Rule(Record, key=("key",)),
    Rule(Version, ("state", "snapshot", "identities", "dataset_id"), apply=_version),
    ending(Draft, Draft.State.DISCARDED, apply=_discard_drafts),
]


def collect(erasures: Erasures, values: Values) -> None:
    """From a noted petition."""
    if values["kind"] == Petition.Kind.DELETION and values["state"] in _GRANTED:
        erasures[values["subject"]].update(values["parts"])


def accepted() -> Erasures:
    """Those that the backup caught half way."""
    erasures: Erasures = defaultdict(set)
    for subject, parts in under_way().values_list("subject", "parts"):
        erasures[subject].update(parts)
    return erasures


def _report_without(tokens: set[str], change: Change) -> files.Changes:
    report = stored_tables.get(change.report)
    theirs = report["token"].is_in(list(tokens)).fill_null(False)
    return {"report": stored_tables.put(change.folder, report.filter(~theirs))} if theirs.any() else {}


def _erase_from_registries(tokens: set[str]) -> None:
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
        if change.state == Change.State.PREVIEW:
            importing.drop(change)
        elif change.report:
            files.replace(change, ("upload", "report"), partial(_report_without, tokens))


def erase(erasures: Erasures) -> None:
    """An upload that still waits for its steward cannot be searched without the number, so it goes whole."""
    by_part: dict[Any, set[str]] = {
        part: {token for token, parts in erasures.items() if part in parts} for part in Part
    }
    if tokens := by_part[Part.REGISTRIES]:
        _erase_from_registries(tokens)
    for token in by_part[Part.ARCHIVES]:
        subject_records.erase(actor=None, subject_token=token)
    for token in by_part[Part.DATASETS]:
        datasets.erase_rows(token, under_way().filter(subject=token).first())
    if by_part[Part.DATASETS]:
        _discard_drafts(Draft.objects.all())
        cache.forget_deleted()
    with transaction.atomic():
        under_way().update(state=Petition.State.DONE, identity=None, closed_at=timezone.now())
        for token, parts in erasures.items():
            # Also where the request for deletion is itself later than the backup.
            forget_words(token, just_deleted=True)
            log.record(None, "backup.replayed", subject=token, erased=sorted(parts))
