"""The keys of each purpose, each with an id, and the envelope that names the key it was encrypted under."""

import errno
import json
import os
import secrets
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Self

from gateway.crypto import VerificationError, private_files, sm2, sm4

# The second has keys that rotations made, which only the database can put to use.
FIRST_FORMAT, ROTATED_FORMAT = 1, 2
ENVELOPE = b"SZ\x01"
KEY_ID_BYTES = 4
HEADER_BYTES = len(ENVELOPE) + KEY_ID_BYTES


class Purpose(StrEnum):
    FILES = "files"  # SM4-GCM: uploads, snapshots and results.
    FIELDS = "fields"  # SM4-GCM: names, phone and ID numbers in the database.
    INDEX = "index"  # HMAC-SM3: finding a record by ID number.
    SUBJECTS = "subjects"  # HMAC-SM3: a subject's token in snapshots and the audit log.
    PSEUDONYMS = "pseudonyms"  # HMAC-SM3: a subject's name in one recipient's extracts.
    TOKENS = "tokens"  # HMAC-SM3: JWTs.
    RECEIPTS = "receipts"  # HMAC-SM3: lookup receipts.
    SESSIONS = "sessions"  # Django's SECRET_KEY.
    SIGNING = "signing"  # SM2: what the gateway vouches for.


@dataclass(frozen=True)
class Key:
    id: str
    secret: bytes = field(repr=False)
    # When a rotation made it. Blank for the keys that the installation began with.
    made_at: str = ""

    @classmethod
    def generate(cls, purpose: Purpose, made_at: str = "") -> Self:
        if purpose is Purpose.SIGNING:
            secret = sm2.generate_private_key()
        else:
            secret = secrets.token_bytes(_secret_bytes(purpose))
        return cls(secrets.token_hex(KEY_ID_BYTES), secret, made_at)

    @classmethod
    def read(cls, purpose: Purpose, stored: dict[str, str]) -> Self:
        key = cls(stored["id"], bytes.fromhex(stored["secret"]), stored.get("made_at", ""))
        if (len(bytes.fromhex(key.id)), len(key.secret)) != (KEY_ID_BYTES, _secret_bytes(purpose)):
            raise ValueError(f"A key for {purpose} has the wrong length.")
        return key

    @property
    def header(self) -> bytes:
        """How every envelope under it begins."""
        return ENVELOPE + bytes.fromhex(self.id)


def _secret_bytes(purpose: Purpose) -> int:
    return 16 if purpose in (Purpose.FILES, Purpose.FIELDS) else 32


@dataclass(frozen=True)
class KeyRing:
    """The last key of a purpose is the current one; the others still decrypt and verify."""

    id: str
    keys: dict[Purpose, list[Key]]
    # Every index key that has been put to use, oldest first. Each is applied to the one before's result.
    layers: tuple[Key, ...] = ()

    @classmethod
    def generate(cls) -> Self:
        return cls(secrets.token_hex(8), {purpose: [Key.generate(purpose)] for purpose in Purpose})

    @classmethod
    def load(cls, path: Path) -> Self:
        """Raises ValueError for anything but a whole key file."""
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] not in (FIRST_FORMAT, ROTATED_FORMAT):
                raise ValueError(f"{path} was written by a later release.")
            keys = {each: [Key.read(each, key) for key in stored["keys"][each]] for each in Purpose}
            if not all(keys.values()):
                raise ValueError(f"{path} lacks a key.")
            return cls(stored["id"], keys)
        except (LookupError, TypeError, AttributeError):
            raise ValueError(f"{path} is not a key file.") from None

    def save(self, path: Path) -> None:
        """Under `private_files.locked`."""
        keys = {
            purpose: [
                {"id": key.id, "secret": key.secret.hex()} | ({"made_at": key.made_at} if key.made_at else {})
                for key in keys
            ]
            for purpose, keys in self.keys.items()
        }
        rotated = any(key.made_at for keys in self.keys.values() for key in keys)
        stored = {"format": ROTATED_FORMAT if rotated else FIRST_FORMAT, "id": self.id, "keys": keys}
        private_files.write(path, json.dumps(stored, indent=1).encode())

    def save_new(self, path: Path) -> None:
        """Never overwrites: a lost key ring is lost data."""
        with private_files.locked(path):
            if path.exists():
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path))
            self.save(path)

    @property
    def ids(self) -> set[str]:
        return {key.id for keys in self.keys.values() for key in keys}

    def current(self, purpose: Purpose) -> Key:
        return self.keys[purpose][-1]

    def find(self, purpose: Purpose, key_id: object) -> Key:
        for key in self.keys[purpose]:
            if key.id == key_id:
                return key
        raise VerificationError("The key ring has no such key.")

    def encrypt(self, purpose: Purpose, plaintext: bytes, context: str) -> bytes:
        """`context` says where the result is kept, so that it cannot be decrypted anywhere else."""
        key = self.current(purpose)
        nonce = secrets.token_bytes(sm4.NONCE_BYTES)
        header = key.header
        return sm4.encrypt(key.secret, nonce, plaintext, header + context.encode(), prefix=header + nonce)

    def decrypt(self, purpose: Purpose, encrypted: bytes, context: str) -> bytes:
        body_at = HEADER_BYTES + sm4.NONCE_BYTES
        header, nonce = encrypted[:HEADER_BYTES], encrypted[HEADER_BYTES:body_at]
        if not header.startswith(ENVELOPE):
            raise VerificationError("This is not an encrypted value of a known version.")
        key = self.find(purpose, header.removeprefix(ENVELOPE).hex())
        return sm4.decrypt(key.secret, nonce, memoryview(encrypted)[body_at:], header + context.encode())
