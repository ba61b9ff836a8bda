from typing import Any

import segno
from django import forms
from django.contrib import auth
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from accounts.people import session_secrets
from accounts.people.models import SECOND_FACTOR
from accounts.registration.forms import Confirming, code_field, password_field
from accounts.requests import UserRequest
from accounts.self_service import factors
from gateway.web.access import LOGGED_IN, admit
from gateway.web.forms import bind, form_page, refusals_on, submitted, succeeded
from gateway.web.secrets import SHOWN_FOR, show_secret

_OFFERED = "factor_offered"


class BothFactorsForm(Confirming):
    password = password_field(_("Password"))
    otp = code_field(_("Verification code"))


class EnrolForm(Confirming):
    code = code_field(_("Code from the app"), help_text="")
    password = password_field(_("Password"))
    otp = code_field(_("Code from your old phone"))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.user.has_factor:
            del self.fields["otp"]


def _offer(request: UserRequest) -> factors.Offer:
    """The same for a while, in this login alone, so that a reload keeps the secret that has been scanned."""
    if offer := factors.offer_behind(
        request.user, session_secrets.decrypt(request.session.get(_OFFERED)) or ""
    ):
        return offer
    offer = factors.offer(request.user)
    request.session[_OFFERED] = session_secrets.encrypt(offer.ticket, SHOWN_FOR)
    return offer


def _show_codes(request: UserRequest, recovery_codes: list[str]) -> HttpResponse:
    return show_secret(request, "self_service/recovery_codes.html", {"codes": recovery_codes})


@admit(LOGGED_IN, despite=[SECOND_FACTOR])
def enrol(request: UserRequest) -> HttpResponse:
    user, ticket = request.user, request.POST.get("ticket", "")
    form: forms.Form = bind(request, EnrolForm, user=user)
    if form.is_valid():
        with refusals_on(form):
            recovery_codes = factors.enrol(actor=user, ticket=ticket, **form.cleaned_data)
            auth.update_session_auth_hash(request, user)
            request.session.pop(_OFFERED, None)
            return _show_codes(request, recovery_codes)
    offer = factors.offer_behind(user, ticket) or _offer(request)
    context = {
        "form": form,
        "ticket": offer.ticket,
        "qr": segno.make(offer.uri).svg_data_uri(scale=4, light="#fff"),
        "key": " ".join(offer.secret[start : start + 4] for start in range(0, len(offer.secret), 4)),
    }
    return render(request, "self_service/enrol.html", context)


@admit(LOGGED_IN)
def renew(request: UserRequest) -> HttpResponse:
    form = bind(request, BothFactorsForm, user=request.user)
    if form.is_valid():
        with refusals_on(form):
            return _show_codes(request, factors.renew_recovery_codes(actor=request.user, **form.cleaned_data))
    intro = _("The codes that you have now will stop working.")
    return form_page(
        request,
        form,
        title=_("New recovery codes"),
        submit=_("Make new codes"),
        intro=intro,
        confirm=_("Make new recovery codes? Those that you have now stop working."),
    )


@admit(LOGGED_IN)
def remove(request: UserRequest) -> HttpResponse:
    form = bind(request, BothFactorsForm, user=request.user)
    if submitted(form, factors.remove, actor=request.user):
        return succeeded(request, _("Your second factor is removed."), "account")
    intro = _("Your password alone will then open your account.")
    return form_page(
        request,
        form,
        title=_("Remove the second factor"),
        submit=_("Remove"),
        intro=intro,
        confirm=_("Remove your second factor? Its recovery codes go with it."),
    )
