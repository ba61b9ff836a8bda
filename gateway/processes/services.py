"""Runs the web server, the workers and the scheduler on one machine, and stops them together."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from http.client import HTTPConnection
from typing import Self

from gateway.errors import Conflict
from gateway.messages import Message
from gateway.processes import roles

GRACE_SECONDS = 5


def port_number(text: str) -> int:
    if not 0 <= int(text) <= 65535:
        raise ValueError(text)
    return int(text)


class Services:
    """Each process starts by exec, because Polars hangs in a child forked after it has computed."""

    def __init__(self, *, host: str, port: int, demo: bool = False) -> None:
        self.host, self.port = host, port
        self.marks = {roles.DEMO_PARENT: str(os.getpid())} if demo else {}
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    @property
    def url(self) -> str:
        return roles.url(self.host, self.port)

    def __enter__(self) -> Self:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: sys.exit(0))
        try:
            self._start()
        except BaseException:  # A signal too: what has started must not be left behind.
            self.__exit__()
            raise
        return self

    def _start(self) -> None:
        with roles.listen(self.host, self.port) as listener:
            self.port = listener.getsockname()[1]
            roles.default_public_address(self.host, self.port)
            for name in roles.NAMES:
                self.processes[name] = subprocess.Popen(  # noqa: S603
                    roles.command(name, listener),
                    env=os.environ | self.marks,
                    pass_fds=[listener.fileno()] if name == "web" else [],
                    process_group=0,
                    stdin=subprocess.DEVNULL,
                )

    def __exit__(self, *_: object) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        for process in self.processes.values():
            process.terminate()
        # A job cut short is taken up again at the next start.
        deadline = time.monotonic() + GRACE_SECONDS
        for process in self.processes.values():
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(max(0, deadline - time.monotonic()))
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def wait_until(self, done: Callable[[], bool]) -> None:
        while not done():
            for name, process in self.processes.items():
                if process.poll() is not None:
                    raise Conflict("service_stopped", Message("The %(name)s process has stopped.", name=name))
            time.sleep(0.05)

    def is_healthy(self) -> bool:
        with contextlib.closing(HTTPConnection(self.host, self.port, timeout=5)) as connection:
            try:
                connection.request("GET", "/healthz", headers={"Host": "localhost"})
                return connection.getresponse().status == 200
            except OSError:
                return False

    def run_until_stopped(self) -> None:
        self.wait_until(lambda: False)
