from collections.abc import Callable
from datetime import date
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions as approvals
from accounts.approvals.amendments import check_can_change
from accounts.approvals.kinds import Changes, Kind
from accounts.partner_admin import actions as partners
from accounts.partners.models import Partner, check_may_read, on_behalf_of
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Forbidden, Invalid
from gateway.messages import Message
from gateway.roles import Role
from gateway.workflow import lock
from release.access.grants import deadlines, permissions, terms
from release.access.grants.models import Grant, SharingMethod, Step
from release.access.grants.states import WORKFLOW
from release.access.grants.terms import DEFAULT_PER_DAY, DEFAULT_PER_MINUTE
from release.access.listings.terms import check_not_assessed_against, check_shared
from release.data.datasets import actions as datasets
from release.data.datasets.models import Dataset
from release.data.datasets.permissions import check_not_list, is_known, ready_version
from release.ledger import actions as ledger
from release.ledger.models import Budget
from release.privacy.cost import Cost

# Sent with `grant`, in the transaction that gives it another state.
changed = Signal()


@transaction.atomic
def apply(
    actor: User | Partner,
    holder: User | Partner,
    kind: Grant.Kind,
    *,
    expires_on: date,
    end_department: str = "",
    **stated: Any,
) -> Grant:
    """`stated` are fields of the grant. Staff name an `end_department` to apply for a platform's."""
    if not is_known(actor):
        raise Forbidden("not_verified", Message("Staff must verify your account before you can apply."))
    if end_department:
        holder = on_behalf_of(holder, end_department, field="end_department")
    if holder != actor:
        if not (isinstance(actor, User) and isinstance(holder, Partner)):
            raise Forbidden("forbidden", Message("You can apply only for yourself or for your own systems."))
        partners.check_manages(actor, holder.organization)
        check_may_read(holder)
    grant = Grant(kind=kind, expires_on=expires_on, **Grant.by(holder), **stated)
    _submit(actor, grant)
    log.record(actor, "grant.requested", grant, holder=holder.actor_id, resource=str(grant.resource))
    return grant


def _submit(actor: User | Partner, grant: Grant) -> None:
    check_shared(grant.resource)
    if grant.dataset:
        check_not_list(grant.dataset)
    terms.settle(actor, grant)
    deadlines.reset_clock(grant)
    grant.save()
    approvals.submit(GRANT, grant, requester=actor, beneficiary=grant.holder, summary=str(grant))


def apply_for_lookups(*, actor: User | Partner, holder: User | Partner, **stated: Any) -> Grant:
    """`stated` includes the `credential_type`."""
    if not isinstance(holder, Partner):
        raise Invalid("partner_required", Message("Only a partner system can make lookups."), field="partner")
    stated.setdefault("sharing_method", SharingMethod.INTERFACE)
    limits: dict[str, Any] = {"per_minute": DEFAULT_PER_MINUTE, "per_day": DEFAULT_PER_DAY}
    return apply(actor, holder, Grant.Kind.LOOKUP, **limits | stated)


@transaction.atomic
def apply_for_dataset(
    *, actor: User | Partner, holder: User | Partner, dataset: Dataset, share: Cost, **stated: Any
) -> Grant:
    """The share is a limit, not a reservation: what others spend of the population's budget is gone."""
    ready_version(dataset)
    return apply(
        actor, holder, Grant.Kind.SHARE, dataset=dataset, budget=_open_share(dataset, share), **stated
    )


def _open_share(dataset: Dataset, share: Cost) -> Budget:
    terms.check_share(dataset, share)
    return ledger.open_budget(share, dataset.population.budget.accounting_for(share))


def _move(actor: User | Partner, grant: Grant, step: Step.Kind, reason: str = "", **detail: Any) -> None:
    grant.reason = "" if WORKFLOW.steps[step].to == Grant.State.ACTIVE else reason
    WORKFLOW.take(actor, grant, step, **detail)
    grant.steps.create(kind=step, actor_name=actor.actor_name, reason=reason)
    changed.send(sender=None, grant=grant)


@transaction.atomic
def _decide(
    decide: Callable[..., None], *, actor: User, grant: Grant, revision: int = 1, reason: str = ""
) -> None:
    """`revision` is the one that the approver read."""
    lock(grant)
    approval = approvals.pending(GRANT, grant)
    approvals.check_may_decide(actor, approval)
    approvals.check_revision(revision, grant.revision)
    decide(actor=actor, approval=approval, reason=reason)
    grant.refresh_from_db()


approve = partial(_decide, approvals.approve)
reject = partial(_decide, approvals.reject)
send_back = partial(_decide, approvals.send_back)


def check_can_amend(grant: Grant) -> None:
    WORKFLOW.check(grant, Step.Kind.AMENDED)
    check_can_change(permissions.latest_approval(grant))


@transaction.atomic
def amend(*, actor: User | Partner, grant: Grant, **changes: Any) -> None:
    """Sends an application in again, from the first level, with a new clock. Other terms stay."""
    permissions.check_may_amend(actor, grant)
    lock(grant)
    check_can_amend(grant)
    terms.check_known(changes, terms.AMENDABLE[grant.kind])
    if grant.is_roster and not set() < set(changes.get("columns", grant.columns)) <= set(grant.columns):
        message = Message("Keep one or more of the columns applied for. Others need a new application.")
        raise Invalid("invalid", message, field="columns")
    if grant.dataset and (unspent := grant.budget):
        share = terms.parse_share(
            changes.pop("epsilon", unspent.epsilon), changes.pop("delta", unspent.delta)
        )
        grant.budget = _open_share(grant.dataset, share)
        grant.save(update_fields=["budget"])
        unspent.delete()
    for name, value in changes.items():
        setattr(grant, name, value)
    grant.revision += 1
    _submit(actor, grant)
    _move(actor, grant, Step.Kind.AMENDED, revision=grant.revision)


@transaction.atomic
def extend(*, actor: User, grant: Grant, days: int, reason: str) -> None:
    lock(grant)
    permissions.check_may_extend(actor, approvals.pending(GRANT, grant))
    deadlines.check_can_extend(grant)
    if not 1 <= days <= settings.REPLY_EXTENSION_DAYS:
        message = Message("An extension is 1 to %(most)s working days.", most=settings.REPLY_EXTENSION_DAYS)
        raise Invalid("invalid_extension", message, field="days")
    approvals.check_reason(reason)
    grant.reply_days += days
    grant.save(update_fields=["reply_days"])
    grant.steps.create(kind=Step.Kind.EXTENDED, actor_name=actor.actor_name, reason=reason)
    log.record(actor, "grant.extended", grant, days=days, due_on=grant.due_on)


@transaction.atomic
def set_platform_number(*, actor: User | Partner, grant: Grant, platform_number: str) -> None:
    """It is a reference and no term of the grant, so it needs no new decision."""
    permissions.check_may_number(actor, grant)
    lock(grant)
    log.record(actor, "grant.numbered", grant, before=grant.platform_number, after=platform_number)
    grant.platform_number = platform_number
    grant.save(update_fields=["platform_number"])


@transaction.atomic
def suspend(*, actor: User, grant: Grant, reason: str) -> None:
    permissions.check_may_suspend(actor, grant)
    lock(grant)
    approvals.check_reason(reason)
    _move(actor, grant, Step.Kind.SUSPENDED, reason)


@transaction.atomic
def resume(*, actor: User, grant: Grant, reason: str) -> None:
    permissions.check_may_resume(actor, grant)
    lock(grant)
    approvals.check_reason(reason)
    check_shared(grant.resource)
    _move(actor, grant, Step.Kind.RESUMED, reason)


@transaction.atomic
def end(*, actor: User | Partner, grant: Grant, reason: str) -> None:
    permissions.check_may_end(actor, grant)
    lock(grant)
    approvals.check_reason(reason)
    approvals.withdraw(grant)
    _move(actor, grant, Step.Kind.ENDED, reason)


def _approve(actor: User, grant: Grant) -> None:
    if grant.expires_on < timezone.localdate():
        raise Conflict(
            "grant_expired", Message("The period applied for is over. Reject this and ask for another.")
        )
    check_shared(grant.resource)
    check_not_assessed_against(grant.resource)
    if grant.dataset:
        datasets.confirm(actor=actor, dataset=grant.dataset)
    detail: dict[str, Any] = {"purpose": grant.purpose, "expires_on": grant.expires_on}
    detail |= {"missing": grant.missing, "overdue": grant.is_overdue}
    _move(actor, grant, Step.Kind.APPROVED, permissions.latest_approval(grant).reason, **detail)


def _return(actor: User, grant: Grant, reason: str) -> None:
    _move(actor, grant, Step.Kind.RETURNED, reason, missing=grant.missing)


GRANT = Kind(
    name="grant",
    title=_("Grant access"),
    role=Role.APPROVER,
    model=Grant,
    page="grant",
    changes=Changes(page="amend_grant", returned=_return),
    arrived=deadlines.start_clock,
    approve=_approve,
    reject=lambda actor, grant, reason: _move(actor, grant, Step.Kind.REJECTED, reason),
)
