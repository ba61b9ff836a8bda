"""Logging in and out, and registering."""

from django.contrib import auth, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.membership import actions as organizations
from accounts.membership.forms import OrganizationAndPersonForm, OrganizationForm
from accounts.people.login import awaiting_code, begin_session, check_password, finish_with_code
from accounts.people.models import Standing
from accounts.registration import actions
from accounts.registration.forms import CodeForm, LoginForm, PersonForm
from accounts.requests import UserRequest
from gateway.web.access import ANYONE, LOGGED_IN, admit
from gateway.web.forms import bind, form_page, refusals_on, submitted


@admit(ANYONE)
def login(request: HttpRequest) -> HttpResponse:
    form = bind(request, LoginForm)
    if form.is_valid():
        with refusals_on(form):
            return begin_session(request, check_password(**form.cleaned_data))
    return render(request, "self_service/login.html", {"form": form})


@admit(ANYONE)
def login_code(request: HttpRequest) -> HttpResponse:
    if (user := awaiting_code(request)) is None:
        messages.warning(request, _("Too much time has passed. Log in again."))
        return redirect("login")
    form = bind(request, CodeForm)
    if form.is_valid():
        with refusals_on(form):
            return finish_with_code(request, user, **form.cleaned_data)
    intro = _("If you have lost both your phone and your recovery codes, ask an administrator.")
    return form_page(request, form, title=_("Enter your code"), submit=_("Log in"), intro=intro)


@admit(ANYONE)
@require_POST
def logout(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("login")


@admit(ANYONE)
def register(request: HttpRequest) -> HttpResponse:
    form = bind(request, PersonForm)
    if form.is_valid():
        with refusals_on(form):
            return begin_session(request, actions.register_person(**form.cleaned_data))
    intro = _("Your account shows no records until staff have checked your identity document.")
    return form_page(request, form, title=_("Register as a person"), submit=_("Register"), intro=intro)


@admit(ANYONE)
def register_organization(request: HttpRequest) -> HttpResponse:
    form = bind(request, OrganizationAndPersonForm)
    if form.is_valid():
        with refusals_on(form):
            return begin_session(request, organizations.register_organization(**form.cleaned_data))
    intro = _("Name the organization, then yourself as the person who acts for it. Staff verify both.")
    return form_page(request, form, title=_("Register an organization"), submit=_("Register"), intro=intro)


def _refused(request: UserRequest) -> dict[str, str]:
    """The claim that is being corrected, if any."""
    for claim in request.user.memberships.filter(standing=Standing.REFUSED).select_related("organization"):
        if str(claim.id) == request.GET.get("again"):
            asked = claim.organization
            return {"organization_name": asked.name, "kind": asked.kind, "credit_code": asked.credit_code}
    return {}


@admit(LOGGED_IN)
def claim(request: UserRequest) -> HttpResponse:
    form = bind(request, OrganizationForm, initial=_refused(request))
    if submitted(form, organizations.claim, actor=request.user):
        return redirect("home")
    intro = _("Staff will ask for the organization's licence and its authority for you to act.")
    return form_page(request, form, title=_("Act for an organization"), submit=_("Register"), intro=intro)
