from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.people.models import User
from accounts.requests import UserRequest
from gateway.errors import passes, why_not
from gateway.roles import Role
from gateway.translation import stored_problem
from gateway.web.access import admit
from gateway.web.forms import bind, form_page, page, refusals_flashed, refusals_on
from release.exits.deliveries import actions, contents, front, sending
from release.exits.deliveries.actions import READERS
from release.exits.deliveries.api import MANAGERS, deliverable, found
from release.exits.deliveries.forms import DeliveryForm
from release.exits.deliveries.models import FrontDelivery


def home_section(user: User) -> dict[str, Any] | None:
    if Role.STEWARD not in user.roles:
        return None
    troubled = FrontDelivery.objects.filter(
        dataset__steward=user, state__in=FrontDelivery.WORKING, problem__isnull=False
    )
    return {"deliveries": troubled} if troubled else None


@admit(*READERS)
def index(request: UserRequest) -> HttpResponse:
    return render(request, "deliveries/index.html", {"page": page(request, actions.visible(request.user))})


@admit(Role.STEWARD)
def new(request: UserRequest, kind: str, name: Any) -> HttpResponse:
    what, title = deliverable(request.user, kind, name), _("Deliver to a front database")
    content = actions.check_may_deliver(request.user, what)
    if not actions.offered_to(request.user):
        return render(request, "deliveries/unconnected.html", {"title": title})
    titles = actions.naming(what)["dataset"].schema.headings()
    headings = {column: titles.get(column, column) for column in content.rows().columns}
    # A province has one way of naming, so the steward types it once.
    last = FrontDelivery.objects.filter(steward=request.user).first()
    initial = last and last.terms | {"table": "", "recipient": last.recipient}
    form = bind(request, DeliveryForm, steward=request.user, headings=headings, initial=initial)
    if form.is_valid():
        with refusals_on(form):
            return redirect("delivery", actions.request(actor=request.user, what=what, **form.terms).id)
    return form_page(request, form, title=title, submit=_("Send for approval"), intro=what.title)


@admit(*READERS)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    delivery = found(request.user, id)
    is_working = delivery.state in FrontDelivery.WORKING
    context = {
        "delivery": delivery,
        "layout": delivery.layout,
        "facts": actions.facts(delivery),
        "page": page(request, delivery.batches.all()),
        "problem": is_working and stored_problem(delivery.problem),
        "withheld": delivery.state == FrontDelivery.State.ACTIVE and why_not(contents.served, delivery),
        "is_busy": is_working
        and (sending.is_queued(delivery) or (not delivery.problem and sending.is_behind(delivery))),
        "definitions": front.definitions(delivery.layout, delivery.connection),
        "may_manage": passes(actions.check_may_manage, request.user, delivery),
        "may_abandon": passes(actions.check_can_abandon, delivery),
    }
    return render(request, "deliveries/detail.html", context)


@admit(*MANAGERS)
@require_POST
def act(request: UserRequest, id: UUID, action: Any) -> HttpResponse:
    delivery = found(request.user, id)
    with refusals_flashed(request):
        action(actor=request.user, delivery=delivery)
    return redirect("delivery", id)
