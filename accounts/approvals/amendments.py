"""The requester's side: changing a request, or giving it up."""

from typing import Any

from django.db import transaction

from accounts.approvals import actions, levels
from accounts.approvals.kinds import Changes
from accounts.approvals.models import Approval
from accounts.approvals.permissions import is_requester
from gateway.audit import log
from gateway.errors import Conflict, Forbidden
from gateway.messages import Message
from gateway.roles import Actor
from gateway.workflow import require

MOST_REVISIONS = 20


def check_can_change(approval: Approval) -> None:
    """Once returned, or while it is on its way through several levels."""
    on_its_way = approval.state == Approval.State.PENDING and approval.levels.count() > 1
    message = Message("Only a request that was returned, or is passing several levels, can be changed.")
    require(approval.kind.changes and (approval.awaits_changes or on_its_way), message)
    if approval.revision >= MOST_REVISIONS:
        message = Message("A request has at most %(most)s revisions. Make a new one.", most=MOST_REVISIONS)
        raise Conflict("too_many_revisions", message)


def changes_here(actor: Actor, approval: Approval) -> Changes:
    """Refuses anyone but the requester, and a kind that is changed and withdrawn at its own address."""
    if not is_requester(actor, approval):
        raise Forbidden("forbidden", Message("Only the applicant may do this."))
    changes = approval.kind.changes
    if changes is None or changes.page:
        raise Conflict("not_here", Message("This kind of request is not changed or withdrawn here."))
    return changes


@transaction.atomic
def amend(*, actor: Actor, approval: Approval, terms: dict[str, Any], note: str = "") -> Approval:
    """`terms` is the cleaned data of the kind's form."""
    changes, target = changes_here(actor, approval), levels.lock(approval)
    check_can_change(approval)
    changes.apply(actor, target, **terms)
    log.record(actor, "approval.amended", target, kind=approval.kind_name, revision=approval.revision + 1)
    return actions.submit(
        approval.kind,
        target,
        requester=actor,
        summary=approval.summary,
        subtype=approval.subtype,
        note=note,
    )


def check_can_give_up(approval: Approval) -> None:
    is_open = approval.state == Approval.State.PENDING or approval.awaits_changes
    require(is_open, Message("This request is already closed."))


@transaction.atomic
def give_up(*, actor: Actor, approval: Approval) -> None:
    changes, target = changes_here(actor, approval), levels.lock(approval)
    check_can_give_up(approval)
    log.record(actor, "approval.withdrawn", target, kind=approval.kind_name)
    actions.withdraw(target, approval.kind)
    changes.withdrawn(actor, target)
    approval.refresh_from_db()
