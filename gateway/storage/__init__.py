"""The two places where files can rest, which behave alike.

`save` never overwrites, and a file is whole or absent. `replace` is the one way to change a file. A missing
file is a FileNotFoundError, and any other failure an OSError.
"""

from collections.abc import Iterator
from typing import Protocol, cast

from django.core.files.storage import storages


class Backend(Protocol):
    def replace(self, name: str, content: bytes) -> None: ...
    def head(self, name: str, size: int) -> bytes: ...


def replace(alias: str, name: str, content: bytes) -> None:
    """A reader gets the old content or the new. A file that has been deleted stays so: FileNotFoundError."""
    cast(Backend, storages[alias]).replace(name, content)


def head(alias: str, name: str, size: int) -> bytes:
    """The first bytes, without fetching the rest."""
    return cast(Backend, storages[alias]).head(name, size)


def listed(alias: str, folder: str) -> tuple[list[str], list[str]]:
    """Its folders and its files. A folder that is not there is empty, as it is in a bucket."""
    try:
        return storages[alias].listdir(folder)
    except FileNotFoundError:
        return [], []


def walk(alias: str, folder: str = "") -> Iterator[str]:
    """Every file's full name. `folder` is blank or ends in a slash."""
    folders, files = listed(alias, folder)
    yield from (folder + name for name in files)
    for name in folders:
        yield from walk(alias, f"{folder}{name}/")
