"""Removing what has expired. A row is changed under its lock, and its files go once that has committed."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from gateway import vault
from gateway.audit import log
from release.data.datasets import actions as datasets
from release.data.drafts import actions as drafts
from release.data.registries import importing
from release.exits.publications.models import Draw
from release.exits.publications.states import DRAW_WORKFLOW
from release.operations.retention import expiring, neighbours, orphans

logger = logging.getLogger(__name__)
ACTION = "retention.removed"
BATCH = 500


def _expire_draw(draw: Draw) -> None:
    DRAW_WORKFLOW.move(draw, "expired", rows="", package="")
    vault.keep_only(draw.folder)


@dataclass(frozen=True)
class Rule:
    name: str
    # Its key in `settings.KEPT_FOR`.
    period: str
    expired: Callable[[datetime], QuerySet[Any]]
    # None for rows that are simply deleted.
    close: Callable[[Any], None] | None = None


RULES = (
    Rule("drafts", "uploads", expiring.drafts, drafts.drop),
    Rule("dataset-previews", "uploads", expiring.dataset_previews, datasets.drop),
    Rule("registry-previews", "uploads", expiring.registry_previews, importing.drop),
    Rule("reports", "reports", expiring.reports, importing.drop_report),
    Rule("results", "results", expiring.results, _expire_draw),
    Rule("snapshots", "snapshots", expiring.snapshots, datasets.drop),
    Rule("jobs", "jobs", expiring.jobs),
    Rule("deliveries", "deliveries", expiring.deliveries),
)


def _cutoff(period: str) -> datetime | None:
    return timezone.now() - settings.KEPT_FOR[period] if settings.KEPT_FOR[period] else None


def _close_each(rule: Rule, close: Callable[[Any], None], cutoff: datetime) -> int:
    expired, closed = rule.expired(cutoff), 0
    for id in list(expired.values_list("id", flat=True)):
        with transaction.atomic():
            row = expired.model.objects.select_for_update().filter(id=id).first()
            # Asked again under the lock, since someone may have come back to it.
            if row and rule.expired(cutoff).filter(id=id).exists():
                close(row)
                log.record(None, ACTION, row, rule=rule.name)
                closed += 1
    return closed


def _delete_all(rule: Rule, cutoff: datetime) -> int:
    expired, deleted = rule.expired(cutoff), 0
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
    for rule in RULES:
        rows = rule.expired(cutoff).only("id") if (cutoff := _cutoff(rule.period)) else ()
        yield rule.name, settings.KEPT_FOR[rule.period].days, [*map(log.name_of, rows)]
    cutoff = _cutoff("orphans")
    yield "orphans", settings.KEPT_FOR["orphans"].days, [*orphans.find(cutoff)] if cutoff else []


def remove_expired(*, hour: int | None = None) -> dict[str, int]:
    """How many went under each rule."""
    neighbours.leave_mark()
    removed, alone = {}, not neighbours.are_present()
    for rule in RULES:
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
