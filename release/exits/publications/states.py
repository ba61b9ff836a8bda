"""A publication's life, as one table."""

from django.dispatch import Signal

from gateway.audit import log
from gateway.errors import Conflict
from gateway.messages import Message
from gateway.roles import Actor
from release.exits.publications.models import Publication, State

STEPS: dict[str, tuple[set[State], State]] = {
    "approved": ({State.SUBMITTED}, State.COMPUTING),
    "returned": ({State.SUBMITTED}, State.RETURNED),
    "amended": ({State.SUBMITTED, State.RETURNED}, State.SUBMITTED),
    "computed": ({State.COMPUTING}, State.REVIEW),
    "failed": ({State.COMPUTING}, State.FAILED),
    "published": ({State.REVIEW}, State.PUBLISHED),
    "rejected": ({State.SUBMITTED, State.REVIEW}, State.REJECTED),
    "withdrawn": (
        {State.SUBMITTED, State.RETURNED, State.COMPUTING, State.REVIEW, State.PUBLISHED},
        State.WITHDRAWN,
    ),
}

# Sent with `publication`, in the transaction of each step.
stepped = Signal()


def check_step(publication: Publication, step: str) -> None:
    if publication.state not in STEPS[step][0]:
        message = Message(
            "This cannot be done in the state “%(state)s”.", state=publication.get_state_display()
        )
        raise Conflict("wrong_state", message)


def take_step(actor: Actor | None, publication: Publication, step: str) -> None:
    """The caller holds the lock on `publication`."""
    check_step(publication, step)
    publication.state = STEPS[step][1]
    publication.save()
    log.record(actor, f"publication.{step}", publication)
    stepped.send(sender=None, publication=publication)
