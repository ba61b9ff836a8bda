"""The journal's files. Entries are numbered without gaps, and each is encrypted and names the one before.

An empty file under `ends/` repeats the last number, so that the loss of the last entry shows too.
"""

import json
import secrets
import zlib
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import Storage, storages

from gateway import keys
from gateway.crypto import VerificationError
from gateway.crypto.keyring import Purpose
from gateway.storage import listed

FORMAT = 1
PER_FOLDER = 1000


@dataclass(frozen=True)
class JournalEntry:
    number: int
    previous_id: str
    notes: list[dict[str, Any]]
    id: str = field(default_factory=lambda: secrets.token_hex(16))


def _storage() -> Storage:
    return storages["journal"]


@cache
def _installation(key_file: Path) -> str:
    """`held` reads the file each time, and its id never changes."""
    return keys.held().id


def _path(*parts: object) -> str:
    """Under the key file's id, so that installations can share a folder or a bucket."""
    return "/".join(map(str, (_installation(settings.KEY_FILE), *parts)))


def _name(number: int) -> str:
    return _path("entries", f"{number // PER_FOLDER:09}", f"{number:012}")


def _context(number: int) -> str:
    return f"journal:{FORMAT}:{number}"


def exists(number: int) -> bool:
    return _storage().exists(_name(number))


def read(number: int) -> JournalEntry | None:
    """None if it is missing, damaged, or encrypted under a key that the key file lacks."""
    if not exists(number):
        return None
    with _storage().open(_name(number)) as file:
        encrypted = file.read()
    try:
        packed = keys.held().decrypt(Purpose.FILES, encrypted, _context(number))
    except VerificationError:
        return None
    return JournalEntry(**json.loads(zlib.decompress(packed)))


def write(entry: JournalEntry) -> None:
    packed = zlib.compress(json.dumps(asdict(entry)).encode(), 1)
    encrypted, name = keys.ring().encrypt(Purpose.FILES, packed, _context(entry.number)), _name(entry.number)
    if (stored := _storage().save(name, ContentFile(encrypted))) != name:
        _storage().delete(stored)
        raise FileExistsError(f"Another database has written entry {entry.number} of the journal.")


def mark_end(number: int) -> None:
    if not _storage().exists(name := _path("ends", number)):
        _storage().save(name, ContentFile(b""))
    _storage().delete(_path("ends", number - 1))


def probe() -> None:
    """Raises unless something can be written."""
    _storage().delete(_storage().save(_path("probes", secrets.token_hex(8)), ContentFile(b"probe")))


def _listed(*parts: str) -> list[str]:
    folders, files = listed("journal", _path(*parts))
    return sorted(filter(str.isdecimal, folders + files), key=int)


def last_number() -> int:
    """The last entry that there is any trace of, or 0."""
    last = [name for folder in _listed("entries")[-1:] for name in _listed("entries", folder)]
    return max(map(int, last + _listed("ends")), default=0)


def are_present(first: int, last: int) -> bool:
    """By their names alone, which is quick."""
    folders = range(first // PER_FOLDER, last // PER_FOLDER + 1)
    found = {int(name) for folder in folders for name in _listed("entries", f"{folder:09}")}
    return found.issuperset(range(first, last + 1))
