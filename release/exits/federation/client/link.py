"""A party's calls to the gateway. They outlast an expired token and an outage.

They go by `requests`, not `gateway.http_client`: a party may need its proxy, and downloads take long.
"""

import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import requests

from gateway.errors import Invalid, Refusal
from gateway.http_client import is_loopback
from gateway.messages import Message

TIMEOUT_SECONDS, LONGEST_PAUSE = 60, 15


class Refused(Refusal):
    """The gateway answered, and said no."""


def _is_safe(url: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and parts.scheme in ("http", "https"):
            return parts.scheme == "https" or is_loopback(url)
    return False


def _object(response: requests.Response) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(body := response.json(), dict):
            return body
    return {}


def _refusal(response: requests.Response) -> Refused:
    problem = _object(response)
    said = (
        problem.get("detail") or problem.get("error_description") or problem.get("error") or response.reason
    )
    message = Message("The gateway answered %(status)s: %(detail)s", status=response.status_code, detail=said)
    return Refused(str(problem.get("code", "refused")), message)


def _read(response: requests.Response) -> dict[str, Any]:
    if response.status_code == 200 and (body := _object(response)):
        return body
    raise _refusal(response)


class Link:
    def __init__(self, url: str, client_id: str, secret: str, *, patience: float, language: str) -> None:
        if not _is_safe(url):
            message = Message("--gateway must be an https address, or http on this machine.")
            raise Invalid("invalid_gateway", message)
        self._root, self._patience, self.client_id = f"{url.rstrip('/')}/api/v1/", patience, client_id
        self._client = {"grant_type": "client_credentials", "client_id": client_id, "client_secret": secret}
        self._session = requests.Session()
        self._session.headers["Accept-Language"] = language

    def _send(self, path: str, body: Any) -> requests.Response:
        give_up_at, pause = time.monotonic() + self._patience, 0.25
        method = "GET" if body is None else "POST"
        while True:
            try:
                response = self._session.request(
                    method, self._root + path, json=body, timeout=TIMEOUT_SECONDS, allow_redirects=False
                )
                if response.status_code < 500 and response.status_code != 429:
                    return response
                problem = f"HTTP {response.status_code}"
            except requests.RequestException as error:
                problem = type(error).__name__
            if time.monotonic() >= give_up_at:
                message = Message(
                    "The gateway cannot be reached (%(problem)s). Run the same command again to carry on.",
                    problem=problem,
                )
                raise Refusal("unreachable", message)
            time.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE)

    def _authorized(self, path: str, body: Any = None) -> requests.Response:
        if "Authorization" in self._session.headers:
            if (response := self._send(path, body)).status_code != 401:
                return response
            del self._session.headers["Authorization"]
        token = _read(self._send("oauth/token", self._client)).get("access_token")
        self._session.headers["Authorization"] = f"Bearer {token}"
        return self._send(path, body)

    def call(self, path: str, body: Any = None) -> dict[str, Any]:
        """A POST if there is a body. Every call is safe to repeat."""
        return _read(self._authorized(path, body))

    def download(self, path: str) -> bytes:
        if (response := self._authorized(path)).status_code != 200:
            raise _refusal(response)
        return response.content
