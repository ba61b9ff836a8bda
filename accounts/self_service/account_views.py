"""One's own account, and getting back into it."""

from uuid import UUID

from django import forms
from django.contrib import auth
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts.people import emails
from accounts.people.models import NEW_PASSWORD, Link, Standing, User
from accounts.people.session_store import LOGIN
from accounts.registration import actions, personal_details, verification
from accounts.registration.forms import (
    EmailForm,
    OwnPasswordForm,
    ParticularsForm,
    PasswordForm,
    ResetForm,
    UsernameForm,
)
from accounts.requests import UserRequest
from accounts.self_service import logins
from gateway import mail
from gateway.web.access import ANYONE, LOGGED_IN, admit
from gateway.web.forms import bind, form_page, page, submitted, succeeded


def _this_login(request: HttpRequest) -> UUID:
    return UUID(request.session[LOGIN]["id"])


@admit(LOGGED_IN)
def account(request: UserRequest) -> HttpResponse:
    context = {
        "logins": page(request, logins.of(request.user)),
        "this_login": _this_login(request),
        "sends_mail": mail.is_set_up(),
        "awaited_name": personal_details.awaited_name(request.user),
    }
    return render(request, "self_service/account.html", context)


@admit(LOGGED_IN)
@require_POST
def end_logins(request: UserRequest, id: UUID | None = None) -> HttpResponse:
    if id is None:
        logins.end_all(actor=request.user)
        auth.update_session_auth_hash(request, request.user)
    else:
        logins.end(actor=request.user, id=id)
        if id == _this_login(request):
            auth.logout(request)
    return succeeded(request, _("Done."), "account")


@admit(LOGGED_IN)
def change_particulars(request: UserRequest) -> HttpResponse:
    user = request.user
    form = bind(request, ParticularsForm, user=user)
    if submitted(form, personal_details.change, actor=user):
        waits = personal_details.awaited_name(user) or not user.is_verified
        return succeeded(
            request,
            _("Saved. Take your identity document to an administrator.") if waits else _("Done."),
            "account",
        )
    submit = _("Save and ask again") if user.standing == Standing.REFUSED else _("Save")
    intro = verification.refusal_of(user)
    return form_page(request, form, title=_("Your particulars"), submit=submit, intro=intro)


def _why_change(user: User) -> object:
    if user.duty != NEW_PASSWORD:
        return ""
    if user.must_change_password:
        return _("Replace your one-time password, or one that is too weak, before you go on.")
    return _("Your password has expired. Choose a new one before you go on.")


@admit(LOGGED_IN, despite=[NEW_PASSWORD])
def password(request: UserRequest) -> HttpResponse:
    form = bind(request, PasswordForm, user=request.user)
    if submitted(form, actions.change_password, actor=request.user):
        auth.update_session_auth_hash(request, request.user)
        return succeeded(
            request, _("Your password is changed. Your other sessions and tokens have ended."), "home"
        )
    intro = _why_change(request.user)
    return form_page(request, form, title=_("Change your password"), submit=_("Change password"), intro=intro)


@admit(LOGGED_IN)
def email(request: UserRequest) -> HttpResponse:
    form = bind(request, EmailForm, user=request.user, initial={"email": request.user.unconfirmed_email})
    if submitted(form, emails.propose_address, actor=request.user):
        return succeeded(request, _("A link is on its way. Open it within 24 hours."), "account")
    intro = _("It is used for notices, and to reset a forgotten password.")
    return form_page(request, form, title=_("Email address"), submit=_("Send the link"), intro=intro)


@admit(LOGGED_IN)
def remove_email(request: UserRequest) -> HttpResponse:
    form = bind(request, OwnPasswordForm, user=request.user)
    if submitted(form, emails.remove_address, actor=request.user):
        return succeeded(request, _("Done."), "account")
    intro = _("Only administrators will then be able to reset your password.")
    return form_page(
        request,
        form,
        title=_("Remove your email address"),
        submit=_("Remove"),
        intro=intro,
        confirm=_("Remove your email address? You then get no notices and no reset link."),
    )


@admit(ANYONE)
def confirm_email(request: HttpRequest, token: str) -> HttpResponse:
    """It takes a button, since mail filters open links."""
    user = emails.owner_of(token, Link.Purpose.CONFIRM)
    if request.method == "POST":
        emails.confirm_address(token=token)
        return succeeded(request, _("Your email address is confirmed."), "account")
    intro = f"{user.username} · {user.unconfirmed_email}"
    return form_page(
        request, forms.Form(), title=_("Confirm your email address"), submit=_("Confirm"), intro=intro
    )


@admit(ANYONE)
def forgot(request: HttpRequest) -> HttpResponse:
    form = bind(request, UsernameForm)
    if submitted(form, emails.ask_for_reset):
        return succeeded(
            request, _("If that account has a confirmed email address, a link is on its way."), "login"
        )
    return render(request, "self_service/forgot.html", {"form": form, "sends_mail": mail.is_set_up()})


@admit(ANYONE)
def reset_password(request: HttpRequest, token: str) -> HttpResponse:
    user = emails.owner_of(token, Link.Purpose.RESET)
    form = bind(request, ResetForm)
    if not user.has_factor:
        del form.fields["otp"]
    if submitted(form, emails.reset_password, token=token):
        return succeeded(request, _("Your password is changed. Log in with it."), "login")
    return form_page(
        request, form, title=_("Choose a new password"), submit=_("Change password"), intro=user.username
    )
