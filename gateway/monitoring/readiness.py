"""Whether this process should be sent requests. The broker has no say, since lookups need none."""

import logging
import threading
import time
from contextlib import suppress

from django.core.files.storage import default_storage
from django.db import Error

from gateway import keys
from gateway.errors import Refusal
from gateway.installation.models import Installation
from gateway.setup import migrating

logger = logging.getLogger(__name__)
REMEMBERED_SECONDS = 3


def is_healthy() -> bool:
    try:
        return Installation.objects.filter(key_ring_id=keys.ring().id).exists()
    except (Error, Refusal):
        return False


def _obstacle() -> str:
    if not is_healthy():
        return "database_or_keys"
    try:
        migrating.check_current()
        with suppress(FileNotFoundError):  # Nothing has been stored yet.
            default_storage.listdir("")
    except Refusal as refusal:
        return refusal.code
    except Error:
        return "database_or_keys"
    except OSError:
        return "storage"
    return ""


class Readiness:
    """One probe at a time and one in a few seconds, however many ask."""

    def __init__(self) -> None:
        self._probing = threading.Lock()
        self._ready = False
        self._until = 0.0

    def holds(self) -> bool:
        # Only the first answer is waited for, so a storage that hangs holds up one thread.
        if self._probing.acquire(blocking=not self._until):
            try:
                if time.monotonic() >= self._until:
                    if obstacle := _obstacle():
                        logger.warning("Not ready: %s.", obstacle)
                    self._ready, self._until = not obstacle, time.monotonic() + REMEMBERED_SECONDS
            finally:
                self._probing.release()
        return self._ready
