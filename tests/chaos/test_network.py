"""The relay cuts as it says, and mends."""

import socket
import time
from contextlib import ExitStack, suppress

import pytest

from tests.chaos.network import Cut, Relay, Way
from tests.processes.installation import eventually

pytestmark = pytest.mark.race


def heard(end):
    try:
        return end.recv(100)
    except ConnectionResetError:
        return b""


@pytest.mark.parametrize(
    ("way", "arrives", "is_answered"),
    [
        (Way.RESET, False, False),
        (Way.BLACK_HOLE, False, False),
        (Way.LOST_ANSWERS, True, False),
        (Way.DELAY, True, True),
    ],
)
def test_a_cut_begins_with_its_request_and_ends(way, arrives, is_answered):
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        relay = stack.enter_context(Relay(listener.getsockname()[1]))

        def connect():
            client = stack.enter_context(socket.create_connection(("127.0.0.1", relay.port), 60))
            server = stack.enter_context(listener.accept()[0])
            client.sendall(b"BEGIN")
            assert heard(server) == b"BEGIN"
            return client, server

        relay.cut = Cut(way, 0.2, b"COMMIT")
        (client, server), began = connect(), time.monotonic()
        client.sendall(b"COMMIT")
        assert heard(server) == b"COMMIT" * arrives
        with suppress(ConnectionError):
            server.sendall(b"done")
        assert heard(client) == b"done" * is_answered
        assert way == Way.RESET or time.monotonic() - began >= 0.19
        eventually(lambda: relay.cut is None)
        connect()
        assert relay.made == [way]
