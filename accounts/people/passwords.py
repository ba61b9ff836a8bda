"""The password policy, and checking and replacing a stored password."""

import re
import secrets
import unicodedata
import uuid
from datetime import timedelta

from django.conf import settings
from django.contrib.auth import password_validation
from django.contrib.auth.hashers import check_password, make_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from accounts.people import legacy_hashes
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Invalid, passes
from gateway.journal import watching
from gateway.messages import Message

ONE_TIME_LIFE = timedelta(days=3)


def one_time() -> str:
    return secrets.token_urlsafe(15)


def _holds_own_number(user: User, password: str) -> bool:
    """Eight digits running, as a date of birth has, or the last six characters that people often use."""
    typed = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", password)).upper()
    numbers = [number for number in (user.id_number, user.phone.lstrip("+")) if number]
    runs = [number[start : start + 8] for number in numbers for start in range(len(number) - 7)]
    return any(part in typed for part in (*runs, *(number[-6:] for number in numbers)))


def check(user: User, password: str, *, field: str = "password") -> None:
    try:
        password_validation.validate_password(password, user)
    except ValidationError as error:
        message = Message("Choose a stronger password. %(why)s", why=" ".join(error.messages))
        raise Invalid("weak_password", message, field=field) from None
    if _holds_own_number(user, password):
        message = Message("A password must not hold part of your ID or phone number, or your date of birth.")
        raise Invalid("weak_password", message, field=field)


def _is_wrapped(user: User) -> bool:
    return user.password.startswith(legacy_hashes.WRAPPED)


def matches(user: User, password: str) -> bool:
    if _is_wrapped(user):
        blinded = legacy_hashes.blinded_digest_of(password, user.wrapping)
        return check_password(blinded, user.password.removeprefix(legacy_hashes.WRAPPED))
    return check_password(password, user.password)


def check_is_new(user: User, password: str, *, field: str) -> None:
    earlier = user.earlier_passwords[: settings.PASSWORD_HISTORY - 1]
    if matches(user, password) or any(check_password(password, hashed) for hashed in earlier):
        message = Message(
            "Choose a password that is not among your last %(count)s.", count=settings.PASSWORD_HISTORY
        )
        raise Invalid("same_password", message, field=field)


def replace(user: User, hashed: str, *, is_one_time: bool = False) -> None:
    """Ends every session, token and emailed link. Call it in a transaction, with the hashing done before."""
    chosen = user.has_usable_password() and not _is_wrapped(user) and not user.password_lapses_at
    earlier = [user.password] * chosen + user.earlier_passwords
    changes = {
        "password": hashed,
        "earlier_passwords": earlier[: settings.PASSWORD_HISTORY - 1],
        "password_set_at": timezone.now(),
        "password_lapses_at": timezone.now() + ONE_TIME_LIFE if is_one_time else None,
        "must_change_password": is_one_time,
        "wrapping": None,
    }
    restamp(user, **changes)


def restamp(user: User, **changes: object) -> None:
    """Refuses if the stamp has changed since `user` was read, since that ended the caller's own login."""
    changes["stamp"] = uuid.uuid4()
    if not User.objects.filter(id=user.id, stamp=user.stamp).update(**changes):
        raise Conflict("account_changed", Message("The account has changed meanwhile. Start again."))
    for name, value in changes.items():
        setattr(user, name, value)
    watching.changed(User, [user], changes)


def unwrap(user: User, password: str) -> None:
    """Rehashes an imported password now that it is known. One that the policy refuses must be changed."""
    if not _is_wrapped(user):
        return
    hashed, weak = make_password(password), not passes(check, user, password)
    with transaction.atomic():
        if User.objects.filter(id=user.id, password=user.password).update(
            password=hashed, wrapping=None, must_change_password=weak
        ):
            log.record(user, "user.password_rehashed", user)
    user.refresh_from_db(fields=["password", "wrapping", "must_change_password"])
