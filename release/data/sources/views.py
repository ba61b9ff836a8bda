from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.people.models import User
from accounts.requests import UserRequest
from gateway.roles import Role
from gateway.translation import stored_problem
from gateway.web.access import admit
from gateway.web.forms import bind, form_page, page, refusals_flashed, refusals_on, succeeded
from release.data.connections.actions import offered_to
from release.data.connections.models import Connection
from release.data.sources import actions, syncing
from release.data.sources.api import settled
from release.data.sources.forms import ArchiveSourceForm, NewDatasetForm, SourceForm
from release.data.sources.models import TROUBLES, Into, Source, Sync
from release.data.sources.targets import target_of

_FORMS = {
    "dataset": SourceForm,
    "registry": SourceForm,
    "archive": ArchiveSourceForm,
    "new_dataset": NewDatasetForm,
}


def shown(source: Source) -> dict[str, Any]:
    return {"source": source, "target": target_of(source), "trouble": TROUBLES.get(source.trouble)}


def home_section(user: User) -> dict[str, Any] | None:
    if Role.STEWARD not in user.roles:
        return None
    troubled = [each for each in map(shown, actions.visible(user)) if each["trouble"]]
    return {"sources": troubled} if troubled else None


@admit(Role.STEWARD)
def index(request: UserRequest) -> HttpResponse:
    listed = page(request, actions.visible(request.user))
    return render(request, "sources/index.html", {"page": listed, "sources": [*map(shown, listed)]})


@admit(Role.STEWARD)
def new(request: UserRequest, into: str = Into.NEW_DATASET, **known: str) -> HttpResponse:
    if into not in _FORMS or (into == Into.NEW_DATASET and known):
        raise Http404
    title = _("Follow a database") if known else _("Start a dataset from a database")
    if not offered_to(request.user):
        return render(request, "sources/unconnected.html", {"title": title})
    form = bind(request, _FORMS[into], steward=request.user)
    if form.is_valid():
        with refusals_on(form):
            source = actions.follow(actor=request.user, into=into, **known, **form.cleaned_data)
            return redirect("source", source.id)
    intro = (
        _("From now on it holds what the source holds. The rows go through the same checks as a file.")
        if known
        else _("The rows are read now, and you then describe the columns as for a file.")
    )
    return form_page(request, form, title=title, submit=_("Save and sync"), intro=intro)


@admit(Role.STEWARD)
def change(request: UserRequest, id: UUID) -> HttpResponse:
    source = settled(request.user, id)
    initial = {name: getattr(source, name) for name in SourceForm.base_fields}
    initial["key_columns"] = ", ".join(source.key_columns)
    form = bind(request, SourceForm, steward=request.user, initial=initial)
    if form.is_valid():
        with refusals_on(form):
            actions.change(actor=request.user, source=source, **form.cleaned_data)
            return succeeded(request, _("Saved. It applies from the next sync."), "source", id)
    return form_page(request, form, title=target_of(source).title, submit=_("Save"))


@admit(Role.STEWARD)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    source = settled(request.user, id)
    syncs, made_page = page(request, source.syncs.all()), target_of(source).made_page
    history = [
        (sync, stored_problem(sync.problem), sync.made and reverse(made_page, args=[sync.made]))
        for sync in syncs
    ]
    context = {
        "page": syncs,
        "history": history,
        "connection": Connection.objects.filter(
            slug=source.connection, state=Connection.State.ACTIVE
        ).first(),
        "is_busy": source.syncs.filter(state__in=Sync.BUSY).exists(),
        "may_sync": not syncing.is_under_way(source),
    }
    return render(request, "sources/source.html", shown(source) | context)


@admit(Role.STEWARD)
@require_POST
def act(request: UserRequest, id: UUID, action: Any) -> HttpResponse:
    source = settled(request.user, id)
    with refusals_flashed(request):
        action(actor=request.user, source=source)
    return redirect("sources") if source.state == Source.State.ENDED else redirect("source", id)
