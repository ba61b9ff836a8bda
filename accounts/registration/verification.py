"""Checking that a typed number is its typist's own. That opens a person's records, so it takes two."""

from dataclasses import replace

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind
from accounts.approvals.models import Approval
from accounts.people.models import Standing, User
from gateway import identifiers
from gateway.errors import Conflict
from gateway.keys import locks
from gateway.messages import Message
from gateway.roles import Role
from gateway.workflow import refusing_duplicates


def requests_of(user: User) -> QuerySet[Approval]:
    """Both steps of every attempt, oldest first."""
    return Approval.objects.filter(target_id=user.id, kind_name__in=IDENTITY.names)


def is_half_done(user: User) -> bool:
    return requests_of(user).filter(kind_name=CONFIRMATION.name, state=Approval.State.PENDING).exists()


def ask(user: User) -> None:
    """From the first step, whatever has been approved so far. The caller holds the lock on `user`."""
    approvals.submit(IDENTITY, user, requester=user, summary=user.username)


def withdraw(user: User) -> None:
    approvals.withdraw(user, IDENTITY)


def keep_past_facts(user: User) -> None:
    """Before the account changes, for requests that were stored without their facts."""
    for approval in requests_of(user).filter(kept_facts__isnull=True):
        approvals.keep_facts(approval, user)
        approval.save(update_fields=["kept_facts"])


def refusal_of(user: User) -> str:
    """Why the account stands refused, if it does."""
    latest = requests_of(user).last() if user.standing == Standing.REFUSED else None
    return latest.reason if latest and latest.state == Approval.State.REJECTED else ""


def verifiers_of(user: User) -> list[Approval]:
    """The decisions on which its verification rests."""
    latest = requests_of(user).last() if user.is_verified else None
    if latest is None or latest.state != Approval.State.APPROVED:
        return []
    return list(requests_of(user).filter(case=latest.case, state=Approval.State.APPROVED))


def ask_for_newcomer(*, user: User, **_: object) -> None:
    """At an imported account's first login, so that those nobody uses do not fill the queue."""
    if user.standing != Standing.UNVERIFIED or not user.id_number:
        return
    User.objects.select_for_update().get(id=user.id)  # Two first logins at once ask once.
    if not requests_of(user).exists():
        ask(user)


def _taken() -> Conflict:
    message = Message("Another account has already been verified with this ID number.")
    return Conflict("already_verified", message)


def _check_number_free(user: User) -> None:
    forms = locks.sole_forms(identifiers.RESIDENT_ID, user.id_number)
    holders = User.objects.filter(standing=Standing.VERIFIED, id_index__in=forms)
    if holders.exclude(id_index="").exclude(id=user.id).exists():
        raise _taken()


def _verify(actor: User, user: User) -> None:
    _check_number_free(user)
    user.standing = Standing.VERIFIED
    with refusing_duplicates(_taken()):
        user.save(update_fields=["standing"])


def _refuse(actor: User, user: User, reason: str) -> None:
    user.standing = Standing.REFUSED
    user.save(update_fields=["standing"])


def _facts(user: User) -> Facts:
    return [(_("Full name"), user.name), (_("ID number"), user.id_number), (_("Phone"), user.phone)]


IDENTITY = Kind(
    name="identity",
    title=_("Verify a person"),
    advice=_(
        "Anyone can type a number. Approve only after checking this person's identity document. "
        "A security administrator then confirms it."
    ),
    role=Role.ADMIN,
    model=User,
    facts=_facts,
    keeps_facts=True,
    approve=lambda actor, user: _check_number_free(user),
    reject=_refuse,
)
CONFIRMATION = replace(
    IDENTITY,
    follows=IDENTITY,
    name="identity_confirmation",
    title=_("Confirm a person's verification"),
    advice=_(
        "Check the identity document yourself. Whoever holds this account will then see the records held "
        "under this number."
    ),
    role=Role.SECURITY,
    approve=_verify,
)
