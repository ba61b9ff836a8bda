"""A party's calls to the gateway. They outlast an expired token and an outage."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gateway import dbapi
from gateway.errors import Invalid, Refusal
from gateway.messages import Message

TIMEOUT_SECONDS = 60


class Refused(Refusal):
    """The gateway answered, and said no."""


@contextmanager
def _as_refusals() -> Iterator[None]:
    try:
        yield
    except dbapi.Error as error:
        if error.code == "unsafe_url":
            message = Message("--gateway must be an https address, or http on this machine.")
            raise Invalid("invalid_gateway", message) from None
        if error.status >= 500 or error.status == 429:
            message = Message(
                "The gateway cannot be reached (%(problem)s). Run the same command again to carry on.",
                problem=error.code or f"HTTP {error.status}",
            )
            raise Refusal("unreachable", message) from None
        message = Message(
            "The gateway answered %(status)s: %(detail)s", status=error.status, detail=str(error)
        )
        raise Refused(error.code or "refused", message) from None


class Link:
    def __init__(self, url: str, client_id: str, secret: str, **options: Any) -> None:
        self.client_id = client_id
        with _as_refusals():
            self._client = dbapi.Client(
                url, client_id=client_id, client_secret=secret, timeout=TIMEOUT_SECONDS, **options
            )

    def call(self, path: str, body: Any = None) -> dict[str, Any]:
        """A POST if there is a body. Every call is safe to repeat."""
        with _as_refusals():
            return self._client.call(path, body)

    def download(self, path: str) -> bytes:
        with _as_refusals():
            return self._client.download(path)
