"""Registries' changes since the backup. Each gets a stand-in, which can be rolled back as it could.

What a change retired is retired again, and a record that only got other dates gets them again. The journal
holds no ID numbers or names, so every other record is marked as lost until it is imported again.
"""

from collections import defaultdict
from itertools import islice
from typing import Any
from uuid import UUID, uuid5

from django.db import transaction

from accounts.people.policies import author
from gateway.journal import writing as journal
from gateway.policies import Noted, Replay
from release.data.registries import importing, lost_records
from release.data.registries.differences import BATCH, Outcome, batches
from release.data.registries.lost_records import Trace
from release.data.registries.models import Change, Credential, CredentialType, LostRecord
from release.data.registries.records import DATES, Record

KINDS = ("registry", "registry_records")
RECORDS_IN_A_NOTE = 10_000
_NOTED = (Change.State.APPLIED, Change.State.ROLLED_BACK, Change.State.DISCARDED)


def note(instance: Change, update_fields: Any, **_: object) -> None:
    if instance.state not in _NOTED or (update_fields and "state" not in update_fields):
        return
    facts = {"change": instance.id, "slug": instance.credential_type.slug, "author": instance.author_id}
    # An id is given out again after a restore, but never by the same change.
    rows = instance.retired.values_list("added_by", "id").iterator(RECORDS_IN_A_NOTE)
    while True:
        retired = defaultdict(list)
        for added_by, id in islice(rows, RECORDS_IN_A_NOTE):
            retired[str(added_by)].append(id)
        journal.note("registry", state=instance.state, retired=retired, counts=instance.counts, **facts)
        if sum(map(len, retired.values())) < RECORDS_IN_A_NOTE:
            return


def _ids(noted: Noted) -> tuple[UUID, UUID]:
    """The change's and its stand-in's. The change may be in the backup, as a preview to confirm again."""
    return UUID(noted["change"]), uuid5(UUID(noted["change"]), "replayed")


class _Registry:
    """One registry's notes, in order."""

    def __init__(self, kind: CredentialType) -> None:
        self.kind = kind
        self.stand_ins: dict[str, Change] = {}
        # The ids of the records that were made again here, which no later note knows.
        self.rebuilt: dict[Trace, list[int]] = defaultdict(list)
        # By their marks, the records that the latest change retired.
        self.retired: dict[str, Credential] | None = None

    def take(self, noted: Noted) -> None:
        if noted["kind"] == "registry" and noted["state"] != Change.State.APPLIED:
            self._take_back(noted)
        elif change := self.stand_ins.get(noted["change"]) or self._begin(noted):
            if noted["kind"] == "registry":
                for added_by, ids in noted["retired"].items():
                    self._retire(change, ids, added_by=added_by)
            elif "retired" in noted:
                self._retire_traced(change, lost_records.read(noted["retired"]))
            elif "written" in noted:
                self._write(change, lost_records.read(noted["written"]))
            else:
                LostRecord.objects.filter(written_by=change, subject=lost_records.UNKNOWN).delete()

    def _begin(self, noted: Noted) -> Change | None:
        """None for a change that the database holds, or that an interrupted replay has repeated."""
        done = (Change.State.APPLIED, Change.State.ROLLED_BACK)
        if noted["kind"] != "registry" or Change.objects.filter(id__in=_ids(noted), state__in=done).exists():
            return None
        self.kind.revision += 1
        self.stand_ins[noted["change"]] = change = Change.objects.create(
            id=_ids(noted)[1],
            credential_type=self.kind,
            author=author(noted["author"]),
            mode=Change.Mode.REPLAY,
            state=Change.State.APPLIED,
            revision=self.kind.revision,
            counts=dict.fromkeys(Outcome.values, 0) | noted.get("counts", {}),
        )
        # Until its last note says that all have come. Journals of earlier releases have none.
        LostRecord.objects.create(credential_type=self.kind, written_by=change)
        self.retired = None
        return change

    def _retire(self, change: Change, ids: list[int], **also: str) -> None:
        for some in batches(ids):
            Credential.objects.filter(id__in=some, retired_by=None, **also).update(retired_by=change)

    def _retire_traced(self, change: Change, traces: list[Trace]) -> None:
        self._retire(change, [id for trace in traces for id in self.rebuilt.get(trace, ())])
        for lost in lost_records.matching(self.kind, traces):
            lost.update(retired_by=change)

    def _write(self, change: Change, traces: list[Trace]) -> None:
        if self.retired is None:
            rows = list(change.retired.all())
            self.retired = dict(zip(lost_records.marks(map(Record.of, rows)), rows, strict=True))
        made, lost = [], []
        for trace in traces:
            own = {"credential_type": self.kind}
            if old := self.retired.get(trace.mark):
                dates = dict(zip(DATES, lost_records.days_of(trace.dates), strict=True))
                kept = {name: getattr(old, name) for name in ("subject_index", "number_index", "particulars")}
                made.append((trace, Credential(added_by=change, **own, **kept, **dates)))
            else:
                lost.append(LostRecord(written_by=change, subject=trace.subject, dates=trace.dates, **own))
        LostRecord.objects.bulk_create(lost, BATCH)
        Credential.objects.bulk_create([row for _, row in made], BATCH)
        for trace, row in made:
            self.rebuilt[trace].append(row.id)

    def _take_back(self, noted: Noted) -> None:
        for change in Change.objects.filter(id__in=_ids(noted)):
            if change.state == Change.State.PREVIEW:
                importing.drop(change)
            elif change.state == Change.State.APPLIED and noted["state"] == Change.State.ROLLED_BACK:
                importing.undo(change)
                self.kind.revision += 1

    def finish(self) -> None:
        """`updated_at` stays while anything is left, since every lookup shows how old its answer is."""
        if not self.kind.changes.filter(state=Change.State.APPLIED).exists():
            self.kind.updated_at = None
        self.kind.save(update_fields=["revision", "updated_at"])


@transaction.atomic
def replay(run: Replay) -> None:
    """In one transaction, so that a change is repeated whole or not at all."""
    kinds = CredentialType.objects.all()
    replays = {kind.slug: _Registry(kind) for kind in kinds}
    for noted in run.notes():
        if noted["kind"] in KINDS and noted["slug"] in replays:
            replays[noted["slug"]].take(noted)
    for each in replays.values():
        each.finish()
    if run.fault:
        LostRecord.objects.bulk_create(
            LostRecord(credential_type=kind) for kind in kinds.exclude(updated_at=None)
        )
    lost_records.settle(kinds)


def behind() -> list[str]:
    return list(CredentialType.objects.filter(is_behind=True).values_list("slug", flat=True))
