from collections import Counter
from dataclasses import dataclass, field

from gateway.messages import Message


@dataclass
class Outcome:
    # What was wrong with the journal, if every budget was written off.
    fault: Message | None
    charges: int = 0
    changes: int = 0
    erasures: int = 0
    jobs: int = 0
    # For each registry that has changed since, by slug, how many records were taken out.
    registries: Counter[str] = field(default_factory=Counter)
    # Whether an earlier restore had already gone back past this backup.
    forked: bool = False
