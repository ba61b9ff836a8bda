"""SM2 signatures (GB/T 32918.2) in the DER forms that OpenSSL reads.

gmssl is not constant-time: sign only in workers, never while a caller can time it.
"""

import secrets
from contextlib import suppress

from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature, encode_dss_signature
from gmssl.sm2 import CryptSM2, default_ecc_table

from gateway.crypto import VerificationError, sm3

SIGNER_ID = b"1234567812345678"
ORDER = int(default_ecc_table["n"], 16)
# SubjectPublicKeyInfo for the SM2 curve, up to and including the 04 of an uncompressed point.
SPKI_PREFIX = bytes.fromhex("3059301306072a8648ce3d020106082a811ccf5501822d03420004")


def _engine(private: bytes = b"", public: bytes = b"") -> CryptSM2:
    engine = CryptSM2(private_key=private.hex(), public_key="")
    # The constructor strips leading 0s and 4s from a public key, so it is assigned afterwards.
    engine.public_key = public.hex()
    return engine


def _message_digest(public: bytes, message: bytes) -> bytes:
    curve = bytes.fromhex(default_ecc_table["a"] + default_ecc_table["b"] + default_ecc_table["g"])
    signer = sm3.digest((8 * len(SIGNER_ID)).to_bytes(2) + SIGNER_ID + curve + public)
    return sm3.digest(signer + message)


def _scalar() -> int:
    return 1 + secrets.randbelow(ORDER - 2)


def generate_private_key() -> bytes:
    return _scalar().to_bytes(32)


def public_key(private: bytes) -> bytes:
    """The point as x then y, 64 bytes."""
    return bytes.fromhex(_engine()._kg(int.from_bytes(private), default_ecc_table["g"]))


def sign(private: bytes, message: bytes) -> bytes:
    digest = _message_digest(public_key(private), message)
    pair = None
    while pair is None:  # The standard asks for a new nonce in a few cases of negligible chance.
        pair = _engine(private).sign(digest, f"{_scalar():064x}")
    return encode_dss_signature(int(pair[:64], 16), int(pair[64:], 16))


def _is_on_curve(public: bytes) -> bool:
    x, y = int.from_bytes(public[:32]), int.from_bytes(public[32:])
    p, a, b = (int(default_ecc_table[name], 16) for name in "pab")
    return len(public) == 64 and max(x, y) < p and (y * y - x**3 - a * x - b) % p == 0


def verify(public: bytes, message: bytes, signature: bytes) -> None:
    if not _is_on_curve(public):
        raise VerificationError("The public key is not a point of the curve.")
    try:
        r, s = decode_dss_signature(signature)
    except ValueError:
        raise VerificationError("The signature is not DER.") from None
    # gmssl raises TypeError where a sum is the point at infinity.
    with suppress(TypeError):
        digest, in_range = _message_digest(public, message), 0 < r < ORDER and 0 < s < ORDER
        if in_range and _engine(public=public).verify(f"{r:064x}{s:064x}", digest):
            return
    raise VerificationError("The signature does not match.")
