"""Signed and encrypted calls, which no proxy between a partner and the gateway can read, forge or repeat."""

import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.db import models
from django.http import HttpResponse, StreamingHttpResponse
from django.template.response import SimpleTemplateResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from gateway.crypto import VerificationError, sm4
from gateway.crypto.exchange import CIPHER, Exchange
from gateway.errors import Invalid, Unauthenticated
from gateway.messages import Message
from gateway.web import rates
from gateway.web.fields import CheckedRequest

SIGNATURE, TIMESTAMP = "X-Shuzha-Signature", "X-Shuzha-Timestamp"
NONCE, ENCRYPTION = "X-Shuzha-Nonce", "X-Shuzha-Encryption"
SKEW_SECONDS = 300
_FORMS = {SIGNATURE: r"[0-9A-Fa-f]{64}", TIMESTAMP: r"[0-9]{1,11}", NONCE: r"[0-9A-Za-z_-]{16,64}"}
SENT = tuple("HTTP_" + name.upper().replace("-", "_") for name in (*_FORMS, ENCRYPTION))


class Protection(models.TextChoices):
    """The least that a partner's calls must have, weakest first."""

    NONE = "none", _("A token alone")
    SIGNED = "signed", _("Signed")
    ENCRYPTED = "encrypted", _("Signed and encrypted")


@dataclass
class Envelope:
    """That of a request whose signature is good. The response goes back in it."""

    exchange: Exchange
    encrypted: bool
    signature: str

    def close(self, response: HttpResponse | StreamingHttpResponse) -> None:
        if isinstance(response, SimpleTemplateResponse):
            response.render()
        # The signature goes before the body, so a file is held whole.
        body = response.getvalue()
        if self.encrypted:
            response[ENCRYPTION] = CIPHER
            body = body and self.exchange.encrypt_response(body, secrets.token_bytes(sm4.NONCE_BYTES))
        if isinstance(response, StreamingHttpResponse):
            response.streaming_content = [body]
        else:
            response.content = body
        response["Content-Length"] = len(body)
        response[SIGNATURE] = self.exchange.sign(self.signature, str(response.status_code), body=body)


def _check_headers(headers: Any, required: str) -> None:
    if SIGNATURE not in headers:
        raise Unauthenticated(
            "signature_required", Message("This call needs a signature in %(name)s.", name=SIGNATURE)
        )
    for name, form in _FORMS.items():
        if not re.fullmatch(form, headers.get(name, "")):
            message = Message("%(name)s must have the form %(form)s.", name=name, form=form)
            raise Unauthenticated("invalid_signature", message, field=name)
    if headers.get(ENCRYPTION) != CIPHER and (ENCRYPTION in headers or required == Protection.ENCRYPTED):
        message = Message("Encrypt the body, and send %(name)s: %(cipher)s.", name=ENCRYPTION, cipher=CIPHER)
        raise Unauthenticated("encryption_required", message, field=ENCRYPTION)
    if abs((now := int(timezone.now().timestamp())) - int(headers[TIMESTAMP])) > SKEW_SECONDS:
        message = Message(
            "The timestamp is over %(seconds)s seconds from the gateway's clock, which reads %(now)s.",
            seconds=SKEW_SECONDS,
            now=now,
        )
        raise Unauthenticated("stale_request", message, field=TIMESTAMP)


def _signed_lines(request: CheckedRequest, has_body: bool) -> list[str]:
    """All that could change what a call does. The path lacks its prefix, which a proxy may rewrite."""
    headers = request.headers
    return [
        headers[TIMESTAMP],
        request.method or "",
        request.path_info.removeprefix("/api/v1/"),
        request.META.get("QUERY_STRING", ""),
        " ".join(filter(None, [str(request.auth), headers.get("X-User-Token")])),
        headers.get("X-End-Department", ""),
        headers.get("Idempotency-Key", ""),
        headers.get("Content-Type", "") if has_body else "",
        headers.get(ENCRYPTION, ""),
    ]


def is_required_of(caller: object) -> bool:
    return getattr(caller, "protection", Protection.NONE) != Protection.NONE


def open_request(request: CheckedRequest) -> Envelope | None:
    """Call it once the size has been checked, and outside a transaction, which could free the nonce."""
    caller: Any = request.user
    if not is_required_of(caller) and not any(name in request.META for name in SENT):
        return None
    if not hasattr(caller, "message_key"):
        raise Invalid("cannot_sign", Message("Only a call with a partner system's own token is signed."))
    headers = request.headers
    _check_headers(headers, caller.protection)
    exchange = Exchange(caller.message_key(), headers[NONCE])
    body = stream.read() if (stream := request.stream) else b""
    try:
        exchange.verify(headers[SIGNATURE], *_signed_lines(request, bool(body)), body=body)
    except VerificationError:
        message = Message("The signature does not match this request and the message key of this secret.")
        raise Unauthenticated("invalid_signature", message, field=SIGNATURE) from None
    # Twice as long as the timestamp is taken, since the machine that tidies may have another clock.
    until = datetime.fromtimestamp(int(headers[TIMESTAMP]) + 2 * SKEW_SECONDS, UTC)
    if not rates.is_first(f"nonce:{caller.id.hex}:{exchange.nonce}", until):
        raise Unauthenticated("replayed_request", Message("This nonce has been used."), field=NONCE)
    encrypted = ENCRYPTION in headers
    try:
        request.opened = exchange.decrypt_request(body) if encrypted and body else body
    except VerificationError:
        message = Message("The body cannot be decrypted. It should be the IV, the ciphertext and the tag.")
        raise Invalid("invalid_ciphertext", message) from None
    return Envelope(exchange, encrypted, headers[SIGNATURE].lower())
