from datetime import date
from typing import Any

import numpy as np
from django import template

from accounts.approvals.models import Approval
from accounts.people.models import User
from gateway.errors import why_not
from release.data.datasets.models import Dataset, Version
from release.data.datasets.permissions import is_steward_of
from release.exits.exact.models import Declaration
from release.exits.exact.permissions import access_to, visible_declarations

register = template.Library()


@register.simple_tag
def exact_sharing(user: User, dataset: Dataset) -> dict[str, Any]:
    latest = visible_declarations(user).filter(version__dataset=dataset).first()
    status = latest.status if latest else ""
    may_declare = is_steward_of(user, dataset) and dataset.current_id and not dataset.is_view
    return {
        "declaration": latest,
        "in_force": status == Declaration.State.ACTIVE,
        "refusal": why_not(access_to, user, dataset) if status == Declaration.State.ACTIVE else None,
        "may_declare": may_declare and status not in Declaration.OPEN,
    }


@register.filter
def rejection(version: Version) -> Approval | None:
    return Approval.objects.filter(target_id=version.id, state=Approval.State.REJECTED).first()


@register.filter
def in_full(value: Any) -> str:
    """A cell with every digit that it has."""
    if isinstance(value, float):
        return np.format_float_positional(value, trim="-")
    return value.isoformat() if isinstance(value, date) else "—" if value is None else str(value)


@register.filter
def cells(row: dict[str, Any]) -> list[Any]:
    """In a template, `row.values` would find a column of that name."""
    return list(row.values())
