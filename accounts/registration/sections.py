"""How a person's verification stands, on the home page."""

from typing import Any

from accounts.approvals.models import Approval
from accounts.organizations.models import ANCESTORS, Membership
from accounts.people.models import Standing, User
from accounts.registration import personal_details, verification
from gateway.errors import passes


def identity_section(user: User) -> dict[str, Any] | None:
    """Shows the present state only: a refusal is dropped once a later request replaces it."""
    if not (user.id_number or passes(personal_details.check_can_change_number, user)):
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
