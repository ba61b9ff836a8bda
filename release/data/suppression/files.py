"""Replacing files in the vault while others read them."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from django.core.files.storage import default_storage
from django.db import models, transaction

from gateway import storage, workflow

Owner = TypeVar("Owner", bound=models.Model)
Changes = dict[str, Any]


class Busy(Exception):
    """Another job is at work on the same files. The deletion goes on at a later tick."""


def purge(folder: str, keep: Iterable[str]) -> None:
    """Unlike `vault.keep_only`, it runs now, under the caller's lock, and a failure is not passed over."""
    _, found = storage.listed("default", folder)
    for name in {f"{folder}/{file}" for file in found} - set(keep):
        default_storage.delete(name)


def replace(
    owner: Owner,
    fields: tuple[str, ...],
    rewrite: Callable[[Owner], Changes],
    *,
    when_locked: Callable[[Owner], None] = lambda owner: None,
) -> None:
    """`fields` name the owner's files. `rewrite` stores new ones, which is slow and so holds no lock."""

    def files() -> list[str]:
        return [getattr(owner, field) for field in fields]

    swapped = False
    while not swapped:
        owner.refresh_from_db()
        read, changes = files(), rewrite(owner)
        written = [changes[field] for field in fields if changes.get(field)]
        with transaction.atomic():
            workflow.lock(owner)
            # Another deletion may have replaced what was read, or purged what was written.
            if swapped := files() == read and all(map(default_storage.exists, written)):
                for name, value in changes.items():
                    setattr(owner, name, value)
                when_locked(owner)
                owner.save(update_fields=changes)
    # Only after the commit. It also runs if nothing changed, for an earlier attempt may have died here.
    with transaction.atomic():
        workflow.lock(owner)
        when_locked(owner)
        purge(owner.folder, files())  # type: ignore[attr-defined]
