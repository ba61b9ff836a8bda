"""A person's email address, and resetting a forgotten password through it."""

import secrets
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.people import login, passwords
from accounts.people.models import Link, User
from gateway import keys, mail
from gateway.audit import log
from gateway.errors import Conflict, Invalid
from gateway.jobs import actions as jobs
from gateway.messages import Message
from gateway.web import rates

CONFIRMATION_LIFE = timedelta(hours=24)
LETTERS_AN_HOUR = 5
RESETS_AN_HOUR_FOR_A_NAME, RESETS_AN_HOUR_FROM_AN_ADDRESS = 3, 60


def checked_address(text: str) -> str:
    try:
        validate_email(text)
    except ValidationError:
        raise Invalid("invalid_email", Message("This is not an email address."), field="email") from None
    return text


def notify(user: User, what: Message) -> None:
    """Tells the owner of a change, in case someone else made it."""
    body = Message(
        "Account %(username)s: %(what)s\n\nIf you did not expect this, tell an administrator at once.",
        username=user.username,
        what=what,
    )
    mail.send(user, _("Shuzha: a change to your account"), body)


def _check_mail() -> None:
    if not mail.is_set_up():
        raise Conflict("mail_not_set_up", Message("This installation does not send email."))


def _ration(key: str, limit: int) -> None:
    message = Message("Too many emails have been asked for. Try again within the hour.")
    rates.take(key, rates.Limit(limit, rates.HOUR, "too_many_emails", message))


def _issue(link: Link, page: str) -> str:
    token = secrets.token_urlsafe(32)
    link.token_index = keys.index("link", token)
    link.save()
    return settings.PUBLIC_URL + reverse(page, args=[token])


def _dead_link() -> Invalid:
    return Invalid("invalid_link", Message("This link has been used or has expired. Ask for a new one."))


def owner_of(token: str, purpose: str) -> User:
    links = Link.objects.filter(purpose=purpose, expires_at__gt=timezone.now()).select_related("user")
    link = links.filter(token_index__in=keys.forms_of("link", token)).first()
    if link is None or link.user is None or link.user.stamp != link.stamp:
        raise _dead_link()
    return link.user


def _use(token: str, user: User) -> None:
    if not Link.objects.filter(user=user, token_index__in=keys.forms_of("link", token)).delete()[0]:
        raise _dead_link()


def propose_address(*, actor: User, email: str, password: str = "") -> None:
    """The present address stays in use until the new one is confirmed."""
    _check_mail()
    checked_address(email)
    login.confirm(actor, password)
    _ration(actor.actor_id, LETTERS_AN_HOUR)
    for form in keys.forms_of("email", email.lower()):
        _ration(form, LETTERS_AN_HOUR)
    with transaction.atomic():
        actor.unconfirmed_email = email
        # First, as it locks the row: no link may outlive the address that it was sent to.
        actor.save(update_fields=["unconfirmed_email"])
        Link.objects.filter(user=actor, purpose=Link.Purpose.CONFIRM).delete()
        expires_at = timezone.now() + CONFIRMATION_LIFE
        link = Link(purpose=Link.Purpose.CONFIRM, user=actor, stamp=actor.stamp, expires_at=expires_at)
        body = Message(
            "To use this address for the account %(username)s, open this link within 24 hours:\n\n%(url)s\n\n"
            "If you did not ask for this, do nothing.",
            username=actor.username,
            url=_issue(link, "confirm_email"),
        )
        mail.send(email, _("Shuzha: confirm your email address"), body)
        log.record(actor, "user.email_proposed", actor)


def set_address(user: User, email: str) -> None:
    user.email, user.unconfirmed_email = email, ""
    user.save(update_fields=["email", "unconfirmed_email"])
    Link.objects.filter(user=user).delete()


@transaction.atomic
def confirm_address(*, token: str) -> None:
    user = User.objects.select_for_update().get(id=owner_of(token, Link.Purpose.CONFIRM).id)
    _use(token, user)
    if user.email != user.unconfirmed_email:
        notify(user, Message("Its email now goes to another address."))
    set_address(user, user.unconfirmed_email)
    log.record(user, "user.email_confirmed", user)


def remove_address(*, actor: User, password: str = "") -> None:
    login.confirm(actor, password)
    with transaction.atomic():
        notify(actor, Message("This email address has been removed."))
        set_address(actor, "")
        log.record(actor, "user.email_removed", actor)


def ask_for_reset(*, username: str) -> None:
    """Answers alike, and as quickly, whether or not the account exists. A worker sends the email."""
    _check_mail()
    _ration(log.client_address.get(), RESETS_AN_HOUR_FROM_AN_ADDRESS)
    for form in login.name_forms(username):
        _ration(form, RESETS_AN_HOUR_FOR_A_NAME)
    user = User.objects.filter(username=login.fold_username(username)).only("id", "stamp").first()
    with transaction.atomic():
        link = Link.objects.create(
            purpose=Link.Purpose.RESET,
            user=user,
            stamp=user.stamp if user else None,
            expires_at=timezone.now() + settings.RESET_LINK_LIFE,
        )
        log.record(None, "user.reset_asked", user)
        jobs.enqueue(RESET_LETTER.name, link.id)


def _may_reset(user: User) -> bool:
    # Otherwise a mailbox alone would be enough to enrol a factor and act as staff.
    return user.is_active and (user.has_factor or not user.must_have_factor)


@transaction.atomic
def _write_reset(link_id: UUID, progress: jobs.Progress) -> None:
    link = Link.objects.select_for_update().filter(id=link_id, token_index="").first()
    if link and (user := link.user) and user.email and _may_reset(user):
        body = Message(
            "To choose a new password for the account %(username)s, open this link within %(minutes)s "
            "minutes:\n\n%(url)s\n\nIf you did not ask for this, do nothing: your password stays as it is.",
            username=user.username,
            minutes=settings.RESET_LINK_LIFE // rates.MINUTE,
            url=_issue(link, "reset_password"),
        )
        mail.send(user, _("Shuzha: reset your password"), body)


def reset_password(*, token: str, new_password: str, otp: str = "") -> None:
    """Logs nobody in, and ends every session and token."""
    user = owner_of(token, Link.Purpose.RESET)
    if not _may_reset(user):
        raise _dead_link()
    passwords.check(user, new_password, field="new_password")
    # Before the history is consulted, which would tell a thief of the mailbox whether a guess was right.
    login.check_code(user, otp)
    passwords.check_is_new(user, new_password, field="new_password")
    hashed = make_password(new_password)
    with transaction.atomic():
        passwords.replace(user, hashed)
        _use(token, user)
        login.clear_failures(user)
        log.record(user, "user.password_reset", user)
        notify(user, Message("Its password has been reset by email."))


RESET_LETTER = jobs.Kind("reset_letter", _write_reset, give_up=lambda link_id: None, long=False)
