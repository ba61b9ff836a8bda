"""A request's history and what lies ahead of it, as one reader may know it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts.approvals.levels import is_vacant
from accounts.approvals.models import Approval, Level, Party
from accounts.approvals.permissions import may_read_reasons
from accounts.organizations.permissions import has_left
from gateway.roles import Actor

STATES = ["submitted", *Level.State.values, Approval.State.VOID.value]


@dataclass(frozen=True, kw_only=True)
class TimelineItem:
    kind: str
    revision: int
    title: str
    state: str
    state_title: Any
    at: datetime | None
    tier: str | None = None
    by: str = ""
    on_behalf_of: str = ""
    reason: str = ""
    remark: str = ""
    vacant: bool = False


def _remark(level: Level) -> str:
    if level.state == Level.State.SKIPPED:
        if level.tier == Level.Tier.UNIT:
            return _("Nobody in the unit could decide it.")
        return _("The only person who could decide it gives the final decision.")
    if not level.moved_from:
        return ""
    if level.approval.organization_id is None:
        return _("The applicant belongs to no organization, so the department takes this level.")
    moved = _("Taken over, because nobody could decide it at: %(tier)s.") % {
        "tier": level.get_moved_from_display()
    }
    return f"{moved} {level.handover_reason}".strip()


def _entry(reader: Actor, level: Level) -> TimelineItem:
    approval = level.approval
    void = level.state == Level.State.APPROVED and approval.state in (
        Approval.State.RETURNED,
        Approval.State.VOID,
    )
    return TimelineItem(
        kind=approval.kind_name,
        revision=approval.revision,
        title=str(level),
        tier=level.tier,
        state=Approval.State.VOID if void else level.state,
        state_title=_("Approved, now void") if void else level.get_state_display(),
        at=level.closed_at,
        by=level.names.get(Party.Part.DECIDER, ""),
        on_behalf_of=level.names.get(Party.Part.PRINCIPAL, ""),
        reason=level.reason if may_read_reasons(reader, approval) else "",
        remark=_remark(level),
        vacant=level.state == Level.State.PENDING and is_vacant(level),
    )


def _made_for(approval: Approval) -> str:
    place, (sort, _colon, id) = approval.organization, approval.requester_id.partition(":")
    if place is None:
        return ""
    # A request that is addressed to an organization is not made in its name.
    if sort == "user" and not approval.kind.org_role and has_left(id, place):
        return f"{place.full_name} · {_('This person no longer belongs to the organization.')}"
    return place.full_name


def _sent(approval: Approval) -> TimelineItem:
    return TimelineItem(
        kind=approval.kind_name,
        revision=approval.revision,
        title=str(approval.kind.title),
        state="submitted",
        state_title=_("Sent in again") if approval.revision > 1 else _("Sent in"),
        at=approval.created_at,
        by=approval.requester_name,
        reason=approval.note,
        remark=_made_for(approval),
    )


def entries(reader: Actor, approvals: QuerySet[Approval]) -> list[TimelineItem]:
    """The caller has made sure that the reader may know of these requests."""
    found = []
    cases = Approval.objects.filter(case__in=approvals.values("case")).select_related("organization")
    for approval in cases.prefetch_related("levels__parties", "levels__organization"):
        waits = approval.state == Approval.State.PENDING
        found.append(_sent(approval))
        found += [_entry(reader, level) for level in approval.levels.all() if level.opened_at or waits]
    return found


def of_approval(reader: Actor, approval: Approval) -> list[TimelineItem]:
    return entries(reader, Approval.objects.filter(id=approval.id))
