"""JWTs under HMAC-SM3. Claims are ids and times only: whoever holds a token can read them."""

import hmac
import time
from datetime import datetime
from functools import lru_cache
from typing import Any
from uuid import UUID

import jwt
from django.utils import timezone
from jwt.algorithms import HMACAlgorithm

from gateway import keys
from gateway.crypto import VerificationError, sm3
from gateway.crypto.keyring import Key, Purpose
from gateway.errors import Unauthenticated
from gateway.messages import Message

ALGORITHM = "SGD_SM3_HMAC"
ISSUER = "shuzha"
ACCESS, REFRESH = "at+jwt", "rt+jwt"
# A business system holds these for a person whom it has signed in. The API takes neither.
SIGN_IN, SIGN_IN_REFRESH = "si+jwt", "sr+jwt"
CLOCK_SKEW_SECONDS = 10


class HmacSM3(HMACAlgorithm):
    def __init__(self) -> None:
        # PyJWT asks this hash only for its size, which is also SM3's.
        super().__init__(HMACAlgorithm.SHA256)

    def sign(self, msg: bytes, key: bytes) -> bytes:
        return sm3.hmac(key, msg)

    def verify(self, msg: bytes, key: bytes, sig: bytes) -> bool:
        return hmac.compare_digest(sig, self.sign(msg, key))


jwt.register_algorithm(ALGORITHM, HmacSM3())


def invalid_token() -> Unauthenticated:
    return Unauthenticated("invalid_token", Message("The token is not valid, has expired or was revoked."))


def encode(
    kind: str,
    *,
    subject: str,
    family_id: UUID,
    token_id: UUID,
    expires_at: datetime,
    organization_id: UUID | None,
) -> str:
    key = keys.ring().current(Purpose.TOKENS)
    claims = {"iss": ISSUER, "sub": subject, "sid": str(family_id), "jti": str(token_id)}
    if organization_id:
        claims["org"] = str(organization_id)
    times = {"iat": timezone.now(), "exp": expires_at}
    return jwt.encode(claims | times, key.secret, ALGORITHM, headers={"kid": key.id, "typ": kind})


@lru_cache(maxsize=4096)
def _verified(token: str) -> tuple[Key, str | None, dict[str, Any]]:
    """A caller sends the same token many times, and its signature need be checked only once."""
    try:
        header = jwt.get_unverified_header(token)
        key = keys.ring().find(Purpose.TOKENS, header.get("kid"))
        required = ["sub", "sid", "jti", "iat", "exp"]
        claims = jwt.decode(
            token, key.secret, [ALGORITHM], {"require": required}, issuer=ISSUER, leeway=CLOCK_SKEW_SECONDS
        )
    except (jwt.InvalidTokenError, VerificationError):
        raise invalid_token() from None
    return key, header.get("typ"), claims


def decode(token: str, *kinds: str) -> tuple[str, dict[str, Any]]:
    """Its kind and its claims."""
    key, kind, claims = _verified(token)
    expired = int(claims["exp"]) <= time.time() - CLOCK_SKEW_SECONDS
    if kind is None or kind not in kinds or expired or key not in keys.ring().keys[Purpose.TOKENS]:
        raise invalid_token()
    return kind, dict(claims)
