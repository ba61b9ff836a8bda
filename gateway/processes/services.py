"""Runs processes on one machine, starts again any that dies, and stops them together.

Each is forked from this one, and so shares the memory of all that it has imported. Polars hangs in a child
forked after it has computed, so this process never does: whatever might is done `apart`.
"""

import contextlib
import gc
import logging
import math
import os
import signal
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NoReturn, Self

from django.db import connections

from gateway.errors import Conflict, Refusal
from gateway.jobs.limits import signal_if_orphaned
from gateway.messages import Message
from gateway.translation import say

logger = logging.getLogger(__name__)
GRACE_SECONDS = 5
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.25, 30
# One that has lived this long was not failing at its start.
SETTLED_SECONDS = 60
_STOPPING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
Work = Callable[[], object]


def _live(work: Work, parent: int) -> NoReturn:
    code = 1
    try:
        os.setpgid(0, 0)
        for number in _STOPPING:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPPING)
        signal_if_orphaned(signal.SIGTERM)
        # Outside the terminal's group, a write to it could otherwise stop the process.
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        if os.getppid() == parent:
            work()
        code = 0
    except SystemExit as exit:
        code = int(bool(exit.code))
    except Refusal as refusal:
        print(say(refusal.message), file=sys.__stderr__, flush=True)
    except BaseException:
        logger.exception("A process failed.")
    finally:
        os._exit(code)


@dataclass
class Service:
    name: str
    work: Work
    pid: int | None = None
    # When it was started or, while it has no process, when it will be.
    at: float = 0
    pause: float = 0

    def start(self) -> None:
        connections.close_all()
        sys.stdout.flush()
        # A collection would write to every page that is shared, and could make an answer miss its deadline.
        gc.freeze()
        parent = os.getpid()
        # Or a signal could come when the child exists and is not yet known.
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOPPING)
        try:
            if (pid := os.fork()) == 0:
                _live(self.work, parent)
            self.pid, self.at = pid, time.monotonic()
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPPING)

    def has_ended(self) -> bool:
        return not self.pid or bool(os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))

    def kill(self) -> int:
        """With all that it started. Returns its exit status."""
        if not (pid := self.pid):
            return 0
        for send in (os.killpg, os.kill):
            with contextlib.suppress(ProcessLookupError):
                send(pid, signal.SIGKILL)
        self.pid = None
        return os.waitpid(pid, 0)[1]

    def keep_alive(self) -> None:
        now = time.monotonic()
        if self.pid and self.has_ended():
            self.kill()
            doubled = 2 * self.pause if now < self.at + SETTLED_SECONDS else 0
            self.pause = min(max(doubled, FIRST_PAUSE_SECONDS), LONGEST_PAUSE_SECONDS)
            self.at = now + self.pause
            logger.error("The %s process has stopped, and starts again in %s seconds.", self.name, self.pause)
        elif not self.pid and now >= self.at:
            try:
                self.start()
            except OSError as error:
                self.at = now + LONGEST_PAUSE_SECONDS
                logger.error("The %s process cannot be started: %s.", self.name, error.strerror)


def _stopped(service: Service) -> Conflict:
    return Conflict("service_stopped", Message("The %(name)s process has stopped.", name=service.name))


class Services:
    def __init__(self, work: Mapping[str, Work], *, is_patient: bool = False) -> None:
        """If `is_patient`, stopping waits for the work in hand, however long. Else that is done again."""
        self.all = [Service(name, each) for name, each in work.items()]
        self.grace = math.inf if is_patient else GRACE_SECONDS

    def __enter__(self) -> Self:
        for number in _STOPPING:
            signal.signal(number, lambda *_: sys.exit(0))
        try:
            for service in self.all:
                service.start()
        except BaseException:  # A signal too: what has started must not be left behind.
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for number in _STOPPING:
            signal.signal(number, signal.SIG_IGN)
        for service in self.all:
            if service.pid:
                os.kill(service.pid, signal.SIGTERM)
        deadline = time.monotonic() + self.grace
        while time.monotonic() < deadline and not all(service.has_ended() for service in self.all):
            time.sleep(0.05)
        for service in self.all:
            service.kill()

    def wait_until(self, done: Callable[[], bool]) -> None:
        """For the start, when a process that dies would only die again."""
        while not done():
            for service in self.all:
                if service.has_ended():
                    raise _stopped(service)
            time.sleep(0.05)

    def apart(self, name: str, work: Work) -> None:
        service = Service(name, work)
        try:
            service.start()
            self.wait_until(service.has_ended)
        finally:
            failed = service.kill()
        if failed:
            raise _stopped(service)

    def run_until_stopped(self) -> NoReturn:
        while True:
            for service in self.all:
                service.keep_alive()
            time.sleep(0.1)
