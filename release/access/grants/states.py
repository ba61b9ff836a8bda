"""What each step needs of a grant's stage, and the state that it leaves."""

from typing import NamedTuple

from gateway.errors import Conflict
from gateway.messages import Message
from release.access.grants.models import Grant, Step

State = Grant.State


class Move(NamedTuple):
    start: tuple[str, ...]
    to: Grant.State
    otherwise: Message


_NOT_WAITING = Message("This request is not waiting for that decision.")
_APPROVED = (State.ACTIVE, "scheduled")

MOVES = {
    Step.Kind.APPROVED: Move((State.REQUESTED,), State.ACTIVE, _NOT_WAITING),
    Step.Kind.REJECTED: Move((State.REQUESTED,), State.REJECTED, _NOT_WAITING),
    Step.Kind.RETURNED: Move((State.REQUESTED,), State.RETURNED, _NOT_WAITING),
    Step.Kind.AMENDED: Move(
        (State.RETURNED, State.REQUESTED),
        State.REQUESTED,
        Message("Only a returned application can be amended."),
    ),
    Step.Kind.SUSPENDED: Move(_APPROVED, State.SUSPENDED, Message("Only a grant in force can be suspended.")),
    Step.Kind.RESUMED: Move(
        (State.SUSPENDED,),
        State.ACTIVE,
        Message("Only a suspended grant that has not expired can be resumed."),
    ),
    Step.Kind.ENDED: Move(
        (State.REQUESTED, State.RETURNED, *_APPROVED, State.SUSPENDED),
        State.ENDED,
        Message("This grant is already over."),
    ),
}


def check_can(step: Step.Kind, grant: Grant) -> None:
    if grant.stage not in MOVES[step].start:
        raise Conflict("wrong_state", MOVES[step].otherwise)
