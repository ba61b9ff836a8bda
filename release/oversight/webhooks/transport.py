"""One POST under one deadline. It uses no proxy, follows no redirect and reads no body.

`requests` is of no use here: its timeout starts afresh with every byte, and it would resolve the name
a second time, after the check.
"""

import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPConnection, HTTPException

from gateway.errors import Invalid
from release.oversight.webhooks import addresses
from release.oversight.webhooks.addresses import Address
from release.oversight.webhooks.models import Outcome

TIMEOUT_SECONDS = 5.0


def _resolve(address: Address) -> list[str]:
    """In a thread, since the system's resolver takes no timeout."""
    pool = ThreadPoolExecutor(1)
    found = pool.submit(socket.getaddrinfo, address.host, address.port, type=socket.SOCK_STREAM)
    pool.shutdown(wait=False)
    return [str(entry[4][0]) for entry in found.result(TIMEOUT_SECONDS)]


def _connect(ips: list[str], port: int, deadline: float) -> socket.socket:
    """Each address gets a share of the time, so that a dead one does not hide the next."""
    share = max(0.01, (deadline - time.monotonic()) / len(ips))
    for ip in ips[:-1]:
        with suppress(OSError):
            return socket.create_connection((ip, port), share)
    return socket.create_connection((ips[-1], port), share)


def _exchange(line: socket.socket, address: Address, body: bytes, headers: dict[str, str]) -> int:
    if address.secure:
        line = ssl.create_default_context().wrap_socket(line, server_hostname=address.host)
    with line:
        connection = HTTPConnection(address.host, address.port)
        connection.sock = line
        fixed = {"Host": address.authority, "Connection": "close"}
        connection.request("POST", address.target, body, headers | fixed)
        # `http.client` bounds the number and length of header lines.
        with connection.getresponse() as response:
            return response.status


def _hang_up(line: socket.socket) -> None:
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


def post(url: str, body: bytes, headers: dict[str, str], *, loopback: bool) -> tuple[Outcome, int | None]:
    """Returns the HTTP status too, if there was one."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    try:
        address = addresses.parse(url, loopback=loopback)
        ips = _resolve(address)
        for ip in ips:
            addresses.check_host(ip, loopback=loopback)
        with _connect(ips, address.port, deadline) as line:
            line.settimeout(TIMEOUT_SECONDS)
            watchdog = threading.Timer(deadline - time.monotonic(), _hang_up, [line])
            watchdog.start()
            try:
                # A duplicate, because TLS takes over the socket that it is given.
                status = _exchange(line.dup(), address, body, headers)
            finally:
                watchdog.cancel()
    except Invalid:
        return Outcome.ADDRESS_REFUSED, None
    except (OSError, HTTPException) as error:
        if isinstance(error, TimeoutError) or time.monotonic() >= deadline:
            return Outcome.TIMEOUT, None
        return Outcome.TLS_FAILED if isinstance(error, ssl.SSLError) else Outcome.UNREACHABLE, None
    # Headers that the watchdog cut short read as complete.
    if time.monotonic() >= deadline:
        return Outcome.TIMEOUT, None
    return Outcome.ACCEPTED if 200 <= status < 300 else Outcome.DECLINED, status
