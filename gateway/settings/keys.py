"""The key file, and what Django needs of it before anything else has loaded."""

from datetime import timedelta

from gateway.crypto.keyring import KeyRing, Purpose
from gateway.settings.environment import HOME, whole

KEY_FILE = HOME / "keys.json"
# After this long in use, `shuzha doctor` asks for a rotation.
KEY_LIFE = timedelta(days=whole("SHUZHA_KEY_DAYS", 365, 1, 3650))
try:
    _ring: KeyRing | None = KeyRing.load(KEY_FILE)
except (OSError, ValueError):
    _ring = None  # The commands that need keys say what is wrong with them.
KEY_RING_ID = _ring.id if _ring else ""
# Django refuses to use an empty secret, so there is no default one; file commands never ask for it.
# `gateway.keys` keeps it and its fallbacks in step with rotation.
SECRET_KEY = _ring.current(Purpose.SESSIONS).secret.hex() if _ring else ""
