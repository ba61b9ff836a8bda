"""From a transaction to the journal.

A note commits with its act and is copied out afterwards, so the journal holds only what happened. An entry
with notes that the database does not know therefore proves that the database is an old copy.
"""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from uuid import uuid4

from django.db import DatabaseError, transaction
from django.db.models import QuerySet

from gateway.errors import Conflict, Unwritable
from gateway.journal import entries
from gateway.journal.entries import JournalEntry
from gateway.journal.models import Head, Note
from gateway.messages import Message

logger = logging.getLogger(__name__)
NOTES_IN_AN_ENTRY = 100
BEHIND = Message(
    "This database is older than the journal, and would hand back spent budget. "
    "If Shuzha has moved to another database, correct DATABASE_URL. "
    "Otherwise stop it and run `shuzha restore --replay`."
)
MISSING = Message(
    "The journal is missing, or older than this database. Put it back. If it is lost, run "
    "`shuzha restore --new-journal` if this database has been in use all along, and "
    "`shuzha restore --replay --without-journal` if it is a copy."
)
_replaying: ContextVar[bool] = ContextVar("replaying", default=False)


class Behind(Unwritable):
    def __init__(self) -> None:
        super().__init__(str(BEHIND))


@contextmanager
def reaching() -> Iterator[None]:
    try:
        yield
    except Unwritable:
        raise
    except OSError as error:
        raise Unwritable(f"The journal cannot be written: {error}") from error


@contextmanager
def replaying() -> Iterator[None]:
    """Writes no notes: what a replay does is in the journal already."""
    token = _replaying.set(True)
    try:
        yield
    finally:
        _replaying.reset(token)


def note(kind: str, **facts: Any) -> None:
    """Call it in the transaction of the act, which stands even if the journal is out. No ID numbers."""
    if not _replaying.get():
        Note.objects.create(body=json.loads(json.dumps(facts | {"kind": kind}, default=str)))
        transaction.on_commit(flush_if_possible)


def head() -> Head:
    return Head.objects.first() or Head(id=1)


def _notes_in(entry: JournalEntry) -> QuerySet[Note]:
    return Note.objects.filter(reference__in=[each["reference"] for each in entry.notes])


def _own_next(last: Head) -> JournalEntry | None:
    """The next entry, if a writer of this database stored it and has died or has yet to commit."""
    entry = entries.read(last.number + 1)
    follows = entry and entry.previous_id == last.entry_id and _notes_in(entry).count() == len(entry.notes)
    return entry if follows else None


@transaction.atomic(durable=True)
def _advance() -> bool:
    """Puts the oldest notes in one entry. Returns whether there may be more to do.

    Durable, since an entry with a note that was then rolled back would make this database look old.
    """
    last = Head.objects.select_for_update().get_or_create(id=1)[0]
    if more := entries.exists(last.number + 1):
        if (entry := _own_next(last)) is None:
            raise Behind
        _notes_in(entry).delete()
    elif waiting := list(Note.objects.order_by("id")[:NOTES_IN_AN_ENTRY]):
        notes = [each.body | {"reference": str(each.reference)} for each in waiting]
        entries.write(entry := JournalEntry(last.number + 1, last.entry_id, notes))
        Note.objects.filter(id__in=[each.id for each in waiting]).delete()
        more = len(waiting) == NOTES_IN_AN_ENTRY
    else:
        return False
    entries.mark_end(entry.number)
    last.number, last.entry_id = entry.number, entry.id
    last.save()
    return more


def flush() -> None:
    """Returns once all that has committed is in the journal. Call it, in no transaction, before a release."""
    with reaching():
        more = Note.objects.exists() or entries.exists(head().number + 1)
        while more:
            more = _advance()


def flush_if_possible(**_: object) -> None:
    """After each commit, and at each tick for what an outage or a crash left."""
    try:
        with reaching():
            more = Note.objects.exists()
            while more:
                more = _advance()
    except (Unwritable, DatabaseError) as error:
        logger.error("Notes are waiting for the journal. %s", error)


def check_writable() -> None:
    """Before a charge, so that an outage that is known already costs no budget."""
    with reaching():
        last = head()
        # Without the lock, so the head is read again: a writer may have committed meanwhile.
        if entries.exists(last.number + 1) and not _own_next(last) and head().number == last.number:
            raise Behind
        if Note.objects.exists():
            entries.probe()


def _check_level() -> None:
    # In this order, since other processes can only take either further.
    before, last = head(), entries.last_number()
    if last < before.number:
        raise Conflict("journal_missing", MISSING)
    # A journal that another copy began anew may have reached the same number.
    if (entry := entries.read(before.number)) and entry.id != before.entry_id:
        raise Behind
    if not last:
        with transaction.atomic():
            note("opened")
    flush()
    if head().number < last:
        raise Behind


def check_current() -> None:
    """At start-up. It refuses an old copy of the database, and any copy that has come without its journal."""
    try:
        with reaching():
            _check_level()
    except Behind:
        raise Conflict("database_behind", BEHIND) from None
    except Unwritable as error:  # Lookups need no journal.
        logger.error("%s", error)


def take_over(after: int, previous_id: str, **facts: Any) -> None:
    """Ends a restore, with an entry that no other copy of the database knows. So none can spend again."""
    entry = JournalEntry(after + 1, previous_id, [facts | {"kind": "restored", "reference": str(uuid4())}])
    with reaching():
        if entries.exists(entry.number):
            raise Unwritable("The journal has grown meanwhile. Stop the gateway that still writes to it.")
        entries.write(entry)
        entries.mark_end(entry.number)
    Head(id=1, number=entry.number, entry_id=entry.id).save()
    transaction.on_commit(flush_if_possible)
