"""One call to a provider, under one deadline and one size limit. It uses no proxy and follows no redirect.

The timeout of `requests` starts afresh with every byte, so a dripping answer could hold a thread for good.
"""

import json
import re
import socket
import ssl
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlencode, urlsplit, urlunsplit

from authlib.common.urls import add_params_to_uri
from django.conf import settings

from accounts.identity_providers.models import MAX_URL_LENGTH
from gateway.errors import Refusal
from gateway.messages import Message

TIMEOUT_SECONDS = 5.0
MAX_KIB = 256
# No user name or backslash, so that the gateway, a browser and the person who confirms it read the same host.
_URL = re.compile(r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?([/?][\w.~:/?@!$&()+,;=%-]*)?", re.ASCII)


class ProviderFault(Refusal):
    """The provider, or its set-up here, is at fault. `details` are for administrators alone."""

    status = 502


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_usable(url: str) -> bool:
    """Only TLS says who answered. It is waived between a gateway and a provider that are both on loopback."""
    try:
        if len(url) > MAX_URL_LENGTH or not _URL.fullmatch(url) or urlsplit(url).port == 0:
            return False
    except ValueError:
        return False
    return url.startswith("https:") or (_is_loopback(url) and _is_loopback(settings.PUBLIC_URL))


def with_query(url: str, parameters: dict[str, str]) -> str:
    return add_params_to_uri(url, list(parameters.items()))


def _hang_up(line: socket.socket) -> None:
    with suppress(OSError):
        # The plain socket's method, which leaves TLS state alone while another thread reads.
        socket.socket.shutdown(line, socket.SHUT_RDWR)


def _exchange(url: str, body: str | None, headers: dict[str, str], deadline: float) -> tuple[int, bytes]:
    parts = urlsplit(url)
    kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
    with closing(kind(parts.netloc, timeout=TIMEOUT_SECONDS)) as connection:
        connection.connect()
        watchdog = threading.Timer(deadline - time.monotonic(), _hang_up, [connection.sock])
        watchdog.start()
        try:
            target = urlunsplit(("", "", parts.path or "/", parts.query, ""))
            connection.request("GET" if body is None else "POST", target, body, headers)
            with connection.getresponse() as response:
                return response.status, response.read(MAX_KIB * 1024 + 1)
        finally:
            watchdog.cancel()


def call(url: str, parameters: dict[str, str], *, style: str = "query", login: str = "") -> tuple[int, str]:
    """`style` is `query`, `form` or `json`, and `login` an Authorization header. Returns status and text."""
    headers = {"Accept": "application/json, application/xml;q=0.9, */*;q=0.1", "User-Agent": "Shuzha"}
    headers |= {"Authorization": login} if login else {}
    body = None
    if style == "query":
        url = with_query(url, parameters)
    elif style == "json":
        body, headers["Content-Type"] = json.dumps(parameters), "application/json"
    else:
        body, headers["Content-Type"] = urlencode(parameters), "application/x-www-form-urlencoded"
    deadline = time.monotonic() + TIMEOUT_SECONDS
    try:
        status, content = _exchange(url, body, headers, deadline)
        # An answer that the watchdog cut short can read as complete.
        if time.monotonic() >= deadline:
            raise TimeoutError
    except (OSError, HTTPException, ValueError) as error:
        if isinstance(error, TimeoutError) or time.monotonic() >= deadline:
            message = Message("The identity provider did not answer in time. Try again later.")
            raise ProviderFault("provider_timeout", message) from None
        if isinstance(error, ssl.SSLError):
            message = Message("The identity provider's TLS connection or certificate is not trusted.")
            raise ProviderFault("provider_untrusted", message) from None
        message = Message("The identity provider cannot be reached. Try again later.")
        raise ProviderFault("provider_unreachable", message) from None
    if len(content) > MAX_KIB * 1024:
        message = Message("The identity provider's answer is over %(limit)s KiB.", limit=MAX_KIB)
        raise ProviderFault("answer_too_large", message)
    for encoding in ("utf-8-sig", "gb18030"):
        with suppress(UnicodeDecodeError):
            return status, content.decode(encoding)
    raise unreadable(status)


def unreadable(status: int) -> ProviderFault:
    message = Message("The identity provider's answer cannot be read (HTTP %(status)s).", status=status)
    return ProviderFault("answer_unreadable", message)


def without_numbers(text: Any) -> str:
    """A provider's own words may quote an ID or phone number."""
    return re.sub(r"\d{7,}[Xx]?", "…", "".join(filter(str.isprintable, str(text)[:2000])))


def declined(code: str, words: str = "") -> ProviderFault:
    """Only a plain code is shown to the visitor, since anyone can write words into a callback address."""
    shown = code if re.fullmatch(r"[\w-]{1,40}", code, re.ASCII) else "?"
    message = Message("The identity provider refused the login (%(code)s).", code=without_numbers(shown))
    details = [Message("Its words: %(words)s", words=without_numbers(words)[:200])] if words else []
    return ProviderFault("provider_declined", message, details=details)
