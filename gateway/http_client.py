"""One outbound HTTP request under one deadline. It uses no proxy and follows no redirect.

`requests` is of no use here. Its timeout starts afresh with every byte, so a dripping answer could hold a
thread for good, and it would resolve the name a second time, after the check.
"""

import re
import socket
import ssl
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from ipaddress import ip_address
from urllib.parse import SplitResult, urlsplit

TIMEOUT_SECONDS = 5.0
MAX_URL_LENGTH = 500
PORTS = {"http": 80, "https": 443}
_URL = re.compile(r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?([/?#][\w.~:/?#@!$&()+,;=%-]*)?", re.ASCII)


def is_plain_url(text: str) -> bool:
    """No user name, backslash or wildcard, so that a program and the person who confirms it read one host."""
    try:
        return len(text) <= MAX_URL_LENGTH and bool(_URL.fullmatch(text)) and urlsplit(text).port != 0
    except ValueError:
        return False


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def resolve(host: str, port: int) -> list[str]:
    """In a thread, since the system's resolver takes no timeout."""
    pool = ThreadPoolExecutor(1)
    found = pool.submit(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM)
    pool.shutdown(wait=False)
    return [str(entry[4][0]) for entry in found.result(TIMEOUT_SECONDS)]


def _connect(parts: SplitResult, check_ip: Callable[[str], None], deadline: float) -> socket.socket:
    port = parts.port or PORTS[parts.scheme]
    ips = resolve(parts.hostname or "", port)
    for ip in ips:
        check_ip(ip)
    # Each address gets a share of the time, so that a dead one does not hide the next.
    share = max(0.01, (deadline - time.monotonic()) / len(ips))
    for ip in ips[:-1]:
        with suppress(OSError):
            return socket.create_connection((ip, port), share)
    return socket.create_connection((ips[-1], port), share)


def _exchange(
    line: socket.socket, parts: SplitResult, body: bytes | None, headers: dict[str, str], read: int
) -> tuple[int, bytes]:
    if parts.scheme == "https":
        line = ssl.create_default_context().wrap_socket(line, server_hostname=parts.hostname)
    with line:
        connection = HTTPConnection(parts.netloc)
        connection.sock = line
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        fixed = {"Host": parts.netloc, "User-Agent": "Shuzha", "Connection": "close"}
        connection.request("GET" if body is None else "POST", target, body, headers | fixed)
        # `http.client` bounds the number and length of header lines.
        with connection.getresponse() as response:
            return response.status, response.read(read) if read else b""


def _hang_up(line: socket.socket) -> None:
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


def send(
    url: str,
    body: bytes | None,
    headers: dict[str, str],
    *,
    read: int = 0,
    check_ip: Callable[[str], None] = lambda ip: None,
) -> tuple[int, bytes]:
    """A POST if there is a body. Returns the status and at most `read` bytes of the answer.

    `check_ip` may refuse each address that the name leads to, before any is called.
    Raises `TimeoutError`, `ssl.SSLError`, or `ConnectionError` for any other failure.
    """
    deadline = time.monotonic() + TIMEOUT_SECONDS
    try:
        parts = urlsplit(url)
        with _connect(parts, check_ip, deadline) as line:
            line.settimeout(TIMEOUT_SECONDS)
            watchdog = threading.Timer(deadline - time.monotonic(), _hang_up, [line])
            watchdog.start()
            try:
                # A duplicate, because TLS takes over the socket that it is given.
                answer = _exchange(line.dup(), parts, body, headers, read)
            finally:
                watchdog.cancel()
    except (OSError, HTTPException, ValueError) as error:
        if time.monotonic() >= deadline:
            raise TimeoutError from None
        if isinstance(error, TimeoutError | ssl.SSLError):
            raise
        raise ConnectionError from None
    # An answer that the watchdog cut short can read as complete.
    if time.monotonic() >= deadline:
        raise TimeoutError
    return answer
