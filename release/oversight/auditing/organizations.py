"""What an organization did through systems. Those entries name the system, or its end department."""

from contextlib import suppress
from uuid import UUID

from django.db.models import Q

from accounts.organizations.models import LEVELS, Organization
from accounts.partners.models import Partner


def through_systems(text: str) -> Q:
    """`text` is an organization's id, or part of its name."""
    column, value = "name__icontains", text
    with suppress(ValueError):
        column, value = "id", str(UUID(text))
    named = Q()
    for depth in range(LEVELS):
        named |= Q(**{"parent__" * depth + column: value})
    organizations = Organization.objects.filter(named)
    partners = Partner.objects.filter(organization__in=organizations).only("id")
    codes = organizations.exclude(credit_code="").values("credit_code")
    return Q(actor_id__in=[partner.actor_id for partner in partners]) | Q(end_department__in=codes)
