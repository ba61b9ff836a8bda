"""Encrypting stored files again, each in place and under its own name."""

import logging
from collections import Counter
from contextlib import suppress

from django.core.files.storage import default_storage

from gateway import keys, storage
from gateway.crypto import VerificationError
from gateway.crypto.keyring import ENVELOPE, HEADER_BYTES, Purpose

logger = logging.getLogger(__name__)


def names() -> list[str]:
    return sorted(storage.walk("default"))


def _key_id(name: str) -> str | None:
    with suppress(FileNotFoundError):
        if (header := storage.head("default", name, HEADER_BYTES)).startswith(ENVELOPE):
            return header.removeprefix(ENVELOPE).hex()
    return None


def count() -> Counter[str]:
    """How many files there are under each key."""
    return Counter(filter(None, map(_key_id, names())))


def renew(name: str) -> None:
    """A stored file is never changed, only deleted, and `replace` does not undo that."""
    if _key_id(name) not in [key.id for key in keys.ring().keys[Purpose.FILES][:-1]]:
        return
    try:
        with default_storage.open(name) as file:
            content = keys.ring().decrypt(Purpose.FILES, file.read(), name)
        storage.replace("default", name, keys.ring().encrypt(Purpose.FILES, content, name))
    except FileNotFoundError:
        pass
    except VerificationError:
        logger.error("The file %s is damaged, and stays under its old key.", name)
