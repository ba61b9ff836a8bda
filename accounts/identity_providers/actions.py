"""How a provider's login affects accounts. It opens only one that was made from it or bound by its owner."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.factors.models import Factor
from accounts.identity_providers import attempts, providers
from accounts.identity_providers.claims import Vouched
from accounts.identity_providers.models import Binding, Displacement
from accounts.membership.actions import admit_legal_representative
from accounts.organizations.models import Organization
from accounts.people import emails, login, names, passwords
from accounts.people.models import Standing, User
from accounts.registration import actions as registration
from accounts.registration import personal_details, verification
from gateway import identifiers, mail
from gateway.audit import log
from gateway.errors import Conflict, Forbidden
from gateway.keys import locks
from gateway.messages import Message
from gateway.roles import ADMINISTRATORS, Role, check_other, require_role
from gateway.workflow import refusing_duplicates, require

# GB 32100: a credit code begins with who registered it, and as what.
_KINDS = {
    "11": Organization.Kind.GOVERNMENT,
    "1": Organization.Kind.INSTITUTION,
    "9": Organization.Kind.ENTERPRISE,
}


@contextmanager
def _claiming_number(vouched: Vouched) -> Iterator[None]:
    """One transaction. The constraints settle two claims to one number that are made at once."""
    message = Message("The account has changed meanwhile. Start again.")
    with refusing_duplicates(Conflict("account_changed", message)):
        if not providers.in_force().contains(vouched.provider):
            raise attempts.stale()
        locks.sole_forms(identifiers.RESIDENT_ID, vouched.id_number)
        yield


def _lock(user: User) -> User:
    return User.objects.select_for_update(no_key=True).get(id=user.id)


def bound_user(vouched: Vouched) -> User | None:
    binding = Binding.objects.select_related("user").filter(**vouched.search).first()
    return binding.user if binding else None


def _keeps_no_number(user: User) -> bool:
    """A staff account stays apart from its holder's personal one."""
    return bool(user.roles) and not user.id_number


def rival(vouched: Vouched, user: User | None = None) -> User | None:
    """Another account that is verified with this person's number, and would have to give it up."""
    if user and _keeps_no_number(user):
        return None
    # Spelled as the constraint is, so that its index serves.
    holders = User.objects.filter(standing=Standing.VERIFIED, id_index__in=vouched.id_forms)
    return next((holder for holder in holders.exclude(id_index="") if holder != user), None)


def check_may_displace(vouched: Vouched, holder: User) -> None:
    if not holder.is_active and holder.bindings.exists():
        raise Forbidden("account_disabled", Message("Your account is disabled. Ask an administrator."))
    # Several people may know a legal person's password.
    if vouched.credit_code and not holder.through_firm:
        message = Message("You have an account of your own. Log in to it, and bind the legal person there.")
        raise Conflict("has_own_account", message)


def _is_last_administrator(user: User) -> bool:
    others = User.objects.filter(is_active=True).exclude(id=user.id)
    return any(not others.filter(held_roles__role=role).exists() for role in user.roles & {*ADMINISTRATORS})


def _unverify(holder: User) -> None:
    """Disabled too, since its memberships and grants were given to the name that it bore."""
    holder.standing, holder.stamp = Standing.REFUSED, uuid.uuid4()
    holder.is_active = holder.is_active and _is_last_administrator(holder)
    holder.save(update_fields=["standing", "stamp", "is_active"])
    holder.bindings.all().delete()
    personal_details.withdraw_name(holder)
    Displacement.objects.get_or_create(user=holder)


def check_may_withdraw_verification(actor: User, user: User) -> None:
    require_role(actor, Role.SECURITY)
    check_other(actor, user)
    message = Message("Only a verification that administrators gave to an ID number can be withdrawn.")
    require(user.is_verified and user.id_number and not user.bindings.exists(), message)


@transaction.atomic
def withdraw_verification(*, actor: User, user: User) -> None:
    """For one that was given to the wrong person. It frees the number for its owner."""
    user = _lock(user)
    check_may_withdraw_verification(actor, user)
    _unverify(user)
    log.record(actor, "user.verification_withdrawn", user, disabled=not user.is_active)


def _displace(holder: User, owner: User) -> None:
    _unverify(holder)
    log.record(owner, "identity.displaced", holder, disabled=not holder.is_active)
    notice = Message(
        "The account %(username)s has lost its verification: an identity provider vouched that its ID number "
        "belongs to the holder of %(owner)s. Review what it did in the audit log.",
        username=holder.username,
        owner=owner.username,
    )
    for officer in User.objects.filter(is_active=True, held_roles__role__in=[Role.SECURITY, Role.AUDITOR]):
        mail.send(officer, _("An account has lost its verification"), notice)


def _verify(user: User, vouched: Vouched, *, displace: bool) -> None:
    if holder := rival(vouched, user):
        holder = _lock(holder)
        check_may_displace(vouched, holder)
        if not displace:
            message = Message("Another account is verified with your ID number. Say whether it is yours.")
            raise Conflict("number_in_use", message, field="displace")
        _displace(holder, user)
    verification.keep_past_facts(user)
    verification.withdraw(user)
    personal_details.withdraw_name(user)
    Displacement.objects.filter(user=user).delete()
    user.through_firm = bool(vouched.credit_code) and not user.own_number
    user.standing, user.id_number, user.id_index = Standing.VERIFIED, vouched.id_number, vouched.id_index
    user.save(update_fields=["standing", "id_number", "id_index", "through_firm"])


def _take_details(user: User, vouched: Vouched) -> None:
    if _keeps_no_number(user):
        return
    if user.name != vouched.name:
        log.record(user, "identity.name_taken", user)
    names.set_name(user, vouched.name)
    user.phone = user.phone or vouched.phone
    user.save(update_fields=[*names.FIELDS, "phone"])
    if vouched.is_representative:
        code = vouched.credit_code
        known = Organization.objects.filter(credit_code=code, standing=Standing.VERIFIED).first()
        kind = known.kind if known else _KINDS.get(code[:2]) or _KINDS.get(code[0], Organization.Kind.SOCIAL)
        admit_legal_representative(user, code, vouched.organization_name, kind)


def _bind(user: User, vouched: Vouched, *, displace: bool) -> None:
    if not _keeps_no_number(user):
        _verify(user, vouched, displace=displace)
    Binding.objects.create(
        user=user,
        provider_title=vouched.provider.title,
        organization_name=vouched.organization_name,
        used_at=timezone.now(),
        **vouched.key,
    )
    log.record(user, "identity.bound", user, provider=vouched.provider.slug)
    _take_details(user, vouched)


def register(*, vouched: Vouched, username: str, displace: bool = False) -> User:
    """A verified account, with no password. `displace` is the person's word that a rival is not theirs."""
    user = registration.new_user(username=username, name=vouched.name, id_number=vouched.id_number)
    user.set_unusable_password()
    with _claiming_number(vouched):
        _check_unbound(vouched)
        registration.save_new(user)
        log.record(user, "user.registered", user, provider=vouched.provider.slug)
        _bind(user, vouched, displace=displace)
    return user


def _check_unbound(vouched: Vouched) -> None:
    if bound_user(vouched):
        message = Message(
            "This identity is bound to another account. Log in through the provider to reach it."
        )
        raise Conflict("already_bound", message)


def _check_staff_factor(user: User) -> None:
    if user.roles and not user.has_factor:
        message = Message(
            "Staff use an identity provider only together with a second factor. Log in with your password "
            "and set one up, or ask an administrator for a one-time password."
        )
        raise Forbidden("second_factor_required", message)


def check_may_bind(user: User, vouched: Vouched) -> None:
    """A number that nobody has checked gives way to the provider's. Any other must be the same."""
    _check_unbound(vouched)
    _check_staff_factor(user)
    is_settled = user.id_index and (user.is_verified or Displacement.objects.filter(user=user).exists())
    forms = vouched.id_forms
    if (is_settled and user.id_index not in forms) or user.bindings.exclude(id_index__in=forms):
        message = Message("The identity provider named another person than the one whose account this is.")
        raise Conflict("another_person", message)
    if vouched.credit_code and _keeps_no_number(user):
        raise Conflict("staff_account", Message("A staff account cannot be bound to a legal person."))


def _end_shared_access(user: User, vouched: Vouched) -> None:
    """Whoever knew the legal person's password could have set this account's own, or still be logged in."""
    passwords.replace(user, make_password(None))
    if user.roles:
        # Staff cannot log in without their second factor, so it is the shared login that goes.
        user.bindings.exclude(**vouched.search).delete()
    else:
        Factor.objects.filter(user=user).delete()
    emails.set_address(user, "")
    user.phone = vouched.phone
    user.save(update_fields=["phone"])
    log.record(user, "identity.made_personal", user)


def bind(*, actor: User, vouched: Vouched, password: str = "", otp: str = "", displace: bool = False) -> None:
    """Binding adds a way to log in, so an open session alone does not authorize it."""
    check_may_bind(actor, vouched)
    login.confirm(actor, password)
    login.check_code(actor, otp)
    with _claiming_number(vouched):
        user = _lock(actor)
        if user.stamp != actor.stamp:
            raise attempts.stale()
        check_may_bind(user, vouched)
        was_shared = user.through_firm
        _bind(user, vouched, displace=displace)
        emails.notify(
            user, Message("It can now be entered through %(provider)s.", provider=vouched.provider.title)
        )
        if was_shared and not user.through_firm:
            _end_shared_access(user, vouched)
    actor.password, actor.stamp = user.password, user.stamp


def recognize(*, vouched: Vouched, user: User) -> User:
    """A bound person is back. This is the first factor only: pass the result to `begin_session`."""
    with _claiming_number(vouched):
        user = _lock(user)
        if not user.is_active:
            raise Forbidden("account_disabled", Message("Your account is disabled. Ask an administrator."))
        _check_staff_factor(user)
        if vouched.credit_code and not (user.through_firm or user.has_factor):
            message = Message(
                "A legal person's login opens your own account only with a second factor. Log in as yourself."
            )
            raise Forbidden("second_factor_required", message)
        seen = {"provider_title": vouched.provider.title, "organization_name": vouched.organization_name}
        if not user.bindings.filter(**vouched.search).update(used_at=timezone.now(), **seen):
            raise attempts.stale()
        log.record(user, "identity.vouched_for", user, provider=vouched.provider.slug)
        _take_details(user, vouched)
    return user


def unbind(*, actor: User, binding: Binding, password: str = "") -> None:
    """The account stays verified."""
    if binding.user_id != actor.id:
        raise Forbidden("forbidden", Message("This binding is someone else's."))
    login.confirm(actor, password)
    with transaction.atomic():
        user = _lock(actor)
        others = user.bindings.exclude(id=binding.id).filter(issuer__in=providers.in_force().values("issuer"))
        if not (user.has_usable_password() or others.exists()):
            raise Conflict("last_way_in", Message("This is your only way to log in. Set a password first."))
        binding.delete()
        log.record(actor, "identity.unbound", actor, provider=binding.provider_title)
        emails.notify(
            user, Message("Its binding to %(provider)s has been removed.", provider=binding.provider_title)
        )
