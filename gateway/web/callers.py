"""The caller of the request under way: how many of theirs run at once, and whether they are still there.

A place is a name in the kernel's table of abstract sockets. So it holds across one machine's processes, costs
no trip to the database, and is free again the moment that its holder dies.
"""

import errno
import select
import socket
import threading
import time
from contextlib import ExitStack
from typing import Any

from django.conf import settings
from django.http import HttpRequest

from gateway.audit.log import end_department_of
from gateway.crypto import sm3
from gateway.errors import TooOften
from gateway.messages import Message

WAIT_SECONDS = 10
LOOK_EVERY_SECONDS = 0.02
RETRY_SECONDS = 5
# For each that may run, this many may wait.
WAITING_FOR_EACH = 2


class _Request(threading.local):
    turn: socket.socket | None = None
    connection: socket.socket | None = None


_current = _Request()


def key(caller: Any) -> str:
    return f"{caller.actor_id}:{end_department_of(caller)}"


def _place(line: str, places: int) -> socket.socket | None:
    """The first that is free."""
    name = sm3.hex_digest(f"{settings.SECRET_KEY}:{line}")
    with ExitStack() as closing:
        held = closing.enter_context(socket.socket(socket.AF_UNIX))
        for number in range(places):
            try:
                held.bind(f"\0shuzha-{name}-{number}")
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
            else:
                closing.pop_all()
                return held
    return None


def _wait_for(line: str, caller: str, at_once: int) -> socket.socket | None:
    if not (waiting := _place(f"waiting:{caller}", WAITING_FOR_EACH * at_once)):
        return None
    with waiting:
        give_up = time.monotonic() + WAIT_SECONDS
        # Or a loop of new requests would keep overtaking those that wait.
        if not waiting.getsockname().endswith(b"-0"):
            time.sleep(LOOK_EVERY_SECONDS)
        while not (turn := _place(line, at_once)) and time.monotonic() < give_up and not has_left():
            time.sleep(LOOK_EVERY_SECONDS)
    return turn


def take_turn(request: HttpRequest, caller: Any, *, uploading: bool) -> None:
    """It lasts until the answer has been sent. Uploads stand in a line of their own, being slow."""
    end_turn()
    _current.connection = request.META.get("gunicorn.socket")
    at_once, who = settings.REQUESTS_AT_ONCE, key(caller)
    _current.turn = _wait_for(f"{'uploads' if uploading else 'requests'}:{who}", who, at_once)
    if not _current.turn:
        message = Message(
            "You already have %(limit)s requests under way, which is the limit. Wait for one to end.",
            limit=at_once,
        )
        raise TooOften("too_many_at_once", message, retry_after=RETRY_SECONDS)


def end_turn(**_: object) -> None:
    if _current.turn:
        _current.turn.close()
    _current.turn = _current.connection = None


def has_left() -> bool:
    """Whether they have closed the connection, so that waiting for them serves nobody."""
    if not _current.connection:
        return False
    watch = select.poll()
    watch.register(_current.connection, select.POLLRDHUP)
    return bool(watch.poll(0))
