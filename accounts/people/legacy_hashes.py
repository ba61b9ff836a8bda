"""How old systems turned a password into a digest, and how such a digest is kept without being stored.

An imported password's hash is PBKDF2-SM3 of `blind(digest)`. Blinding is quick and one-way, so it is done as
the file is read, and what waits for the slow hash is of no use in the old system or in a table of digests.
"""

import base64
import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypedDict

from gateway.crypto import sm3

# Leads the stored hash, which is then in no form that Django's own check would accept.
WRAPPED = "wrapped$"
Hash = Callable[[bytes], bytes]


@dataclass(frozen=True)
class Recipe:
    formula: str
    hash: Hash
    # What is joined and hashed. `inner` is the password's own digest, in lower-case hex.
    parts: tuple[str, ...]

    def digest(self, password: str, *, salt: str, login: str) -> bytes:
        inner = self.hash(password.encode()).hex()
        known = {"password": password, "salt": salt, "login": login, "inner": inner}
        return self.hash("".join(known[part] for part in self.parts).encode())

    @property
    def size(self) -> int:
        return len(self.hash(b""))

    def read(self, text: str) -> bytes | None:
        """A stored digest, in hex of either case or in Base64."""
        with suppress(ValueError):
            is_hex = re.fullmatch(r"(?:0x)?([0-9a-f]+)", text.lower())
            digest = bytes.fromhex(is_hex[1]) if is_hex else base64.b64decode(text, validate=True)
            return digest if len(digest) == self.size else None
        return None


def _standard(name: str) -> Hash:
    return lambda message: hashlib.new(name, message).digest()


def _recipe(algorithm: str, *parts: str) -> tuple[str, Recipe]:
    title, function = _HASHES[algorithm]
    name = "-".join([algorithm, *parts]).replace("inner", algorithm)
    formula = " + ".join(parts).replace("inner", f"hex {title}(password)")
    return name, Recipe(f"{title}({formula})", function, parts)


_HASHES: dict[str, tuple[str, Hash]] = {
    "md5": ("MD5", _standard("md5")),
    "sha1": ("SHA-1", _standard("sha1")),
    "sha256": ("SHA-256", _standard("sha256")),
    "sm3": ("SM3", sm3.digest),
}
_ORDERS = [("password",), ("password", "salt"), ("salt", "password"), ("inner", "salt")]
RECIPES = dict(
    sorted(
        [
            *(_recipe(algorithm, *parts) for algorithm in _HASHES for parts in _ORDERS),
            _recipe("md5", "login", "password", "salt"),
        ]
    )
)


class Wrapping(TypedDict):
    recipe: str
    salt: str
    login: str
    nonce: str


def blind(digest: bytes, wrapping: Wrapping) -> str:
    return sm3.hmac(wrapping["nonce"].encode(), digest).hex()


def blinded_digest_of(password: str, wrapping: Wrapping) -> str:
    recipe = RECIPES[wrapping["recipe"]]
    return blind(recipe.digest(password, salt=wrapping["salt"], login=wrapping["login"]), wrapping)
