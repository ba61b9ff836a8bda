"""How a request and its levels change state. Their steps are logged under the request's target."""

from django.utils import timezone

from accounts.approvals.models import Approval, Level
from gateway.messages import Message
from gateway.workflow import Transition, Workflow

State = Approval.State
DECISIONS = (State.APPROVED, State.REJECTED, State.RETURNED)
# A step that closes one is named after the state that it leads to.
APPROVAL = Workflow(
    "approval.",
    {to: Transition([State.PENDING], to, logged=False) for to in (*DECISIONS, State.WITHDRAWN, State.VOID)},
)
LEVEL = Workflow(
    "level.",
    {"opened": Transition([Level.State.WAITING], Level.State.PENDING, logged=False)}
    | {
        to: Transition([Level.State.PENDING], to, logged=False)
        for to in (*DECISIONS, Level.State.SKIPPED, Level.State.WITHDRAWN)
    },
)


def too_late(approval: Approval | None = None) -> Message:
    """Why a decision is refused. It says what happened first."""
    if approval is None or approval.state == State.PENDING:
        return Message("This request is not waiting for that decision.")
    if approval.state == State.VOID:
        return Message("The requester has changed this request meanwhile. Read the new one and decide that.")
    time = f"{timezone.localtime(approval.decided_at):%Y-%m-%d %H:%M}"
    if approval.state == State.WITHDRAWN:
        return Message("This request was withdrawn at %(time)s, so nothing is left to decide.", time=time)
    return Message(
        "%(name)s has already decided this request, at %(time)s: %(state)s.",
        name=approval.decider_name,
        time=time,
        state=State(approval.state).label,
    )
