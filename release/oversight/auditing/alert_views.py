from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from accounts.home.sections import Section
from accounts.people.models import User
from accounts.requests import UserRequest
from gateway.roles import Role
from gateway.web.access import admit
from gateway.web.forms import bind, page, refusals_on, submitted
from gateway.web.navigation import MenuItem
from gateway.web.serializer_forms import Input, SerializerForm
from release.oversight import verifying
from release.oversight.alerts import actions
from release.oversight.auditing import exporting
from release.oversight.auditing.alert_api import Acknowledgement
from release.oversight.auditing.views import SearchForm, search_page

MENU = MenuItem(81, "alerts", _("Alerts"))


class NoteForm(SerializerForm, serializer=Acknowledgement):
    note = Input(
        _("What you found"),
        _("This goes into the log. The same cause raises no new alert for a while, unless it grows."),
        rows=3,
    )


@admit(Role.AUDITOR)
def index(request: UserRequest) -> HttpResponse:
    context = {"alerts": page(request, actions.visible(request.user)), "verification": verifying.latest()}
    return render(request, "auditing/alerts.html", context)


@admit(Role.AUDITOR)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    alert, form = get_object_or_404(actions.visible(request.user), id=id), bind(request, NoteForm)
    if submitted(form, actions.acknowledge, actor=request.user, alert=alert):
        return redirect("alerts")
    return render(request, "auditing/alert.html", {"alert": alert, "form": form})


@admit(Role.AUDITOR)
def export(request: UserRequest, format: str) -> HttpResponseBase:
    if request.method != "POST":
        return redirect("audit")
    form = SearchForm(request.POST)
    if form.is_valid():
        with refusals_on(form):
            return exporting.export(actor=request.user, format=format, worded=True, **form.cleaned_data)
    return search_page(request, form)


@admit(Role.AUDITOR)
def verify(request: UserRequest) -> HttpResponse:
    if request.method == "POST":
        verifying.start(actor=request.user)
    return redirect("audit")


def _open_alerts(user: User) -> dict[str, Any] | None:
    if Role.AUDITOR not in user.roles:
        return None
    waiting = actions.visible(user).filter(acknowledged_at=None)
    return {"alerts": waiting[:5], "count": waiting.count()}


SECTION = Section(22, "auditing/section.html", _open_alerts)
