"""What a verification found."""

from dataclasses import dataclass, field
from datetime import datetime

from django.utils import timezone

from gateway.messages import Message

MOST_LISTED = 1000


def when(moment: datetime) -> str:
    return timezone.localtime(moment).isoformat(" ", "seconds")


@dataclass
class Report:
    # The first MOST_LISTED of `problem_count`.
    problems: list[Message] = field(default_factory=list)
    problem_count: int = 0
    # What is in order but must not pass in silence.
    notes: list[Message] = field(default_factory=list)
    batches: int = 0
    checkpoints: int = 0
    entries: int = 0
    unsealed: int = 0
    # Where the reading of entries stopped, if it reached its limit.
    stopped_at_id: int | None = None

    @property
    def ok(self) -> bool:
        return not self.problem_count

    def add(self, problem: Message) -> None:
        self.problem_count += 1
        if len(self.problems) < MOST_LISTED:
            self.problems.append(problem)
