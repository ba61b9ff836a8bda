"""Changing one's own name, ID number and phone. What was verified changes only as it was verified: by two."""

from dataclasses import replace

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind
from accounts.approvals.models import Approval
from accounts.people import emails, login, names
from accounts.people.models import Standing, User
from accounts.registration import verification
from accounts.registration.actions import checked_id_number, checked_phone, set_id_number
from gateway.audit import log
from gateway.errors import Conflict
from gateway.messages import Message
from gateway.roles import Role
from gateway.web import rates

REQUESTS_A_DAY = 5

# Sent with the locked `user`, once an account that is not verified has asked again.
corrected = Signal()


def check_can_change_name(user: User) -> None:
    if user.bindings.exists() and user.id_number:
        message = Message(
            "Your name comes from the identity provider. Change it there, and log in through it."
        )
        raise Conflict("name_from_provider", message, field="name")
    proposals = user.rolerequest_set.values("id")
    if Approval.objects.filter(target_id__in=proposals, state=Approval.State.PENDING).exists():
        message = Message("A role is being decided for this account. Wait for that decision.")
        raise Conflict("role_pending", message, field="name")


def check_can_change_number(user: User) -> None:
    """What an account gained under one person's number must not pass to another."""
    if user.is_verified or hasattr(user, "displacement"):
        message = Message("An ID number cannot be changed once it has been verified.")
        raise Conflict("number_settled", message, field="id_number")
    check_can_change_name(user)


def name_requests(user: User) -> QuerySet[Approval]:
    return Approval.objects.filter(target_id=user.id, kind_name__in=[kind.name for kind in KINDS])


def awaited_name(user: User) -> str:
    return user.proposed_name if name_requests(user).filter(state=Approval.State.PENDING).exists() else ""


def withdraw_name(user: User) -> None:
    for kind in KINDS:
        approvals.withdraw(user, kind)


def _ration(user: User) -> None:
    message = Message("You have asked too often today. Try again tomorrow.")
    rates.take(user.actor_id, rates.Limit(REQUESTS_A_DAY, rates.DAY, "too_many_corrections", message))


def _ask_to_rename(user: User, name: str) -> None:
    if name == (awaited_name(user) or user.name):
        return
    withdraw_name(user)
    if name == user.name:
        log.record(user, "approval.withdrawn", user, kind=NAME.name)
        return
    check_can_change_name(user)
    _ration(user)
    user.proposed_name = name
    user.save(update_fields=["proposed_name"])
    # Staff are known to whoever grants their roles. The auditor stands in where that is their own account.
    kind = OFFICERS_NAME if Role.SECURITY in user.roles else NAME_CONFIRMATION if user.roles else NAME
    approvals.submit(kind, user, requester=user, summary=user.username)
    log.record(user, "user.name_proposed", user)


def _correct(user: User, name: str, id_number: str) -> None:
    if id_number != user.id_number:
        check_can_change_number(user)
    elif name != user.name:
        check_can_change_name(user)
    elif user.standing != Standing.REFUSED:
        return
    _ration(user)
    verification.keep_past_facts(user)
    names.set_name(user, name)
    if id_number:
        set_id_number(user, id_number)
    user.standing = Standing.UNVERIFIED
    user.save(update_fields=[*names.FIELDS, "id_number", "id_index", "standing"])
    log.record(user, "user.corrected", user)
    if user.id_number:
        verification.ask(user)
        corrected.send(sender=None, user=user)


def change(
    *, actor: User, password: str = "", name: str = "", id_number: str = "", phone: str | None = None
) -> None:
    """What is left out stays. Someone who was refused asks again by sending their name or number."""
    login.confirm(actor, password)
    with transaction.atomic():
        user = User.objects.select_for_update(no_key=True).get(id=actor.id)
        number = checked_id_number(id_number) if id_number else user.id_number
        if not user.is_verified and (name or id_number):
            _correct(user, name or user.name, number)
        elif number != user.id_number:
            check_can_change_number(user)
        elif name:
            _ask_to_rename(user, name)
        if phone is not None and (phone := checked_phone(phone)) != user.phone:
            user.phone = phone
            user.save(update_fields=["phone"])
            log.record(user, "user.phone_changed", user)
            # Administrators phone this number before a reset.
            emails.notify(user, Message("Its phone number has been changed."))
    actor.refresh_from_db()


def _rename(actor: User, user: User) -> None:
    if not user.is_verified or (user.id_number and user.bindings.exists()):
        raise Conflict(
            "account_changed", Message("The account's verification has changed since. Reject this.")
        )
    names.set_name(user, user.proposed_name)
    user.proposed_name = None
    user.save(update_fields=[*names.FIELDS, "proposed_name"])
    log.record(actor, "user.renamed", user)
    emails.notify(user, Message("Its full name has been changed."))


def _facts(user: User) -> Facts:
    return [
        (_("Present name"), user.name),
        (_("New name"), user.proposed_name),
        (_("ID number"), user.id_number),
        (_("Present roles"), ", ".join(user.role_titles)),
    ]


NAME = Kind(
    name="name_change",
    title=_("Change a person's name"),
    advice=_("Approve only after checking an identity document that bears the new name."),
    role=Role.ADMIN,
    model=User,
    facts=_facts,
    keeps_facts=True,
)
NAME_CONFIRMATION = replace(
    NAME,
    follows=NAME,
    name="name_confirmation",
    title=_("Confirm a change of name"),
    role=Role.SECURITY,
    approve=_rename,
)
OFFICERS_NAME = replace(NAME_CONFIRMATION, follows=None, name="officer_name_confirmation", role=Role.AUDITOR)
KINDS = (NAME, NAME_CONFIRMATION, OFFICERS_NAME)
