"""Setting up, replacing and removing one's own second factor."""

from dataclasses import dataclass
from urllib.parse import urlsplit

import pyotp
from django.conf import settings
from django.db import transaction
from django.utils.crypto import constant_time_compare

from accounts.factors import codes
from accounts.factors.models import Factor
from accounts.people import emails, login, passwords
from accounts.people.models import User
from gateway import keys
from gateway.audit import log
from gateway.errors import Conflict, Invalid
from gateway.messages import Message


@dataclass(frozen=True)
class Offer:
    """A secret that is stored nowhere until its holder shows a code from it."""

    user: User
    secret: str

    @property
    def tickets(self) -> list[str]:
        """Each vouches that the gateway drew the secret, for this account as it is now."""
        forms = keys.forms_of("factor offer", f"{self.user.id}:{self.user.stamp}:{self.secret}")
        return [f"{self.secret}.{form}" for form in forms]

    @property
    def ticket(self) -> str:
        return self.tickets[0]

    @property
    def uri(self) -> str:
        account = f"{self.user.username}@{urlsplit(settings.PUBLIC_URL).hostname}"
        return pyotp.TOTP(self.secret).provisioning_uri(account, issuer_name="Shuzha")


def offer(user: User) -> Offer:
    return Offer(user, pyotp.random_base32())


def offer_behind(user: User, ticket: str) -> Offer | None:
    made = Offer(user, ticket.partition(".")[0])
    return made if any(constant_time_compare(each, ticket) for each in made.tickets) else None


def enrol(*, actor: User, ticket: str, code: str, password: str = "", otp: str = "") -> list[str]:
    """Returns the recovery codes, and ends the sessions and tokens that began without this factor.

    `code` is from the new secret. `otp` is from the factor that it replaces, if there is one.
    """
    if (made := offer_behind(actor, ticket)) is None:
        raise Invalid("invalid_ticket", Message("This set-up is out of date. Scan the new code."))
    if (step := codes.step_of(made.secret, code)) is None:
        message = Message("The code does not match. Check that your phone's clock is right.")
        raise Invalid("invalid_code", message, field="code")
    login.confirm(actor, password)
    login.check_code(actor, otp)
    with transaction.atomic():
        passwords.restamp(actor)
        Factor.objects.filter(user=actor).delete()
        factor = Factor.objects.create(user=actor, secret=made.secret, last_step=step)
        log.record(actor, "factor.enrolled", actor)
        emails.notify(actor, Message("A new second factor has been set up."))
        return codes.new_recovery_codes(factor)


def _confirm_both(actor: User, password: str, otp: str) -> None:
    if not actor.has_factor:
        raise Conflict("no_factor", Message("This account has no second factor."))
    login.confirm(actor, password)
    login.check_code(actor, otp)


def renew_recovery_codes(*, actor: User, otp: str, password: str = "") -> list[str]:
    _confirm_both(actor, password, otp)
    with transaction.atomic():
        factor = Factor.objects.select_for_update().get(user=actor)
        log.record(actor, "factor.codes_renewed", actor)
        return codes.new_recovery_codes(factor)


def remove(*, actor: User, otp: str, password: str = "") -> None:
    if actor.has_factor and actor.must_have_factor:
        message = Message("Staff must keep a second factor. You can move it to another phone.")
        raise Conflict("factor_needed", message)
    _confirm_both(actor, password, otp)
    with transaction.atomic():
        Factor.objects.filter(user=actor).delete()
        log.record(actor, "factor.removed", actor)
        emails.notify(actor, Message("Its second factor has been removed."))
