"""One module for each protocol: where to send a browser, and what to make of what it brings back."""

from collections.abc import Mapping
from typing import Any, Protocol

from accounts.identity_providers.attempts import Attempt
from accounts.identity_providers.models import Provider
from accounts.identity_providers.protocols import cas, oauth2, oidc


class Dialect(Protocol):
    def login_url(self, provider: Provider, attempt: Attempt) -> str: ...

    def answer(self, provider: Provider, attempt: Attempt, query: Mapping[str, str]) -> dict[str, Any]: ...


DIALECTS: dict[str, Dialect] = {"oidc": oidc, "oauth2": oauth2, "cas": cas}
