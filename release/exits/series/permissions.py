from django.db.models import Q, QuerySet

from accounts.membership.actions import represented_by
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.roles import Role
from release.access.grants.permissions import in_force
from release.exits.publications.models import State
from release.exits.series.models import Series


def visible_series(actor: User | Partner) -> QuerySet[Series]:
    """One's own, and those with a published edition from a dataset that one has a grant on."""
    series = Series.objects.select_related("dataset", "user", "partner")
    if actor.roles & {Role.APPROVER, Role.AUDITOR}:
        return series
    published = Series.objects.filter(
        editions__state=State.PUBLISHED, dataset__in=in_force(actor).values("dataset")
    )
    visible = Q(**Series.by(actor)) | Q(id__in=published.values("id"))
    if isinstance(actor, User):
        visible |= Q(partner__organization__in=represented_by(actor))
    return series.filter(visible | Q(dataset__steward=actor) if Role.STEWARD in actor.roles else visible)
