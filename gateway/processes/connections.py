"""A caller's connection between requests: what has come of the next one, and passing it to another process.

The framing is read here only to know when a request has come whole. Gunicorn's parser decides what it says.
"""

import re
import socket
import struct
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

KEEP_ALIVE_SECONDS = 75
# How long a thread waits for a caller who neither sends nor reads.
SILENCE_SECONDS = 60
MAX_HEAD_BYTES = 2**16
# A body up to this size is gathered before a thread takes it. A larger one is read as it comes.
MAX_GATHERED_BYTES = 2**20
PIECE_BYTES = 2**13
_BLANK_LINE = b"\r\n\r\n"
_PATH = re.compile(rb"\s*\S+ (?:https?://[^/ ]*)?([^ ?]*)")
_LENGTH = re.compile(rb"\r\ncontent-length:[ \t]*(\d{1,18})", re.IGNORECASE)
_CHUNKED = re.compile(rb"\r\ntransfer-encoding:[^\r]*chunked", re.IGNORECASE)
_EXPECT = re.compile(rb"\r\nexpect:[ \t]*100-continue[ \t]*(?=\r\n)", re.IGNORECASE)


def set_options(listener: socket.socket) -> None:
    """Each connection inherits them."""
    for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
        listener.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", SILENCE_SECONDS, 0))


class Connection:
    def __init__(self, sock: socket.socket, peer: Any, received: bytes = b"") -> None:
        self.sock, self.peer, self.server = sock, peer, sock.getsockname()
        self.answered = 0
        self.is_watched = self.is_closing = False
        self.begin(received)

    def begin(self, received: bytes) -> None:
        """The next request, of which this much has been read."""
        self.received = bytearray(received)
        self.expires = time.monotonic() + KEEP_ALIVE_SECONDS

    def fill(self) -> bool:
        """Takes what has come, without waiting. False at the end of the stream."""
        most = MAX_HEAD_BYTES if self.is_closing or len(self.received) >= PIECE_BYTES else PIECE_BYTES
        try:
            piece = self.sock.recv(most, socket.MSG_DONTWAIT)
        except BlockingIOError:
            return True
        if not self.is_closing:
            if not self.received:
                self.expires = time.monotonic() + KEEP_ALIVE_SECONDS
            self.received += piece
        return bool(piece)

    def recv(self, size: int) -> bytes:
        """For the parser: first what was gathered."""
        if not self.received:
            return self.sock.recv(size)
        piece = bytes(self.received[:size])
        del self.received[:size]
        return piece

    @property
    def path(self) -> str | None:
        """None until the first line has come."""
        if b"\n" not in self.received and len(self.received) < PIECE_BYTES:
            return None
        return found[1].decode("latin-1") if (found := _PATH.match(self.received, 0, PIECE_BYTES)) else ""

    def is_whole(self) -> bool | None:
        """None while more should be gathered, and False for a request too large for that."""
        if (end := self.received.find(_BLANK_LINE, 0, MAX_HEAD_BYTES)) < 0:
            return None if len(self.received) < MAX_HEAD_BYTES else False
        head, come = bytes(self.received[: end + 2]), len(self.received) - end - len(_BLANK_LINE)
        if _CHUNKED.search(head):
            length, is_whole = come, self.received.find(_BLANK_LINE, end + 2) >= 0
        else:
            length = int(found[1]) if (found := _LENGTH.search(head)) else 0
            is_whole = come >= length
        if is_whole or length > MAX_GATHERED_BYTES:
            return is_whole
        if expects := _EXPECT.search(head):
            del self.received[expects.start() : expects.end()]
            self.sock.send(b"HTTP/1.1 100 Continue\r\n\r\n", socket.MSG_DONTWAIT)
        return None


@dataclass(frozen=True)
class Inbox:
    """Connections on their way to a pool. Any of its processes that has a thread free takes the next."""

    slot: socket.socket
    tray: socket.socket

    @classmethod
    def make(cls) -> "Inbox":
        slot, tray = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
        slot.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**22)
        slot.setblocking(False)
        tray.setblocking(False)
        return cls(slot, tray)

    def put(self, connection: Connection) -> None:
        """An OSError if it is full."""
        socket.send_fds(self.slot, [b".", connection.received], [connection.sock.fileno()])

    def take(self) -> Connection | None:
        with suppress(BlockingIOError):
            sent, descriptors, *_ = socket.recv_fds(self.tray, 4 * MAX_HEAD_BYTES, 1)
            for sock in (socket.socket(fileno=descriptor) for descriptor in descriptors):
                try:
                    return Connection(sock, sock.getpeername(), sent[1:])
                except OSError:  # The caller has gone.
                    sock.close()
        return None
