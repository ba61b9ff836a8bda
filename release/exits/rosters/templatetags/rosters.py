from typing import Any

from django import template

from accounts.approvals.actions import check_may_decide, latest
from accounts.people.models import User
from gateway.errors import passes, why_not
from release.access.grants.models import Grant
from release.access.listings.terms import check_shared
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import is_steward_of, may_see_schema
from release.exits.rosters.permissions import (
    check_may_read,
    check_names_people,
    check_not_outdated,
    visible_rosters,
)

register = template.Library()
LISTED = 5


@register.simple_tag
def rosters_of(user: User, dataset: Dataset) -> dict[str, Any] | None:
    shown = dataset.current_id and may_see_schema(user, dataset) and passes(check_names_people, dataset)
    if not (shown and passes(check_shared, dataset)):
        return None
    rosters = visible_rosters(user).filter(grant__dataset=dataset)[:LISTED]
    return {"rosters": rosters, "stop": why_not(check_not_outdated, dataset)}


@register.simple_tag
def roster_of(user: User, grant: Grant) -> dict[str, Any]:
    roster = grant.roster
    second = latest(roster)
    return {
        "second": second,
        "stop": why_not(check_not_outdated, roster.dataset),
        "may_decide": second and passes(check_may_decide, user, second),
        "may_read": passes(check_may_read, user, roster),
        "may_record": roster.approval_id and is_steward_of(user, roster.dataset),
    }
