"""What a steward does to a source."""

from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Forbidden, Invalid
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.workflow import refusing_duplicates, require
from release.data.sources import syncing
from release.data.sources.models import SOURCES, Into, Mode, Source, Sync
from release.data.sources.targets import target_of
from release.tables.words import fold

DESCRIBE_SECONDS = 10
# They cannot tell which entries of an exchange table are about the same row.
_WITHOUT_KEY = (Into.NEW_DATASET, Into.REGISTRY)


def visible(actor: User) -> QuerySet[Source]:
    """A dataset is one steward's. Registries and archives are in the care of them all."""
    require_role(actor, Role.STEWARD)
    shared = Q(into__in=[Into.REGISTRY, Into.ARCHIVE])
    return Source.objects.filter(shared | Q(steward=actor), state__in=Source.OPEN).select_related("steward")


def _check_cares_for(actor: User, source: Source) -> None:
    require_role(actor, Role.STEWARD)
    if source.into in (Into.DATASET, Into.NEW_DATASET) and source.steward_id != actor.id:
        raise Forbidden("not_steward", Message("Only this dataset's steward may do this."))


def _check_terms(source: Source) -> None:
    """Asks the database for the columns, so call it outside any transaction."""
    target = target_of(source)
    target.check(source.steward)
    needed = [] if source.mode == Mode.WHOLE else ["order_column"]
    if source.mode == Mode.EXCHANGE:
        needed += ["flag_column", *(["key_columns"] if source.into in _WITHOUT_KEY else [])]
    for name in (*needed, *(["flag_column"] if source.delete_flag else [])):
        if not getattr(source, name):
            raise Invalid("invalid_source", Message("This way of following needs this column."), field=name)
    if source.mode == Mode.WHOLE and source.order_column:
        message = Message("Reading all the rows does not use this. Clear it, or choose another way.")
        raise Invalid("invalid_source", message, field="order_column")
    with syncing.reader_of(source, DESCRIBE_SECONDS) as reader:
        syncing.key_of(source, target, reader.columns)


def _save(actor: User, source: Source) -> None:
    source.due_at = source.next_after(timezone.now())
    source.save()
    log.record(actor, "source.set", source, connection=source.connection, following=source.mode)


def follow(*, actor: User, into: str, target: str, name: str = "", **terms: Any) -> Source:
    """Its first sync begins at once."""
    if name and into in (Into.DATASET, Into.REGISTRY):
        raise Invalid(
            "invalid_source", Message("Only an archive's list or a new dataset takes a name."), field="name"
        )
    name = fold(name) if into == Into.ARCHIVE else name
    source = Source(steward=actor, into=into, target=target.lower(), name=name, **terms)
    _check_terms(source)
    with refusing_duplicates(Conflict("already_follows", Message("It already follows a source."))):
        _save(actor, source)
        syncing.begin(source, is_scheduled=False)
    return source


def change(*, actor: User, source: Source, **terms: Any) -> Source:
    """From now on it syncs in the name of whoever changed it, and its next sync compares every row afresh."""
    _check_cares_for(actor, source)
    changed = terms | {"steward": actor}
    proposed = Source.objects.get(id=source.id)
    for name, value in changed.items():
        setattr(proposed, name, value)
    _check_terms(proposed)
    with transaction.atomic():
        syncing.settle(source)
        SOURCES.check(source, "set")
        _stop_reading(source)
        for name, value in (changed | {"shape": "", "in_step_at": timezone.now()}).items():
            setattr(source, name, value)
        _save(actor, source)
    return source


def _stop_reading(source: Source) -> None:
    source.syncs.filter(state=Sync.State.READING).update(state=Sync.State.DISCARDED)


@transaction.atomic
def sync_now(*, actor: User, source: Source) -> Sync:
    _check_cares_for(actor, source)
    syncing.settle(source)
    SOURCES.check(source, "set")
    require(not syncing.is_under_way(source), Message("A sync is under way. Wait for its result."))
    log.record(actor, "source.sync_asked", source)
    return syncing.begin(source, is_scheduled=False)


@transaction.atomic
def pause(*, actor: User, source: Source) -> None:
    _check_cares_for(actor, source)
    SOURCES.begin(source, "paused")
    _stop_reading(source)
    SOURCES.take(actor, source, "paused")


@transaction.atomic
def resume(*, actor: User, source: Source) -> None:
    _check_cares_for(actor, source)
    SOURCES.begin(source, "resumed")
    source.in_step_at = source.changed_at = timezone.now()
    source.due_at = source.next_after(timezone.now())
    SOURCES.take(actor, source, "resumed")


@transaction.atomic
def end(*, actor: User, source: Source) -> None:
    _check_cares_for(actor, source)
    SOURCES.begin(source, "ended")
    syncing.end(source, actor)
