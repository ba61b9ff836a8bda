"""Two pools on one port, under the real worker and a small application that tells who answered."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPResponse

import pytest

from gateway.processes import services
from gateway.processes.worker import LOOKUPS_IN_A_ROW
from tests.processes.installation import ROOT, Installation, eventually
from tests.processes.watching import all_gone, descendants

pytestmark = [pytest.mark.slow, pytest.mark.race]
LOOKUP = "/api/v1/lookups"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    site = Installation(tmp_path_factory.mktemp("port"))
    env = site.env | {"SHUZHA_JOB_NICENESS": "3"}
    command = [sys.executable, "-m", "tests.processes.two_pools"]
    with (
        site.log.open("w") as log,
        subprocess.Popen(command, env=env, cwd=ROOT, stdout=subprocess.PIPE, stderr=log) as process,
    ):
        try:
            process.port, process.log = int(process.stdout.readline()), site.log
            yield process
            started = descendants(process.pid)
        finally:
            process.terminate()
    assert process.returncode == 0
    eventually(lambda: all_gone(started))


def connect(server):
    return closing(HTTPConnection("127.0.0.1", server.port, timeout=120))


def ask(connection, path, body=b"", **headers):
    connection.request("POST", path, body, headers)
    return json.load(connection.getresponse())


def head(path, length, more=""):
    return f"POST {path} HTTP/1.1\r\nHost: x\r\nContent-Length: {length}\r\n{more}\r\n".encode()


def answer(sock):
    response = HTTPResponse(sock)
    response.fp = sock.makefile("rb", buffering=0)  # Or it would swallow the next answer.
    response.begin()
    return json.loads(b"".join(iter(lambda: response.read(4096), b"")))


def test_one_connection_mixes_paths_and_keeps_its_address(server):
    with connect(server) as connection:
        paths = [LOOKUP, "/login", f"{LOOKUP}?x=1", f"{LOOKUP}-not", "/api/v1/oauth/token", "/", "/"]
        answers = [ask(connection, path, b"x" * 30_000 * size) for size, path in enumerate(paths)]
        assert [each["pool"] for each in answers] == ["lookups", "web"] * 3 + ["web"]
        assert [each["length"] for each in answers] == [30_000 * size for size in range(len(paths))]
        assert {tuple(each["caller"]) for each in answers} == {connection.sock.getsockname()}
        assert (
            answers[1]["niceness"] == max(2, answers[0]["niceness"]) >= os.nice(0) == answers[0]["niceness"]
        )
        assert ask(connection, LOOKUP, iter([b"ab", b"c"]))["length"] == 3
        later = [ask(connection, LOOKUP)["caller"] for _ in range(2 * LOOKUPS_IN_A_ROW + 1)]
        assert later == [answers[0]["caller"]] * len(later)
        connection.request("GET", "/")
        assert connection.getresponse().headers["Keep-Alive"] == "timeout=70"


def test_requests_sent_without_waiting_are_answered_in_order(server):
    paths = [LOOKUP, "/a", "/b", LOOKUP, LOOKUP, "/c"]
    with socket.create_connection(("127.0.0.1", server.port), 120) as sock:
        sock.sendall(b"".join(head(path, n) + b"x" * n for n, path in enumerate(paths)))
        got = [answer(sock) for _ in paths]
    assert [(each["length"], each["pool"] == "lookups") for each in got] == [
        (n, path == LOOKUP) for n, path in enumerate(paths)
    ]


def test_slow_senders_hold_up_no_lookup(server):
    """Each pool has one thread."""
    with ExitStack() as stack:
        beginnings = [b"", b"POST /api/v1/loo", head(LOOKUP, 2) + b"x", *[head("/upload", 2**21) + b"x"] * 3]
        slow = [
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 120)) for _ in beginnings
        ]
        for sock, beginning in zip(slow, beginnings, strict=True):
            sock.sendall(beginning)
        with connect(server) as connection:
            assert ask(connection, LOOKUP)["pool"] == "lookups"
        slow[1].sendall(head(LOOKUP, 0).removeprefix(beginnings[1]))
        slow[2].sendall(b"x")
        assert [answer(sock)["length"] for sock in slow[1:3]] == [0, 2]


@pytest.mark.parametrize("length", [5, 2**21])
def test_a_caller_who_asks_first_is_told_once_to_go_on(server, length):
    with socket.create_connection(("127.0.0.1", server.port), 120) as sock:
        sock.sendall(head("/upload", length, "Expect: 100-continue\r\n"))
        assert sock.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        sock.sendall(b"x" * length)
        assert sock.recv(12, socket.MSG_PEEK | socket.MSG_WAITALL) == b"HTTP/1.1 200"
        assert answer(sock)["length"] == length


def test_an_answer_given_before_a_large_body_is_read_arrives(server):
    with connect(server) as connection:
        assert ask(connection, "/unread", b"x" * 2**24)["length"] == 0
        assert ask(connection, "/unread", b"x" * 1000)["length"] == 0
        assert ask(connection, LOOKUP, b"x")["length"] == 1


@pytest.mark.parametrize("sent", [b"nonsense\r\n\r\n", head(LOOKUP, 0, "Content-Length: 1\r\n")])
def test_a_malformed_request_is_refused_and_not_quoted_in_the_log(server, sent):
    with socket.create_connection(("127.0.0.1", server.port), 120) as sock:
        sock.sendall(sent)
        assert sock.makefile("rb").read().startswith(b"HTTP/1.1 400")
    assert ("gunicorn.error" in server.log.read_text(), "nonsense" in server.log.read_text()) == (True, False)


@pytest.mark.parametrize(("path", "other"), [("/", LOOKUP), (LOOKUP, "/")])
def test_a_pool_that_dies_is_started_again_and_the_other_lives_on(server, path, other):
    def mains():
        with connect(server) as connection:
            return [ask(connection, each)["main"] for each in (path, other)]

    before = mains()
    dying = [before[0], *descendants(before[0])]
    os.kill(before[0], signal.SIGKILL)
    eventually(lambda: all_gone(dying))
    assert [old == new for old, new in zip(before, mains(), strict=True)] == [False, True]


def test_a_process_that_keeps_dying_waits_longer_each_time(monkeypatch):
    service, pauses = services.Service("trial", list), []
    monkeypatch.setattr(service, "has_ended", lambda: True)
    monkeypatch.setattr(service, "kill", list)
    for lived in [0] * 9 + [services.SETTLED_SECONDS]:
        service.pid, service.at = 1, services.time.monotonic() - lived
        service.keep_alive()
        pauses.append(service.pause)
    assert pauses == [0.25, 0.5, 1, 2, 4, 8, 16, 30, 30, 0.25]
