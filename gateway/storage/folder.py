"""A folder whose writes are atomic, and on the disk before they return."""

import fcntl
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from django.core.files import File
from django.core.files.storage import FileSystemStorage, storages

DRAFT = ".draft-"
DRAFT_LIFE_SECONDS = 3600


@contextmanager
def _changing(folder: Path, *, alone: bool = False) -> Iterator[None]:
    """A new or removed name outlives a power cut only once its folder has been synced."""
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        if alone:
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
        os.fsync(handle)
    finally:
        os.close(handle)


def _make(folder: Path) -> None:
    if not folder.is_dir():
        _make(folder.parent)
        with _changing(folder.parent):
            folder.mkdir(mode=0o700, exist_ok=True)


class FolderStorage(FileSystemStorage):
    @contextmanager
    def _draft(self, chunks: Iterable[bytes | str]) -> Iterator[Path]:
        draft = Path(self.location, DRAFT + uuid4().hex)
        try:
            with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                for chunk in chunks:
                    file.write(chunk.encode() if isinstance(chunk, str) else chunk)
                file.flush()
                os.fsync(file.fileno())
            yield draft
        finally:
            draft.unlink(missing_ok=True)

    def _save(self, name: str, content: File) -> str:
        folder = Path(self.path(name)).parent
        _make(folder)
        with self._draft(content.chunks()) as draft, _changing(folder):
            while True:
                try:
                    os.link(draft, self.path(name))  # Unlike a rename, it refuses a name that is taken.
                except FileExistsError:
                    name = self.get_available_name(name)
                else:
                    return name

    def head(self, name: str, size: int) -> bytes:
        with self.open(name) as file:
            return file.read(size)

    def replace(self, name: str, content: bytes) -> None:
        path = Path(self.path(name))
        with self._draft([content]) as draft, _changing(path.parent, alone=True):
            path.stat()
            draft.replace(path)

    def delete(self, name: str) -> None:
        if not name:
            raise ValueError("The name must be given to delete().")
        with suppress(FileNotFoundError), _changing(Path(self.path(name)).parent, alone=True):
            super().delete(name)

    def listdir(self, path: str) -> tuple[list[str], list[str]]:
        folders, files = super().listdir(path)
        return folders, [name for name in files if not name.startswith(DRAFT)]


def clear_drafts(**_: object) -> None:
    """Those that a killed process left."""
    for alias in storages.backends:
        if isinstance(storage := storages[alias], FolderStorage):
            for draft in Path(storage.location).glob(f"{DRAFT}*"):
                with suppress(FileNotFoundError):
                    if draft.stat().st_mtime < time.time() - DRAFT_LIFE_SECONDS:
                        draft.unlink()
