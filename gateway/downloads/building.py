"""The job that builds a stored file, and the ends of one's life."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone, translation

from gateway import manifests, vault
from gateway.crypto import sm3
from gateway.downloads.models import StoredFile
from gateway.errors import Conflict, Refusal
from gateway.jobs import actions as jobs
from gateway.messages import Message

PART_BYTES = 2**22
KEPT_UNUSED = timedelta(days=1)


class Failed(Refusal):
    status = 500


BROKEN = Failed("file_failed", Message("The file could not be written. Try again, or in another format."))


@dataclass(frozen=True)
class Builder:
    name: str
    # Takes a recipe as keywords, and gives the file whole or in pieces. It checks no permission.
    build: Callable[..., bytes | Iterable[bytes]]

    def pieces(self, recipe: dict[str, Any]) -> Iterable[bytes]:
        content = self.build(**recipe)
        return [content] if isinstance(content, bytes) else content


BUILDERS = manifests.by_name(Builder)
_UNBUILT = StoredFile.objects.filter(parts__isnull=True, problem__isnull=True)


def outdated() -> Conflict:
    return Conflict("file_outdated", Message("The data changed while the file was being written. Ask again."))


def _in_parts(pieces: Iterable[bytes]) -> Iterator[bytes]:
    held = bytearray()
    for piece in pieces:
        for at in range(0, len(piece), PART_BYTES):
            held += piece[at : at + PART_BYTES]
            if len(held) >= PART_BYTES:
                yield bytes(held)
                held.clear()
    yield bytes(held)


def _clear(id: UUID) -> None:
    """Whatever the row does not name, such as another attempt's parts."""
    parts = StoredFile.objects.filter(id=id).values_list("parts", flat=True).first()
    vault.keep_only(StoredFile(id=id).folder, *(parts or ()))


def _refuse(id: UUID, refusal: Refusal = BROKEN) -> None:
    _UNBUILT.filter(id=id).update(
        problem=refusal.to_json() | {"field": refusal.field, "status": refusal.status}
    )
    _clear(id)


def _build(id: UUID, progress: jobs.Progress) -> None:
    if file := _UNBUILT.filter(id=id).first():
        parts, size, digest = [], 0, sm3.begin()
        try:
            with translation.override(file.language):
                for part in _in_parts(BUILDERS[file.builder].pieces(file.recipe)):
                    parts.append(vault.put(file.folder, part))
                    size += len(part)
                    digest.update(part)
        except Refusal as refusal:
            _refuse(id, refusal)
        else:
            _UNBUILT.filter(id=id).update(parts=parts, size=size, sm3=digest.finalize().hex())
    _clear(id)


BUILD = jobs.Kind("download.build", _build, _refuse, lane=jobs.Lane.FILES, refuse=_refuse, clear=_clear)


@transaction.atomic
def remove(files: QuerySet[StoredFile]) -> None:
    for file in files.only("id").order_by("id"):
        vault.keep_only(file.folder)
        StoredFile.objects.filter(id=file.id).delete()
        jobs.stop(file.id)


def forget(owner_id: UUID) -> None:
    remove(StoredFile.objects.filter(owner_id=owner_id))


def forget_outdated(**_: object) -> None:
    """No copy outlives the rows that it was made from, whether a deletion or retention took them."""
    sources = set(StoredFile.objects.exclude(source="").values_list("source", flat=True))
    remove(
        StoredFile.objects.filter(source__in=[name for name in sources if not default_storage.exists(name)])
    )
    remove(StoredFile.objects.filter(used_at__lt=timezone.now() - KEPT_UNUSED))
