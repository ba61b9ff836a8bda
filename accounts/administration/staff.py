"""What administrators do to accounts. No one of them can give a role alone."""

import uuid

from django.db import transaction
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.kinds import Facts, Kind
from accounts.approvals.models import Approval
from accounts.people import passwords
from accounts.people.login import clear_failures
from accounts.people.models import HeldRole, RoleRequest, Standing, User
from accounts.registration.actions import new_user, save_new
from gateway.audit import log
from gateway.errors import Conflict
from gateway.messages import Message
from gateway.roles import ADMINISTRATORS, Role, check_other, require_role
from gateway.web import rates
from gateway.workflow import refusing_duplicates

UNLOCKS_A_DAY = 3


def _new_member_of_staff(username: str, name: str) -> tuple[User, str]:
    user = new_user(username=username, name=name)
    password = passwords.one_time()
    user.set_password(password)
    user.must_change_password = True
    return user, password


def create_first_accounts(roles: tuple[Role, ...] = ADMINISTRATORS) -> dict[str, str]:
    """Each is named after its role. Returns their one-time passwords by username."""
    founders = {role: _new_member_of_staff(role.value, role.value) for role in roles}
    with transaction.atomic():
        for role, (user, _password) in founders.items():
            user.standing = Standing.VERIFIED
            save_new(user)
            HeldRole.objects.create(user=user, role=role)
            log.record(None, "user.founded", user, role=role)
    return {user.username: password for user, password in founders.values()}


def create_staff(*, actor: User, username: str, name: str, role: str) -> tuple[User, str]:
    """Returns the one-time password too. The role, and the verification, wait for a second person."""
    require_role(actor, Role.ADMIN)
    user, password = _new_member_of_staff(username, name)
    with transaction.atomic():
        save_new(user)
        log.record(actor, "user.created", user)
        propose_role(actor=actor, user=user, role=role)
    return user, password


def _check_compatible(user: User, role: str) -> None:
    if role in user.roles or (role in ADMINISTRATORS and not user.roles.isdisjoint(ADMINISTRATORS)):
        raise _clash()


def _clash() -> Conflict:
    message = Message(
        "This account already holds the role, or another of system administrator, security administrator "
        "and auditor, who must be three people."
    )
    return Conflict("role_conflict", message, field="role")


def _check_eligible(user: User) -> None:
    """An account with no ID number opens nobody's records, and the two who give it a role vouch for it."""
    if user.id_number and not user.is_verified:
        raise Conflict("not_verified", Message("Verify this person before giving them a role."), field="role")
    if user.through_firm:
        message = Message(
            "Only a legal person's shared login has verified this account, so it holds no role."
        )
        raise Conflict("shared_account", message, field="role")


@transaction.atomic
def propose_role(*, actor: User, user: User, role: str) -> None:
    require_role(actor, Role.ADMIN)
    check_other(actor, user)
    _check_eligible(user)
    _check_compatible(user, role)
    proposal = RoleRequest.objects.create(user=user, role=role)
    approvals.submit(ROLE, proposal, requester=actor, beneficiary=user, summary=f"{user.username} · {role}")


def _check_not_last(user: User, roles: frozenset[str]) -> None:
    for role in roles.intersection(ADMINISTRATORS):
        holders = HeldRole.objects.select_for_update().filter(role=role).order_by("id")
        holder_ids = [held.user_id for held in holders]
        if not User.objects.filter(id__in=holder_ids, is_active=True).exclude(id=user.id).exists():
            raise Conflict(
                "last_administrator",
                Message("This is the last account with the role %(role)s.", role=Role(role).label),
            )


@transaction.atomic
def remove_role(*, actor: User, user: User, role: str) -> None:
    require_role(actor, Role.SECURITY)
    _check_not_last(user, user.roles & {role})
    user.held_roles.filter(role=role).delete()
    log.record(actor, "user.role_removed", user, role=role)


@transaction.atomic
def set_active(*, actor: User, user: User, active: bool) -> None:
    require_role(actor, Role.ADMIN, Role.SECURITY)
    check_other(actor, user)
    if active and hasattr(user, "displacement"):
        # It has lost its verification, but not the memberships and grants that came with it.
        require_role(actor, Role.SECURITY)
    if not active:
        _check_not_last(user, user.roles)
        user.stamp = uuid.uuid4()
    user.is_active = active
    # Writing back a stamp read earlier would revive the tokens that a password change has just ended.
    user.save(update_fields=["is_active"] if active else ["is_active", "stamp"])
    log.record(actor, "user.enabled" if active else "user.disabled", user)


@transaction.atomic
def unlock(*, actor: User, user: User) -> None:
    require_role(actor, Role.ADMIN, Role.SECURITY)
    # Otherwise whoever found an administrator's open session could guess its password without end.
    check_other(actor, user)
    # And an administrator could do so to anyone else's.
    too_many = Message("This account has been unlocked too often today. Wait for its lock to end.")
    rates.take(user.actor_id, rates.Limit(UNLOCKS_A_DAY, rates.DAY, "too_many_unlocks", too_many))
    clear_failures(user)
    log.record(actor, "user.unlocked", user)


def _grant_role(actor: User, proposal: RoleRequest) -> None:
    user = User.objects.select_for_update(no_key=True).get(id=proposal.user_id)
    _check_eligible(user)
    if not user.is_verified:
        user.standing = Standing.VERIFIED
        user.save(update_fields=["standing"])
    with refusing_duplicates(_clash()):
        HeldRole.objects.create(user=proposal.user, role=proposal.role)
    log.record(actor, "user.role_granted", proposal.user, role=proposal.role)


def _facts(proposal: RoleRequest) -> Facts:
    user = proposal.user
    not_taken_over = _(
        "Not replaced yet, so the administrator who was shown it can enter this account. "
        "Have its owner log in before you agree."
    )
    return [
        (_("Username"), user.username),
        (_("Full name"), user.name),
        (_("New role"), proposal.get_role_display()),
        (_("Present roles"), ", ".join(user.role_titles)),
        (_("One-time password"), user.must_change_password and not_taken_over),
    ]


def _headline(approval: Approval) -> str:
    username, _dot, role = approval.summary.partition(" · ")
    return f"{username} · {Role(role).label}"


ROLE = Kind(
    name="role",
    title=_("Grant a staff role"),
    advice=_("Check that this account belongs to one real member of staff, who has no other."),
    role=Role.SECURITY,
    model=RoleRequest,
    facts=_facts,
    keeps_facts=True,
    headline=_headline,
    approve=_grant_role,
)
