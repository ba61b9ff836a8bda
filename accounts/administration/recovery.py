"""The way back in when too few administrators can log in to reset one another.

It gives no role and makes no account, so the three stay three accounts. It cannot be done quietly.
"""

from datetime import timedelta
from typing import Any

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.administration import resets
from accounts.approvals import actions as approvals
from accounts.home.sections import Section
from accounts.people import passwords
from accounts.people.login import fold_username
from accounts.people.models import HeldRole, User
from gateway import mail
from gateway.audit import log
from gateway.audit.models import Event
from gateway.errors import Conflict, NotFound
from gateway.messages import Message
from gateway.roles import ADMINISTRATORS

ACTION = "user.recovered"
SHOWN_FOR = timedelta(days=30)


def administrators() -> QuerySet[User]:
    return User.objects.filter(held_roles__role__in=ADMINISTRATORS, is_active=True).order_by("username")


def recent() -> QuerySet[Event]:
    return Event.objects.filter(action=ACTION, at__gte=timezone.now() - SHOWN_FOR).order_by("-at")


def _find(username: str) -> User:
    if user := administrators().filter(username=fold_username(username)).first():
        return user
    message = Message(
        "Only an enabled administrator's account can be recovered: %(names)s. "
        "Two administrators reset any other in the portal.",
        names=", ".join(administrators().values_list("username", flat=True)),
    )
    raise NotFound("not_an_administrator", message)


def _check_first(user: User) -> None:
    if earlier := recent().exclude(target=log.name_of(user)).first():
        message = Message(
            "%(username)s was recovered lately, and whoever holds two such accounts can act alone. "
            "If two administrators can log in, they should reset this one. If not, add --another.",
            username=earlier.detail["username"],
        )
        raise Conflict("recovered_lately", message)


def recover(*, username: str, reason: str, operator: str, keep_factor: bool, another: bool) -> str:
    """Returns a one-time password."""
    approvals.check_reason(reason)
    log.check_no_id_number(reason, field="reason")
    one_time = passwords.one_time()
    hashed = make_password(one_time)
    with transaction.atomic():
        # Recoveries take turns, so that two at once cannot both be the first.
        list(HeldRole.objects.select_for_update().filter(role__in=ADMINISTRATORS).order_by("id"))
        user = _find(username)
        if not another:
            _check_first(user)
        facts: dict[str, Any] = {"username": user.username, "operator": operator, "reason": reason}
        letter = Message(
            "The account %(username)s was recovered at the server by %(operator)s. Reason: %(reason)s\n\n"
            "Check with its owner that they asked for this and hold the new password.",
            **facts,
        )
        for administrator in administrators():
            mail.send(administrator, _("Shuzha: an administrator's account was recovered"), letter)
        resets.restore_access(user, password=hashed, clears_factor=not keep_factor)
        log.record(None, ACTION, user, factor=not keep_factor, another=another, **facts)
    return one_time


def _notice(user: User) -> dict[str, Any] | None:
    events = [] if user.roles.isdisjoint(ADMINISTRATORS) else list(recent())
    return {"recoveries": events} if events else None


SECTION = Section(1, "administration/recovered_section.html", _notice)
