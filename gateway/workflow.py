"""A record's states as one table of transitions, which locks, checks and logs."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Model, QuerySet

from gateway.audit import log
from gateway.errors import Conflict, Refusal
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


@contextmanager
def refusing_duplicates(refusal: Refusal) -> Iterator[None]:
    """A transaction in which a unique constraint decides, since a look first would miss a twin request."""
    try:
        with transaction.atomic():
            yield
    except IntegrityError:
        raise refusal from None


@dataclass(frozen=True)
class Workflow:
    """A step is logged as `prefix` and its name."""

    prefix: str
    steps: Mapping[str, Transition]
    field: str = "state"
    # The attribute that `start` is compared with, where dates or other rows refine the stored state.
    stage: str = ""
    # What a row's steps are logged under, and the details that all of them give.
    about: Callable[[Any], tuple[Model, dict[str, Any]]] = lambda row: (row, {})
    # Called with the row after each step that is taken, in its transaction.
    after: Callable[[Any], object] = lambda row: None

    def allows(self, row: Any, step: str) -> bool:
        return getattr(row, self.stage or self.field) in self.steps[step].start

    def check(self, row: Any, step: str) -> None:
        state = getattr(row, f"get_{self.field}_display")()
        plain = Message("This cannot be done in the state “%(state)s”.", state=state)
        require(self.allows(row, step), self.steps[step].refusal or plain)

    def begin(self, row: Any, step: str) -> None:
        """Call it first if the step does other work, so that the work sees the row as it is now."""
        lock(row)
        self.check(row, step)

    def _advance(self, row: Any, step: str) -> None:
        stored = type(row)._base_manager.select_for_update(no_key=True).filter(pk=row.pk)
        setattr(row, self.field, stored.values_list(self.field, flat=True).get())
        self.check(row, step)
        if to := self.steps[step].to:
            setattr(row, self.field, to)

    def take(self, actor: Actor | None, row: Any, step: str, /, **detail: Any) -> None:
        """Saves the row with whatever else the caller has set on it."""
        self._advance(row, step)
        row.save()
        if self.steps[step].logged:
            target, common = self.about(row)
            log.record(actor, self.prefix + step, target, **common, **detail)
        self.after(row)

    def move(self, row: Any, step: str, /, **values: Any) -> None:
        """As `take`, but it logs nothing, and writes only the state and `values`."""
        self._advance(row, step)
        for name, value in values.items():
            setattr(row, name, value)
        row.save(update_fields=[self.field, *values])
        self.after(row)

    def update(self, rows: QuerySet[Any], step: str, /, **values: Any) -> int:
        """Moves those whose stored state allows it, in one statement, with no log and no `after`."""
        transition = self.steps[step]
        moved = {self.field: transition.to} if transition.to else {}
        return rows.filter(**{f"{self.field}__in": transition.start}).update(**moved, **values)
