"""The list of bulletins, and making another from one that is published."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.requests import UserRequest
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.forms import page, refusals_flashed, succeeded
from gateway.web.navigation import MenuItem
from release.data.datasets.permissions import check_steward, visible_datasets
from release.exits.bulletins import actions
from release.exits.bulletins.builder import SENT
from release.exits.bulletins.drafts import Draft
from release.exits.publications.genres import BULLETINS
from release.exits.publications.permissions import visible_publications
from release.exits.series.models import Pace
from release.exits.series.permissions import visible_series
from release.ledger.refusal_log import noting_refusal

MENU = MenuItem(21, "bulletins", _("Bulletins"))


@admit(LOGGED_IN)
def index(request: UserRequest) -> HttpResponse:
    user = request.user
    own = visible_datasets(user).filter(steward=user).exclude(current=None)
    context = {
        "publications": page(request, visible_publications(user).filter(method_name__in=BULLETINS)),
        "all_series": visible_series(user).filter(method_name__in=BULLETINS)[:20],
        "datasets": own if Role.STEWARD in user.roles else None,
    }
    return render(request, "bulletins/index.html", context)


@admit(Role.STEWARD)
@require_POST
def again(request: UserRequest, id: UUID) -> HttpResponse:
    """Requests it for the next year as it stands, or opens it as a draft."""
    user, step = request.user, request.POST.get("step")
    publication = get_object_or_404(visible_publications(user), id=id, method_name__in=BULLETINS)
    check_steward(user, publication.dataset)
    if step in ("draft", "standing"):
        Draft.like(publication, pace=Pace.YEARLY if step == "standing" else "").keep(
            request, publication.dataset.id
        )
        return redirect("bulletin_draft", publication.dataset.id)
    with refusals_flashed(request), noting_refusal(user):
        return succeeded(request, SENT, "publication", actions.rerun(actor=user, publication=publication).id)
    return redirect("publication", id)
