"""Sending a request in, and deciding it level by level."""

from typing import Any

from django.conf import settings
from django.db import models, transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone, translation

from accounts.approvals import levels, notifications, routing
from accounts.approvals.kinds import Facts, Kind, Traits, topic_of
from accounts.approvals.levels import check_reason
from accounts.approvals.models import Approval, Level, Party
from accounts.approvals.permissions import (
    awaiting,
    check_may_decide,
    check_not_own,
    own_ids,
    visible,
    within_remit,
)
from accounts.approvals.states import APPROVAL, LEVEL, too_late
from accounts.organizations.models import Organization
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Forbidden
from gateway.journal import watching
from gateway.messages import Message
from gateway.roles import Actor
from gateway.workflow import require

__all__ = ["awaiting", "check_may_decide", "check_not_own", "check_reason", "own_ids", "within_remit"]

State = Approval.State
UNDECIDED = Q(state=State.PENDING) | Q(awaits_changes=True)
# Sent with `approval` and `target`, in the transaction of an approval or rejection, once it has taken effect.
decided = Signal()


def _open(target: models.Model) -> QuerySet[Approval]:
    return Approval.objects.filter(UNDECIDED, target_id=target.pk)


def close_undecided(approvals: QuerySet[Approval], state: State) -> None:
    now = timezone.now()
    LEVEL.update(Level.objects.filter(approval__in=approvals), "withdrawn", closed_at=now, is_vacant=False)
    APPROVAL.update(approvals, state, decided_at=now)
    approvals.update(awaits_changes=False)


def _parties(approval: Approval, earlier: Approval | None, end_department: str) -> dict[str, str]:
    """A changed request stays its first requester's own, whoever sends it in again."""
    before = earlier.parties.filter(part=Party.Part.INTERESTED) if earlier else Party.objects.none()
    ids = [
        approval.requester_id,
        approval.beneficiary_id,
        end_department,
        *(each.actor_id for each in before),
    ]
    return dict.fromkeys(filter(None, ids), Party.Part.INTERESTED)


def keep_facts(approval: Approval, target: models.Model) -> None:
    """In every language, as they stand before the decision changes them. The caller saves `approval`."""
    if approval.kind.keeps_facts:
        approval.kept_facts = {}
        for language, _name in settings.LANGUAGES:
            with translation.override(language):
                facts = approval.kind.facts(target)
                approval.kept_facts[language] = [[str(label), str(value)] for label, value in facts if value]


def _start(approval: Approval, target: models.Model, planned: list[Level], parts: dict[str, str]) -> None:
    keep_facts(approval, target)
    approval.save()
    Level.objects.bulk_create(planned)
    Party.objects.bulk_create(Party(approval=approval, actor_id=id, part=part) for id, part in parts.items())
    levels.open_next(approval, target)


@transaction.atomic
def submit(
    kind: Kind,
    target: models.Model,
    *,
    requester: Actor,
    summary: str,
    beneficiary: Actor | None = None,
    organization: Organization | None = None,
    subtype: str = "",
    note: str = "",
) -> Approval:
    """Submitting a target again voids what was approved of it, and starts from the first level."""
    earlier = _open(target).filter(kind_name=kind.name).first()
    traits = topic.traits(target) if (topic := topic_of(kind)) else Traits()
    applicant = traits.applicant or requester
    approval = Approval(
        kind_name=kind.name,
        target_id=target.pk,
        organization=organization
        or (earlier and earlier.organization)
        or getattr(applicant, "acting_for", None),
        subtype=subtype,
        summary=summary[:300],
        note=note,
        requester_id=requester.actor_id,
        requester_name=requester.actor_name,
        end_department=log.end_department_of(requester),
        beneficiary_id=beneficiary.actor_id if beneficiary else earlier.beneficiary_id if earlier else "",
    )
    if earlier:
        approval.case, approval.revision = earlier.case, earlier.revision + 1
        close_undecided(Approval.objects.filter(id=earlier.id), State.VOID)
    if kind.second:
        withdraw(target, kind.second)
    parts = _parties(approval, earlier, log.end_department_of(beneficiary or requester))
    _start(approval, target, routing.plan(approval, applicant, traits), parts)
    return approval


def _ask_second(kind: Kind, target: models.Model, first: Approval) -> None:
    same = ("case", "summary", "requester_id", "requester_name", "end_department", "beneficiary_id")
    approval = Approval(
        kind_name=kind.name,
        target_id=target.pk,
        earlier_decider_id=first.decider_id,
        **{name: getattr(first, name) for name in same},
    )
    parts = {
        party.actor_id: party.part if party.part == Party.Part.INTERESTED else Party.Part.EARLIER
        for party in first.parties.all()
    }
    _start(approval, target, [routing.last_level(approval, Traits())], parts)


def withdraw(target: models.Model, kind: Kind | None = None) -> None:
    """Requests of one kind and its second approval, or of all. The caller holds the lock on `target`."""
    if ids := list(
        _open(target).filter(Q(kind_name__in=kind.names) if kind else Q()).values_list("id", flat=True)
    ):
        withdrawn = Approval.objects.filter(id__in=ids)
        close_undecided(withdrawn, State.WITHDRAWN)
        watching.changed(Approval, withdrawn)


def latest(target: models.Model, kind: Kind | None = None) -> Approval | None:
    """Of any kind, unless one is named."""
    return Approval.objects.filter(Q(kind_name=kind.name) if kind else Q(), target_id=target.pk).last()


def pending(kind: Kind, target: models.Model) -> Approval:
    """Of that kind, or its second approval."""
    asked = Approval.objects.filter(kind_name__in=kind.names, target_id=target.pk)
    approval: Any = asked.filter(state=State.PENDING).first()
    require(approval, too_late(approval or asked.last()))
    return approval


def check_revision(read: int, present: int) -> None:
    if read != present:
        message = Message(
            "The application now stands at revision %(revision)s. Read it again before you decide.",
            revision=present,
        )
        raise Conflict("terms_changed", message)


def _decide(actor: User, approval: Approval, state: State, reason: str) -> Any:
    """Closes the present level, and the request too unless it goes on to another."""
    target = levels.lock(approval)
    principal, level = check_may_decide(actor, approval), approval.level
    if state == State.RETURNED:
        check_can_return(approval)
    if state != State.APPROVED:
        check_reason(reason)
    LEVEL.move(level, state, reason=reason, closed_at=timezone.now(), is_vacant=False)
    for part, user in ((Party.Part.DECIDER, actor), (Party.Part.PRINCIPAL, principal)):
        if user:
            approval.parties.create(
                level=level, part=part, actor_id=user.actor_id, actor_name=user.actor_name
            )
    noted: dict[str, Any] = {"kind": approval.kind_name, "requester": approval.requester_id}
    noted |= {"level": level.position, "tier": level.tier} | (
        {"for": principal.actor_id} if principal else {}
    )
    if state == State.APPROVED and not level.is_last:
        log.record(actor, "approval.passed", target, **noted)
        levels.open_next(approval, target)
    else:
        approval.reason, approval.decided_at = reason, level.closed_at
        approval.decider_id, approval.decider_name = actor.actor_id, actor.actor_name
        approval.awaits_changes = state == State.RETURNED
        keep_facts(approval, target)
        APPROVAL.take(actor, approval, state)
        log.record(actor, f"approval.{state}", target, **noted)
    notifications.tell_requester(approval)
    return target


@transaction.atomic
def approve(*, actor: User, approval: Approval, reason: str = "") -> None:
    target = _decide(actor, approval, State.APPROVED, reason)
    if approval.state == State.APPROVED:
        approval.kind.approve(actor, target)
        if (second := approval.kind.second) and (next_target := second.target_from(target)):
            _ask_second(second, next_target, approval)
        decided.send(sender=None, approval=approval, target=target)


@transaction.atomic
def reject(*, actor: User, approval: Approval, reason: str) -> None:
    target = _decide(actor, approval, State.REJECTED, reason)
    approval.kind.reject(actor, target, reason)
    decided.send(sender=None, approval=approval, target=target)


def check_can_return(approval: Approval) -> None:
    """The unit, the organization and the department each have one return."""
    if approval.kind.changes is None:
        raise Conflict("not_returnable", Message("This request cannot be changed. Approve or reject it."))
    returns = Level.objects.filter(approval__case=approval.case, state=Level.State.RETURNED)
    if returns.filter(tier=approval.level.tier).exists():
        raise Conflict(
            "already_returned", Message("An application goes back only once. Approve or reject it.")
        )


@transaction.atomic
def send_back(*, actor: User, approval: Approval, reason: str) -> None:
    """`reason` names all that is missing, for there is no second return."""
    target = _decide(actor, approval, State.RETURNED, reason)
    if changes := approval.kind.changes:
        changes.returned(actor, target, reason)


@transaction.atomic
def read_facts(*, actor: Actor, approval: Approval) -> Facts:
    """All the facts for those who take the kind's own decision, and its terms for everyone else concerned.

    Logged, since the facts may be a person's name and number.
    """
    kind, topic = approval.kind, approval.topic
    if not visible(actor).contains(approval):
        raise Forbidden("forbidden", Message("This request is not yours to read."))
    takes_decision = kind.role in actor.roles or (kind.org_role and within_remit(actor).contains(approval))
    target = kind.model._default_manager.filter(pk=approval.target_id).first()
    if target is None or not (takes_decision or topic):
        return []
    # An earlier revision's terms are gone, and the present ones may never reach this reader.
    if Approval.objects.filter(case=approval.case, revision__gt=approval.revision).exists():
        return []
    log.record(actor, "approval.read", target, kind=approval.kind_name)
    if approval.kept_facts and approval.state != State.PENDING:
        kept = (
            approval.kept_facts.get(translation.get_language()) or approval.kept_facts[settings.LANGUAGE_CODE]
        )
        return [*map(tuple, kept), *kind.since(target)]
    return topic.terms(target) if topic and topic.terms else kind.facts(target)
