"""Whether another copy of the database uses this file store. Each would take the other's files for its own.

A restored copy has the same keys and rows, and differs by the gap that the restore put in its log.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from django.core.files.storage import default_storage
from django.utils import timezone

from gateway import storage, vault
from gateway.audit import chain
from gateway.audit.models import Batch
from gateway.crypto import VerificationError
from gateway.messages import Message

FOLDER = "tidied"
HEEDED_FOR = timedelta(days=7)
PAUSED = Message(
    "Another copy of the database has used this file store within a week, so no expired file is removed."
)


def _own_folder() -> str:
    return f"{FOLDER}/" + next((gap.digest for gap, _ in chain.notes(Batch.Kind.GAP)), "first")


def _marks(folder: str) -> list[str]:
    return [f"{folder}/{file}" for file in storage.listed("default", folder)[1]]


def leave_mark() -> None:
    """It holds the time, since a restore gives every file a new one."""
    earlier = _marks(folder := _own_folder())
    with suppress(OSError):  # A full store needs the tidy most.
        vault.put(folder, timezone.now().isoformat().encode())
        for name in earlier:
            default_storage.delete(name)


def _times(folder: str) -> Iterator[datetime]:
    for name in _marks(folder):
        try:
            yield datetime.fromisoformat(vault.get(name).decode())
        except FileNotFoundError:  # Its owner has just replaced it.
            yield timezone.now()
        except VerificationError:  # Under other keys, so none of its files is taken for ours.
            pass


def are_present() -> bool:
    others = {f"{FOLDER}/{name}" for name in storage.listed("default", FOLDER)[0]} - {_own_folder()}
    return any(at > timezone.now() - HEEDED_FOR for folder in others for at in _times(folder))
