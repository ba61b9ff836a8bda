"""Going to a provider and coming back, and one's own bindings."""

import secrets
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET

from accounts.identity_providers import actions, attempts, claims, providers
from accounts.identity_providers.attempts import Attempt
from accounts.identity_providers.claims import Vouched
from accounts.identity_providers.forms import BindForm, NewAccountForm
from accounts.identity_providers.models import Provider
from accounts.identity_providers.protocols import DIALECTS, oauth2
from accounts.people.login import begin_session
from accounts.people.models import User
from accounts.registration.forms import OwnPasswordForm
from accounts.requests import UserRequest
from gateway.audit import log
from gateway.errors import Invalid, Refusal
from gateway.messages import Message
from gateway.translation import say
from gateway.web import rates
from gateway.web.access import ANYONE, LOGGED_IN, admit
from gateway.web.forms import bind, form_page, refusals_on, submitted, succeeded

STARTS_A_MINUTE = 120


def _redirect_with_error(request: HttpRequest, refusal: Refusal, next_url: str = "") -> HttpResponse:
    """By a redirect, so that no code or ticket stays in the address bar."""
    messages.error(request, say(refusal.message))
    if request.user.is_authenticated:
        return redirect("account")
    return redirect(reverse("login") + (f"?{urlencode({'next': next_url})}" if next_url else ""))


def _wanted(request: HttpRequest) -> str:
    url = request.GET.get("next", "")
    is_local = url.startswith("/") and url.isprintable() and url_has_allowed_host_and_scheme(url, None)
    return url if is_local and len(url) <= 4000 else ""


@admit(ANYONE)
@require_GET
def start(request: HttpRequest, slug: str) -> HttpResponse:
    """Reached by a link: the content policy would stop a form whose answer redirects to another site."""
    provider, wanted = get_object_or_404(providers.in_force(), slug=slug), _wanted(request)
    too_many = Message("Too many logins from this address. Try again in a minute.")
    rates.take(
        log.client_address.get(), rates.Limit(STARTS_A_MINUTE, rates.MINUTE, "too_many_logins", too_many)
    )
    try:
        attempt = attempts.begin(request, provider, wanted)
        return HttpResponseRedirect(DIALECTS[provider.protocol].login_url(provider, attempt))
    except Refusal as refusal:
        providers.note_failure(provider, refusal)
        return _redirect_with_error(request, refusal, wanted)


def _arrive(request: HttpRequest, provider: Provider, attempt: Attempt) -> HttpResponse:
    answer = DIALECTS[provider.protocol].answer(provider, attempt, request.GET.dict())
    vouched = claims.vouched_by(provider, answer)
    bound = actions.bound_user(vouched)
    if bound and not request.user.is_authenticated:
        user = actions.recognize(vouched=vouched, user=bound)
        return begin_session(request, user, next_url=attempt.next_url or reverse("home"))
    if bound and bound == request.user:
        actions.recognize(vouched=vouched, user=bound)
        return redirect(attempt.next_url or reverse("home"))
    attempts.hold(request, vouched, attempt.next_url)
    return redirect("identity_bind" if request.user.is_authenticated else "identity_welcome")


@admit(ANYONE)
@require_GET
def callback(request: HttpRequest, slug: str) -> HttpResponse:
    provider = get_object_or_404(providers.in_force(), slug=slug)
    cancelled = None
    if request.GET.get("error") == "access_denied":
        cancelled = Invalid("login_cancelled", Message("The login was cancelled at the identity provider."))
    try:
        attempt = attempts.take(request, provider, request.GET.get(oauth2.name_for(provider, "state"), ""))
    except Refusal as refusal:
        # Some providers leave the state out when the person declines.
        return _redirect_with_error(request, cancelled or refusal)
    if cancelled:
        return _redirect_with_error(request, cancelled, attempt.next_url)
    try:
        return _arrive(request, provider, attempt)
    except Refusal as refusal:
        providers.note_failure(provider, refusal)
        return _redirect_with_error(request, refusal, attempt.next_url)


def _rivalry(vouched: Vouched, user: User | None = None) -> dict[str, Any]:
    context = {"vouched": vouched, "contested": False}
    if (rival := actions.rival(vouched, user)) is None:
        return context
    try:
        actions.check_may_displace(vouched, rival)
    except Refusal as refusal:
        return context | {"obstacle": refusal.message}
    # Enough for its owner to recognize, and no more.
    return context | {"contested": True, "rival_hint": f"{rival.username[:2]}***"}


@admit(ANYONE)
def welcome(request: HttpRequest) -> HttpResponse:
    """A first login: make an account, or log in to an existing one and bind that."""
    if request.user.is_authenticated:
        return redirect("identity_bind")
    try:
        vouched, next_url = attempts.held(request)
    except Refusal as refusal:
        return _redirect_with_error(request, refusal)
    context, suggested = _rivalry(vouched), {"username": f"u{secrets.token_hex(4)}"}
    form = bind(request, NewAccountForm, contested=context["contested"], initial=suggested)
    if form.is_valid():
        with refusals_on(form):
            user = actions.register(vouched=vouched, **form.cleaned_data)
            attempts.release(request)
            return begin_session(request, user, next_url=next_url)
    return render(request, "identity_providers/welcome.html", context | {"form": form})


@admit(LOGGED_IN)
def confirm_binding(request: UserRequest) -> HttpResponse:
    try:
        vouched, next_url = attempts.held(request)
        actions.check_may_bind(request.user, vouched)
    except Refusal as refusal:
        attempts.release(request)
        return _redirect_with_error(request, refusal)
    context = _rivalry(vouched, request.user)
    form = bind(request, BindForm, user=request.user, contested=context["contested"])
    if submitted(form, actions.bind, actor=request.user, vouched=vouched):
        update_session_auth_hash(request, request.user)
        attempts.release(request)
        return succeeded(request, _("Your account is bound and verified."), next_url or "account")
    return render(request, "identity_providers/bind.html", context | {"form": form})


@admit(LOGGED_IN)
def unbind(request: UserRequest, id: UUID) -> HttpResponse:
    binding = get_object_or_404(request.user.bindings, id=id)
    form = bind(request, OwnPasswordForm, user=request.user)
    if submitted(form, actions.unbind, actor=request.user, binding=binding):
        return succeeded(request, _("Done."), "account")
    outcome = _("You will no longer log in through %(provider)s. Your account stays verified.")
    intro = outcome % {"provider": binding.provider_title}
    return form_page(
        request,
        form,
        title=_("Unbind"),
        submit=_("Unbind"),
        intro=intro,
        confirm=_("Unbind? You can no longer log in through this provider."),
    )
