"""The job that reads a source and hands its rows over, and the clock that starts it and follows it up."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import cast
from uuid import UUID

import polars as pl
from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from accounts.people.models import User
from gateway import mail, vault
from gateway.audit import log
from gateway.crypto import sm3
from gateway.errors import Invalid, Refusal
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.workflow import lock
from release.data import staging
from release.data.connections import actions as connections
from release.data.sources import changes, reading
from release.data.sources.models import SOURCES, TROUBLES, Into, Mode, Source, Sync
from release.data.sources.targets import NewDatasetTarget, Target, target_of
from release.data.uploads import Upload

State = Sync.State
READING = Sync.objects.filter(state=State.READING)
# Every row is compared this often, which finds one that was changed without its stamp.
READ_ALL_EVERY = timedelta(days=7)


def _digest(*facts: object) -> str:
    return sm3.hex_digest(json.dumps(facts, default=str, sort_keys=True))


@contextmanager
def reader_of(source: Source, seconds: int) -> Iterator[reading.Reader]:
    connection = connections.offered(source.steward, source.connection)
    with reading.reader(connection, table=source.table, query=source.query, seconds=seconds) as reader:
        yield reader


def key_of(source: Source, target: Target, columns: list[str]) -> list[str]:
    """Refuses a source that lacks a column which it or its target needs. Empty if it must be read whole."""
    named = {"order_column": [source.order_column], "flag_column": [source.flag_column]}
    for field, names in (named | {"key_columns": source.key_columns}).items():
        if absent := [name for name in names if name and name not in columns]:
            message = Message(
                "The source has no column “%(column)s”. It has: %(columns)s.",
                column=absent[0],
                columns=", ".join(columns[:50]),
            )
            raise Invalid("missing_column", message, field=field)
    own = target.key([name for name in columns if name != source.flag_column])
    if source.mode == Mode.EXCHANGE:
        return source.key_columns or own
    # With the target's own, or a row whose key was corrected would be added beside the old one.
    return [*dict.fromkeys([*own, *source.key_columns])] if own else []


def begin(source: Source, *, is_scheduled: bool) -> Sync:
    """The caller holds the source's lock, and has seen that no sync is under way."""
    sync = Sync.objects.create(source=source, is_scheduled=is_scheduled)
    jobs.enqueue(SYNC.name, sync.id)
    return sync


def _seen(source: Source) -> pl.DataFrame | None:
    try:
        return pl.read_ipc(vault.get(source.seen)) if source.seen else None
    except FileNotFoundError:  # The database was restored without its files.
        return None


def _close(sync: Sync, state: str, problem: dict | None = None) -> None:
    sync.state, sync.problem = state, problem
    sync.save()
    if state in (State.APPLIED, State.UNCHANGED):
        sync.source.in_step_at = timezone.now()
    if state == State.FAILED:
        log.record(None, "source.sync_failed", sync.source, code=(problem or {}).get("code", ""))


def end(source: Source, actor: User | None = None) -> None:
    """The caller holds its lock. What it has delivered stays."""
    source.seen = source.query = ""
    source.syncs.filter(state__in=[*Sync.BUSY, *Sync.WITH_TARGET]).update(state=State.DISCARDED)
    SOURCES.take(actor, source, "ended")
    vault.keep_only(source.folder)


def _became_dataset(source: Source, slug: str) -> None:
    if Source.following(Into.DATASET, slug).exists():
        end(source)
        return
    source.into, source.target, source.name, source.mark = Into.DATASET, slug, "", ""
    source.syncs.update(made=None)


@transaction.atomic
def settle(source: Source) -> None:
    """Locks it, and learns what its target has done with the last delivery."""
    lock(source)
    target = target_of(source)
    for sync in source.syncs.filter(state__in=Sync.WITH_TARGET):
        state, problem = target.outcome(made := cast(UUID, sync.made))
        # One that was held stays so until it has been taken.
        if state in (sync.state, State.APPLYING):
            continue
        _close(sync, state, problem)
        if state in (State.APPLIED, State.UNCHANGED):
            source.is_owed, source.mark = False, _digest(target.mark(made))
        if isinstance(target, NewDatasetTarget) and state == State.APPLIED:
            _became_dataset(source, target.slug_made(made))
        elif isinstance(target, NewDatasetTarget) and state == State.DISCARDED:
            end(source)
        source.save()


def _hand_over(sync: Sync, found: changes.Found, shape: str, mark: str, upload: Upload | None) -> None:
    source, delivery = sync.source, found.delivery
    target, held = target_of(source), source.syncs.filter(state=State.HELD).first()
    if upload is None:
        source.is_owed = False
        _close(sync, State.UNCHANGED)
    else:
        gone = 0 if delivery.deleted is None else delivery.deleted.height
        sync.counts = {"whole": delivery.whole, "rows": delivery.rows.height, "deleted": gone}
    if held and held.made:
        _close(held, State.DISCARDED)
        if upload and (source.shape, source.digest, source.sent_to) == (shape, found.digest, mark):
            # Neither side has changed, so what its steward may be looking at stands.
            sync.made = held.made
            _close(sync, State.HELD)
            return
        if target.outcome(held.made)[0] == State.HELD:  # Otherwise it is being taken, before this one.
            target.discard(held.made)
    if upload:
        sync.made, source.is_owed = (
            target.deliver(upload, whole=delivery.whole, by_subject=delivery.by_subject),
            True,
        )
        _close(sync, State.DESCRIBING if source.into == Into.NEW_DATASET else State.APPLYING)
        log.record(None, "source.delivered", source)
        if delivery.whole or delivery.by_subject:  # Until it is taken, changes have nothing to build on.
            source.mark = ""


def _sync(sync: Sync, progress: jobs.Progress) -> None:
    settle(source := sync.source)
    target, began = target_of(source), timezone.now()
    target.check(source.steward)
    mark, before = _digest(target.mark()), (source.seen, source.mark, source.is_owed)
    with reader_of(source, settings.SOURCE_SECONDS) as reader:
        key = key_of(source, target, reader.columns)
        shape = _digest(key, reader.columns, target.rules(), changes.FORMAT)
        in_step = (source.shape, source.mark) == (shape, mark)
        found = changes.find(
            source,
            reader,
            key,
            _seen(source) if source.shape == shape else None,
            holders=target.holders(key),
            in_step=in_step,
            read_all=not source.all_read_at or source.all_read_at + READ_ALL_EVERY <= began,
        )
    delivery = found.delivery
    if delivery.whole:
        is_news = not in_step or source.is_owed or found.digest != source.digest
    else:
        is_news = bool(delivery.rows.height or (delivery.deleted is not None and delivery.deleted.height))
    upload = Upload(delivery.pack()) if is_news else None
    seen = "" if found.seen is None else vault.put(source.folder, changes.to_bytes(found.seen))
    with transaction.atomic():
        settle(source)
        if not READING.contains(sync):
            return
        if before != (source.seen, source.mark, source.is_owed) or mark != _digest(target_of(source).mark()):
            # The target has taken something else meanwhile, so these are no longer the changes.
            jobs.enqueue(SYNC.name, sync.id)
            return
        connections.offered(source.steward, source.connection)
        _hand_over(sync, found, shape, mark, upload)
        if found.digest != source.digest:
            source.changed_at = began
        source.seen, source.shape, source.digest, source.sent_to = seen, shape, found.digest, mark
        source.all_read_at = began if found.read_all else source.all_read_at
        source.save()
        vault.keep_only(source.folder, seen)


@transaction.atomic
def _fail(sync_id: UUID, refusal: Refusal = staging.BROKEN) -> None:
    if sync := READING.filter(id=sync_id).first():
        lock(sync.source)
        if READING.contains(sync):
            _close(sync, State.FAILED, refusal.to_json())


def _run(sync_id: UUID, progress: jobs.Progress) -> None:
    if sync := READING.filter(id=sync_id).first():
        try:
            _sync(sync, progress)
        except Refusal as refusal:
            _fail(sync_id, refusal)


def _tell_steward(source: Source) -> None:
    """Once for each trouble. The letter says nothing of the rows."""
    if trouble := source.trouble:
        subject = Message("A source needs your attention: %(title)s", title=target_of(source).title)
        link = settings.PUBLIC_URL + reverse("source", args=[source.id])
        body = Message("%(subject)s\n\nLog in to read more: %(link)s", subject=TROUBLES[trouble], link=link)
        mail.send(source.steward, subject, body)
    source.told = trouble
    source.save(update_fields=["told"])


def is_under_way(source: Source) -> bool:
    return source.syncs.filter(state__in=[*Sync.BUSY, State.DESCRIBING]).exists()


def on_tick(**_: object) -> None:
    now = timezone.now()
    for source in Source.objects.filter(state__in=Source.OPEN):
        is_due = source.state == Source.State.ACTIVE and source.due_at <= now
        if not (is_due or source.is_owed or source.trouble != source.told):
            continue
        with transaction.atomic():
            settle(source)
            # A further try does not end a trouble that has been told.
            if source.trouble != source.told and not (source.told and is_under_way(source)):
                _tell_steward(source)
            if source.state == Source.State.ACTIVE and source.due_at <= now:
                source.due_at, source.scheduled_on = source.next_after(now), timezone.localdate(now)
                source.save(update_fields=["due_at", "scheduled_on"])
                target_of(source).mark_day()
                if not is_under_way(source):
                    begin(source, is_scheduled=True)


SYNC = jobs.Kind("source.sync", _run, give_up=_fail, refuse=_fail)
