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
    # The slugs of the registries that give no answers until they are imported again.
    registries: list[str] = field(default_factory=list)
    # Whether an earlier restore had already gone back past this backup.
    forked: bool = False
