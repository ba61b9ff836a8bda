"""Opening a request's next level, and what happens when nobody can decide it."""

from contextlib import suppress
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from accounts.approvals import notifications
from accounts.approvals.models import Approval, Level
from accounts.approvals.permissions import IN_DEPARTMENT, check_not_own, deciders, holders, kept_for_last
from accounts.approvals.states import LEVEL, too_late
from accounts.organizations.models import OrgRole
from accounts.organizations.permissions import holders_of
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.workflow import require

Tier = Level.Tier


def check_reason(reason: str) -> None:
    if not reason.strip():
        raise Invalid("reason_required", Message("Give a reason."), field="reason")


def lock(approval: Approval) -> Any:
    """Returns the target. It comes first, as in everything that touches both, so that no two can deadlock."""
    targets = approval.kind.model._default_manager.select_for_update()
    target = targets.filter(pk=approval.target_id).first()
    require(target, too_late())
    approval.refresh_from_db()
    return target


def is_vacant(level: Level) -> bool:
    return next(deciders(level), None) is None


def open_next(approval: Approval, target: Any) -> None:
    level = approval.levels.filter(state=Level.State.WAITING)[0]
    LEVEL.move(level, "opened", opened_at=timezone.now())
    _offer(level, target)


def _offer(level: Level, target: Any) -> None:
    if is_vacant(level):
        _meet_vacancy(level, target)
    else:
        level.is_vacant = False
        level.save()
        notifications.tell_deciders(level)
    arrivals = level.approval.levels.filter(IN_DEPARTMENT, opened_at__isnull=False)
    if level.in_department and not arrivals.exclude(id=level.id).exists():
        level.approval.kind.arrived(target)


def _skip(level: Level, target: Any) -> None:
    level.closed_at, level.is_vacant = timezone.now(), False
    LEVEL.take(None, level, "skipped")
    open_next(level.approval, target)


def _move_up(actor: User | None, level: Level, target: Any) -> None:
    """A unit's level goes to its organization, and an organization's to one more department approver."""
    approval, was = level.approval, level.tier
    log.record(actor, "approval.moved", target, kind=approval.kind_name, level=level.position, tier=was)
    if was == Tier.UNIT and approval.levels.filter(tier=Tier.ORGANIZATION, is_last=False).exists():
        _skip(level, target)
        return
    level.moved_from, level.is_vacant = level.moved_from or was, False
    if was == Tier.UNIT:
        level.tier, level.organization = Tier.ORGANIZATION, level.organization and level.organization.root
    else:
        level.tier, level.role, level.organization = Tier.DEPARTMENT, Role.APPROVER, None
    _offer(level, target)


def _meet_vacancy(level: Level, target: Any) -> None:
    """An organization that has an administrator keeps its level: they can appoint someone."""
    administered = level.organization and holders_of(level.organization, OrgRole.ADMIN).exists()
    if level.tier == Tier.ORGANIZATION and (sole := kept_for_last(level)) and holders(level).contains(sole):
        # One person is all that it has, and they decide once.
        noted = {"kind": level.approval.kind_name, "level": level.position, "tier": level.tier}
        log.record(None, "approval.moved", target, **noted)
        _skip(level, target)
    elif not (level.is_last or level.in_department) and (level.tier == Tier.UNIT or not administered):
        _move_up(None, level, target)
    elif not level.is_vacant:
        level.is_vacant = True
        level.save()
        notifications.tell_of_vacancy(level)


def check_can_hand_over(level: Level) -> None:
    if level.state != Level.State.PENDING or level.is_last or level.in_department or not is_vacant(level):
        message = Message("Only an organization's added level that nobody can decide may be handed over.")
        raise Conflict("not_vacant", message)


@transaction.atomic
def hand_over(*, actor: User, approval: Approval, reason: str) -> None:
    require_role(actor, Role.SECURITY)
    target = lock(approval)
    check_not_own(actor, approval)
    level = approval.level
    check_can_hand_over(level)
    check_reason(reason)
    level.handover_reason = reason
    _move_up(actor, level, target)


def watch(**_: object) -> None:
    """Roles lapse and accounts close while a request waits. A lone staff level is watched once vacant."""
    watched = Level.objects.filter(~IN_DEPARTMENT | Q(position__gt=1) | Q(is_last=False) | Q(is_vacant=True))
    for level in watched.filter(state=Level.State.PENDING).select_related("approval", "organization"):
        if level.is_vacant != is_vacant(level):
            with suppress(Conflict), transaction.atomic():
                target = lock(level.approval)
                current = level.approval.level
                if current.state == Level.State.PENDING:
                    _offer(current, target)
