"""The addresses from which a partner system may call."""

from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv6Address, ip_address, ip_interface, ip_network

from accounts.partners.models import Partner
from gateway.audit import log
from gateway.errors import Forbidden, Invalid, TooOften
from gateway.messages import Message
from gateway.web import rates

MAX_NETWORKS = 50


def _wrong(message: Message) -> Invalid:
    return Invalid("invalid_network", message, field="networks")


def _network(text: str) -> str:
    try:
        typed = ip_interface(text.strip())
    except ValueError:
        raise _wrong(
            Message("“%(text)s” is not an IP address or a range such as 192.0.2.0/24.", text=text[:60])
        ) from None
    if isinstance(typed.ip, IPv6Address) and typed.ip.ipv4_mapped:
        raise _wrong(Message("Write “%(text)s” in IPv4 form.", text=text[:60]))
    # Either the address or the prefix is a slip, and guessing which could let in far more than was meant.
    if typed.ip != typed.network.network_address:
        raise _wrong(
            Message(
                "“%(text)s” does not begin a range. Did you mean %(range)s?",
                text=text[:60],
                range=str(typed.network),
            )
        )
    return str(typed.network)


def parse_networks(lines: Iterable[str]) -> list[str]:
    lines = list(lines)
    if len(lines) > MAX_NETWORKS:
        raise _wrong(Message("List at most %(limit)s addresses or ranges.", limit=MAX_NETWORKS))
    return list(dict.fromkeys(map(_network, lines)))


def _is_within(text: str, networks: list[str]) -> bool:
    if not text:
        return False
    address = ip_address(text)
    # A socket that listens on both families reports IPv4 callers in IPv6 form.
    address = getattr(address, "ipv4_mapped", None) or address
    return any(address in ip_network(network) for network in networks)


def check_address(partner: Partner) -> None:
    """Call it outside a transaction that the refusal would undo, or its line in the log is lost."""
    address = log.client_address.get()
    if not partner.allowed_networks or _is_within(address, partner.allowed_networks):
        return
    message = Message("This system may not call from %(address)s.", address=address or "?")
    # A limit of 0 calls `on_excess` once a minute, so that refusals cannot flood the log.
    with suppress(TooOften):
        rates.take(
            partner.actor_id,
            rates.Limit(0, rates.MINUTE, "address_not_allowed", message),
            on_excess=lambda code: log.record(None, "partner.address_refused", partner),
        )
    raise Forbidden("address_not_allowed", message)
