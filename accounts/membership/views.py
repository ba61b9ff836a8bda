"""The portal's pages for the tree, joining and delegating."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.membership import delegation, forms, joining, units
from accounts.organizations import middleware, permissions
from accounts.organizations.models import LEVELS, Membership, Organization, OrgRole
from accounts.people.models import User
from accounts.requests import UserRequest
from gateway.errors import passes
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit
from gateway.web.failures import stale_form
from gateway.web.forms import PAGE_SIZE, bind, form_page, page, refusals_on, search_text, submitted, succeeded


def invitations_section(user: User) -> dict[str, Any] | None:
    invitations = joining.invitations_to(user)[:PAGE_SIZE]
    return {"invitations": invitations} if invitations else None


def care_section(user: User) -> dict[str, Any] | None:
    found = Role.ADMIN in user.roles and permissions.in_care().order_by("name")[:PAGE_SIZE]
    return {"organizations": found} if found else None


@admit(LOGGED_IN)
def index(request: UserRequest) -> HttpResponse:
    context = {
        "memberships": page(request, joining.memberships_of(request.user)),
        "data": invitations_section(request.user),
        "requests": joining.requests_of(request.user).select_related("organization")[:10],
    }
    return render(request, "membership/index.html", context)


@admit(LOGGED_IN)
@require_POST
def act_for(request: UserRequest) -> HttpResponse:
    middleware.switch(request, request.POST.get("organization", ""))
    back = request.POST.get("next", "")
    return redirect(back if back.startswith("/") and url_has_allowed_host_and_scheme(back, None) else "home")


@admit(LOGGED_IN)
def directory(request: UserRequest) -> HttpResponse:
    text = search_text(request)
    found = page(request, units.directory(actor=request.user, text=text))
    return render(request, "membership/directory.html", {"q": text, "found": found})


@admit(LOGGED_IN)
def apply(request: UserRequest, id: UUID) -> HttpResponse:
    permissions.check_verified(request.user)
    top = get_object_or_404(permissions.open_units(), id=id)
    form = bind(request, forms.JoinForm, units=units.tree(top))
    if submitted(form, joining.apply, actor=request.user):
        return succeeded(request, _("Your request has gone to its administrators."), "organizations")
    return form_page(request, form, title=_("Ask to join"), submit=_("Send the request"), intro=top.full_name)


@admit(LOGGED_IN)
@require_POST
def answer(request: UserRequest, id: UUID) -> HttpResponse:
    invitation = get_object_or_404(joining.invitations_to(request.user), id=id)
    if "accept" in request.POST:
        joining.accept(actor=request.user, invitation=invitation)
    elif "decline" in request.POST:
        joining.decline(actor=request.user, invitation=invitation)
    else:
        raise stale_form()
    return redirect("organizations")


@admit(LOGGED_IN)
def detail(request: UserRequest, id: UUID) -> HttpResponse:
    user, unit = request.user, permissions.visible_unit(request.user, id)
    held, text = permissions.roles_in(user, unit), search_text(request)
    context = {
        "unit": unit,
        "tree": units.tree(unit.root),
        "roles": [role.label for role in OrgRole if role in held],
        "own": permissions.live_memberships().filter(user=user, organization=unit).first(),
        "administers": OrgRole.ADMIN in held,
        "may_branch": OrgRole.ADMIN in held and len(unit.lineage) < LEVELS,
        "governs": passes(units.check_governs, user, unit),
        "administrators": sorted(permissions.holders_of(unit, OrgRole.ADMIN), key=str),
        "in_care": permissions.is_in_care(unit.root),
        "q": text,
    }
    if permissions.sees_members(user, unit):
        context["members"] = page(request, joining.members(actor=user, organization=unit, text=text))
    return render(request, "membership/detail.html", context)


def _administered(request: UserRequest, id: UUID) -> Organization:
    unit = permissions.visible_unit(request.user, id)
    permissions.require_org_role(request.user, unit, OrgRole.ADMIN)
    return unit


@admit(LOGGED_IN)
def new_unit(request: UserRequest, id: UUID) -> HttpResponse:
    parent, form = _administered(request, id), bind(request, forms.UnitForm)
    if form.is_valid():
        with refusals_on(form):
            return redirect(
                "organization", units.add_unit(actor=request.user, parent=parent, **form.cleaned_data).id
            )
    return form_page(request, form, title=_("Add a unit"), submit=_("Add the unit"), intro=parent.full_name)


@admit(LOGGED_IN)
def change_unit(request: UserRequest, id: UUID) -> HttpResponse:
    unit = permissions.visible_unit(request.user, id)
    parent = units.check_governs(request.user, unit)
    form = bind(request, forms.UnitForm, initial={"name": unit.name})
    if form.is_valid():
        with refusals_on(form):
            if "dissolve" in request.POST:
                units.dissolve(actor=request.user, unit=unit)
                return redirect("organization", parent.id)
            units.rename(actor=request.user, unit=unit, **form.cleaned_data)
            return redirect("organization", unit.id)
    return render(request, "membership/change.html", {"unit": unit, "form": form})


@admit(LOGGED_IN)
def invitations(request: UserRequest, id: UUID) -> HttpResponse:
    unit, form = _administered(request, id), bind(request, forms.InvitationForm)
    if submitted(form, joining.invite, actor=request.user, organization=unit):
        return succeeded(
            request,
            _("If a verified account matches, its owner now sees the invitation."),
            "invitations",
            unit.id,
        )
    sent = page(request, joining.invitations_from(actor=request.user, organization=unit))
    return render(request, "membership/invite.html", {"unit": unit, "form": form, "sent": sent})


@admit(LOGGED_IN)
@require_POST
def cancel_invitation(request: UserRequest, id: UUID, invitation_id: UUID) -> HttpResponse:
    sent = joining.invitations_from(actor=request.user, organization=_administered(request, id))
    joining.cancel(actor=request.user, invitation=get_object_or_404(sent, id=invitation_id))
    return redirect("invitations", id)


@admit(LOGGED_IN)
def member(request: UserRequest, id: UUID) -> HttpResponse:
    user = request.user
    membership: Any = joining.with_roles(permissions.visible_membership(user, id))
    form = bind(request, forms.DelegationForm, held=permissions.roles_in(user, membership.organization))
    if submitted(form, delegation.delegate, actor=user, membership=membership):
        return succeeded(request, _("The role is delegated."), "member", id)
    held = [(role, passes(delegation.check_may_withdraw, user, role)) for role in membership.held]
    caretaker = permissions.is_caretaker(user, membership.organization)
    context = {
        "membership": membership,
        "held": held,
        "form": form,
        "is_principal": any(role.source_id is None for role in membership.held),
        "may_delegate": passes(delegation.check_may_delegate, user, membership),
        "may_appoint": passes(delegation.check_may_appoint, user, membership),
        "may_end": not caretaker and all(allowed for _role, allowed in held),
        "caretaker": caretaker,
    }
    return render(request, "membership/member.html", context)


def _back_to(request: UserRequest, membership: Membership) -> HttpResponse:
    """After the change, the actor may no longer be allowed to see the member's page."""
    try:
        return redirect("member", permissions.visible_membership(request.user, membership.id).id)
    except Http404:
        if permissions.sees_members(request.user, membership.organization):
            return redirect("organization", membership.organization_id)
        return redirect("organizations")


@admit(LOGGED_IN)
@require_POST
def change_member(request: UserRequest, id: UUID) -> HttpResponse:
    user, sent = request.user, request.POST
    membership = permissions.visible_membership(user, id)
    if sent.get("withdraw") in OrgRole.values:
        delegation.withdraw(actor=user, membership=membership, role=str(sent["withdraw"]))
    elif "end" in sent:
        joining.end_membership(actor=user, membership=membership)
    elif "appoint" in sent or "hand_over" in sent:
        if not delegation.appoint_principal(actor=user, membership=membership, step_down="hand_over" in sent):
            messages.success(request, _("A security administrator must now confirm the appointment."))
    else:
        raise stale_form()
    return _back_to(request, membership)
