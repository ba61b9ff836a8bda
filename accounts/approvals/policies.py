from typing import Any

from django.db import transaction
from django.db.models import Model, QuerySet

from accounts.approvals import actions, chains
from accounts.approvals.models import Approval, Chain, ChainChange, Level, Party, StandIn
from gateway.journal import writing as journal
from gateway.journal.rules import Apply, Rule, Values
from gateway.manifests import Receiver
from gateway.policies import Exempt, Noted, NoteKind, Why


def end(rows: QuerySet[Any], key: Values, values: Values) -> int:
    """Nobody is to approve it afterwards."""
    for row in rows:
        actions.withdraw(row)
    return rows.update(**values)


def ending(model: type[Model], *states: str, also: tuple[str, ...] = (), apply: Apply = end) -> Rule:
    """For what is over for good once it is in one of these states."""
    return Rule(model, ("state", *also), only=lambda row: row.state in states, apply=apply)


def _is_dropped(approval: Approval) -> bool:
    closed = (Approval.State.REJECTED, Approval.State.WITHDRAWN, Approval.State.RETURNED)
    return approval.state in closed and not approval.awaits_changes


def _drop(rows: QuerySet[Approval], key: Values, values: Values) -> int:
    """By its case, since the backup may hold an earlier revision or a first approval of the same request."""
    dropped = rows.filter(actions.UNDECIDED).count()
    actions.close_undecided(rows, Approval.State.WITHDRAWN)
    return dropped


def _note_chains(target: object, **_: object) -> None:
    """All that are in force, since one that was added may be what stops a request."""
    if isinstance(target, ChainChange):
        journal.note("chains", chains=list(chains.in_force().values("id", *Chain.CONDITIONS, *Chain.LEVELS)))


@transaction.atomic
def _replay_chains(noted: Noted) -> bool:
    chains.in_force().update(in_force=False)
    for values in noted["chains"]:
        Chain.objects.update_or_create(id=values["id"], defaults=values | {"in_force": True})
    for change in ChainChange.objects.filter(adds__in_force=True):
        actions.withdraw(change)
    return True


POLICIES = [
    Rule(Approval, ("state",), key=("case",), only=_is_dropped, apply=_drop),
    ending(StandIn, StandIn.State.ENDED, StandIn.State.REJECTED),
    Receiver(actions.decided, _note_chains),
    NoteKind("chains", _replay_chains, [Chain]),
    Exempt(Level, Party, ChainChange, replay=Why.APPROVAL),
    Exempt(Approval, Level, Party, Chain, ChainChange, StandIn, erasure=Why.RECORD, retention=Why.RECORD),
    Exempt(Approval, Level, Party, Chain, ChainChange, StandIn, reconciliation=Why.NO_RESULT),
]
