"""The pages for chains and stand-ins."""

from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.approvals import chains, permissions, stand_ins
from accounts.approvals.forms import ChainForm, StandInForm
from accounts.approvals.kinds import TOPICS, Topic
from accounts.approvals.models import Chain
from accounts.requests import UserRequest
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.forms import bind, form_page, page, submitted, succeeded


@admit(*chains.READERS)
def list_chains(request: UserRequest) -> HttpResponse:
    in_force = list(chains.in_force())
    context = {
        "topics": [(topic, [each for each in in_force if each.topic is topic]) for topic in TOPICS.values()],
        "proposed": page(
            request, permissions.with_levels(chains.proposed() & permissions.visible(request.user))
        ),
        "may_propose": Role.ADMIN in request.user.roles,
    }
    return render(request, "approvals/chains.html", context)


def _proposed(request: UserRequest) -> HttpResponse:
    return succeeded(request, _("The change now waits for a security administrator."), "chains")


def _write(request: UserRequest, topic: Topic, replaces: Chain | None) -> HttpResponse:
    form = bind(request, ChainForm, topic=topic, initial=vars(replaces) if replaces else {})
    if submitted(form, chains.propose, actor=request.user, topic=topic.name, replaces=replaces):
        return _proposed(request)
    intro = _("Choose the requests, and the levels that they pass in this order before the final decision.")
    title = _("Approval chain: %(name)s") % {"name": topic.title}
    return form_page(request, form, title=title, submit=_("Send for approval"), intro=intro)


@admit(Role.ADMIN)
def new_chain(request: UserRequest, topic: str) -> HttpResponse:
    if topic not in TOPICS:
        raise Http404
    return _write(request, TOPICS[topic], None)


@admit(Role.ADMIN)
def replace_chain(request: UserRequest, id: UUID) -> HttpResponse:
    chain = get_object_or_404(chains.in_force(), id=id)
    return _write(request, chain.topic, chain)


@admit(Role.ADMIN)
@require_POST
def remove_chain(request: UserRequest, id: UUID) -> HttpResponse:
    chains.propose_removal(actor=request.user, chain=get_object_or_404(chains.in_force(), id=id))
    return _proposed(request)


@admit(LOGGED_IN)
def list_stand_ins(request: UserRequest) -> HttpResponse:
    form = bind(request, StandInForm, user=request.user)
    if submitted(form, stand_ins.name, actor=request.user):
        return redirect("stand_ins")
    context = {"stand_ins": page(request, stand_ins.visible(request.user)), "form": form}
    return render(request, "approvals/stand_ins.html", context)


@admit(LOGGED_IN)
@require_POST
def end_stand_in(request: UserRequest, id: UUID) -> HttpResponse:
    stand_ins.end(actor=request.user, stand_in=get_object_or_404(stand_ins.visible(request.user), id=id))
    return redirect("stand_ins")
