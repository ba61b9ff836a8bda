from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.approvals.models import Approval
from accounts.requests import UserRequest
from gateway.roles import Role
from gateway.web.access import admit
from gateway.web.forms import bind, form_page, page, refusals_flashed, refusals_on, succeeded
from gateway.web.serializer_forms import Input, SerializerForm
from release.data.connections import actions
from release.data.connections.actions import LABELS
from release.data.connections.api import NewConnection
from release.data.connections.models import Connection


class ConnectionForm(SerializerForm, serializer=NewConnection):
    title = Input(LABELS["title"])
    slug = Input(LABELS["slug"], _("Letters, digits and dashes. Programs use it."))
    product = Input(LABELS["product"])
    host = Input(LABELS["host"])
    port = Input(LABELS["port"], _("Leave blank for the usual one."))
    database = Input(LABELS["database"])
    username = Input(LABELS["username"], _("Ask for one that can only read, and only what is to be shared."))
    password = Input(
        LABELS["password"],
        _("Never shown again. In a change with the same server and account, blank keeps the present one."),
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    encryption = Input(LABELS["encryption"])
    takes_deliveries = Input(
        LABELS["takes_deliveries"], _("For a front database. Its account must then be able to insert rows.")
    )
    stewards = forms.MultipleChoiceField(label=LABELS["stewards"], widget=forms.CheckboxSelectMultiple)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["slug"].disabled = bool(self.initial)
        # A form that comes back with an error has lost it, which must not pass unnoticed.
        self.fields["password"].required = not self.initial
        names = actions.all_stewards().values_list("username", "username")
        self.fields["stewards"].choices = list(names)  # type: ignore[attr-defined]

    def clean_slug(self) -> str:
        slug = self.cleaned_data["slug"].lower()
        if not self.initial and Connection.objects.filter(slug=slug, state__in=Connection.OPEN).exists():
            raise forms.ValidationError(_("Another connection has this short name."))
        return slug


@admit(Role.ADMIN, Role.SECURITY)
def index(request: UserRequest) -> HttpResponse:
    return render(request, "connections/index.html", {"page": page(request, Connection.objects.all())})


@admit(Role.ADMIN, Role.SECURITY)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    connection = get_object_or_404(Connection, id=id)
    approval = Approval.objects.filter(target_id=id).first()
    context = {"connection": connection, "facts": actions.facts(connection), "approval": approval}
    return render(request, "connections/connection.html", context)


@admit(Role.ADMIN)
def propose(request: UserRequest, id: UUID | None = None) -> HttpResponse:
    initial = {}
    if id:
        earlier = get_object_or_404(Connection, id=id)
        initial = {name: getattr(earlier, name) for name in LABELS if name != "password"}
        initial["stewards"] = [user.username for user in earlier.stewards.all()]
    form = bind(request, ConnectionForm, initial=initial)
    if form.is_valid():
        with refusals_on(form):
            return redirect("connection", actions.propose(actor=request.user, **form.cleaned_data).id)
    title, intro = _("Set up a connection"), _("It takes effect once a security administrator confirms it.")
    return form_page(request, form, title=title, submit=_("Send for confirmation"), intro=intro)


@admit(Role.ADMIN, Role.SECURITY)
@require_POST
def try_out(request: UserRequest, id: UUID) -> HttpResponse:
    with refusals_flashed(request):
        actions.try_out(actor=request.user, connection=get_object_or_404(Connection, id=id))
        messages.success(request, _("The database answered, and let the account in."))
    return redirect("connection", id)


@admit(Role.ADMIN, Role.SECURITY)
@require_POST
def end(request: UserRequest, id: UUID) -> HttpResponse:
    actions.end(actor=request.user, connection=get_object_or_404(Connection, id=id))
    return succeeded(request, _("Done."), "connection", id)
