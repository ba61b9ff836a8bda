"""What an app declares of its models, for the engines that restore, expire, reconcile and rotate.

Each model declares its replay, erasure, retention and reconciliation, or is `Exempt` with a reason. A test
sees to it. Two more types stand where they can import what they need: `gateway.journal.rules.Rule` and
`release.data.suppression.erasure.Eraser`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum, StrEnum, auto
from typing import Any

from django.db.models import Exists, Model, Q, QuerySet
from django.utils import timezone

from gateway.manifests import Receiver, tidying
from gateway.messages import Message

Models = Sequence[type[Model]]
Noted = dict[str, Any]


class Why(StrEnum):
    """The reasons that many models share."""

    NO_RIGHT = "An older copy of it lets nobody do, see or spend more."
    APPROVAL = "It acts only through its approval, whose rejection or withdrawal is replayed."
    NO_SUBJECT = "It holds no data about the people or firms in registries, archives and datasets."
    ACCOUNT = "It belongs to an account or an organization, which a request for deletion does not cover."
    RECORD = "It is kept as the record of what was asked, decided or disclosed."
    IN_USE = "It is in use until it is removed or replaced."
    TIDIED = "Its app deletes it once it has served."
    NO_RESULT = "It is no result that a budget pays for."


class Exempt:
    def __init__(
        self,
        *models: type[Model],
        replay: str = "",
        erasure: str = "",
        retention: str = "",
        reconciliation: str = "",
    ) -> None:
        self.models = models
        self.replay, self.erasure = replay, erasure
        self.retention, self.reconciliation = retention, reconciliation


@dataclass
class Replay:
    """One replay of the journal, and what it has done so far."""

    # Each call reads them anew, since an import's notes are too large to keep.
    notes: Callable[[], Iterator[Noted]]
    # What is wrong with the journal, if it may lack something.
    fault: Message | None
    charges: int = 0
    changes: int = 0
    jobs: int = 0
    # The parts to be erased, by the subject's token.
    erasures: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # The slugs of the registries that give no answers until they are imported again.
    registries: list[str] = field(default_factory=list)
    # Whether an earlier restore had already gone back past this backup.
    forked: bool = False


class Stage(Enum):
    """In the order that they run. The notes are replayed one by one after the first."""

    # Whatever was paid for and unfinished may have been finished since. Doing it again would draw twice.
    STOP_WORK = auto()
    REBUILD = auto()
    # After REBUILD, which may bring an erased subject's records back.
    ERASE = auto()
    # Only if the journal is at fault, so that nobody knows what was spent.
    WRITE_OFF = auto()
    LOG_OUT = auto()
    # Last, since a key cannot be retired while anything may yet be written under it.
    KEYS = auto()


@dataclass(frozen=True)
class ReplayStep:
    """Within a stage, the lowest app's runs first. It must be safe to run again."""

    stage: Stage
    run: Callable[[Replay], object]
    models: Models = ()
    # The kinds of note that it reads for itself.
    kinds: Sequence[str] = ()


def deleted_by_restore(model: type[Model]) -> ReplayStep:
    return ReplayStep(Stage.LOG_OUT, lambda _: model._default_manager.all().delete(), [model])


@dataclass(frozen=True)
class NoteKind:
    """A note of an app's own, for what a `Rule` cannot say."""

    name: str
    # Returns how many things it changed.
    replay: Callable[[Noted], int]
    models: Models = ()
    is_charge: bool = False


@dataclass(frozen=True)
class Expiry:
    name: str
    title: Any
    model: type[Model]
    # Its key in `settings.KEPT_FOR`.
    period: str
    # Takes the moment before which a thing counts as old.
    expired: Callable[[datetime], QuerySet[Any]]
    # None for rows that are simply deleted.
    close: Callable[[Any], None] | None = None


def lapsing(model: type[Model], field: str = "expires_at", kept: timedelta = timedelta()) -> Receiver:
    """The hourly tidy deletes its rows once `field` lies more than `kept` in the past. Nothing is logged."""

    def delete(**_: object) -> None:
        model._default_manager.filter(**{f"{field}__lt": timezone.now() - kept}).delete()

    return Receiver(tidying, delete)


@dataclass(frozen=True)
class Hold:
    """Keeps the rows that an app still needs from a lower app's `Expiry`."""

    expiry: Expiry
    needed: Q | Exists


@dataclass(frozen=True)
class Folder:
    """A folder of the file store, which holds one folder for each row of `model`."""

    name: str
    model: type[Model]


@dataclass(frozen=True)
class KeyedColumns:
    """They hold `keys.index` values, which a rotation rewrites. Search them by `keys.index_forms`."""

    model: type[Model]
    columns: Sequence[str]


@dataclass(frozen=True)
class Comparison:
    """A part of the log's verification. It may take no lock, so what commits meanwhile must be harmless."""

    title: Message
    # Gets `after_id` and `last_id`, the part of the log that is being read. Yields the problems.
    run: Callable[..., Iterable[Message]]
    models: Models
