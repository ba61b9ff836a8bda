"""What the journal holds beyond a database's head."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gateway.journal import entries
from gateway.messages import Message


@dataclass(frozen=True)
class Tail:
    after: int
    last: int
    last_id: str
    # Why it cannot be relied on to hold everything since.
    fault: Message | None

    def notes(self) -> Iterator[dict[str, Any]]:
        """In order, and all that can be read."""
        for number in range(self.after + 1, self.last + 1):
            if entry := entries.read(number):
                yield from entry.notes


def tail(number: int, entry_id: str) -> Tail:
    """Reads it through once, to check the chain."""
    last, fault = entries.last_number(), None
    first = entries.read(number)
    if not last:
        fault = Message("The journal is missing, or belongs to another installation.")
    elif first is None or first.id != entry_id:
        fault = Message("The journal does not reach back to this copy of the database.")
    for later in range(number + 1, last + 1):
        entry = entries.read(later)
        if entry is None or entry.previous_id != entry_id:
            fault = fault or Message(
                "Entry %(number)s of the journal is missing or damaged, or needs a later key file.",
                number=later,
            )
        entry_id = entry.id if entry else ""
    return Tail(number, max(last, number), entry_id, fault)
