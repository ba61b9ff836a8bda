"""A draw's outcome waits for its deadline. Every state, notice and mail that a requester sees starts here."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from gateway import vault
from gateway.jobs import actions as jobs
from release.exits.publications import pacing
from release.exits.publications.actions import deliver
from release.exits.publications.models import Draw, Publication, State
from release.exits.publications.states import DRAW_WORKFLOW, WORKFLOW


def _waiting(draw: Draw) -> Iterable[Publication]:
    return draw.publications.select_for_update().filter(state=State.COMPUTING)


@transaction.atomic
def hold(draw_id: UUID, comparison: dict[str, Any] | None = None) -> None:
    """The work is over, with or without a result, and with or without its evidence."""
    draw = Draw.objects.select_for_update().get(id=draw_id)
    if not draw.is_at_work:
        return
    # The audit of official tables was stored with them.
    draw.comparison = comparison or draw.comparison
    draw.due_at = pacing.due(draw, pacing.deadline(draw))
    draw.save(update_fields=["comparison", "due_at"])
    jobs.schedule(DELIVER.name, draw.id, draw.due_at)


@transaction.atomic
def fail(draw_id: UUID) -> None:
    """The rows may have been read, so the charge stands."""
    draw = Draw.objects.select_for_update().get(id=draw_id)
    if DRAW_WORKFLOW.allows(draw, "failed"):
        DRAW_WORKFLOW.move(draw, "failed", rows="", package="", comparison=None)
        for waiting in _waiting(draw):
            WORKFLOW.take(None, waiting, "failed")
        vault.keep_only(draw.folder)


@transaction.atomic
def _run(draw_id: UUID, progress: jobs.Progress) -> None:
    # Without the evidence, whose length would be told by the time taken to decrypt it.
    draw = Draw.objects.select_for_update().defer("comparison").get(id=draw_id)
    if draw.state != Draw.State.COMPUTING or draw.due_at is None:
        return
    if (later := pacing.earliest(draw, pacing.deadline(draw))) > draw.due_at:
        Draw.objects.filter(id=draw_id).update(due_at=later)
        jobs.schedule(DELIVER.name, draw_id, later)
        return
    # One that the demo delivers early must not hold up those behind it.
    Draw.objects.filter(id=draw_id).update(due_at=min(draw.due_at, timezone.now()))
    if not draw.rows:
        fail(draw_id)
        return
    DRAW_WORKFLOW.move(draw, "stored")
    for waiting in _waiting(draw):
        deliver(waiting)


DELIVER = jobs.Kind("publication.deliver", run=_run, give_up=fail, long=False)


@transaction.atomic
def stop_if_unwanted(draw_id: UUID, progress: jobs.Progress) -> None:
    """The same happens whether or not its work is over, which a repeat of the question would otherwise tell.

    Nothing of it was ever shown, so that repeat is a new draw under a new charge. This one's charge stands.
    """
    draw = Draw.objects.select_for_update().defer("comparison").get(id=draw_id)
    if draw.publications.filter(state=State.COMPUTING).exists():
        return
    if draw.state == Draw.State.COMPUTING:
        fail(draw_id)
        Draw.objects.filter(id=draw_id).update(due_at=timezone.now())
    jobs.stop(draw_id)


STOP = jobs.Kind("publication.stop", run=stop_if_unwanted, give_up=lambda draw_id: None, long=False)


def stop_if_withdrawn(publication: Publication, **_: object) -> None:
    """By a job, because a delivery locks the draw before its publications."""
    drawing = Draw.objects.filter(publications=publication, state=Draw.State.COMPUTING)
    if publication.state == State.WITHDRAWN and (draw_id := drawing.values_list("id", flat=True).first()):
        jobs.enqueue(STOP.name, draw_id)
