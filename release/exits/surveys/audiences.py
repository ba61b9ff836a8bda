"""How many people could respond. Those who plan a survey may not count a registry, so the figure is rough."""

from django.db.models import Q
from django.utils import timezone

from accounts.organizations.models import Organization
from accounts.organizations.permissions import live_memberships, with_units
from accounts.people.models import Standing, User
from release.data.registries.models import Credential, CredentialType
from release.privacy.local.planner import BATCH


def _roughly(count: int) -> int:
    """Upward: to one short of a batch, to 100, or to one significant digit."""
    if count < BATCH:
        return BATCH - 1
    step: int = 10 ** max(2, len(str(count)) - 1)
    return -(-count // step) * step


def most_respondents(organization: Organization | None, kind: CredentialType | None) -> int:
    """Of the verified people who have accounts today."""
    people = User.objects.filter(standing=Standing.VERIFIED, is_active=True, through_firm=False).exclude(
        id_index=""
    )
    if organization:
        units = with_units(Organization.objects.filter(id=organization.id))
        people = people.filter(id__in=live_memberships().filter(organization__in=units).values("user"))
    count = people.count()
    if kind:
        today = timezone.localdate()
        held = Credential.objects.filter(
            credential_type=kind, retired_by=None, valid_from__lte=today
        ).exclude(Q(valid_until__lt=today) | Q(revoked_on__lte=today))
        count = held.values("subject_index").distinct()[:count].count()
    return _roughly(count)
