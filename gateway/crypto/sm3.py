"""SM3 (GB/T 32905), and HMAC and PBKDF2 over it."""

from collections.abc import Iterable, Iterator

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.hmac import HMAC
from cryptography.hazmat.primitives.kdf.pbkdf2 import PBKDF2HMAC


def begin() -> hashes.Hash:
    """For a message that comes in pieces."""
    return hashes.Hash(hashes.SM3())


def digest(message: bytes) -> bytes:
    state = begin()
    state.update(message)
    return state.finalize()


def hex_digest(text: str) -> str:
    return digest(text.encode()).hex()


def hmac(key: bytes, message: bytes) -> bytes:
    return next(hmac_each(key, [message]))


def hmac_each(key: bytes, messages: Iterable[bytes]) -> Iterator[bytes]:
    """Keys the HMAC once, which is most of the work for a short message."""
    keyed = HMAC(key, hashes.SM3())
    for message in messages:
        state = keyed.copy()
        state.update(message)
        yield state.finalize()


def pbkdf2(password: bytes, salt: bytes, iterations: int, length: int = 32) -> bytes:
    return PBKDF2HMAC(hashes.SM3(), length, salt, iterations).derive(password)
