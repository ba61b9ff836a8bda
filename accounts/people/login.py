"""Checking a password and a second factor, with one lockout for both, and starting a portal session."""

import math
import unicodedata
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.dispatch import Signal
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme

from accounts.factors import codes
from accounts.people import passwords
from accounts.people.models import LoginFailures, User
from gateway import keys
from gateway.audit import log
from gateway.errors import Forbidden, Invalid, Refusal, TooOften, Unauthenticated
from gateway.keys import locks
from gateway.messages import Message

TIME_FOR_A_CODE = timedelta(minutes=5)
_VOUCHED_FOR = "vouched_for"

# Sent with `user`, in the transaction that logs it, by portal or API.
logged_in = Signal()


def fold_username(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().lower()


def name_forms(username: str) -> tuple[str, ...]:
    return keys.forms_of("username", fold_username(username))


def _locked_failures(username: str) -> LoginFailures:
    forms, rows = (
        locks.sole_forms("username", fold_username(username)),
        LoginFailures.objects.select_for_update(),
    )
    found = rows.filter(pk__in=forms).first()
    return found or rows.get_or_create(pk=forms[0], defaults={"forgotten_at": timezone.now()})[0]


def _lock_on(failures: LoginFailures | None) -> Refusal | None:
    seconds = (failures.forgotten_at - timezone.now()).total_seconds() if failures else 0
    if failures is None or failures.count < settings.LOGIN_TRIES or seconds <= 0:
        return None
    message = Message(
        "Too many wrong passwords or codes. Try again in %(minutes)s minutes, "
        "or ask an administrator to unlock the account.",
        minutes=math.ceil(seconds / 60),
    )
    return TooOften("account_locked", message, retry_after=math.ceil(seconds))


def _counted(username: str, user: User | None, is_right: Callable[[], bool], *, factor: str) -> bool:
    now = timezone.now()
    with transaction.atomic():
        failures = _locked_failures(username)
        # Under the lock, so that guesses sent at once get no more answers than guesses sent in turn.
        if locked := _lock_on(failures):
            raise locked
        if user and is_right():
            # If a password alone cleared the count, whoever had it could guess codes without end.
            if factor == "code" or not user.has_factor:
                # Not deleted: another login may be about to lock this row.
                failures.count, failures.forgotten_at = 0, now
                failures.save()
            return True
        failures.count = 1 + (failures.count if failures.forgotten_at > now else 0)
        failures.forgotten_at = now + settings.LOGIN_LOCK
        failures.save()
        log.record(None, "login.failed", user, factor=factor, locked=failures.count >= settings.LOGIN_TRIES)
    return False


def check_password(*, username: str, password: str) -> User:
    """The first factor alone, which is not yet a login."""
    if locked := _lock_on(LoginFailures.objects.filter(pk__in=name_forms(username)).first()):
        raise locked
    user = User.objects.filter(username=fold_username(username)).first()
    # An unknown name costs as much as a known one. The slow hash runs outside any lock.
    if user is None:
        make_password(password)
    right = user is not None and passwords.matches(user, password) and user.is_active
    if not _counted(username, user, lambda: right, factor="password") or user is None:
        raise Unauthenticated("invalid_credentials", Message("The username or password is wrong."))
    if user.password_lapses_at and user.password_lapses_at <= timezone.now():
        message = Message("This one-time password has lapsed. Ask an administrator for another.")
        raise Unauthenticated("password_lapsed", message)
    passwords.unwrap(user, password)
    return user


def check_code(user: User, otp: str, *, refusal: type[Refusal] = Invalid) -> None:
    """Passes someone who has no second factor. Call it outside any transaction, or a failure is undone."""
    if not user.has_factor:
        return
    if not otp.strip():
        message = Message("Give the code from your authenticator app, or a recovery code.")
        raise refusal("otp_required", message, field="otp")
    if not _counted(user.username, user, lambda: codes.accept(user.factor, otp), factor="code"):
        message = Message("The code is wrong, or has been used. Wait for the next one and try again.")
        raise refusal("invalid_otp", message, field="otp")


def confirm(user: User, password: str, *, field: str = "password") -> None:
    """Checks that an open session is still in its owner's hands. Wrong passwords count toward the lock."""
    if not user.has_usable_password():
        if not user.just_logged_in:
            raise Forbidden("fresh_login_required", Message("Log out and in again, then do this at once."))
        return
    try:
        check_password(username=user.username, password=password)
    except Unauthenticated:
        raise Invalid("wrong_password", Message("This is not your password."), field=field) from None


@transaction.atomic
def _record_login(user: User) -> None:
    log.record(user, "login.succeeded", user)
    logged_in.send(sender=None, user=user)


def authenticate(*, username: str, password: str, otp: str = "") -> User:
    """A whole login in one call. `otp` is needed from those who have a second factor."""
    user = check_password(username=username, password=password)
    check_code(user, otp, refusal=Unauthenticated)
    _record_login(user)
    return user


def begin_session(request: HttpRequest, user: User, *, next_url: str = "") -> HttpResponse:
    """For someone whom a password or a provider has vouched for. Return its response as it is.

    Whoever has a second factor is not logged in until they give a code. It then leads on to `next_url`, or
    else the request's `next`, if that is a page of this site.
    """
    if not user.is_active:
        raise Forbidden("account_disabled", Message("This account is disabled."))
    wanted = next_url or request.GET.get("next", "")
    local = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    wanted = wanted if local else "home"
    if not user.has_factor:
        return _enter(request, user, wanted)
    # Against session fixation.
    request.session.cycle_key()
    request.session[_VOUCHED_FOR] = {
        "id": str(user.id),
        "stamp": str(user.stamp),
        "until": (timezone.now() + TIME_FOR_A_CODE).timestamp(),
        "next": wanted,
    }
    return redirect("login_code")


def awaiting_code(request: HttpRequest) -> User | None:
    vouched = request.session.get(_VOUCHED_FOR)
    if not vouched or vouched["until"] <= timezone.now().timestamp():
        return None
    return User.objects.filter(id=vouched["id"], stamp=vouched["stamp"], is_active=True).first()


def finish_with_code(request: HttpRequest, user: User, otp: str) -> HttpResponse:
    check_code(user, otp)
    return _enter(request, user, request.session.pop(_VOUCHED_FOR)["next"])


def _enter(request: HttpRequest, user: User, wanted: str) -> HttpResponse:
    _record_login(user)
    auth.login(request, user)
    return redirect(wanted)


def clear_failures(user: User) -> None:
    LoginFailures.objects.filter(pk__in=name_forms(user.username)).delete()
