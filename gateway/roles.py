"""Staff roles, and the little that the lowest layer knows about whoever acts."""

from typing import Protocol

from django.db import models
from django.utils.translation import gettext_lazy as _

from gateway.errors import Forbidden
from gateway.messages import Message


class Role(models.TextChoices):
    ADMIN = "admin", _("System administrator")
    SECURITY = "security", _("Security administrator")
    AUDITOR = "auditor", _("Auditor")
    STEWARD = "steward", _("Data steward")
    APPROVER = "approver", _("Approver")


class Actor(Protocol):
    """A user or a partner system."""

    @property
    def actor_id(self) -> str: ...

    @property
    def actor_name(self) -> str: ...

    @property
    def roles(self) -> frozenset[str]: ...


def require_role(actor: Actor, *roles: str) -> None:
    if actor.roles.isdisjoint(roles):
        needed = " / ".join(str(Role(role).label) for role in roles)
        raise Forbidden("role_required", Message("This needs the role: %(roles)s.", roles=needed))


ADMINISTRATORS = (Role.ADMIN, Role.SECURITY, Role.AUDITOR)


def check_other(actor: Actor, user: Actor) -> None:
    if actor == user:
        raise Forbidden("own_account", Message("You cannot do this to your own account."))
