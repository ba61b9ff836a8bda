"""What is live under each key, and would be lost or ended without it."""

from collections import Counter
from importlib import import_module

from django.apps import apps
from django.conf import settings
from django.core.signing import BadSignature, Signer
from django.utils import timezone

from gateway import keys
from gateway.crypto.keyring import Key, Purpose
from gateway.keys.models import KeyState, Recipient
from gateway.rotation import files, rows, settling

# Retiring these takes nothing away.
NEVER_IN_THE_WAY = (Purpose.SUBJECTS, Purpose.RECEIPTS, Purpose.SIGNING)


def _tokens() -> Counter[str]:
    """Tokens are not stored, so this counts the logins that began before each key went out of use."""
    live = apps.get_model("tokens.TokenFamily").objects.filter(expires_at__gt=timezone.now())
    old = KeyState.objects.filter(purpose=Purpose.TOKENS, state=KeyState.State.OLD)
    return Counter(
        {each.key_id: live.filter(created_at__lt=each.since + settling.GRACE).count() for each in old}
    )


def _sessions() -> Counter[str]:
    store = import_module(settings.SESSION_ENGINE).SessionStore()

    def signed(key: Key, data: str) -> bool:
        try:
            Signer(key=key.secret.hex(), salt=store.key_salt, fallback_keys=[]).unsign(data)
        except BadSignature:
            return False
        return True

    live = store.model.objects.filter(expire_date__gt=timezone.now()).values_list("session_data", flat=True)
    signers = keys.ring().keys[Purpose.SESSIONS]
    return Counter(key.id for data in live.iterator() for key in signers if signed(key, data))


def count(purpose: Purpose) -> Counter[str]:
    match purpose:
        case Purpose.FILES:
            return files.count()
        case Purpose.FIELDS | Purpose.INDEX:
            return rows.count(purpose)
        case Purpose.TOKENS:
            return _tokens()
        case Purpose.SESSIONS:
            return _sessions()
        case Purpose.PSEUDONYMS:
            return Counter(Recipient.objects.values_list("key_id", flat=True))
    return Counter()
