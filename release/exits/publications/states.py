"""The states of a publication, and of the draw behind it."""

from django.dispatch import Signal

from gateway.workflow import Transition, Workflow
from release.exits.publications.models import Draw, State

# Sent with `publication`, in the transaction of each step.
stepped = Signal()

WORKFLOW = Workflow(
    "publication.",
    {
        "approved": Transition([State.SUBMITTED], State.COMPUTING),
        "returned": Transition([State.SUBMITTED], State.RETURNED),
        "amended": Transition([State.SUBMITTED, State.RETURNED], State.SUBMITTED),
        "computed": Transition([State.COMPUTING], State.REVIEW),
        "failed": Transition([State.COMPUTING], State.FAILED),
        "published": Transition([State.REVIEW], State.PUBLISHED),
        "rejected": Transition([State.SUBMITTED, State.REVIEW], State.REJECTED),
        "withdrawn": Transition(
            [State.SUBMITTED, State.RETURNED, State.COMPUTING, State.REVIEW, State.PUBLISHED], State.WITHDRAWN
        ),
    },
    after=lambda publication: stepped.send(sender=None, publication=publication),
)
# The log tells of its publications' steps instead.
DRAW_WORKFLOW = Workflow(
    "draw.",
    {
        "stored": Transition([Draw.State.COMPUTING], Draw.State.STORED, logged=False),
        "failed": Transition([Draw.State.COMPUTING], Draw.State.FAILED, logged=False),
        "expired": Transition([Draw.State.STORED], Draw.State.EXPIRED, logged=False),
        # For an extract that never left, which may then be made anew.
        "discarded": Transition(Draw.State.values, Draw.State.FAILED, logged=False),
    },
)
