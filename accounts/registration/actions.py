"""Registering, and looking after one's own account."""

import re
import unicodedata

from django.contrib.auth.hashers import make_password
from django.db import transaction

from accounts.people import names, passwords
from accounts.people.login import confirm, fold_username
from accounts.people.models import ReservedName, User
from accounts.registration import verification
from gateway import identifiers, keys
from gateway.audit import log
from gateway.errors import Conflict, Invalid, blaming
from gateway.messages import Message
from gateway.web import rates
from gateway.workflow import refusing_duplicates

REGISTRATIONS_AN_HOUR = 120


def _username(text: str) -> str:
    username = fold_username(text)
    # It stands in the log and on pages, so it must not be made of an ID or phone number.
    if not re.fullmatch(r"[a-z][a-z0-9._-]{2,39}", username) or re.search(r"([0-9][._-]*){11}", username):
        raise Invalid(
            "invalid_username",
            Message(
                "A username starts with a letter and has 3 to 40 letters, digits, dots, dashes or "
                "underscores. It must not hold an ID or phone number."
            ),
            field="username",
        )
    return username


def checked_phone(text: str) -> str:
    phone = re.sub(r"[\s()-]", "", unicodedata.normalize("NFKC", text))
    if phone and not re.fullmatch(r"\+?[0-9]{7,15}", phone):
        raise Invalid("invalid_phone", Message("A phone number has 7 to 15 digits."), field="phone")
    return phone


def new_user(*, username: str, name: str, phone: str = "", id_number: str | None = None) -> User:
    """Checked, not yet saved, and without a password."""
    user = User(username=_username(username), phone=checked_phone(phone), id_number="")
    names.set_name(user, name)
    if id_number is not None:
        set_id_number(user, id_number)
    return user


def checked_id_number(typed: str) -> str:
    with blaming("id_number"):
        return identifiers.resident_id(typed)


def set_id_number(user: User, typed: str) -> None:
    user.id_number = checked_id_number(typed)
    user.id_index = keys.index(identifiers.RESIDENT_ID, user.id_number)


def username_taken() -> Conflict:
    return Conflict("username_taken", Message("This username is taken."), field="username")


def save_new(user: User) -> None:
    if ReservedName.objects.filter(pk=user.username).exists():
        raise username_taken()
    with refusing_duplicates(username_taken()):
        user.save(force_insert=True)


def applicant(*, username: str, password: str, name: str, id_number: str, phone: str = "") -> User:
    """Someone registering, with their password hashed before any transaction holds a lock."""
    too_many = Message("Too many registrations from this address. Try again within the hour.")
    rates.take(
        log.client_address.get(),
        rates.Limit(REGISTRATIONS_AN_HOUR, rates.HOUR, "too_many_registrations", too_many),
    )
    user = new_user(username=username, name=name, phone=phone, id_number=id_number)
    passwords.check(user, password)
    user.set_password(password)
    return user


@transaction.atomic
def enrol(user: User) -> User:
    save_new(user)
    log.record(user, "user.registered", user)
    verification.ask(user)
    return user


def register_person(**details: str) -> User:
    return enrol(applicant(**details))


def change_password(*, actor: User, current_password: str = "", new_password: str) -> None:
    """Ends the user's sessions and tokens, this one included."""
    confirm(actor, current_password, field="current_password")
    passwords.check(actor, new_password, field="new_password")
    passwords.check_is_new(actor, new_password, field="new_password")
    hashed = make_password(new_password)
    with transaction.atomic():
        passwords.replace(actor, hashed)
        log.record(actor, "user.password_changed", actor)
