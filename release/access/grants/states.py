"""What each step needs of a grant's stage, and the state that it leaves."""

from gateway.messages import Message
from gateway.workflow import Transition, Workflow
from release.access.grants.models import Grant, Step

State = Grant.State
_NOT_WAITING = Message("This request is not waiting for that decision.")
_APPROVED = (State.ACTIVE, "scheduled")

WORKFLOW = Workflow(
    "grant.",
    {
        Step.Kind.APPROVED: Transition([State.REQUESTED], State.ACTIVE, _NOT_WAITING),
        Step.Kind.REJECTED: Transition([State.REQUESTED], State.REJECTED, _NOT_WAITING, logged=False),
        Step.Kind.RETURNED: Transition([State.REQUESTED], State.RETURNED, _NOT_WAITING),
        Step.Kind.AMENDED: Transition(
            [State.RETURNED, State.REQUESTED],
            State.REQUESTED,
            Message("Only a returned application can be amended."),
        ),
        Step.Kind.SUSPENDED: Transition(
            _APPROVED, State.SUSPENDED, Message("Only a grant in force can be suspended.")
        ),
        Step.Kind.RESUMED: Transition(
            [State.SUSPENDED],
            State.ACTIVE,
            Message("Only a suspended grant that has not expired can be resumed."),
        ),
        Step.Kind.ENDED: Transition(
            [State.REQUESTED, State.RETURNED, *_APPROVED, State.SUSPENDED],
            State.ENDED,
            Message("This grant is already over."),
        ),
    },
    stage="stage",
)
