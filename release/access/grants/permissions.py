from collections.abc import Callable
from copy import copy
from datetime import date
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.approvals import actions as approvals
from accounts.approvals.models import Approval
from accounts.approvals.states import too_late
from accounts.organizations.models import ANCESTORS, Organization, OrgRole
from accounts.organizations.permissions import organizations_of, roles_in
from accounts.partner_admin import actions as partners
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.errors import Forbidden
from gateway.messages import Message
from gateway.prepared import Prepared
from gateway.roles import Role, require_role
from gateway.workflow import require
from release.access.grants.models import Grant, Held, SharingMethod, holder_stopped
from release.access.listings.terms import check_shared
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import check_not_list, is_steward_of
from release.ledger.models import Budget
from release.privacy.accounting import Spend

OVERSEERS = (Role.APPROVER, Role.AUDITOR, Role.SECURITY)
_APPROVED = (Grant.State.ACTIVE, Grant.State.SUSPENDED)


def may_use_grants(holder: User | Partner) -> bool:
    """An end department's grants work only while its relay is a confirmed platform."""
    return not (isinstance(holder, Partner) and holder.end_department and not holder.is_platform)


def in_force_on(day: date) -> QuerySet[Grant]:
    started = Q(starts_on=None) | Q(starts_on__lte=day)
    return Grant.objects.filter(started, state=Grant.State.ACTIVE, expires_on__gte=day)


def _open_to(holder: User | Partner) -> Q:
    """Their own, and what the organization that a person acts for was granted for use by people."""
    own = Q(**Grant.by(holder))
    if not (isinstance(holder, User) and (place := holder.acting_for)):
        return own
    theirs = Q(partner__organization__in=place.lineage, end_department="")
    theirs |= Q(partner__isnull=False, end_department=place.root.credit_code)
    theirs &= Q(sharing_method__in=[SharingMethod.PORTAL, SharingMethod.FILES])
    # A roster names people, so it is not for every member.
    rosters = [Grant.Kind.ROSTER] if OrgRole.AGENT in roles_in(holder, place) else []
    theirs &= Q(kind__in=[Grant.Kind.SHARE, *rosters])
    return own | theirs


def in_force(holder: User | Partner) -> QuerySet[Grant]:
    """Those that end soonest first, so that they are used up first.

    The caller checks the listing, and a roster's second approval, so as to say which is in the way.
    """
    return _in_force(timezone.localdate(), _open_to(holder))


def _in_force(day: date, whose: Q) -> QuerySet[Grant]:
    return in_force_on(day).filter(whose, ~holder_stopped()).order_by("expires_on", "created_at")


def _shares(day: date, dataset_id: UUID, whose: Q) -> QuerySet[Grant]:
    return _in_force(day, whose).filter(dataset=dataset_id, kind=Grant.Kind.SHARE).select_related("budget")


_shares_of_user = Prepared(
    Grant, lambda day, dataset, user: _shares(day, dataset, Q(user=user)), related=["budget"]
)
_shares_of_partner = Prepared(
    Grant,
    lambda day, dataset, partner, end: _shares(day, dataset, Q(partner=partner, end_department=end)),
    related=["budget"],
)


def _shares_of(holder: User | Partner, dataset: Dataset) -> list[Grant]:
    """Every question asks for them."""
    today = timezone.localdate()
    if isinstance(holder, Partner):
        return _shares_of_partner(today, dataset.id, holder.id, holder.end_department)
    if holder.acting_for is None:
        return _shares_of_user(today, dataset.id, holder.id)
    return list(_shares(today, dataset.id, _open_to(holder)))


def _acting(user: User, place: Organization | None) -> User:
    member = copy(user)
    member.acting_for = place
    return member


def applicant(asked: Held, grant: Grant | None = None) -> User | Partner:
    """Who made a request, acting for the organization that it was made for while they still belong to it."""
    holder = asked.holder
    if not isinstance(holder, User):
        return holder
    places = list(organizations_of(holder).select_related(ANCESTORS))
    # An edition has no request of its own to say which that is, but it has the `grant` that it draws on.
    if grant and grant.partner_id:
        members = (_acting(holder, place) for place in places)
        granted = (each for each in members if Grant.objects.filter(_open_to(each), id=grant.id).exists())
        return next(granted, _acting(holder, None))
    first = Approval.objects.filter(target_id=asked.pk).select_related(f"organization__{ANCESTORS}").first()
    named = first.organization if first else None
    return _acting(holder, named if any(named in place.lineage for place in places) else None)


def grants_on(holder: User | Partner, dataset: Dataset) -> list[Grant]:
    """All that could be drawn on, or none for the steward, who needs none. Refuses anyone else without."""
    check_not_list(dataset)
    if is_steward_of(holder, dataset):
        return []
    check_shared(dataset)
    if not (grants := _shares_of(holder, dataset)):
        raise Forbidden("no_grant", _why_none(holder, dataset))
    return grants


def authority_over(
    holder: User | Partner,
    dataset: Dataset,
    spend: Spend | None = None,
    *,
    fits: Callable[[Grant], bool] = lambda grant: True,
) -> Grant | None:
    """The grant to draw on, or None for the steward, who needs none.

    One that `fits` is preferred, and then one that covers `spend`. The caller refuses if it does neither.
    """
    grants = grants_on(holder, dataset)
    covering = [grant for grant in grants if spend and grant.budget and grant.budget.covers(spend)]
    return max(grants, key=lambda grant: (fits(grant), grant in covering), default=None)


def _why_none(holder: User | Partner, dataset: Dataset) -> Message:
    held = Grant.objects.filter(_open_to(holder), dataset=dataset, kind=Grant.Kind.SHARE)
    statuses = {grant.status for grant in held}
    if Grant.State.SUSPENDED in statuses:
        return Message("Your grant on this dataset is suspended. The grant says why.")
    if "scheduled" in statuses:
        return Message("Your grant on this dataset has not started yet.")
    if isinstance(holder, User):
        for place in organizations_of(holder).select_related(ANCESTORS):
            if in_force(_acting(holder, place)).filter(dataset=dataset, kind=Grant.Kind.SHARE).exists():
                return Message(
                    "%(name)s has a grant on this dataset. To use it, choose to act for that organization.",
                    name=place.full_name,
                )
    return Message("This needs a grant in force on the dataset. Apply for one.")


def budgets_for(dataset: Dataset, grant: Grant | None) -> list[Budget]:
    """All that a charge under this grant is taken from."""
    return [*dataset.budgets, *([grant.budget] if grant and grant.budget else [])]


def applied_for_by(actor: User | Partner) -> Q:
    """Held by the actor or by a system that they look after."""
    held = Q(**Grant.by(actor))
    return held | Q(partner__in=partners.managed_by(actor)) if isinstance(actor, User) else held


def _own(actor: User | Partner) -> Q:
    """Those, and any on a dataset of theirs."""
    return applied_for_by(actor) | (Q(dataset__steward=actor) if Role.STEWARD in actor.roles else Q())


def visible_grants(actor: User | Partner) -> QuerySet[Grant]:
    grants = Grant.objects.select_related("user", "partner", "credential_type", "dataset", "budget")
    if actor.roles.intersection(OVERSEERS):
        return grants
    return grants.filter(_own(actor) | (_open_to(actor) & Q(state__in=_APPROVED)))


def check_may_end(actor: User | Partner, grant: Grant) -> None:
    overseer = actor.roles & {Role.APPROVER, Role.SECURITY}
    if not overseer and not Grant.objects.filter(_own(actor), id=grant.id).exists():
        raise Forbidden("forbidden", Message("This grant is not yours to end."))


def check_may_amend(actor: User | Partner, grant: Grant) -> None:
    if not Grant.objects.filter(applied_for_by(actor), id=grant.id).exists():
        raise Forbidden("forbidden", Message("Only the applicant may do this."))


def check_may_number(actor: User | Partner, grant: Grant) -> None:
    if Role.APPROVER not in actor.roles:
        check_may_amend(actor, grant)


def check_may_extend(actor: User, approval: Approval) -> None:
    """The time to reply is the department's, so its approvers extend it, at any of its levels."""
    require_role(actor, Role.APPROVER)
    approvals.check_not_own(actor, approval)
    require(approval.state == Approval.State.PENDING and approval.level.in_department, too_late(approval))


def check_may_suspend(actor: User | Partner, grant: Grant) -> None:
    if not (grant.dataset and is_steward_of(actor, grant.dataset)):
        require_role(actor, Role.APPROVER, Role.SECURITY)


def check_may_resume(actor: User, grant: Grant) -> None:
    """It gives access as an approval does, so not to whoever holds it or asked for it."""
    require_role(actor, Role.APPROVER, Role.SECURITY)
    approvals.check_not_own(actor, latest_approval(grant))


def latest_approval(grant: Grant) -> Approval:
    """Each revision has one."""
    return Approval.objects.filter(kind_name="grant", target_id=grant.id).latest("created_at")
