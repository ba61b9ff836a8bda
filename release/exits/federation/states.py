"""The states of a run."""

from gateway import vault
from gateway.workflow import Transition, Workflow
from release.exits.federation.models import Checkpoint, Run, State, Update


def _clear_rounds(run: Run) -> None:
    """However training ends, nothing of its rounds is kept but the model."""
    if run.deadline and run.state != State.TRAINING:
        run.deadline = None
        run.save(update_fields=["deadline"])
        Checkpoint.objects.filter(run=run).delete()
        Update.objects.filter(party__run=run).update(body=None)
        vault.keep_only(run.folder, run.package)


WORKFLOW = Workflow(
    "federation.",
    {
        "approved": Transition([State.SUBMITTED], State.TRAINING),
        "trained": Transition([State.TRAINING], State.REVIEW),
        "failed": Transition([State.TRAINING], State.FAILED),
        "published": Transition([State.REVIEW], State.PUBLISHED),
        "downloaded": Transition([State.PUBLISHED]),
        "rejected": Transition([State.SUBMITTED, State.REVIEW], State.REJECTED),
        "withdrawn": Transition(
            [State.SUBMITTED, State.TRAINING, State.REVIEW, State.PUBLISHED], State.WITHDRAWN
        ),
    },
    after=_clear_rounds,
)
