from collections.abc import Callable
from datetime import date

from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.approvals import actions as approvals
from accounts.approvals.models import Approval
from accounts.approvals.permissions import not_pending
from accounts.partners import actions as partners
from accounts.partners.models import Partner
from accounts.people.models import User
from gateway.errors import Forbidden
from gateway.messages import Message
from gateway.roles import Role, require_role
from release.catalog.models import Dataset
from release.catalog.permissions import is_steward_of
from release.grants.models import Grant
from release.ledger.models import Budget
from release.listings.terms import check_shared
from release.privacy.accounting import Spend

OVERSEERS = (Role.APPROVER, Role.AUDITOR, Role.SECURITY)


def may_use_grants(holder: User | Partner) -> bool:
    """An end department's grants work only while its relay is a confirmed platform."""
    return not (isinstance(holder, Partner) and holder.end_department and not holder.is_platform)


def in_force_on(day: date) -> QuerySet[Grant]:
    started = Q(starts_on=None) | Q(starts_on__lte=day)
    return Grant.objects.filter(started, state=Grant.State.ACTIVE, expires_on__gte=day)


def in_force(holder: User | Partner) -> QuerySet[Grant]:
    """Those that end soonest first, so that they are used up first."""
    if not may_use_grants(holder):
        return Grant.objects.none()
    return in_force_on(timezone.localdate()).filter(**Grant.by(holder)).order_by("expires_on", "created_at")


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
    if is_steward_of(holder, dataset):
        return None
    check_shared(dataset)
    grants = list(in_force(holder).filter(dataset=dataset, budget__isnull=False).select_related("budget"))
    if not grants:
        raise Forbidden("no_grant", _why_none(holder, dataset))
    return max(grants, key=lambda grant: (fits(grant), _covers(grant, spend)))


def _why_none(holder: User | Partner, dataset: Dataset) -> Message:
    held = Grant.objects.filter(dataset=dataset, budget__isnull=False, **Grant.by(holder))
    statuses = {grant.status for grant in held}
    if Grant.State.SUSPENDED in statuses:
        return Message("Your grant on this dataset is suspended. The grant says why.")
    if "scheduled" in statuses:
        return Message("Your grant on this dataset has not started yet.")
    return Message("This needs a grant in force on the dataset. Apply for one.")


def _covers(grant: Grant, spend: Spend | None) -> bool:
    return bool(spend and grant.budget and grant.budget.covers(spend))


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
    return grants.filter(_own(actor))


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
    if approval.state != Approval.State.PENDING or not approval.level.in_department:
        raise not_pending()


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
