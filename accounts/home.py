"""The home page: one section for each thing that concerns the user, from whichever package knows of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from accounts.approvals import actions as approvals
from accounts.approvals.models import Approval
from accounts.organizations.models import ANCESTORS, Membership, OrgRole
from accounts.organizations.permissions import organizations_of
from accounts.partners.models import Partner
from accounts.people import particulars, verification
from accounts.people.models import Standing, User
from accounts.requests import UserRequest
from gateway.audit import actions as audit
from gateway.errors import passes
from gateway.roles import Role
from gateway.web.access import LOGGED_IN, admit


@dataclass(frozen=True)
class Section:
    """`context` returns None for a user whom the section does not concern."""

    position: int
    template: str
    context: Callable[[User], dict[str, Any] | None]


_sections: list[Section] = []


def register(*sections: Section) -> None:
    _sections.extend(sections)
    _sections.sort(key=lambda section: section.position)


@admit(LOGGED_IN)
def home(request: UserRequest) -> HttpResponse:
    shown = [
        {"template": section.template, "data": data}
        for section in _sections
        if (data := section.context(request.user)) is not None
    ]
    return render(request, "accounts/home.html", {"sections": shown})


def _awaiting(user: User) -> dict[str, Any] | None:
    awaiting = approvals.awaiting(user)
    count = awaiting.count()
    if not count and user.roles.isdisjoint([Role.ADMIN, Role.SECURITY, Role.APPROVER]):
        return None
    return {"awaiting": awaiting[:8], "count": count}


def _identity(user: User) -> dict[str, Any] | None:
    """Only how things stand: a refusal goes once it has been overtaken."""
    if not (user.id_number or passes(particulars.check_can_change_number, user)):
        return None
    shown = []
    held = list(user.memberships.select_related(f"organization__{ANCESTORS}").order_by("created_at"))
    for place, membership in enumerate(held, 1):
        code = membership.organization.credit_code
        if membership.standing != Standing.REFUSED:
            shown += [] if membership.standing == Membership.State.ENDED else [(membership, "")]
        elif all(later.organization.root.credit_code != code for later in held[place:]):
            refusal = Approval.objects.filter(target_id=membership.id, state=Approval.State.REJECTED).last()
            shown.append((membership, refusal.reason if refusal else ""))
    return {
        "memberships": shown,
        "refusal": verification.refusal_of(user),
        "half_done": verification.is_half_done(user),
        "id_ending": user.id_number[-4:],
    }


def _own_partners(user: User) -> dict[str, Any] | None:
    managed = organizations_of(user, OrgRole.ADMIN)
    if not (organizations := list(organizations_of(user).filter(id__in=managed))):
        return None
    partners = Partner.objects.filter(organization__in=managed).select_related("organization")
    return {"organizations": organizations, "partners": partners}


def _log_digest(user: User) -> dict[str, Any] | None:
    return audit.digest(actor=user) if Role.AUDITOR in user.roles else None


register(
    Section(20, "approvals/awaiting_section.html", _awaiting),
    Section(25, "audit/digest_section.html", _log_digest),
    Section(30, "people/identity_section.html", _identity),
    Section(70, "partners/own_section.html", _own_partners),
)
