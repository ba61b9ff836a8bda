import socket

import pytest

from release.oversight.webhooks import delivering
from tests.fuzzing.isolation import ReachedOut, isolated

pytestmark = pytest.mark.slow


def test_not_even_a_listener_of_our_own_is_reached():
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket() as line, isolated() as attempts:
        listener.setblocking(False)
        host, port = listener.getsockname()
        with pytest.raises(ReachedOut):
            line.connect((host, port))
        with pytest.raises(ReachedOut):
            delivering.post(f"http://{host}:{port}/", b"", {}, loopback=True)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert len(attempts) == 2
