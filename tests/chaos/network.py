"""A network that can be cut: a TCP relay on loopback in front of one of the run's own servers."""

import asyncio
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum


class Way(StrEnum):
    # Connections are reset, and so are new ones.
    RESET = "reset"
    # Nothing passes, and then all that was sent arrives late.
    DELAY = "delay"
    # Nothing passes, and then the connections are reset.
    BLACK_HOLE = "black hole"
    # The same, but requests arrive. A commit takes effect, and its sender never hears.
    LOST_ANSWERS = "lost answers"


@dataclass
class Cut:
    way: Way
    seconds: float
    # It begins with a request that has these bytes, once `spared` such requests have passed.
    at: bytes = b""
    spared: int = 0


def _reset(writer):
    with suppress(OSError):
        writer.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
        )
    writer.transport.abort()


class Relay:
    def __init__(self, server_port):
        self.server_port = server_port
        # The one that is waiting for its request, or in force.
        self.cut = None
        # The way of each that has begun.
        self.made = []
        self._way, self._writers, self._mended = None, set(), asyncio.Event()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]

    def __enter__(self):
        self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=[self._serve()])
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()
        self._loop.close()

    async def _serve(self):
        server = await asyncio.start_server(self._connect, sock=self._listener)
        await self._closing.wait()
        server.close()
        self._reset_all()
        self._mended.set()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    def _reset_all(self):
        for writer in self._writers:
            _reset(writer)

    def _notice(self, request):
        if (cut := self.cut) and not self._way and cut.at in request:
            cut.spared -= 1
            if cut.spared < 0:
                self._way = cut.way
                self.made.append(cut.way)
                self._mended.clear()
                self._loop.call_later(cut.seconds, self._mend)
                if cut.way == Way.RESET:
                    self._reset_all()

    def _mend(self):
        if self._way != Way.DELAY:
            self._reset_all()
        self._way = self.cut = None
        self._mended.set()

    async def _carry(self, reader, writer, *, is_request):
        """A hanging up is held back like anything else."""
        with suppress(OSError):
            while True:
                sent = await reader.read(2**16)
                if is_request and sent:
                    self._notice(sent)
                if self._way and not (is_request and self._way == Way.LOST_ANSWERS):
                    await self._mended.wait()
                if not sent or writer.is_closing():
                    break
                writer.write(sent)
                await writer.drain()
        writer.close()

    async def _connect(self, requests, client):
        if self._way == Way.RESET:
            return _reset(client)
        try:
            answers, server = await asyncio.open_connection("127.0.0.1", self.server_port)
        except OSError:
            return _reset(client)
        self._writers |= {client, server}
        if self._closing.is_set():
            self._reset_all()
        await asyncio.gather(
            self._carry(requests, server, is_request=True), self._carry(answers, client, is_request=False)
        )
        self._writers -= {client, server}
