"""Applications that need someone's attention, on the home page."""

from typing import Any

from accounts.home.sections import Section
from accounts.people.models import User
from gateway.roles import Role
from release.access.grants import deadlines
from release.access.grants.models import Grant
from release.access.grants.permissions import applied_for_by, visible_grants

SHOWN = 5


def _overdue(user: User) -> dict[str, Any] | None:
    late = deadlines.overdue(visible_grants(user)) if Role.APPROVER in user.roles else []
    return {"grants": late[:SHOWN], "count": len(late)} if late else None


def _returned(user: User) -> dict[str, Any] | None:
    returned = visible_grants(user).filter(applied_for_by(user), state=Grant.State.RETURNED)[:SHOWN]
    return {"grants": returned} if returned else None


SECTIONS = (
    Section(17, "grants/overdue_section.html", _overdue),
    Section(18, "grants/returned_section.html", _returned),
)
