"""Files that no row names, such as a killed process leaves. Whatever is not plainly one of those is kept."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any
from uuid import UUID

from django.core.files.storage import default_storage

from gateway import keys, storage
from gateway.crypto.keyring import HEADER_BYTES, Purpose
from gateway.jobs.policies import UNFINISHED
from gateway.manifests import declared
from gateway.policies import Folder

FOLDER = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
FILE = re.compile(r"[0-9a-f]{32}")


def _is_ours(name: str) -> bool:
    """Another installation may have been pointed at the same place."""
    header = storage.head("default", name, HEADER_BYTES)
    return any(header == key.header for key in keys.held().keys[Purpose.FILES])


def _in(folder: str, model: Any, owner_id: UUID, cutoff: datetime) -> Iterator[str]:
    names = [f"{folder}/{file}" for file in storage.listed("default", folder)[1] if FILE.fullmatch(file)]
    if not names or UNFINISHED.filter(target_id=owner_id).exists():
        return
    # Every field is searched, so that one added later protects its files without being listed here.
    row = str(model.objects.filter(id=owner_id).values().first())
    for name in names:
        with suppress(FileNotFoundError):
            # An upload in flight has no row yet, and is told apart by its age.
            if name not in row and default_storage.get_modified_time(name) < cutoff and _is_ours(name):
                yield name


def find(cutoff: datetime, *, hour: int | None = None) -> Iterator[str]:
    """With `hour`, in that hour's share of the folders, since each costs a call to the storage."""
    for top in declared(Folder):
        for owner_id in map(UUID, filter(FOLDER.fullmatch, storage.listed("default", top.name)[0])):
            if hour in (None, owner_id.int % 24):
                yield from _in(f"{top.name}/{owner_id}", top.model, owner_id, cutoff)
