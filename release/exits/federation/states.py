"""A run's life, as one table."""

from gateway import vault
from gateway.audit import log
from gateway.errors import Conflict
from gateway.messages import Message
from gateway.roles import Actor
from release.exits.federation.models import Checkpoint, Run, State, Update

STEPS: dict[str, tuple[set[State], State]] = {
    "approved": ({State.SUBMITTED}, State.TRAINING),
    "trained": ({State.TRAINING}, State.REVIEW),
    "failed": ({State.TRAINING}, State.FAILED),
    "published": ({State.REVIEW}, State.PUBLISHED),
    "rejected": ({State.SUBMITTED, State.REVIEW}, State.REJECTED),
    "withdrawn": ({State.SUBMITTED, State.TRAINING, State.REVIEW, State.PUBLISHED}, State.WITHDRAWN),
}


def lock(run: Run) -> None:
    run.refresh_from_db(from_queryset=Run.objects.select_for_update(no_key=True))


def wrong_state(run: Run) -> Conflict:
    message = Message("This cannot be done in the state “%(state)s”.", state=run.get_state_display())
    return Conflict("wrong_state", message)


def check_step(run: Run, step: str) -> None:
    if run.state not in STEPS[step][0]:
        raise wrong_state(run)


def take_step(actor: Actor | None, run: Run, step: str) -> None:
    """The caller holds the lock on `run`."""
    check_step(run, step)
    if run.state == State.TRAINING:
        run.deadline = None
        Checkpoint.objects.filter(run=run).delete()
        Update.objects.filter(party__run=run).update(body=None)
        vault.keep_only(run.folder, run.package)
    run.state = STEPS[step][1]
    run.save()
    log.record(actor, f"federation.{step}", run)
