"""Signing and encrypting one request and its response. docs/guides/partner.md states the scheme."""

import hmac
from dataclasses import dataclass, field

from gateway.crypto import VerificationError, sm3, sm4

SCHEME, CIPHER = "SHUZHA1-HMAC-SM3", "SM4-GCM"


@dataclass(frozen=True)
class Exchange:
    key: bytes = field(repr=False)
    nonce: str

    def sign(self, *lines: str, body: bytes) -> str:
        text = "\n".join([SCHEME, self.nonce, *lines, sm3.digest(body).hex()])
        return sm3.hmac(sm3.hmac(self.key, b"signing"), text.encode()).hex()

    def verify(self, signature: str, *lines: str, body: bytes) -> None:
        if not hmac.compare_digest(signature.lower().encode(), self.sign(*lines, body=body).encode()):
            raise VerificationError("The signature is of something else, or by another key.")

    @property
    def _cipher_key(self) -> bytes:
        return sm3.hmac(self.key, b"encryption")[:16]

    def encrypt_response(self, body: bytes, iv: bytes) -> bytes:
        return sm4.encrypt(self._cipher_key, iv, body, f"response\n{self.nonce}".encode(), prefix=iv)

    def decrypt_request(self, body: bytes) -> bytes:
        iv, rest = body[: sm4.NONCE_BYTES], memoryview(body)[sm4.NONCE_BYTES :]
        return sm4.decrypt(self._cipher_key, iv, rest, f"request\n{self.nonce}".encode())
