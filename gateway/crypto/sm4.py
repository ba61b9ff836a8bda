"""SM4-GCM (GB/T 32907, RFC 8998)."""

from io import BytesIO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext, algorithms, modes

from gateway.crypto import VerificationError

NONCE_BYTES = 12
TAG_BYTES = 16
PIECE_BYTES = 2**20


def _feed(cipher: CipherContext, data: bytes | memoryview, out: BytesIO) -> None:
    """In pieces, so that a large file is copied in memory only once."""
    view = memoryview(data)
    for at in range(0, len(view), PIECE_BYTES):
        out.write(cipher.update(view[at : at + PIECE_BYTES]))


def encrypt(key: bytes, nonce: bytes, plaintext: bytes, associated: bytes, *, prefix: bytes = b"") -> bytes:
    """`prefix`, the ciphertext and its tag."""
    cipher = Cipher(algorithms.SM4(key), modes.GCM(nonce)).encryptor()
    cipher.authenticate_additional_data(associated)
    if len(plaintext) <= PIECE_BYTES:
        return prefix + cipher.update(plaintext) + cipher.finalize() + cipher.tag
    out = BytesIO()
    out.write(prefix)
    _feed(cipher, plaintext, out)
    out.write(cipher.finalize() + cipher.tag)
    return out.getvalue()


def decrypt(key: bytes, nonce: bytes, ciphertext: bytes | memoryview, associated: bytes) -> bytes:
    if len(ciphertext) < TAG_BYTES:
        raise VerificationError("The ciphertext is cut short.")
    cipher = Cipher(algorithms.SM4(key), modes.GCM(nonce, bytes(ciphertext[-TAG_BYTES:]))).decryptor()
    cipher.authenticate_additional_data(associated)
    out = BytesIO()
    _feed(cipher, memoryview(ciphertext)[:-TAG_BYTES], out)
    try:
        cipher.finalize()
    except InvalidTag:
        raise VerificationError("The ciphertext was changed, or belongs elsewhere.") from None
    return out.getvalue()
