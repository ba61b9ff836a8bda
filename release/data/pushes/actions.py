"""Taking a push in."""

from datetime import timedelta

from django.db.models import QuerySet

from accounts.partners.models import Partner
from gateway.audit import log
from gateway.errors import Conflict, Invalid, TooLarge, TooOften, passes
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.web import rates
from gateway.workflow import lock
from release.data import staging
from release.data.datasets import merging
from release.data.pushes import forwarding, permits
from release.data.pushes import rows as json_rows
from release.data.pushes.models import Push, PushPermit
from release.data.sources.targets import DatasetTarget
from release.data.uploads import Upload
from release.tables.limits import MIB

MAX_BYTES, MAX_WAITING, AN_HOUR = 200 * MIB, 20, 600
KEPT_FOR = timedelta(days=90)
RATE = rates.Limit(
    AN_HOUR, rates.HOUR, "too_many_pushes", Message("A system pushes at most 600 times an hour.")
)


def admitted(actor: Partner, into: str, target: str) -> PushPermit:
    """Called before the body is read, and outside any transaction, so that a refused push counts too."""
    permit = permits.permit_for(actor, into, target)
    rates.take(f"pushes:{actor.id}", RATE)
    if not (permit.steward.is_active and passes(permit.fed.check, permit.steward)):
        message = Message("The steward who asked for this leave no longer keeps the data. Ask for it anew.")
        raise Conflict("no_steward", message)
    return permit


def sent_by(actor: Partner) -> QuerySet[Push]:
    return Push.objects.filter(permit__in=permits.in_force(actor))


def _check_mode(permit: PushPermit, mode: str) -> None:
    if isinstance(fed := permit.fed, DatasetTarget):
        if mode == Push.Mode.UPSERT:
            merging.upsert_key(fed.dataset.schema)
    elif mode == Push.Mode.APPEND:
        raise Invalid("invalid_mode", Message("Only a dataset is appended to. Use upsert."), field="mode")


def send_file(*, actor: Partner, permit: PushPermit, mode: str, upload: Upload) -> Push:
    _check_mode(permit, mode)
    if len(upload.content) > MAX_BYTES:
        message = Message("The request is over the limit of %(limit)s MiB.", limit=MAX_BYTES // MIB)
        raise TooLarge("too_large", message, field="file")
    push = Push(permit=permit, mode=mode)
    with staging.receiving(push, upload):
        lock(permit)
        permits.permit_for(actor, permit.into, permit.target)
        if permit.pushes.filter(state__in=Push.OURS).count() >= MAX_WAITING:
            message = Message("Too many pushes are waiting their turn. Send this one again later.")
            raise TooOften("too_many_pushes", message, retry_after=60)
        push.save()
        log.record(actor, "push.received", push, target=permit.target, manner=mode)
        jobs.enqueue(forwarding.CHECK.name, push.id)
    return push


def send_rows(
    *, actor: Partner, permit: PushPermit, mode: str, rows: json_rows.Rows, deleted: json_rows.Rows
) -> Push:
    if deleted and mode != Push.Mode.UPSERT:
        raise Invalid("invalid_mode", Message("Only an upsert can delete rows."), field="deleted")
    fields = fed.dataset.schema.in_file if isinstance(fed := permit.fed, DatasetTarget) else ()
    return send_file(actor=actor, permit=permit, mode=mode, upload=json_rows.pack(rows, deleted, fields))
