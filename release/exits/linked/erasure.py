"""A linked release holds true rows of its public tables. One who is deleted there must stop leaving in it."""

from django.db import transaction
from django.utils.translation import gettext

from gateway import workflow
from release.data.datasets.erasure import CopyEraser
from release.data.datasets.models import Version
from release.data.suppression import files
from release.exits.publications import erasure
from release.exits.publications.models import Draw, Publication, State
from release.exits.publications.states import DRAW_WORKFLOW
from release.exits.queries import uses
from release.exits.queries.quotes import digest
from release.privacy import linked


def _take_back(draw: Draw) -> None:
    """Its question can then be asked, and paid for, afresh. What has left stays on record, unserved."""
    reason = gettext("Someone was deleted from a public table that this release holds. Ask for it again.")
    with transaction.atomic():
        workflow.lock(draw)
        Draw.objects.filter(id=draw.id).update(question=digest(str(draw.id)))
        live = draw.publications.filter(state__in=[State.COMPUTING, State.REVIEW, State.PUBLISHED])
        for publication in live.select_for_update().order_by("id"):
            erasure.withdraw(publication, reason)
        if erasure.has_left(draw):
            return
        DRAW_WORKFLOW.move(draw, "discarded", rows="", package="", comparison=None)
    files.purge(draw.folder, [])


def _erase(version: Version) -> None:
    """By its dataset, since a draw takes whichever version is public by then."""
    drawn = Publication.objects.filter(method_name=linked.NAME, draw__isnull=False)
    holding = {
        draw_id
        for draw_id, reads in drawn.values_list("draw", "reads")
        if any(use["dataset"] == str(version.dataset_id) for use in uses.public(reads))
    }
    for draw in Draw.objects.filter(id__in=holding):
        _take_back(draw)


ERASER = CopyEraser(Draw, _erase)
