"""Taking records from a source. A feed is applied whole or not at all, and a repeat changes nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any, cast

from django.db import transaction
from django.utils import timezone

from accounts.partners.models import Partner
from accounts.people.models import User
from gateway import keys
from gateway.audit import log
from gateway.errors import Conflict, Forbidden, Invalid, Refusal, TooLarge
from gateway.jobs import actions as jobs
from gateway.journal import watching
from gateway.messages import Message
from gateway.workflow import refusing_duplicates
from release.data import staging
from release.data.archives import locks, sheets, validation
from release.data.archives.models import WORK, Feed, Record, Source, Tombstone, Work
from release.data.archives.permissions import check_may_feed
from release.data.archives.sections import Section
from release.data.archives.validation import SentRecord
from release.data.uploads import Upload
from release.tables.deliveries import is_mass_loss, is_packed
from release.tables.words import fold

MAX_RECORDS = 1_000
MAX_SOURCE_NAME = 60
_COMPARED = 200
_FAULTY = Message(
    "Some rows have faults. Correct the source, or apply the others: a faulty row's record stays as it is."
)
OUTCOMES = ("added", "changed", "unchanged", "removed", "absent", "withheld")


def _source(actor: User | Partner, name: str) -> Source:
    if isinstance(actor, Partner):
        if name:
            message = Message("A business system feeds under its own name. Leave the source out.")
            raise Forbidden("not_your_source", message, field="source")
        return Source.objects.get_or_create(partner=actor)[0]
    if not 0 < len(fold(name)) <= MAX_SOURCE_NAME:
        message = Message("Name the list that these records come from, in at most 60 characters.")
        raise Invalid("invalid_source", message, field="source")
    return Source.objects.get_or_create(partner=None, name=fold(name))[0]


def _in_turn() -> AbstractContextManager[None]:
    message = Message("This source's last file for the section is still being read. Wait for its result.")
    return refusing_duplicates(Conflict("feed_in_progress", message))


def _begin(feed: Feed, actor: User | Partner, source: str) -> Feed:
    feed.source, feed.steward = _source(actor, source), actor if isinstance(actor, User) else None
    with _in_turn():
        feed.save()
    return feed


def send_records(
    *, actor: User | Partner, section: Section, records: Sequence[Mapping[str, Any]], source: str = ""
) -> Feed:
    check_may_feed(actor, section)
    if len(records) > MAX_RECORDS:
        message = Message("A call takes at most %(limit)s records. Send more as a file.", limit=MAX_RECORDS)
        raise TooLarge("too_many_records", message, field="records")
    checked = validation.check_all(section, enumerate(records, 1), {}, "records")
    with transaction.atomic():
        feed = _begin(Feed(section_name=section.name), actor, source)
        _apply(feed, _records(feed, checked))
    return feed


def send_file(
    *, actor: User | Partner, section: Section, upload: Upload, source: str = "", whole: bool = False
) -> Feed:
    check_may_feed(actor, section)
    sheets.check_size(len(upload.content))
    feed = Feed(section_name=section.name, is_whole=whole)
    with staging.receiving(feed, upload):
        _begin(feed, actor, source)
        log.record(actor, "archive.file_sent", feed, section=section.name, source=feed.source_id)
        jobs.enqueue(READ_FILE.name, feed.id)
    return feed


# Rows from a source or a push are a file like any other.
deliver = send_file


@transaction.atomic
def confirm(*, actor: User, feed: Feed) -> None:
    check_may_feed(actor, feed.section)
    WORK.begin(feed, "feed_confirmed")
    feed.is_confirmed, feed.problem, feed.steward = True, None, actor
    with _in_turn():
        WORK.take(actor, feed, "feed_confirmed", section=feed.section_name)
    jobs.enqueue(READ_FILE.name, feed.id)


def drop(feed: Feed, actor: User | None = None) -> None:
    staging.close(WORK, actor, feed, "feed_discarded", section=feed.section_name)


def drop_held(**which: Any) -> None:
    """One that is locked is being confirmed or discarded."""
    for feed in Feed.objects.filter(state=Work.HELD, **which).select_for_update(skip_locked=True):
        drop(feed)


@transaction.atomic
def discard(*, actor: User, feed: Feed) -> None:
    check_may_feed(actor, feed.section)
    WORK.begin(feed, "feed_discarded")
    drop(feed, actor)


@transaction.atomic
def remove_list(*, actor: User, feed: Feed) -> Feed:
    """Removes all that the feed's list holds in its section, by a feed of its own."""
    check_may_feed(actor, feed.section)
    if feed.source.partner_id:
        message = Message("A business system's records are removed by ending its leave.")
        raise Conflict("not_a_list", message)
    removal = _begin(Feed(section_name=feed.section_name), actor, feed.source.name)
    _apply(removal, dict.fromkeys(feed.listed.values_list("key", flat=True)))
    return removal


def _records(feed: Feed, sent: list[SentRecord]) -> dict[str, Record | None]:
    """What each key should hold, with None for nothing."""
    section, now = feed.section, timezone.now()
    record_keys = locks.digests("key", ([feed.source_id, section.name, entry.id] for entry in sent))
    tokens = keys.subject_tokens(entry.subject for entry in sent)
    digests = locks.digests("values", ([entry.subject, section.name, entry.values] for entry in sent))
    wanted: dict[str, Record | None] = dict.fromkeys(record_keys)
    for entry, key, token, digest in zip(sent, record_keys, tokens, digests, strict=True):
        if entry.subject:
            wanted[key] = Record(
                key=key,
                digest=digest,
                subject=token,
                section_name=section.name,
                source_id=feed.source_id,
                year=cast(int, entry.values["year"]),
                points=section.points(entry.values),
                particulars={"id": entry.id, "subject": entry.subject, "values": entry.values},
                updated_at=now,
            )
    return wanted


def _erased(records: list[Record]) -> set[str]:
    """The keys of those that were erased for their subject."""
    by_id = locks.id_marks((record.subject, record.key) for record in records)
    marks = [*by_id, *(record.digest for record in records)]
    erased = set(Tombstone.objects.filter(mark__in=marks).values_list("mark", flat=True))
    return {r.key for r, mark in zip(records, by_id, strict=True) if mark in erased or r.digest in erased}


def _store(wanted: dict[str, Record | None]) -> Counter[str]:
    held = dict(Record.objects.filter(key__in=wanted).values_list("key", "digest"))
    erased = _erased([record for record in wanted.values() if record])
    counts: Counter[str] = Counter()
    new = []
    for key, record in wanted.items():
        if record is None:
            counts["removed" if key in held else "absent"] += 1
        elif held.get(key) == record.digest:
            counts["unchanged"] += 1
            del held[key]
        elif key in erased:
            counts["withheld"] += 1
        else:
            counts["changed" if key in held else "added"] += 1
            new.append(record)
    watching.removing(Record.objects.filter(key__in=[key for key in held if wanted[key] is None]))
    Record.objects.filter(key__in=held).delete()
    Record.objects.bulk_create(new)
    return counts


def _check_not_renamed(feed: Feed, records: list[Record]) -> None:
    """Under a second name a list's corrections would stand beside the old records, and not replace them."""
    if feed.source.partner_id:  # A system must not learn what another source holds.
        return
    sample = records[:: len(records) // _COMPARED + 1]
    own = set(feed.listed.filter(key__in=[record.key for record in sample]).values_list("key", flat=True))
    # A yearly list may use the same ids each year, so a match also needs the subject and the year.
    sent = {(each.subject, each.year, each.particulars["id"]) for each in sample if each.key not in own}
    others = Record.objects.filter(
        subject__in={subject for subject, *_ in sent}, section_name=feed.section_name, source__partner=None
    )
    held = others.values_list("source__name", "subject", "year", "particulars").iterator()
    shared = Counter(name for name, subject, year, kept in held if (subject, year, kept["id"]) in sent)
    for name, count in shared.most_common(1):
        if 2 * count > len(sample):
            message = Message(
                "Nothing was applied: most of these records are already in the list “%(name)s”. "
                "Send them under that name, or remove that list first.",
                name=name,
            )
            raise Conflict("list_renamed", message, field="source")


def _apply(feed: Feed, wanted: dict[str, Record | None]) -> None:
    locks.lock([feed.section])
    # Again, since the permit may have ended while the feed waited.
    check_may_feed(feed.sender, feed.section)
    _check_not_renamed(feed, [record for record in wanted.values() if record])
    # It would remove what this one adds.
    drop_held(source=feed.source_id, section_name=feed.section_name)
    counts: Counter[str] = Counter()
    items = iter(wanted.items())
    while batch := dict(islice(items, locks.BATCH)):
        counts += _store(batch)
    feed.counts = {outcome: counts[outcome] for outcome in OUTCOMES}
    WORK.take(feed.sender, feed, "fed", section=feed.section_name, source=feed.source_id, **feed.counts)


def _mass_loss(lost: int, held: int) -> Message:
    return Message(
        "Nothing was applied: %(lost)s of the list's %(held)s records are missing from these rows. "
        "Confirm that they are to be removed.",
        lost=f"{lost:,}",
        held=f"{held:,}",
    )


def _hold(feed: Feed, why: list[Message]) -> None:
    drop_held(source=feed.source_id, section_name=feed.section_name)
    feed.problem = Conflict("held", why[0], details=why[1:]).to_json()
    WORK.take(None, feed, "feed_held", section=feed.section_name)


def _read_file(feed: Feed, progress: jobs.Progress) -> None:
    upload, why, doubted = feed.as_upload(), list[Message](), list[str]()
    try:
        sent, reading = sheets.read(feed.section, upload, may_be_empty=feed.is_whole)
    except validation.FaultyRows as faulty:
        if not is_packed(upload.content):  # Whoever has a file can correct it.
            raise
        sent, reading, why = faulty.sound, {}, [_FAULTY, *faulty.details]
        doubted = locks.digests("key", ([feed.source_id, feed.section_name, id] for id in faulty.ids))
    wanted = _records(feed, sent)
    progress(0.5)
    with staging.storing(WORK, feed, "fed") as locked:
        if not locked:
            return
        held = set(locked.listed.values_list("key", flat=True)) if locked.is_whole else set()
        missing = held - {*wanted, *doubted}
        if is_mass_loss(len(missing), len(held)):
            why.insert(0, _mass_loss(len(missing), len(held)))
        if why and not locked.is_confirmed:
            _hold(locked, why)
        else:
            locked.reading, locked.upload = reading, ""
            _apply(locked, wanted | dict.fromkeys(missing))


def _fail(feed: Feed, refusal: Refusal) -> None:
    staging.close(WORK, None, feed, "feed_failed", section=feed.section_name, code=refusal.code)


READ_FILE = staging.job("archive.feed", Feed.objects.filter(state=Work.QUEUED), _read_file, _fail)
