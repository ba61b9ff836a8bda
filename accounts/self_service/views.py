"""Logging in and out, and registering."""

from django.contrib import auth, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.people.login import awaiting_code, begin_session, check_password, finish_with_code
from accounts.registration import actions
from accounts.registration.forms import CodeForm, LoginForm, PersonForm
from gateway.web.access import ANYONE, admit
from gateway.web.forms import bind, form_page, refusals_on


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
