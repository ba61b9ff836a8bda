"""Calling a provider, and wording its failures."""

import json
import re
import ssl
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from authlib.common.urls import add_params_to_uri
from django.conf import settings

from gateway import http_client
from gateway.errors import Refusal
from gateway.messages import Message

MAX_KIB = 256


class ProviderFault(Refusal):
    """The provider, or its set-up here, is at fault. `details` are for administrators alone."""

    status = 502


def is_usable(url: str) -> bool:
    """Only TLS says who answered. It is waived between a gateway and a provider that are both on loopback."""
    if "#" in url or not http_client.is_plain_url(url):
        return False
    return url.startswith("https:") or all(map(http_client.is_loopback, (url, settings.PUBLIC_URL)))


def with_query(url: str, parameters: dict[str, str]) -> str:
    return add_params_to_uri(url, list(parameters.items()))


def call(url: str, parameters: dict[str, str], *, style: str = "query", login: str = "") -> tuple[int, str]:
    """`style` is `query`, `form` or `json`, and `login` an Authorization header. Returns status and text."""
    headers = {"Accept": "application/json, application/xml;q=0.9, */*;q=0.1"}
    headers |= {"Authorization": login} if login else {}
    body = None
    if style == "query":
        url = with_query(url, parameters)
    elif style == "json":
        body, headers["Content-Type"] = json.dumps(parameters).encode(), "application/json"
    else:
        body, headers["Content-Type"] = urlencode(parameters).encode(), "application/x-www-form-urlencoded"
    try:
        status, content = http_client.send(url, body, headers, read=MAX_KIB * 1024 + 1)
    except TimeoutError:
        message = Message("The identity provider did not answer in time. Try again later.")
        raise ProviderFault("provider_timeout", message) from None
    except ssl.SSLError:
        message = Message("The identity provider's TLS connection or certificate is not trusted.")
        raise ProviderFault("provider_untrusted", message) from None
    except ConnectionError:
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
