"""Extracts and official tables that have not left. They are exact, and a new request would get the same."""

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext

from accounts.approvals import actions as approvals
from gateway import workflow
from release.data.datasets.models import Version
from release.data.suppression import files
from release.exits.publications.models import Draw, Ground, Publication, State
from release.exits.publications.states import DRAW_WORKFLOW, WORKFLOW

_UNDER_WAY = (State.COMPUTING, State.REVIEW)


def has_left(draw: Draw) -> bool:
    return draw.publications.filter(published_at__isnull=False).exists()


def withdraw(publication: Publication, reason: str) -> None:
    """Its requester reads what any withdrawal by staff says. Only staff see the reason."""
    publication.ground, publication.reason = Ground.OTHER, reason
    WORKFLOW.take(None, publication, "withdrawn")
    approvals.withdraw(publication)


@transaction.atomic
def _withdraw_unpublished(draw: Draw) -> None:
    waiting = list(draw.publications.select_for_update().filter(state__in=_UNDER_WAY).order_by("id"))
    if has_left(draw):
        return
    for publication in waiting:
        withdraw(publication, gettext("The dataset was corrected before this result left. Ask for it again."))


def discard_unreleased(version: Version) -> None:
    """They have no noise and no recipient saw them, so making one anew is no second draw."""
    read = Q(publications__version=version) | Q(publications__further=version)
    for draw in Draw.objects.filter(read, charge=None).distinct():
        _withdraw_unpublished(draw)
        with transaction.atomic():
            workflow.lock(draw)
            if has_left(draw):
                continue
            if draw.publications.filter(state__in=_UNDER_WAY).exists():
                raise files.Busy
            DRAW_WORKFLOW.move(draw, "discarded", rows="", package="", comparison=None)
        files.purge(draw.folder, [])
