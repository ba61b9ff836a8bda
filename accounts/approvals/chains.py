"""Setting chains. It takes two administrators, and reaches only requests that are sent in afterwards."""

from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from accounts.approvals import actions
from accounts.approvals.kinds import TOPICS, Facts, Kind
from accounts.approvals.models import MOST_ADDED_APPROVERS, Approval, Chain, ChainChange
from accounts.people.models import User
from gateway.audit import log
from gateway.errors import Conflict, Invalid
from gateway.messages import Message
from gateway.roles import Role, require_role
from gateway.workflow import refusing_duplicates

READERS = (Role.ADMIN, Role.SECURITY, Role.AUDITOR, Role.APPROVER)


def in_force() -> QuerySet[Chain]:
    return Chain.objects.filter(in_force=True)


def proposed() -> QuerySet[Approval]:
    return Approval.objects.filter(kind_name=CHANGE.name, state=Approval.State.PENDING)


def _stated(chain: Chain | None, names: tuple[str, ...] = Chain.CONDITIONS + Chain.LEVELS) -> dict[str, Any]:
    return {name: getattr(chain, name) for name in names} if chain else {}


def _duplicate() -> Conflict:
    return Conflict("chain_exists", Message("A chain for the same requests is in force. Change that one."))


def _check(chain: Chain) -> None:
    topic = TOPICS.get(chain.topic_name)
    if topic is None:
        raise Invalid("invalid", Message("Chains cannot be set for this kind of request."), field="topic")
    if chain.subtype and not topic.has_subtypes:
        raise Invalid("invalid", Message("This kind of request has no request types."), field="subtype")
    if chain.from_grade and chain.from_grade not in dict(topic.grades):
        raise Invalid("invalid", Message("This kind of request has no such grade."), field="from_grade")
    if chain.from_epsilon and not topic.has_epsilon:
        raise Invalid("invalid", Message("This kind of request has no ε."), field="from_epsilon")
    if not any(_stated(chain, Chain.LEVELS).values()) or chain.approvers > MOST_ADDED_APPROVERS:
        message = Message(
            "Add one level or more, with at most %(most)s approvers.", most=MOST_ADDED_APPROVERS
        )
        raise Invalid("invalid", message, field="approvers")


def _ask(actor: User, adds: Chain | None, removes: Chain | None) -> Approval:
    change = ChainChange.objects.create(adds=adds, removes=removes)
    log.record(actor, "chain.proposed", change, adds=_stated(adds), removes=_stated(removes))
    return actions.submit(CHANGE, change, requester=actor, summary=str(change))


@transaction.atomic
def propose(
    *,
    actor: User,
    topic: str,
    from_epsilon: Decimal | None = None,
    replaces: Chain | None = None,
    **stated: Any,
) -> Approval:
    """`stated` are the chain's other conditions and its levels."""
    require_role(actor, Role.ADMIN)
    threshold = f"{from_epsilon.normalize():f}" if from_epsilon else ""
    chain = Chain(topic_name=topic, from_epsilon=threshold, **stated)
    _check(chain)
    if in_force().filter(**_stated(chain, Chain.CONDITIONS)).first() not in (None, replaces):
        raise _duplicate()
    chain.save()
    return _ask(actor, chain, replaces)


@transaction.atomic
def propose_removal(*, actor: User, chain: Chain) -> Approval:
    require_role(actor, Role.ADMIN)
    return _ask(actor, None, chain)


def _adopt(actor: User, change: ChainChange) -> None:
    if change.removes and not in_force().filter(id=change.removes.id).update(in_force=False):
        raise Conflict("chain_changed", Message("That chain has been changed since. Reject this proposal."))
    if change.adds:
        with refusing_duplicates(_duplicate()):
            Chain.objects.filter(id=change.adds.id).update(in_force=True)
    log.record(actor, "chain.changed", change, adds=_stated(change.adds), removes=_stated(change.removes))


def _facts(change: ChainChange) -> Facts:
    return [
        (label, f"{chain}: {chain.route}" if chain else _("No chain"))
        for label, chain in ((_("Before the change"), change.removes), (_("After the change"), change.adds))
    ]


CHANGE = Kind(
    name="chain",
    title=_("Change an approval chain"),
    advice=_("It applies to requests sent in from now on. Those that are waiting keep their levels."),
    role=Role.SECURITY,
    model=ChainChange,
    facts=_facts,
    headline=lambda approval: str(ChainChange.objects.get(id=approval.target_id)),
    approve=_adopt,
)
