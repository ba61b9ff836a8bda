"""The job that brings a front table into step. It may die at any point, and two may run at once.

A batch is recorded here, written there, and then settled here. Whoever finds one unsettled writes it again,
and the front database takes only the first. docs/reference/using/deliveries.md has the whole scheme.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from uuid import UUID

import polars as pl
from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from gateway import mail, vault
from gateway.audit import log
from gateway.errors import Conflict, Refusal
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from gateway.messages import Message
from gateway.workflow import lock
from release.data import stored_tables
from release.data.connections.models import Connection
from release.exits.deliveries import contents, front
from release.exits.deliveries.changes import HELD, Changes, adopting
from release.exits.deliveries.contents import NOTHING, Content
from release.exits.deliveries.models import WORKFLOW, Batch, FrontDelivery
from release.tables.writing import to_parquet

RETRY_AFTER = timedelta(minutes=5)


class _Overtaken(Exception):
    """Another attempt, or a person, has moved the delivery on since it was read."""


def connection_of(delivery: FrontDelivery) -> Connection:
    now = Connection.objects.filter(slug=delivery.connection.slug, state=Connection.State.ACTIVE).first()
    if not (now and now.takes_deliveries and now.place == delivery.connection.place):
        message = Message("Its connection has ended, takes no deliveries, or now leads to another database.")
        raise Conflict("connection_changed", message)
    return now


def _unsettled(delivery: FrontDelivery) -> Batch | None:
    return delivery.batches.filter(state=Batch.State.SENDING).first()


def _lock_unchanged(delivery: FrontDelivery) -> None:
    read = delivery.state, delivery.held, delivery.through, None
    lock(delivery)
    if read != (delivery.state, delivery.held, delivery.through, _unsettled(delivery)):
        raise _Overtaken


def _held(delivery: FrontDelivery) -> pl.DataFrame:
    return stored_tables.get(delivery.held) if delivery.held else pl.DataFrame(schema=HELD)


@contextmanager
def _storing(delivery: FrontDelivery, held: pl.DataFrame) -> Iterator[str]:
    with vault.staged(delivery.folder, to_parquet(held, stored_tables.FORMAT)) as name:
        _lock_unchanged(delivery)
        yield name


def _adopt_strays(delivery: FrontDelivery, there: front.Front) -> None:
    """Batches that a restore has forgotten, or an earlier delivery's, whose rows must be withdrawn too."""
    if latest := max(there.counts(delivery.through), default=""):
        held = adopting(_held(delivery), there.entries(delivery.through, latest))
        with _storing(delivery, held) as name:
            vault.discard(delivery.held)
            delivery.held, delivery.through = name, latest
            delivery.save(update_fields=["held", "through"])
            log.record(None, "delivery.batches_found", delivery, batch=latest)


def _record(delivery: FrontDelivery, content: Content, changes: Changes) -> Batch:
    with _storing(delivery, changes.held) as held:
        if content.mark and content.mark != contents.wanted(FrontDelivery.objects.get(id=delivery.id)).mark:
            raise _Overtaken
        number = str(max(int(f"{timezone.localdate():%Y%m%d}000000"), int(delivery.through or 0)) + 1)
        detail = {"batch": number, "source": content.url, "recipient": delivery.recipient, **changes.counts}
        log.record(None, "delivery.released", delivery, dataset=delivery.dataset.slug, **detail)
        return delivery.batches.create(number=number, mark=content.mark, held=held, **changes.counts)


@transaction.atomic
def _settle(delivery: FrontDelivery, batch: Batch, is_there: bool) -> None:
    lock(delivery)
    if batch != _unsettled(delivery):
        raise _Overtaken
    vault.discard(delivery.held if is_there else batch.held)
    delivery.held = batch.held if is_there else delivery.held
    batch.state, batch.held = Batch.State.SENT if is_there else Batch.State.VOID, ""
    batch.save()
    delivery.through, delivery.mark = batch.number, None
    delivery.save(update_fields=["held", "through", "mark"])
    log.record(None, "delivery.confirmed" if is_there else "delivery.cancelled", delivery, batch=batch.number)


def _changes(delivery: FrontDelivery, content: Content) -> tuple[Content, Changes, Refusal | None]:
    """Rows that no longer fit the table must not keep the earlier ones from being withdrawn."""
    try:
        rows, key, unfit = *content.in_layout(delivery.layout), None
    except Conflict as refusal:
        content, rows, key, unfit = NOTHING, *NOTHING.in_layout(delivery.layout), refusal
    return content, Changes.between(_held(delivery), rows, key), unfit


def _write(
    delivery: FrontDelivery, there: front.Front, batch: Batch, changes: Changes | None, url: str
) -> None:
    at = timezone.localtime(batch.created_at).replace(tzinfo=None, microsecond=0)
    _settle(delivery, batch, there.write(batch.number, at, changes, url))


def _bring_into_step(delivery: FrontDelivery, there: front.Front) -> None:
    # Read together, or a twin's later batch would be worked out from the rows that were there before.
    with transaction.atomic():
        lock(delivery)
        batch = _unsettled(delivery)
    if delivery.state not in FrontDelivery.WORKING:
        raise _Overtaken
    wanted = contents.wanted(delivery)
    if batch:
        content, changes, _ = _changes(delivery, wanted)
        is_current = content.mark == batch.mark
        _write(delivery, there, batch, changes if is_current else None, content.url if is_current else "")
    _adopt_strays(delivery, there)
    content, changes, unfit = _changes(delivery, wanted)
    state = delivery.state
    if any(changes.counts.values()):
        _write(delivery, there, _record(delivery, content, changes), changes, content.url)
    with transaction.atomic():
        _lock_unchanged(delivery)
        delivery.mark, delivery.problem = wanted.mark, None if unfit is None else delivery.problem
        delivery.save(update_fields=["mark", "problem"])
        if state == FrontDelivery.State.ENDING and not wanted.mark:
            WORKFLOW.take(None, delivery, "ended")
    if unfit:
        raise unfit


@transaction.atomic
def _fail(delivery_id: UUID, refusal: Refusal | None = None) -> None:
    """It is tried again for as long as it takes. The steward and the log are told once."""
    delivery = FrontDelivery.objects.select_for_update(no_key=True).get(id=delivery_id)
    refusal = refusal or Conflict("failed", Message("It failed. An operator can find the cause in the log."))
    if delivery.problem is None:
        log.record(None, "delivery.failed", delivery, code=refusal.code)
        subject = Message("A delivery needs your attention: %(title)s", title=str(delivery))
        link = settings.PUBLIC_URL + reverse("delivery", args=[delivery.id])
        body = Message("%(subject)s\n\nLog in to read more: %(link)s", subject=subject, link=link)
        mail.send(delivery.dataset.steward, subject, body)
    delivery.problem, delivery.retry_at = refusal.to_json(), timezone.now() + RETRY_AFTER
    delivery.save(update_fields=["problem", "retry_at"])


def _run(delivery_id: UUID, progress: jobs.Progress) -> None:
    delivery = FrontDelivery.objects.get(id=delivery_id)
    if delivery.state in FrontDelivery.WORKING:
        try:
            with front.opened(connection_of(delivery), delivery.layout) as there:
                _bring_into_step(delivery, there)
        except Refusal as refusal:
            _fail(delivery_id, refusal)
        except _Overtaken:
            pass


SEND = jobs.Kind("delivery.send", run=_run, give_up=_fail, refuse=_fail, abandon=lambda delivery_id: None)


def is_queued(delivery: FrontDelivery) -> bool:
    return Job.objects.filter(target_id=delivery.id, state__in=jobs.UNFINISHED).exists()


def is_behind(delivery: FrontDelivery) -> bool:
    if delivery.state != FrontDelivery.State.ACTIVE:
        return delivery.state == FrontDelivery.State.ENDING
    return delivery.mark != contents.wanted(delivery).mark or _unsettled(delivery) is not None


def queue(delivery: FrontDelivery) -> None:
    if not is_queued(delivery):
        jobs.enqueue(SEND.name, delivery.id)


def on_tick(**_: object) -> None:
    for delivery in FrontDelivery.objects.filter(
        state__in=FrontDelivery.WORKING, retry_at__lte=timezone.now()
    ):
        if delivery.problem or is_behind(delivery):
            queue(delivery)
