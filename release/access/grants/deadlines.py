"""How long the department has to reply to an application."""

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from accounts.organizations.models import Organization
from accounts.organizations.permissions import roots_of
from gateway.errors import Conflict
from gateway.messages import Message
from release.access.grants.models import Grant, Step
from release.access.listings.models import SharingClass
from release.access.listings.terms import sharing_class


def start_clock(grant: Grant) -> None:
    """Once the application reaches the department."""
    if grant.submitted_on is None:
        grant.submitted_on = timezone.localdate()
        grant.save(update_fields=["submitted_on"])


def _is_for_a_department(grant: Grant) -> bool:
    bodies = [grant.partner.organization] if grant.partner else roots_of(grant.user) if grant.user else []
    return bool(grant.end_department) or any(body.kind == Organization.Kind.GOVERNMENT for body in bodies)


def reset_clock(grant: Grant) -> None:
    grant.sharing_class, grant.submitted_on = sharing_class(grant.resource), None
    # Unconditional sharing is for departments, not for the public.
    if grant.sharing_class == SharingClass.UNCONDITIONAL and not _is_for_a_department(grant):
        grant.sharing_class = SharingClass.CONDITIONAL
    unconditional = grant.sharing_class == SharingClass.UNCONDITIONAL
    grant.reply_days = settings.UNCONDITIONAL_REPLY_DAYS if unconditional else settings.CONDITIONAL_REPLY_DAYS


def check_can_extend(grant: Grant) -> None:
    if grant.sharing_class == SharingClass.UNCONDITIONAL or not settings.REPLY_EXTENSION_DAYS:
        raise Conflict("not_extendable", Message("The time to reply to this application cannot be extended."))
    if grant.steps.filter(kind=Step.Kind.EXTENDED).exists():
        raise Conflict("already_extended", Message("The time to reply is extended only once."))
    # Otherwise an extension would take a late reply off the overdue list.
    if grant.is_overdue:
        raise Conflict("overdue", Message("The time to reply has run out, so it cannot be extended."))


def overdue(grants: QuerySet[Grant]) -> list[Grant]:
    """The longest overdue first."""
    waiting = grants.filter(state=Grant.State.REQUESTED, submitted_on__lt=timezone.localdate())
    late = [grant for grant in waiting if grant.is_overdue]
    return sorted(late, key=lambda grant: (grant.due_on, grant.created_at))
