from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from accounts.requests import UserRequest
from gateway.roles import Role
from gateway.translation import stored_problem
from gateway.web.access import admit
from gateway.web.forms import bind, page, refusals_on
from gateway.web.serializer_forms import Input
from release.data.uploads import SheetForm, take_upload
from release.operations.user_import import actions
from release.operations.user_import.api import NewUserImport
from release.operations.user_import.models import Move


class MoveForm(SheetForm, serializer=NewUserImport):
    file = Input(
        _("Data file"),
        _(
            "CSV, XLSX or XLS with the columns username and password (the digest), and if you have them "
            "salt, name, id_number, phone, email and status. The file is not kept."
        ),
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx,.xls"}),
    )
    recipe = Input(_("How the old system made its digests"), blank="—")
    known_username = Input(
        _("A username to test with"),
        _("An account in the file whose password you know. A wrong recipe would lock everyone out."),
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    known_password = Input(
        _("Its old password"), widget=forms.PasswordInput({"autocomplete": "new-password"})
    )


@admit(Role.ADMIN, uploads=True)
def index(request: UserRequest) -> HttpResponse:
    form = bind(request, MoveForm)
    if form.is_valid():
        with refusals_on(form):
            sent = dict(form.cleaned_data)
            return redirect("move", actions.begin(actor=request.user, upload=take_upload(sent), **sent).id)
    moves = page(request, Move.objects.order_by("-created_at"))
    return render(request, "user_import/index.html", {"form": form, "moves": moves})


@admit(Role.ADMIN, Role.SECURITY)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    move = get_object_or_404(Move, id=id)
    if request.method == "POST":
        actions.cancel(actor=request.user, move=move)
        return redirect("move", move.id)
    return render(request, "user_import/detail.html", {"move": move, "problem": stored_problem(move.problem)})
