"""Files at rest, each encrypted under SM4-GCM and bound to its name. Each owner has a folder of its own."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import uuid4

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import IntegrityError, transaction

from gateway import keys, storage
from gateway.crypto.keyring import Purpose


def put(folder: str, content: bytes) -> str:
    """The name is new each time, and nothing refers to it until it is whole."""
    name, ring = f"{folder}/{uuid4().hex}", keys.ring()
    default_storage.save(name, ContentFile(ring.encrypt(Purpose.FILES, content, name)))
    # A slow write can outlast a rotation, which has not seen the file and so may retire its key.
    while ring.current(Purpose.FILES) != (ring := keys.ring()).current(Purpose.FILES):
        storage.replace("default", name, ring.encrypt(Purpose.FILES, content, name))
    return name


def get(name: str) -> bytes:
    with default_storage.open(name) as file:
        return keys.ring().decrypt(Purpose.FILES, file.read(), name)


@contextmanager
def staged(folder: str, content: bytes) -> Iterator[str]:
    """Stores a file, then opens the transaction that records it. If that fails, the file goes."""
    name, committing = put(folder, content), False
    try:
        with transaction.atomic():
            yield name
            committing = True
    except Exception as error:
        # If the answer to COMMIT was lost, the row may be there and need its file.
        if not committing or isinstance(error, IntegrityError):
            with suppress(OSError):
                default_storage.delete(name)
        raise


def discard(name: str) -> None:
    """Once the transaction has committed. A blank name is of no file."""
    if name:
        transaction.on_commit(lambda: default_storage.delete(name), robust=True)


def keep_only(folder: str, *names: str) -> None:
    """Clears out the rest, such as what a killed worker left, once the transaction has committed."""

    def clear() -> None:
        with suppress(FileNotFoundError):
            for name in {f"{folder}/{file}" for file in default_storage.listdir(folder)[1]} - set(names):
                default_storage.delete(name)

    transaction.on_commit(clear, robust=True)
