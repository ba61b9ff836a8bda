from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from accounts.people.models import User
from gateway.audit import actions, chaining
from gateway.audit import actions as audit
from gateway.audit.models import MAX_ID, Event
from gateway.audit.wording import Wording, titles
from gateway.roles import Role
from gateway.web.access import admit
from gateway.web.forms import PAGE_SIZE, refusals_on
from gateway.web.serializer_forms import Input, SerializerForm
from release.oversight.auditing.api import AuditSearch, checkpoint_file


def _areas() -> list[tuple[str, Any]]:
    return [("", _("Everything")), *((prefix, title) for _order, prefix, title in sorted(titles().areas))]


class SearchForm(SerializerForm, serializer=AuditSearch):
    action = forms.ChoiceField(label=_("What"), choices=_areas, required=False)
    who = Input(_("Done by"))
    organization = Input(_("Organization or its systems"))
    end_department = Input(_("End department's credit code"))
    subject = Input(_("About (ID number or credit code)"))
    target = Input(_("Object"))
    since = Input(_("From"))
    until = Input(_("To"))


class PagingForm(forms.Form):
    """Pages are told apart by ids, because new entries shift every offset."""

    older = forms.IntegerField(min_value=1, max_value=MAX_ID, required=False)
    newer = forms.IntegerField(min_value=1, max_value=MAX_ID, required=False)


def _page(events: QuerySet[Event], newer: int | None, older: int | None) -> dict[str, Any]:
    if newer:
        found = list(events.filter(id__gt=newer).reverse()[: PAGE_SIZE + 1])
        return {"events": found[:PAGE_SIZE][::-1], "has_newer": len(found) > PAGE_SIZE, "has_older": True}
    found = list(events[: PAGE_SIZE + 1])
    return {"events": found[:PAGE_SIZE], "has_newer": bool(older), "has_older": len(found) > PAGE_SIZE}


def search_page(request: HttpRequest, form: SearchForm, **page: Any) -> HttpResponse:
    wording = Wording()
    page["rows"] = [(event, wording.of(event)) for event in page.get("events", [])]
    return render(request, "auditing/search.html", {"form": form, "seal": chaining.state(), **page})


@admit(Role.AUDITOR)
def search(request: HttpRequest) -> HttpResponse:
    # Posted, so that an ID number never stands in a URL.
    form, turn = SearchForm(request.POST), PagingForm(request.POST)
    newer, older = (turn.cleaned_data[way] if turn.is_valid() else None for way in ("newer", "older"))
    if form.is_valid():
        with refusals_on(form):
            events, _before = actions.search(actor=request.user, before=older, **form.cleaned_data)  # type: ignore[arg-type]
            return search_page(request, form, **_page(events, newer, older))
    return search_page(request, form)


@admit(Role.AUDITOR)
def checkpoint(request: HttpRequest) -> HttpResponse:
    return checkpoint_file(request.user)


def digest_section(user: User) -> dict[str, Any] | None:
    return audit.digest(actor=user) if Role.AUDITOR in user.roles else None
