from uuid import uuid4

from accounts.people.models import (
    HeldRole,
    Link,
    LoginFailures,
    PortalSession,
    ReservedName,
    Reset,
    RoleRequest,
    Standing,
    User,
)
from gateway.journal.rules import Rule, only_losses
from gateway.policies import Exempt, KeyedColumns, ReplayStep, Stage, Why, deleted_by_restore

_PASSWORD = (
    *("password", "wrapping", "earlier_passwords"),
    *("password_set_at", "password_lapses_at", "must_change_password"),
)


def author(user_id: str) -> User:
    """For a row that needs one. The first account stands in for one that the backup lacks."""
    return User.objects.filter(id=user_id).first() or User.objects.earliest("created_at")


POLICIES = [
    Rule(
        User,
        (*_PASSWORD, "is_active", "email", "standing", "through_firm"),
        apply=only_losses(standing=[Standing.REFUSED], through_firm=[True]),
    ),
    Rule(HeldRole, key=("user_id", "role"), deletions=True),
    ReplayStep(Stage.LOG_OUT, lambda _: User.objects.update(stamp=uuid4())),
    deleted_by_restore(PortalSession),
    deleted_by_restore(Link),
    KeyedColumns(User, ["id_index", "name_index"]),
    KeyedColumns(LoginFailures, ["username_index"]),
    KeyedColumns(Link, ["token_index"]),
    Exempt(User, HeldRole, erasure=Why.ACCOUNT, retention=Why.IN_USE, reconciliation=Why.NO_RESULT),
    Exempt(RoleRequest, Reset, replay=Why.APPROVAL, erasure=Why.ACCOUNT, retention=Why.RECORD),
    Exempt(LoginFailures, ReservedName, replay="Each only holds a name back for a while."),
    Exempt(LoginFailures, ReservedName, PortalSession, Link, erasure=Why.ACCOUNT, retention=Why.TIDIED),
    Exempt(
        RoleRequest, Reset, LoginFailures, ReservedName, PortalSession, Link, reconciliation=Why.NO_RESULT
    ),
]
