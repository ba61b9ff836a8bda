"""Removing what has expired. A row is changed under its lock, and its files go once that has committed."""

import logging
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from gateway.audit import log
from gateway.manifests import declared
from gateway.policies import Expiry, Hold
from release.operations.retention import neighbours, orphans

logger = logging.getLogger(__name__)
ACTION = "retention.removed"
BATCH = 500


def _expired(rule: Expiry, cutoff: datetime) -> QuerySet[Any]:
    return rule.expired(cutoff).filter(*(~hold.needed for hold in declared(Hold) if hold.expiry is rule))


def _cutoff(period: str) -> datetime | None:
    return timezone.now() - settings.KEPT_FOR[period] if settings.KEPT_FOR[period] else None


def _close_each(rule: Expiry, close: Callable[[Any], None], cutoff: datetime) -> int:
    expired, closed = _expired(rule, cutoff), 0
    for id in list(expired.values_list("id", flat=True)):
        with transaction.atomic():
            row = expired.model.objects.select_for_update().filter(id=id).first()
            # Asked again under the lock, since someone may have come back to it.
            if row and _expired(rule, cutoff).filter(id=id).exists():
                close(row)
                log.record(None, ACTION, row, rule=rule.name)
                closed += 1
    return closed


def _delete_all(rule: Expiry, cutoff: datetime) -> int:
    expired, deleted = _expired(rule, cutoff), 0
    while expired.exists():
        with transaction.atomic():
            batch = list(expired.select_for_update().values_list("id", flat=True)[:BATCH])
            count, _ = expired.filter(id__in=batch).delete()
            log.record(None, ACTION, rule=rule.name, count=count)
        deleted += count
    return deleted


def _delete_orphans(cutoff: datetime, hour: int | None) -> int:
    names = list(orphans.find(cutoff, hour=hour))
    for name in names:
        log.record(None, ACTION, rule="orphans", file=name)
        default_storage.delete(name)
    return len(names)


def pending() -> Iterator[tuple[str, int, list[str]]]:
    """For each rule, its period in days and what it would remove now."""
    for rule in declared(Expiry):
        rows = _expired(rule, cutoff).only("id") if (cutoff := _cutoff(rule.period)) else ()
        yield rule.name, settings.KEPT_FOR[rule.period].days, [*map(log.name_of, rows)]
    cutoff = _cutoff("orphans")
    yield "orphans", settings.KEPT_FOR["orphans"].days, [*orphans.find(cutoff)] if cutoff else []


def remove_expired(*, hour: int | None = None) -> dict[str, int]:
    """How many went under each rule."""
    neighbours.leave_mark()
    removed, alone = {}, not neighbours.are_present()
    for rule in declared(Expiry):
        if (cutoff := _cutoff(rule.period)) and (alone or not rule.close):
            removed[rule.name] = (
                _close_each(rule, rule.close, cutoff) if rule.close else _delete_all(rule, cutoff)
            )
    if alone and (cutoff := _cutoff("orphans")):
        removed["orphans"] = _delete_orphans(cutoff, hour)
    return removed


def tidy(**_: object) -> None:
    removed = remove_expired(hour=timezone.now().hour)
    if any(removed.values()):
        logger.info("Expired data was removed.", extra={"facts": {"removed": removed}})
