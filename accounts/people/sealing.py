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


def seal(value: Any, life: timedelta) -> str:
    text = json.dumps([(timezone.now() + life).timestamp(), value])
    return base64.b64encode(keys.ring().seal(Purpose.FIELDS, text.encode(), _CONTEXT)).decode()


def unseal(sealed: str | None) -> Any:
    """None once its life is over."""
    if sealed:
        # Too short-lived to be sealed again, so a key that has just been retired still opens it.
        with suppress(VerificationError):
            until, value = json.loads(keys.held().open(Purpose.FIELDS, base64.b64decode(sealed), _CONTEXT))
            if until > timezone.now().timestamp():
                return value
    return None
