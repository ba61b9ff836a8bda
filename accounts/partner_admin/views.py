from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.organizations.models import OrgRole
from accounts.organizations.permissions import organizations_of
from accounts.partner_admin import actions, platforms
from accounts.partner_admin.forms import (
    AnyOrganizationsSystemForm,
    NetworksForm,
    OverlapForm,
    ProtectionForm,
    SystemForm,
)
from accounts.partners.models import Partner
from accounts.people.models import User
from accounts.requests import UserRequest
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.failures import stale_form
from gateway.web.forms import bind, form_page, page, refusals_on, submitted, succeeded
from gateway.web.secrets import show_secret
from gateway.web.templatetags.portal import moment


def _show_secret(request: UserRequest, partner: Partner, secret: str) -> HttpResponse:
    context = {
        "partner": {"id": str(partner.id), "name": partner.name, "client_id": partner.client_id},
        "organization": partner.organization.name,
        "only_pushes": partner.only_pushes,
        "on_hold": partner.secret_on_hold,
        "old_secret_ends": moment(partner.overlap_ends_at) if partner.in_overlap else "",
        "secret": secret,
        "message_key": actions.message_key_of(partner, secret),
    }
    return show_secret(request, "partner_admin/secret.html", context)


def _create(request: UserRequest, form: forms.Form, create: Any, **known: Any) -> HttpResponse:
    if form.is_valid():
        with refusals_on(form):
            return _show_secret(request, *create(actor=request.user, **known, **form.cleaned_data))
    intro = _(
        "A partner system calls the API with a secret of its own. It reaches nothing until it has a grant."
    )
    return form_page(request, form, title=_("Add a partner system"), submit=_("Add the system"), intro=intro)


@admit(Role.ADMIN)
def index(request: UserRequest) -> HttpResponse:
    return render(
        request, "partner_admin/index.html", {"partners": page(request, actions.managed_by(request.user))}
    )


@admit(Role.ADMIN)
def new(request: UserRequest) -> HttpResponse:
    return _create(request, bind(request, AnyOrganizationsSystemForm), actions.create_with_organization)


@admit(LOGGED_IN)
def new_for_own(request: UserRequest, id: UUID) -> HttpResponse:
    organization = get_object_or_404(organizations_of(request.user, OrgRole.ADMIN), id=id)
    return _create(request, bind(request, SystemForm), actions.create, organization=organization)


def _managed(request: UserRequest, id: UUID) -> Partner:
    return get_object_or_404(actions.managed_by(request.user), id=id)


@admit(LOGGED_IN)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    return render(request, "partner_admin/detail.html", {"partner": _managed(request, id)})


@admit(LOGGED_IN)
def rotate(request: UserRequest, id: UUID) -> HttpResponse:
    partner, form = _managed(request, id), bind(request, OverlapForm)
    if form.is_valid():
        with refusals_on(form):
            secret = actions.replace_secret(actor=request.user, partner=partner, **form.cleaned_data)
            return _show_secret(request, partner, secret)
    return form_page(
        request, form, title=_("Rotate the secret"), submit=_("Issue a new secret"), intro=partner.name
    )


@admit(LOGGED_IN)
def networks(request: UserRequest, id: UUID) -> HttpResponse:
    partner = _managed(request, id)
    form = bind(request, NetworksForm, initial={"networks": partner.allowed_networks})
    if submitted(form, actions.set_networks, actor=request.user, partner=partner):
        return succeeded(
            request,
            _("The allowed addresses are saved, and apply from the next call."),
            "partner",
            partner.id,
        )
    return form_page(request, form, title=_("Allowed addresses"), submit=_("Save"), intro=partner.name)


@admit(LOGGED_IN)
def protection(request: UserRequest, id: UUID) -> HttpResponse:
    partner = _managed(request, id)
    form = bind(request, ProtectionForm, initial={"protection": partner.protection})
    if submitted(form, actions.set_protection, actor=request.user, partner=partner):
        return succeeded(request, _("Saved. It applies from the next call."), "partner", partner.id)
    return form_page(request, form, title=_("Signing and encryption"), submit=_("Save"), intro=partner.name)


@admit(LOGGED_IN)
@require_POST
def change(request: UserRequest, id: UUID) -> HttpResponse:
    partner = _managed(request, id)
    if "secret" in request.POST:
        return _show_secret(request, partner, actions.replace_secret(actor=request.user, partner=partner))
    if "end_overlap" in request.POST:
        actions.end_overlap(actor=request.user, partner=partner)
    elif "mark_platform" in request.POST:
        platforms.propose_platform(actor=request.user, partner=partner)
    elif "unmark_platform" in request.POST:
        platforms.unmark_platform(actor=request.user, partner=partner)
    elif "enable" in request.POST or "disable" in request.POST:
        actions.set_active(actor=request.user, partner=partner, active="enable" in request.POST)
    else:
        raise stale_form()
    return redirect("partner", partner.id)


def own_section(user: User) -> dict[str, Any] | None:
    managed = organizations_of(user, OrgRole.ADMIN)
    if not (organizations := list(organizations_of(user).filter(id__in=managed))):
        return None
    partners = Partner.objects.filter(organization__in=managed).select_related("organization")
    return {"organizations": organizations, "partners": partners}
