"""Getting back into an account without email, or without its second factor. It takes two administrators."""

from dataclasses import replace

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind
from accounts.factors.models import Factor
from accounts.people import emails, login, passwords
from accounts.people.models import Reset, User
from gateway.audit import log
from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from gateway.roles import Role, check_other, require_role


def _kind_for(user: User) -> Kind:
    """The auditor decides instead, if the account belongs to one of the two usual administrators."""
    return RESET if user.roles.isdisjoint([Role.ADMIN, Role.SECURITY]) else ADMINISTRATOR_RESET


def check_may_propose(actor: User, user: User) -> None:
    require_role(actor, *([Role.ADMIN] if _kind_for(user) is RESET else [Role.ADMIN, Role.SECURITY]))
    check_other(actor, user)


def propose(*, actor: User, user: User, password: bool, factor: bool, reason: str) -> str:
    """Returns the one-time password, if one is asked for. It works once the second administrator agrees."""
    check_may_propose(actor, user)
    if not (password or factor):
        raise Invalid("nothing_to_reset", Message("Choose the password, the second factor or both."))
    if factor and not user.has_factor:
        raise Conflict("no_factor", Message("This account has no second factor."), field="factor")
    approvals.check_reason(reason)
    one_time = passwords.one_time() if password else ""
    hashed = make_password(one_time) if password else ""
    with transaction.atomic():
        for earlier in Reset.objects.select_for_update().filter(user=user, stamp=user.stamp):
            approvals.withdraw(earlier)
        reset = Reset.objects.create(
            user=user, stamp=user.stamp, password=hashed, clears_factor=factor, reason=reason
        )
        approvals.submit(_kind_for(user), reset, requester=actor, beneficiary=user, summary=user.username)
        log.record(actor, "user.reset_proposed", user, password=password, factor=factor)
    return one_time


def restore_access(user: User, *, password: str, clears_factor: bool) -> None:
    """`password` is the hash of a one-time password, or blank. The caller writes the audit row."""
    if password:
        passwords.replace(user, password, is_one_time=True)
        emails.notify(user, Message("Administrators have reset its password and removed this email address."))
    if clears_factor:
        Factor.objects.filter(user=user).delete()
        passwords.restamp(user)
        emails.notify(user, Message("Administrators have removed its second factor."))
    if password:
        # A thief may have set the address or bound a provider, and would come back through either.
        emails.set_address(user, "")
        user.bindings.all().delete()
    login.clear_failures(user)


def _carry_out(actor: User, reset: Reset) -> None:
    user = reset.user
    if user.stamp != reset.stamp:
        message = Message("The account's password, factor or state has changed since. Reject this request.")
        raise Conflict("account_changed", message)
    restore_access(user, password=reset.password, clears_factor=reset.clears_factor)
    log.record(actor, "user.reset", user, password=bool(reset.password), factor=reset.clears_factor)


def _facts(reset: Reset) -> Facts:
    user = reset.user
    parts = [_("Password")] * bool(reset.password) + [_("Second factor")] * reset.clears_factor
    return [
        (_("Username"), user.username),
        (_("Full name"), user.name),
        (_("ID number"), user.masked_number),
        (_("Phone"), user.phone),
        (_("Present roles"), ", ".join(user.role_titles)),
        (_("To be reset"), ", ".join(map(str, parts))),
        (_("How the owner was identified"), reset.reason),
    ]


RESET = Kind(
    name="reset",
    title=_("Reset an account"),
    advice=_(
        "Whoever proposed this may be able to enter the account once you agree. "
        "Check with its owner yourself that they asked for it."
    ),
    role=Role.SECURITY,
    model=Reset,
    facts=_facts,
    keeps_facts=True,
    approve=_carry_out,
)
ADMINISTRATOR_RESET = replace(
    RESET, name="administrator_reset", title=_("Reset an administrator's account"), role=Role.AUDITOR
)
