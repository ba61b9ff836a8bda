"""A record's states as one table of transitions, which locks, checks and logs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from gateway.audit import log
from gateway.errors import Conflict
from gateway.messages import Message
from gateway.roles import Actor


@dataclass(frozen=True)
class Transition:
    start: Collection[str]
    # None for a step that needs one of those states, and leaves it as it is.
    to: str | None = None
    # For where naming the present state would not explain the refusal.
    refusal: Message | None = None
    # False for a step of the gateway's own that tells an auditor nothing.
    logged: bool = True


def require(holds: object, refusal: Message) -> None:
    """For a condition that is not a record's state, but that callers should treat as one."""
    if not holds:
        raise Conflict("wrong_state", refusal)


def lock(row: Any) -> None:
    """Reloads it. Rows that refer to it can still be added."""
    row.refresh_from_db(from_queryset=type(row)._base_manager.select_for_update(no_key=True))


@dataclass(frozen=True)
class Workflow:
    """For a model with a `state` field. A step is logged as `prefix` and its name."""

    prefix: str
    steps: Mapping[str, Transition]
    # What `start` is compared with, where dates or other rows refine the stored state.
    stage: str = "state"

    def allows(self, row: Any, step: str) -> bool:
        return getattr(row, self.stage) in self.steps[step].start

    def check(self, row: Any, step: str) -> None:
        plain = Message("This cannot be done in the state “%(state)s”.", state=row.get_state_display())
        require(self.allows(row, step), self.steps[step].refusal or plain)

    def begin(self, row: Any, step: str) -> None:
        """Call it first if the step does other work, so that the work sees the row as it is now."""
        lock(row)
        self.check(row, step)

    def take(self, actor: Actor | None, row: Any, step: str, /, **detail: Any) -> None:
        """Saves the row with whatever else the caller has set on it."""
        stored = type(row)._base_manager.select_for_update(no_key=True).filter(pk=row.pk)
        row.state = stored.values_list("state", flat=True).get()
        self.check(row, step)
        transition = self.steps[step]
        row.state = transition.to or row.state
        row.save()
        if transition.logged:
            log.record(actor, self.prefix + step, row, **detail)
