"""A backup's file: a line that says what it is, then records, in chunks encrypted under SM4-GCM.

Each chunk is bound to that line and to its place, and the last record says that it is the last.
"""

import json
import secrets
from collections.abc import Iterator
from enum import IntEnum
from itertools import count
from typing import Any, BinaryIO

from gateway import keys
from gateway.crypto import VerificationError
from gateway.crypto.keyring import Purpose
from gateway.errors import Conflict, Invalid
from gateway.messages import Message

MAGIC, FORMAT = b"shuzha-backup", b"1"
CHUNK_BYTES = 1 << 20
_LENGTH_BYTES, _LONGEST_HEADER, _LONGEST_CHUNK = 4, 200, CHUNK_BYTES + 256
LATER_RELEASE = Message("This backup was made by a later release of Shuzha. Install that one.")


class Kind(IntEnum):
    MANIFEST = 1
    FILE = 2  # A name, which its CONTENT follows.
    CONTENT = 3
    TABLE = 4  # A description, which its ROWS follow.
    ROWS = 5
    END = 6


Record = tuple[Kind, bytes]


class Writer:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._places, self._ring = file, count(), keys.ring()
        self._header = b" ".join((MAGIC, FORMAT, self._ring.id.encode(), secrets.token_hex(16).encode()))
        file.write(self._header + b"\n")

    def add(self, kind: Kind, content: bytes) -> None:
        for at in range(0, len(content) or 1, CHUNK_BYTES):
            more = at + CHUNK_BYTES < len(content)
            chunk = bytes((kind, more)) + content[at : at + CHUNK_BYTES]
            encrypted = self._ring.encrypt(Purpose.FILES, chunk, f"{self._header.hex()}:{next(self._places)}")
            self._file.write(len(encrypted).to_bytes(_LENGTH_BYTES) + encrypted)

    def add_json(self, kind: Kind, value: Any) -> None:
        self.add(kind, json.dumps(value).encode())


def _header(file: BinaryIO) -> bytes:
    header = file.readline(_LONGEST_HEADER).removesuffix(b"\n")
    words = header.split(b" ")
    if words[0] != MAGIC or len(words) < 3:
        raise Invalid("not_a_backup", Message("This file is not a Shuzha backup."))
    if words[1] != FORMAT:
        raise Invalid("later_release", LATER_RELEASE)
    if words[2] != keys.held().id.encode():
        message = Message("This backup was made under other keys. Put its installation's key file in place.")
        raise Conflict("wrong_keys", message)
    return header


def _damaged(at: int) -> Invalid:
    message = Message(
        "The backup is damaged or cut short at byte %(at)s, or needs a later copy of the key file.", at=at
    )
    return Invalid("damaged_backup", message)


def records(file: BinaryIO) -> Iterator[Record]:
    """From the start. It raises at the first chunk that is not as it was written."""
    file.seek(0)
    header, ring, parts = _header(file), keys.held(), []
    for place in count():
        at = file.tell()
        length = int.from_bytes(file.read(_LENGTH_BYTES))
        if length > _LONGEST_CHUNK or len(encrypted := file.read(length)) < length:
            raise _damaged(at)
        try:
            chunk = ring.decrypt(Purpose.FILES, encrypted, f"{header.hex()}:{place}")
        except VerificationError:
            raise _damaged(at) from None
        kind, more = Kind(chunk[0]), chunk[1]
        parts.append(chunk[2:])
        if more:
            continue
        if kind is Kind.END and file.read(1):
            raise _damaged(file.tell() - 1)
        yield kind, b"".join(parts)
        if kind is Kind.END:
            return
        parts.clear()
