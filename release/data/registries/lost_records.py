"""Records that a restore has lost. A registry that lacks any gives no answers.

The journal can hold no ID number, so it tells of a record by its trace: its subject's token, its dates, and
a keyed digest of its particulars. That is enough to repeat a change of dates, such as a revocation, and to
know when any other record has been entered again.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from gateway import keys
from gateway.journal import writing as journal
from release.data.registries.differences import WRITTEN, Line, batches
from release.data.registries.models import Change, CredentialType, LostRecord
from release.data.registries.records import Record

TOKEN_DIGITS, TRACES_IN_A_NOTE = 16, 10_000
UNKNOWN = ""


class Trace(NamedTuple):
    subject: str
    dates: str
    # Blank for a record that took no other's place, since nothing could be made of it.
    mark: str


class Traces(NamedTuple):
    retired: list[Trace]
    written: list[Trace]


@lru_cache(maxsize=2**15)
def _joined(*days: date | None) -> str:
    return "/".join(day.isoformat() if day else "" for day in days)


def days_of(dates: str) -> list[date | None]:
    return [date.fromisoformat(day) if day else None for day in dates.split("/")]


def _digests(texts: Iterable[str]) -> list[str]:
    return [token[:TOKEN_DIGITS] for token in keys.subject_tokens(texts)]


def marks(records: Iterable[Record]) -> list[str]:
    return _digests(json.dumps([each.subject, each.name, each.number, each.scope]) for each in records)


def _traced(records: Sequence[Record], *, marked: bool) -> list[Trace]:
    subjects = _digests(record.subject for record in records)
    dates = (_joined(each.valid_from, each.valid_until, each.revoked_on) for each in records)
    return list(map(Trace, subjects, dates, marks(records) if marked else [""] * len(records)))


def traces(lines: Sequence[Line]) -> Traces:
    """Slow for a large import, and needs no lock."""
    written = [line for line in lines if line.outcome in WRITTEN]
    added = _traced([line.new for line in written if line.new and not line.old], marked=False)
    rewritten = _traced([line.new for line in written if line.new and line.old], marked=True)
    return Traces(_traced([line.old for line in written if line.old], marked=True), added + rewritten)


def note(change: Change, traced: Traces) -> None:
    """The retired first, since a record may be rewritten with the same dates. The last note is empty."""
    about = {"change": change.id, "slug": change.credential_type.slug}
    for name, own in traced._asdict().items():
        for at in range(0, len(own), TRACES_IN_A_NOTE):
            lines = "\n".join(map(" ".join, own[at : at + TRACES_IN_A_NOTE]))
            journal.note("registry_records", **about, **{name: lines})
    journal.note("registry_records", **about)


def read(lines: str) -> list[Trace]:
    return [Trace(*line.split(" ")) for line in lines.splitlines()]


def missing() -> QuerySet[LostRecord]:
    return LostRecord.objects.filter(retired_by=None, recovered_by=None)


def count_known(kind: CredentialType) -> int:
    return missing().filter(credential_type=kind).exclude(subject=UNKNOWN).count()


def missing_of(kind: CredentialType, token: str) -> QuerySet[LostRecord]:
    return missing().filter(credential_type=kind, subject=token[:TOKEN_DIGITS])


def matching(kind: CredentialType, traced: Sequence[Trace]) -> Iterator[QuerySet[LostRecord]]:
    """The missing records that have the subject and dates of one of these, in batches."""
    for batch in batches(traced):
        wanted = {(trace.subject, trace.dates) for trace in batch}
        near = missing().filter(credential_type=kind, subject__in={subject for subject, _ in wanted})
        ids = [id for id, *found in near.values_list("id", "subject", "dates") if tuple(found) in wanted]
        yield from (LostRecord.objects.filter(id__in=some) for some in batches(ids))


def recover(change: Change, traced: Traces) -> None:
    """Strikes off what a change has entered again."""
    kind = change.credential_type
    for found in matching(kind, traced.written):
        found.update(recovered_by=change)
    if change.mode == Change.Mode.REPLACE:
        # It is the whole registry, but may be older than a revocation of someone whom it brings back.
        back = {trace.subject for trace in traced.written if not days_of(trace.dates)[-1]}
        rest = missing().filter(credential_type=kind).values_list("id", "subject", "dates")
        ids = [id for id, subject, dates in rest if not (subject in back and days_of(dates)[-1])]
        for some in batches(ids):
            LostRecord.objects.filter(id__in=some).update(recovered_by=change)


def undo(change: Change) -> None:
    LostRecord.objects.filter(written_by=change).delete()
    LostRecord.objects.filter(retired_by=change).update(retired_by=None)
    LostRecord.objects.filter(recovered_by=change).update(recovered_by=None)


def settle(kinds: QuerySet[CredentialType]) -> None:
    kinds.update(is_behind=Exists(missing().filter(credential_type=OuterRef("id"))))


def forget(tokens: Iterable[str]) -> None:
    """A deleted subject's records are not to come back."""
    for token in tokens:
        LostRecord.objects.filter(subject=token[:TOKEN_DIGITS]).delete()
    settle(CredentialType.objects.filter(is_behind=True))
