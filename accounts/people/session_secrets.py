"""Keeping a secret in a session for a short while. A session is signed, but not encrypted."""

import base64
import json
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.utils import timezone

from gateway import keys
from gateway.crypto import VerificationError
from gateway.crypto.keyring import Purpose

_CONTEXT = "identity.session"


def encrypt(value: Any, life: timedelta) -> str:
    text = json.dumps([(timezone.now() + life).timestamp(), value])
    return base64.b64encode(keys.ring().encrypt(Purpose.FIELDS, text.encode(), _CONTEXT)).decode()


def decrypt(encrypted: str | None) -> Any:
    """None once it has expired."""
    if encrypted:
        # Too short-lived to be encrypted again, so a key that has just been retired still opens it.
        with suppress(VerificationError):
            until, value = json.loads(
                keys.held().decrypt(Purpose.FIELDS, base64.b64decode(encrypted), _CONTEXT)
            )
            if until > timezone.now().timestamp():
                return value
    return None
