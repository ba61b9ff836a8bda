"""Work in a child process that is watched from outside, and so can be stopped whatever it is doing.

A limit on address space would not do: Polars maps far more than it uses, and aborts or hangs when refused.
"""

import ctypes
import logging
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from django.conf import settings
from django.db import connections

from gateway.errors import TooLarge
from gateway.messages import Message

logger = logging.getLogger(__name__)
PR_SET_PDEATHSIG = 1
LOOK_EVERY_SECONDS = 0.05
ASK_EVERY_SECONDS = 0.5


def signal_if_orphaned(number: signal.Signals) -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, number)


def give_way(niceness: int) -> None:
    os.nice(max(0, niceness - os.nice(0)))


def _live(work: Callable[[], None], parent: int) -> NoReturn:
    try:
        signal_if_orphaned(signal.SIGKILL)
        # A service manager signals every process. Ending this one is for the parent.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.SIG_IGN)
        give_way(settings.JOB_NICENESS)
        with suppress(OSError):  # If the machine runs out of memory, this goes first.
            Path("/proc/self/oom_score_adj").write_text("1000")
        if os.getppid() == parent:
            work()
            connections.close_all()
    except BaseException as error:  # Its text could quote a row.
        logger.error("A job's process ended with %s.", type(error).__name__)
    finally:
        os._exit(0)


class Child:
    """Made by a fork, so the parent must never have computed with Polars."""

    def __init__(self, work: Callable[[], None]) -> None:
        connections.close_all()
        parent = os.getpid()
        self.pid = os.fork()
        if self.pid == 0:
            _live(work, parent)

    def _resident_mib(self) -> float:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20

    def wait(self, *, seconds: int, mib: int | None = None, stop_if: Callable[[], bool] = bool) -> None:
        """Raises TooLarge if it went over a limit. Either way the child is gone."""
        deadline, ask_at = time.monotonic() + seconds, time.monotonic() + ASK_EVERY_SECONDS
        try:
            while not (ended := os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)):
                if mib and self._resident_mib() > mib:
                    message = Message(
                        "The work needed more than %(mib)s MiB of memory and was stopped. "
                        "The operator can raise SHUZHA_JOB_MIB.",
                        mib=mib,
                    )
                    raise TooLarge("memory_limit", message)
                if time.monotonic() > deadline:
                    message = Message(
                        "The work took more than %(seconds)s seconds and was stopped. "
                        "The operator can raise SHUZHA_JOB_SECONDS.",
                        seconds=seconds,
                    )
                    raise TooLarge("time_limit", message)
                if time.monotonic() > ask_at:
                    if stop_if():
                        return
                    ask_at = time.monotonic() + ASK_EVERY_SECONDS
                time.sleep(LOOK_EVERY_SECONDS)
            if ended.si_code != os.CLD_EXITED:
                logger.warning("A job's process was killed by signal %s.", ended.si_status)
        finally:
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
