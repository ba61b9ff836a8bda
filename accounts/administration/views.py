"""The administrators' pages for accounts."""

from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.administration import directory, resets, staff
from accounts.administration.api import AccountQuery, ResetProposal
from accounts.identity_providers import actions as identity
from accounts.people.models import User
from accounts.registration.forms import UsernameForm
from accounts.registration.serializers import Person
from accounts.requests import UserRequest
from gateway.errors import passes
from gateway.roles import Role
from gateway.web.access import admit
from gateway.web.failures import stale_form
from gateway.web.forms import PAGE_SIZE, bind, form_page, refusals_on, submitted, succeeded
from gateway.web.secrets import show_secret
from gateway.web.serializer_forms import Input, SerializerForm


@admit(Role.ADMIN, Role.SECURITY)
def index(request: UserRequest) -> HttpResponse:
    form = DirectoryForm(request.GET)
    found = (
        directory.stretch(actor=request.user, size=PAGE_SIZE, **form.cleaned_data)
        if form.is_valid()
        else None
    )
    return render(request, "administration/index.html", {"found": found, "form": form})


@admit(Role.ADMIN)
def new(request: UserRequest) -> HttpResponse:
    form = bind(request, StaffForm)
    if form.is_valid():
        with refusals_on(form):
            user, password = staff.create_staff(actor=request.user, **form.cleaned_data)
            return show_secret(
                request, "administration/created.html", {"username": user.username, "password": password}
            )
    intro = _(
        "You get a one-time password to hand over. The role starts once a security administrator grants it."
    )
    return form_page(
        request, form, title=_("Add a member of staff"), submit=_("Create the account"), intro=intro
    )


@admit(Role.ADMIN, Role.SECURITY)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    user, form = get_object_or_404(User, id=id), bind(request, RoleForm)
    if submitted(form, staff.propose_role, actor=request.user, user=user):
        return succeeded(request, _("The role now waits for a security administrator."), "user", user.id)
    context = {
        "account": user,
        "facts": directory.read(actor=request.user, user=user),
        "form": form,
        "may_reset": passes(resets.check_may_propose, request.user, user),
        "may_unverify": passes(identity.check_may_withdraw_verification, request.user, user),
    }
    return render(request, "administration/detail.html", context)


@admit(Role.ADMIN, Role.SECURITY)
@require_POST
def change(request: UserRequest, id: UUID) -> HttpResponse:
    user = get_object_or_404(User, id=id)
    if request.POST.get("remove_role") in user.roles:
        staff.remove_role(actor=request.user, user=user, role=request.POST["remove_role"])
    elif "unverify" in request.POST:
        identity.withdraw_verification(actor=request.user, user=user)
    elif "unlock" in request.POST:
        staff.unlock(actor=request.user, user=user)
    elif "enable" in request.POST or "disable" in request.POST:
        staff.set_active(actor=request.user, user=user, active="enable" in request.POST)
    else:
        raise stale_form()
    return succeeded(request, _("Done."), "user", user.id)


@admit(Role.ADMIN, Role.SECURITY)
def reset(request: UserRequest, id: UUID) -> HttpResponse:
    user, form = get_object_or_404(User, id=id), bind(request, ResetProposalForm)
    resets.check_may_propose(request.user, user)
    if form.is_valid():
        with refusals_on(form):
            password = resets.propose(actor=request.user, user=user, **form.cleaned_data)
            context = {
                "account": {"id": str(user.id), "username": user.username, "roles": sorted(user.roles)},
                "password": password,
            }
            return show_secret(request, "administration/reset_proposed.html", context)
    facts = directory.read(actor=request.user, user=user)
    return render(request, "administration/reset.html", {"account": user, "facts": facts, "form": form})


class ResetProposalForm(SerializerForm, serializer=ResetProposal):
    password = Input(_("Replace the password with a one-time password"))
    factor = Input(_("Remove the second factor"))
    reason = Input(_("How the owner was identified"))


class DirectoryForm(SerializerForm, serializer=AccountQuery):
    q = staff = after = before = Input()


class RoleForm(forms.Form):
    role = forms.ChoiceField(label=_("Role"), choices=Role, initial=Role.STEWARD)


class StaffForm(RoleForm, UsernameForm, serializer=Person):
    field_order = ["username", "name", "role"]

    name = Input(_("Full name"))
