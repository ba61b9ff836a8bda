"""The list of accounts. It is paged by name and never counted, so that a million cost no more than ten."""

from dataclasses import dataclass

from django.db import connection
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.approvals.kinds import Facts
from accounts.organizations.permissions import organizations_of
from accounts.people import names
from accounts.people.login import fold_username
from accounts.people.models import HeldRole, User
from accounts.registration import verification
from gateway.audit import log
from gateway.roles import Role, require_role


@dataclass(frozen=True)
class AccountPage:
    """`before` and `after` ask for the neighbouring pages, and are blank where there is none."""

    users: list[User]
    before: str
    after: str
    # Those found by their full name, which the reader therefore knows.
    named: tuple[User, ...] = ()


def _matching(text: str, staff: bool) -> QuerySet[User]:
    users = User.objects.prefetch_related("held_roles")
    if prefix := fold_username(text):
        begins = Q(username__startswith=prefix, username__gte=prefix)
        if connection.vendor == "sqlite":  # SQLite's LIKE uses no index.
            begins &= Q(username__lt=f"{prefix}~")
        users = users.filter(begins | names.called(text))
    return users.filter(id__in=HeldRole.objects.values("user")) if staff else users


def stretch(
    *, actor: User, size: int, q: str = "", staff: bool = False, after: str = "", before: str = ""
) -> AccountPage:
    users = _matching(q, staff)
    if before:
        found = list(users.filter(username__lt=before).order_by("-username")[: size + 1])
        shown, earlier, later = found[:size][::-1], len(found) > size, True
    else:
        found = list((users.filter(username__gt=after) if after else users).order_by("username")[: size + 1])
        shown, earlier, later = found[:size], bool(after), len(found) > size
    if not shown:
        return AccountPage([], "", "")
    named = tuple(user for user in shown if q and names.fold(user.name) == names.fold(q))
    if named:
        log.record(actor, "user.found_by_name", count=len(named))
    return AccountPage(
        shown, shown[0].username if earlier else "", shown[-1].username if later else "", named
    )


def read(*, actor: User, user: User) -> Facts:
    """Whose account it is, to compare with the person who asks for it. Logged, as it names them."""
    require_role(actor, Role.ADMIN, Role.SECURITY)
    log.record(actor, "user.read", user)
    verifiers = [binding.provider_title for binding in user.bindings.all()] or [
        approval.decider_name for approval in verification.verifiers_of(user)
    ]
    facts = [
        (_("Full name"), user.name),
        (_("ID number"), user.masked_number),
        (_("Phone"), user.phone),
        (_("Email address"), user.email),
        (_("Verified by"), ", ".join(verifiers)),
        (_("Organizations"), ", ".join(place.full_name for place in organizations_of(user))),
    ]
    return [(label, value) for label, value in facts if value]
