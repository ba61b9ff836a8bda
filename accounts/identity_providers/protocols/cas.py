"""CAS 2 and 3 service tickets."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from accounts.identity_providers import transport
from accounts.identity_providers.attempts import Attempt
from accounts.identity_providers.models import Provider
from accounts.identity_providers.protocols.oauth2 import one_time_code


class _WithoutDoctype(TreeBuilder):
    def doctype(self, *_: object) -> None:
        """Every entity, whether it swells or reads a file, must be declared in one."""
        raise ParseError


def _service(provider: Provider, attempt: Attempt) -> str:
    """CAS has no state of its own. A ticket is good for one service address, so the state goes in that."""
    return transport.with_query(provider.callback_url, {"state": attempt.state})


def login_url(provider: Provider, attempt: Attempt) -> str:
    url = provider.login_url or f"{provider.issuer.rstrip('/')}/login"
    return transport.with_query(url, {"service": _service(provider, attempt)})


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _fields(parent: Element) -> dict[str, Any]:
    """A repeated field becomes a list, which no path reads as one value unless all of it agrees."""
    found: dict[str, list[Any]] = defaultdict(list)
    for child in parent:
        if _name(child) == "attribute" and "name" in child.attrib:
            found[child.attrib["name"]].append(child.get("value", child.text))
        else:
            found[_name(child)].append(_fields(child) if len(child) else child.text)
    return {
        name: values[0] if values.count(values[0]) == len(values) else values
        for name, values in found.items()
    }


def answer(provider: Provider, attempt: Attempt, query: Mapping[str, str]) -> dict[str, Any]:
    """The attributes, wherever the server puts them, beside `user`."""
    url = provider.token_url or f"{provider.issuer.rstrip('/')}/p3/serviceValidate"
    asked = {"service": _service(provider, attempt), "ticket": one_time_code(query, "ticket")}
    status, text = transport.call(url, asked)
    parser = XMLParser(target=_WithoutDoctype())  # noqa: S314
    try:
        parser.feed(text.strip())
        root = parser.close()
        (outcome,) = root
        found = _fields(outcome)
    except (ParseError, ValueError, RecursionError):
        raise transport.unreadable(status) from None
    if _name(outcome) == "authenticationFailure":
        raise transport.declined(outcome.get("code", ""), (outcome.text or "").strip())
    if (status, _name(root), _name(outcome)) != (200, "serviceResponse", "authenticationSuccess"):
        raise transport.unreadable(status)
    # A proxy ticket shows only that some other service acts in the person's name.
    if found.get("proxies"):
        raise transport.declined("INVALID_TICKET_SPEC")
    attributes = found.get("attributes")
    return found | (attributes if isinstance(attributes, dict) else {}) | {"user": found.get("user")}
