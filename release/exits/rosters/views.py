from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from accounts.requests import UserRequest
from gateway.web.access import LOGGED_IN, admit
from gateway.web.files import attachment
from gateway.web.forms import bind, form_page, page, refusals_on
from release.data.datasets.permissions import dataset_with_open_schema
from release.exits.publications.filter_fields import FilterForm
from release.exits.rosters import actions, disclosure
from release.exits.rosters.forms import RosterForm
from release.exits.rosters.permissions import check_may_read, check_names_people, visible_rosters


@admit(LOGGED_IN)
def apply(request: UserRequest, slug: str) -> HttpResponse:
    user, dataset = request.user, dataset_with_open_schema(request.user, slug)
    check_names_people(dataset)
    form = bind(request, RosterForm, user=user, dataset=dataset)
    if form.is_valid():
        sent = dict(form.cleaned_data)
        with refusals_on(form):
            roster = actions.apply(actor=user, holder=sent.pop("holder") or user, dataset=dataset, **sent)
            return redirect("grant", roster.grant_id)
    return form_page(
        request, form, title=_("Apply for a roster"), submit=_("Send the application"), intro=dataset.title
    )


@admit(LOGGED_IN)
def search(request: UserRequest, id: UUID) -> HttpResponse:
    """Nobody is named until the form is sent."""
    roster = get_object_or_404(visible_rosters(request.user), grant=id)
    check_may_read(request.user, roster)
    form = FilterForm(request.POST if request.method == "POST" else None, roster.fields)
    context: dict[str, Any] = {"roster": roster, "form": form, "notes": disclosure.notes(roster)}
    if form.is_valid():
        with refusals_on(form):
            where = form.filter.where(form.cleaned_data)
            matches = disclosure.search(actor=request.user, roster=roster, where=where)
            if format := request.POST.get("format"):
                return attachment(*matches.file(format, titled=format != "parquet"))
            context |= {
                "columns": [field.label for field in roster.fields],
                "page": page(request, matches),
                "form_id": "search",
            }
    return render(request, "rosters/search.html", context)
