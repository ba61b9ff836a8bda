"""The Gunicorn worker of both pools, which lets them share one port with no proxy between.

The lookup pool accepts every connection and holds it between requests. When a request's first line is not a
lookup's, it passes the socket itself to the web pool, which answers and passes it back. So a lookup is never
copied, and never waits for a web process. Each thread takes the next socket that is ready and serves it.
"""

import os
import select
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from gunicorn.http import RequestParser, wsgi
from gunicorn.http.errors import NoMoreData
from gunicorn.workers import base

from gateway.processes.connections import KEEP_ALIVE_SECONDS, Connection, Inbox, set_options

# One thread is woken, and no other until the socket is watched again.
ONCE = select.EPOLLIN | select.EPOLLONESHOT
# Closing with a body unread would reset the connection, and the caller might never see the answer.
LINGER_SECONDS = 30
# After so many lookups a connection goes to whichever process is free first, or one could keep them all.
LOOKUPS_IN_A_ROW = 50
_PROBLEM = b'{"type":"about:blank","title":"Service Unavailable","status":503,"code":"unavailable"}'
UNAVAILABLE = (
    b"HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/problem+json\r\nRetry-After: 5\r\n"
    b"Connection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(_PROBLEM), _PROBLEM)
)


@dataclass(frozen=True)
class Share:
    """One pool's part in a port that two share."""

    takes_lookups: bool
    own: Inbox
    other: Inbox


class Response(wsgi.Response):
    def default_headers(self) -> list[str]:
        # A little short, so that the caller gives the connection up first.
        hint = [] if self.should_close() else [f"Keep-Alive: timeout={KEEP_ALIVE_SECONDS - 5}\r\n"]
        return [*super().default_headers(), *hint]


class Worker(base.Worker):
    alive: bool

    def run(self) -> None:
        self.share: Share | None = self.app.share
        self.ready, self.stopping = select.epoll(), os.eventfd(0)
        # Those that no thread holds, by descriptor. Whoever pops one has it.
        self.idle: dict[int, Connection] = {}
        self.ready.register(self.stopping, select.EPOLLIN)
        self.listener = self.sockets[0]
        set_options(self.listener)
        self.sources = {self.share.own.tray.fileno(): self.share.own.take} if self.share else {}
        if not self.share or self.share.takes_lookups:
            self.sources[self.listener.fileno()] = self._accept
        for source in self.sources:
            self.ready.register(source, ONCE)
        threads = [threading.Thread(target=self._work, daemon=True) for _ in range(self.cfg.threads)]
        for thread in threads:
            thread.start()
        while self.alive and self.ppid == os.getppid() and all(thread.is_alive() for thread in threads):
            self.notify()
            self._close_expired()
            if select.select([self.PIPE[0]], [], [], 1)[0]:  # A signal.
                os.read(self.PIPE[0], 64)
        self.alive = False
        os.eventfd_write(self.stopping, 1)
        give_up = time.monotonic() + self.cfg.graceful_timeout
        for thread in threads:
            thread.join(max(0, give_up - time.monotonic()))

    def _close_expired(self) -> None:
        now = time.monotonic()
        for descriptor, connection in self.idle.copy().items():
            if connection.expires < now and (taken := self.idle.pop(descriptor, None)):
                (self._close if taken.expires < now else self._watch)(taken)

    def _accept(self) -> Connection | None:
        try:
            return Connection(*self.listener.accept())
        except (BlockingIOError, ConnectionAbortedError):
            return None
        except OSError:  # The server is stopping, or is out of descriptors until some expire.
            time.sleep(0.1)
            return None

    def _work(self) -> None:
        while self.alive:
            for descriptor, _ in self.ready.poll(maxevents=1):
                if source := self.sources.get(descriptor):
                    connection = source()
                    self.ready.modify(descriptor, ONCE)
                else:
                    connection = self.idle.pop(descriptor, None)
                if connection:
                    try:
                        self._attend(connection)
                    except OSError:
                        self._close(connection)

    def _watch(self, connection: Connection) -> None:
        watch = self.ready.modify if connection.is_watched else self.ready.register
        connection.is_watched, descriptor = True, connection.sock.fileno()
        self.idle[descriptor] = connection
        with suppress(OSError):  # It has expired this instant.
            watch(descriptor, ONCE)

    def _close(self, connection: Connection) -> None:
        # A socket that lives on in another process would stay in the set.
        if connection.is_watched:
            with suppress(OSError):
                self.ready.unregister(connection.sock)
        connection.is_watched = False
        connection.sock.close()

    def _hang_up(self, connection: Connection) -> None:
        connection.sock.shutdown(socket.SHUT_WR)
        connection.begin(b"")
        connection.is_closing, connection.expires = True, time.monotonic() + LINGER_SECONDS
        self._watch(connection)

    def _pass_on(self, connection: Connection, inbox: Inbox) -> None:
        try:
            inbox.put(connection)
        except OSError:
            if connection.received:
                connection.sock.send(UNAVAILABLE, socket.MSG_DONTWAIT)
            self._hang_up(connection)
        else:
            self._close(connection)

    def _attend(self, connection: Connection) -> None:
        """Takes it as far as it can go without waiting for a request, then watches, passes or closes it."""
        share, is_open = self.share, connection.fill()
        while (path := connection.path) is not None:
            if share and share.takes_lookups != (path in settings.LOOKUP_PATHS):
                return self._pass_on(connection, share.other)
            if (is_whole := connection.is_whole()) is None:
                break
            if not self._answer(connection, is_whole):
                return self._hang_up(connection)
            connection.answered += 1
            if share and not connection.received:
                if not share.takes_lookups:
                    return self._pass_on(connection, share.other)
                if connection.answered >= LOOKUPS_IN_A_ROW:
                    return self._pass_on(connection, share.own)
        return self._watch(connection) if is_open else self._close(connection)

    def _answer(self, connection: Connection, is_whole: bool) -> bool:
        """Whether the connection can take another request."""
        parser, request, response = RequestParser(self.cfg, connection, connection.peer), None, None
        try:
            request = next(parser)
            response, environ = wsgi.create(
                request, connection.sock, connection.peer, connection.server, self.cfg, Response
            )
            environ["wsgi.multithread"] = True
            if not (is_whole and self.alive):
                response.force_close()
            body: Any = self.wsgi(environ, response.start_response)
            try:
                for piece in body:
                    response.write(piece)
                response.close()
            finally:
                if hasattr(body, "close"):
                    body.close()
            if response.should_close() or not parser.finish_body():
                return False
        except (OSError, NoMoreData, StopIteration):
            return False
        except Exception as error:
            if response and response.headers_sent:
                self.log.exception("An answer was cut short.")
            else:
                self.handle_error(request, connection.sock, connection.peer, error)
            return False
        connection.begin(parser.unreader.take_buffered() + connection.received)
        return True
