"""Fuzzing makes up addresses, and none of them may be called or even looked up."""

import socket
from contextlib import contextmanager

import pytest

LOOKUPS = ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr", "getnameinfo")
CALLS = ("connect", "connect_ex", "sendto", "sendmsg")


class ReachedOut(BaseException):
    """Not an `Exception`, which the product might take for a server that is down."""


@contextmanager
def isolated():
    """Yields the attempts, for those made in other threads. The database's driver uses no Python socket."""
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise ReachedOut(arguments)

    with pytest.MonkeyPatch.context() as patch:
        for name in LOOKUPS:
            patch.setattr(socket, name, refuse)
        for name in CALLS:
            patch.setattr(socket.socket, name, refuse)
        yield attempts
