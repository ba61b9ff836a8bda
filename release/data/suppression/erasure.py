"""How an app takes part in a deletion. Every step can be run again, or at once, so a crash loses nothing."""

from collections.abc import Callable
from dataclasses import dataclass, field

from gateway import identifiers
from gateway.manifests import declared
from gateway.policies import Models
from release.data.suppression.models import Part


@dataclass(frozen=True)
class DeletedSubject:
    type: str
    number: str = field(repr=False)
    token: str

    @property
    def is_person(self) -> bool:
        return self.type == identifiers.RESIDENT_ID


@dataclass(frozen=True)
class Eraser:
    part: Part
    models: Models
    # For many subjects at once. A restore has nothing else, since the journal holds no numbers.
    by_tokens: Callable[[set[str]], object]
    # Used instead when the request is first carried out, if the number finds more, or finds it sooner.
    by_number: Callable[[DeletedSubject], object] | None = None
    # An import that began before the subject was suppressed may yet store them, so every deletion waits.
    is_busy: Callable[[], bool] = lambda: False


def erasers() -> list[Eraser]:
    """In the order of `Part`, since datasets are made from the archives. Within a part, lowest app first."""
    return [eraser for part in Part for eraser in declared(Eraser) if eraser.part == part]
