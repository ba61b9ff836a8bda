"""The job that runs a method on paid-for rows. Of all its attempts, one result is ever stored.

The result is stored before its evidence is made, so nothing that true rows do to the evidence can lose it.
"""

import logging
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any
from uuid import UUID

import polars as pl
from django.db import InterfaceError, OperationalError, transaction

from gateway import keys, vault
from gateway.jobs.actions import Kind, Progress
from gateway.messages import Message
from gateway.outages import outage_behind
from release.data import stored_tables
from release.data.datasets import exposure
from release.data.datasets.snapshots import read_rows
from release.exits.publications import delivery, pacing, packages
from release.exits.publications.models import Draw, Publication, recipient_key
from release.exits.publications.quotes import Quote
from release.privacy import cohorts, filters, rows
from release.privacy.evidence import assess, minimum_size
from release.privacy.method import Method, Plan, Result, Size
from release.privacy.registry import get_method

logger = logging.getLogger(__name__)


def _result(
    draw: Draw, publication: Publication, table: pl.DataFrame, plan: Plan, progress: Progress
) -> Result:
    recipient = publication.recipient
    keyed = {"pseudonyms": partial(keys.pseudonyms, recipient_key(recipient))} if recipient else {}
    paid = draw.charge.spend if draw.charge else None
    method = get_method(publication.method_name)
    result = method.run(table, plan, lambda done: progress(0.6 * done), paid=paid, **keyed)
    notes = result.notes
    if draw.charge:
        notes += (*cohorts.notes(draw.charge.spend.reach), *exposure.notes(publication.version))
    return replace(result, notes=notes)


def store(draw: Draw, publication: Publication, result: Result, also: Callable[[], object] = tuple) -> Draw:
    """Returns the draw as it then stands, which may be with another attempt's result.

    `also` is called in the transaction that stores this one, if any does.
    """
    draw.row_count, draw.facts = result.rows.height, result.facts
    draw.size = asdict(result.size) if result.size else None
    draw.notes = [note.to_json() for note in result.notes]
    draw.rows = stored_tables.put(draw.folder, result.rows)
    draw.package = vault.put(draw.folder, packages.build(publication, draw, result))
    with transaction.atomic():
        stored = Draw.objects.select_for_update().get(id=draw.id)
        if stored.is_at_work and not stored.rows:
            stored = draw
            draw.save(update_fields=["row_count", "facts", "size", "notes", "rows", "package"])
            also()
        vault.keep_only(stored.folder, stored.rows, stored.package)
    return stored


def _report(draw: Draw, method: Method, true: pl.DataFrame, plan: Plan) -> dict[str, Any]:
    released: Any = packages.read_document(draw) if method.document else stored_tables.get(draw.rows)
    if method.review:
        return method.review(true, released, plan)
    # The rehearsal's rows are measured and dropped: never stored, and shown to nobody.
    return assess(true, released, plan, lambda subset: method.run(subset, plan).rows)


def _evidence(draw: Draw, method: Method, table: pl.DataFrame, plan: Plan) -> dict[str, Any]:
    size, schema = Size(**draw.size) if draw.size else None, plan.schema
    if size and minimum_size.looks_too_small(size, plan):
        return minimum_size.withheld()
    true = filters.apply(table, schema, plan.options.get("where"))
    if size and minimum_size.is_too_small(true, plan):
        return minimum_size.withheld()
    if not size or true.height <= pacing.covered_rows(plan, size):
        return _report(draw, method, true, plan)
    # Or one person with very many rows could make the evidence overrun.
    kept = rows.limit(true, schema.unit, schema.max_rows)
    return noting_limit(_report(draw, method, kept, plan), kept.height, true.height)


def noting_limit(report: dict[str, Any], kept: int, total: int) -> dict[str, Any]:
    """For a report on only the rows that the limit on each unit has `kept`."""
    if kept < total:
        remark = Message(
            "The limit on each unit's rows leaves out %(left)s of the %(rows)s true rows. This report "
            "compares the release with the rest.",
            left=f"{total - kept:,}",
            rows=f"{total:,}",
        )
        report["sentences"].insert(1, remark.to_json())
    return report


def finish(draw: Draw, publication: Publication, evidence: Callable[[], dict[str, Any] | None]) -> None:
    comparison = None
    try:
        if draw.is_at_work:
            comparison = evidence()
    except Exception as error:
        if isinstance(error, OSError | OperationalError | InterfaceError) and outage_behind(error):
            raise  # The job runs again, on the result that is stored.
        # A fault here could follow from the true rows, so it must not decide whether there is a result.
        logger.error("The evidence for publication %s failed with %s.", publication.id, type(error).__name__)
    delivery.hold(draw.id, comparison)


def job(name: str, work: Callable[[Draw, Publication, Progress], None]) -> Kind:
    """`work` calls `store`, unless an earlier attempt has, and then `finish` or `delivery.hold`."""

    def clear(draw_id: UUID) -> None:
        """An attempt may have died with its files written, after the folder was cleared."""
        draw = Draw.objects.get(id=draw_id)
        vault.keep_only(draw.folder, draw.rows, draw.package)

    def run(draw_id: UUID, progress: Progress) -> None:
        delivery.stop_if_unwanted(draw_id, progress)
        draw = Draw.objects.get(id=draw_id)
        if draw.is_at_work:
            work(draw, draw.publications.earliest("created_at"), progress)
        else:
            clear(draw_id)

    return Kind(name, run=run, give_up=delivery.hold, abandon=delivery.fail, clear=clear)


def _work(draw: Draw, publication: Publication, progress: Progress) -> None:
    plan = pacing.with_room(publication.method_name, draw.plan)
    table = read_rows(draw.permit)
    if not draw.rows:
        draw = store(draw, publication, _result(draw, publication, table, plan, progress))
    method = get_method(publication.method_name)
    finish(draw, publication, lambda: _evidence(draw, method, table, replace(plan, most_rows=None)))


DRAW = job(Quote.JOB, _work)
