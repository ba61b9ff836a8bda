"""Where an outgoing call may go. Private ranges are normal on a government network, so they pass."""

import ipaddress
import re
from urllib.parse import urlsplit

from django.conf import settings

from gateway.errors import Invalid
from gateway.http_client import MAX_URL_LENGTH, PORTS
from gateway.messages import Message

IP = ipaddress.IPv4Address | ipaddress.IPv6Address

# "This network", and the clouds' instance metadata services that lie outside the link-local ranges.
_NO_RECEIVERS = [ipaddress.ip_network(block) for block in ("0.0.0.0/8", "100.100.100.200", "fd00:ec2::254")]
# The last label starts with a letter, since resolvers read 2130706433 and 0x7f.1 as addresses.
_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z][a-z0-9_-]{0,62}\.?")


def _literal(host: str) -> IP | None:
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(ip, "ipv4_mapped", None) or ip


def is_loopback(host: str) -> bool:
    ip = _literal(host)
    return ip.is_loopback if ip else host.rstrip(".").rpartition(".")[2] == "localhost"


def is_host(text: str) -> bool:
    return bool(_literal(text) or _NAME.fullmatch(text))


def loopback_allowed() -> bool:
    """Only while the gateway itself is on loopback, as in the demo."""
    return is_loopback(urlsplit(settings.PUBLIC_URL).hostname or "")


def check_host(host: str, *, loopback: bool) -> None:
    """A name passes, and is checked again by what it resolves to whenever it is used."""
    if is_loopback(host):
        if loopback:
            return
        message = Message("That is the gateway's own machine. Give the address of your system.")
        raise Invalid("address_refused", message, field="url")
    ip = _literal(host)
    if ip and (
        ip.is_link_local
        or ip.is_multicast
        or ip.is_reserved
        or any(ip in block for block in _NO_RECEIVERS)
        or "%" in host
    ):
        message = Message("Link-local, multicast, reserved and cloud metadata addresses cannot be used.")
        raise Invalid("address_refused", message, field="url")


def check_url(url: str, *, loopback: bool) -> None:
    malformed = Invalid(
        "invalid_address",
        Message(
            "Give an http:// or https:// address of at most %(limit)s ASCII characters, "
            "without spaces, a username or a # part.",
            limit=MAX_URL_LENGTH,
        ),
        field="url",
    )
    if len(url) > MAX_URL_LENGTH or not re.fullmatch(r"[!-~]+", url) or "#" in url or "\\" in url:
        raise malformed
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        raise malformed from None
    if parts.scheme not in PORTS or "@" in parts.netloc or port == 0 or not is_host(host):
        raise malformed
    check_host(host, loopback=loopback)
