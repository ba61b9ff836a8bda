"""Shuzha's Python client, in one file that can be copied. Only signing needs a library, `cryptography`.

>>> client = Client("https://gateway.example", client_id=ID, client_secret=SECRET, message_key=KEY)
>>> client.look_up("high-tech-enterprise", PURPOSE, {"type": "uscc", "id": CODE})["holds"]

A `Connection` is a client for DB-API 2.0:

>>> connection = connect("https://gateway.example", username="me", password=getpass(), epsilon="0.1")
>>> pandas.read_sql("SELECT 市州, COUNT(*) AS 人数 FROM demo_experts GROUP BY 1", connection)
"""

from __future__ import annotations

import builtins
import datetime
import json
import re
import secrets
import time
import uuid
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from http.client import HTTPException
from ipaddress import ip_address
from itertools import islice
from typing import TYPE_CHECKING, Any
from urllib import request
from urllib.parse import quote, unquote, urlsplit

if TYPE_CHECKING:
    from typing import Self

apilevel, threadsafety, paramstyle = "2.0", 1, "qmark"
Date, Time, Timestamp, Binary = datetime.date, datetime.time, datetime.datetime, bytes
STRING, NUMBER, DATETIME, BINARY, ROWID = "text", "number", "date", "binary", "identifier"
LONGEST_PAUSE = 15


class Warning(builtins.Warning):
    pass


class NoisyWarning(Warning):
    """Some figures of an answer are mostly noise."""


class Error(Exception):
    """`code` and `status` are those of the gateway's problem document, if it sent one."""

    def __init__(self, detail: str, code: str = "", status: int = 0) -> None:
        super().__init__(f"{detail} [{code}]" if code else detail)
        self.code, self.status = code, status


class InterfaceError(Error):
    """The client was misused, or the address is not a gateway's."""


class DatabaseError(Error):
    pass


class ProgrammingError(DatabaseError):
    """The statement, its parameters or its price are wrong."""


class OperationalError(DatabaseError):
    """A login, grant, budget or limit stands in the way, or the gateway cannot be reached."""


class InternalError(DatabaseError):
    """The gateway failed."""


# The standard asks for these, though nothing here raises them.
DataError, IntegrityError, NotSupportedError = (
    type(name, (DatabaseError,), {}) for name in ("DataError", "IntegrityError", "NotSupportedError")
)

_PIECE = re.compile(
    r"""--[^\r\n]*|/\*(?:(?!/\*).)*?\*/|'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|::"""
    r"""|(?P<mark>\?|:\w+)|(?P<unsure>['"`\[‘’＇“”＂]|[/／][*＊]|[-－−]{2}|\{#)""",
    re.DOTALL,
)


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, datetime.datetime) and value.timetuple()[3:6] == (0, 0, 0):
        value = value.date()
    if type(value) is datetime.date:
        return f"DATE '{value}'"
    if value is None or isinstance(value, bool):
        return "NULL" if value is None else str(value).upper()
    if isinstance(value, (int, float, Decimal)) and (number := Decimal(str(value))).is_finite():
        return f"({number:f})" if number.is_signed() else f"{number:f}"
    if isinstance(value, (list, tuple, set, frozenset)) and value:
        return "(" + ", ".join(map(_literal, value)) + ")"
    if hasattr(value, "tolist"):  # From NumPy or pandas.
        return _literal(value.tolist())
    raise ProgrammingError(f"A parameter is text, a finite number, a date, None or a list, not {value!r}.")


def bind(sql: str, parameters: Sequence[Any] | Mapping[str, Any] | None) -> str:
    """Puts a sequence in place of each `?`, or a mapping in place of each `:name`, as constants."""
    if parameters is None or len(parameters) == 0:
        return sql
    if isinstance(parameters, (str, bytes)):
        raise ProgrammingError("Give parameters as a list or a dict.")
    unused = [] if isinstance(parameters, Mapping) else list(parameters)[::-1]

    def bound(piece: re.Match[str]) -> str:
        if piece["unsure"]:  # The gateway might not see the same quotes and comments as we do.
            raise ProgrammingError(f"With parameters, use plain quotes and comments, in pairs: {piece[0]}")
        if not (mark := piece["mark"]):
            return piece[0]
        if mark == "?" and unused:
            return f" {_literal(unused.pop())} "
        if isinstance(parameters, Mapping) and mark[1:] in parameters:
            return f" {_literal(parameters[mark[1:]])} "
        raise ProgrammingError(f"No parameter was given for {mark}")

    text = _PIECE.sub(bound, sql)
    if unused:
        raise ProgrammingError("There are more parameters than places for them. Mark each place with ?")
    return text


def _is_safe(url: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and parts.scheme in ("http", "https"):
            host = parts.hostname
            return parts.scheme == "https" or host == "localhost" or ip_address(host).is_loopback
    return False


def _failure(status: int, problem: dict[str, Any]) -> Error:
    kind = ProgrammingError if status in (400, 413) else InternalError if status == 500 else OperationalError
    detail = problem.get("detail") or problem.get("error_description") or f"HTTP {status}"
    return kind(detail, problem.get("code") or problem.get("error", ""), status)


class Signer:
    """Signs and encrypts one call, and opens its answer. docs/guides/partner.md states the scheme."""

    def __init__(self, message_key: str, encrypt: bool, nonce: str) -> None:
        try:
            from cryptography.hazmat.primitives import ciphers, hashes, hmac

            key = bytes.fromhex(message_key)
        except (ImportError, ValueError) as error:
            raise InterfaceError(f"Signing takes `cryptography`, and a key in hexadecimal: {error}") from None
        self._ciphers, self._hashes, self._hmac = ciphers, hashes, hmac
        self._signing_key, self._cipher_key = self._mac(key, "signing"), self._mac(key, "encryption")[:16]
        self._encryption, self._nonce, self._signature = "SM4-GCM" if encrypt else "", nonce, ""

    def _mac(self, key: bytes, text: str) -> bytes:
        state = self._hmac.HMAC(key, self._hashes.SM3())
        state.update(text.encode())
        return state.finalize()

    def _sign(self, *lines: str, body: bytes) -> str:
        digest = self._hashes.Hash(self._hashes.SM3())
        digest.update(body)
        text = "\n".join(["SHUZHA1-HMAC-SM3", self._nonce, *lines, digest.finalize().hex()])
        return self._mac(self._signing_key, text).hex()

    def _cipher(self, iv: bytes) -> Any:
        return self._ciphers.Cipher(
            self._ciphers.algorithms.SM4(self._cipher_key), self._ciphers.modes.GCM(iv)
        )

    def seal(
        self, method: str, target: str, headers: dict[str, str], body: bytes, now: int, iv: bytes
    ) -> tuple[dict[str, str], bytes]:
        if self._encryption and body:
            cipher = self._cipher(iv).encryptor()
            cipher.authenticate_additional_data(f"request\n{self._nonce}".encode())
            body = iv + cipher.update(body) + cipher.finalize() + cipher.tag
        path, _, query = target.partition("?")
        tokens = headers["Authorization"].removeprefix("Bearer "), headers.get("X-User-Token")
        lines = [str(now), method, unquote(path), query, " ".join(filter(None, tokens))]
        lines += [headers.get("X-End-Department", ""), headers.get("Idempotency-Key", "")]
        lines += [headers["Content-Type"] if body else "", self._encryption]
        self._signature = self._sign(*lines, body=body)
        added = {"Timestamp": str(now), "Nonce": self._nonce, "Signature": self._signature}
        added["Encryption"] = self._encryption
        return headers | {f"X-Shuzha-{name}": value for name, value in added.items() if value}, body

    def open(self, status: int, signature: str | None, body: bytes) -> bytes:
        """A refusal is unsigned if it came before the gateway knew the caller. An answer never is."""
        if signature is None and status >= 400:
            return body
        expected = self._sign(self._signature, str(status), body=body)
        if not secrets.compare_digest((signature or "").encode(), expected.encode()):
            raise InterfaceError("The answer does not bear the gateway's signature.", "forged_response")
        if not (self._encryption and body):
            return body
        cipher = self._cipher(body[:12]).decryptor()
        cipher.authenticate_additional_data(f"response\n{self._nonce}".encode())
        return cipher.update(body[12:-16]) + cipher.finalize_with_tag(body[-16:])


def _object(content: bytes) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(found := json.loads(content), dict):
            return found
    return {}


class Client:
    """Logs in as a person (`username`, `password`, `otp`) or as a partner (`client_id`, `client_secret`).

    With its `message_key` a partner signs each call, and encrypts it unless `encrypt` is false.
    An exchange platform names the `end_department` that it relays for.
    After an outage or a limit, a call is sent again for up to `patience` seconds.
    """

    def __init__(
        self,
        url: str,
        *,
        username: str = "",
        password: str = "",
        otp: str = "",
        organization: str | None = None,
        client_id: str = "",
        client_secret: str = "",
        message_key: str = "",
        encrypt: bool = True,
        end_department: str = "",
        language: str = "zh-hans",
        timeout: float = 300,
        patience: float = 60,
    ) -> None:
        if not _is_safe(url):
            raise InterfaceError(
                "The gateway's address must be https, or http on this machine.", "unsafe_url"
            )
        if bool(username) == bool(client_id):
            raise InterfaceError("Give either a username and password, or a client id and secret.")
        self._root, self._timeout, self._patience = f"{url.rstrip('/')}/api/v1/", timeout, patience
        self._message_key, self._encrypt, self.closed = message_key, encrypt, False
        self._headers = {"Accept-Language": language, "Content-Type": "application/json"}
        self._headers |= {"X-End-Department": end_department} if end_department else {}
        # It has no handler for redirects, which would take the token elsewhere.
        self._opener = request.OpenerDirector()
        for handler in (request.ProxyHandler(), request.HTTPHandler(), request.HTTPSHandler()):
            self._opener.add_handler(handler)
        if client_id:
            client = {"client_id": client_id, "client_secret": client_secret}
            self._entry: tuple[str, Any] = "oauth/token", {"grant_type": "client_credentials", **client}
        else:
            person = {"username": username, "password": password, "otp": otp, "organization": organization}
            self._entry = "auth/login", person
        self._log_in()

    def _send(self, path: str, body: bytes | None, headers: dict[str, str]) -> tuple[bytes, int, str]:
        method, headers, signer = "GET" if body is None else "POST", self._headers | headers, None
        target = quote(path, safe="/?&=%+,:")
        if self._message_key and "Authorization" in headers:
            signer = Signer(self._message_key, self._encrypt, secrets.token_hex(16))
            now, iv = int(time.time()), secrets.token_bytes(12)
            headers, body = signer.seal(method, target, headers, body or b"", now, iv)
        sent = request.Request(self._root + target, body or None, headers, method=method)  # noqa: S310
        try:
            with self._opener.open(sent, timeout=self._timeout) as response:
                status, content = response.status, response.read()
        except (OSError, HTTPException) as error:
            problem = {"detail": f"The gateway cannot be reached: {error}", "code": "unreachable"}
            return json.dumps(problem).encode(), 503, ""
        if signer:
            content = signer.open(status, response.getheader("X-Shuzha-Signature"), content)
        return content, status, response.getheader("Retry-After", "")

    def _persist(self, path: str, body: bytes | None, headers: dict[str, str], patience: float) -> bytes:
        give_up_at, backoff = time.monotonic() + patience, 0.25
        while True:
            content, status, asked = self._send(path, body, headers)
            if status < 300:
                return content
            problem, pause = _object(content), int(asked) if asked.isdecimal() else backoff
            # A proxy that sends a call twice gets the second refused as a replay.
            passing = status in (429, 502, 503, 504) or problem.get("code") == "replayed_request"
            if not passing or time.monotonic() + pause > give_up_at:
                raise _failure(status, problem)
            time.sleep(pause)
            backoff = min(2 * backoff, LONGEST_PAUSE)

    def _read(self, content: bytes) -> dict[str, Any]:
        if content and not (answer := _object(content)):
            raise InterfaceError(f"{self._root} does not answer as a gateway does.")
        return answer if content else {}

    def _log_in(self) -> None:
        """A person's is never repeated: a one-time code and a refresh token each work once."""
        path, body = self._entry
        patience = self._patience if path == "oauth/token" else 0
        tokens = self._read(self._persist(path, json.dumps(body).encode(), {}, patience))
        self._token = tokens.get("access_token", "")
        if "refresh_token" in tokens:
            self._entry = "auth/refresh", {"refresh_token": tokens["refresh_token"]}

    def _authorized(self, path: str, body: bytes | None, headers: dict[str, str]) -> bytes:
        if self.closed:
            raise InterfaceError("The connection is closed.")
        headers = {"Idempotency-Key": str(uuid.uuid4())} | headers

        def send() -> bytes:
            bearer = {"Authorization": f"Bearer {self._token}"}
            return self._persist(path, body, headers | bearer, self._patience)

        try:
            return send()
        except Error as error:
            if error.code != "invalid_token":
                raise
        self._log_in()
        return send()

    def call(self, path: str, body: Any = None, *, user_token: str = "") -> dict[str, Any]:
        """Any JSON call of the API; a POST if there is a body. Sent again, it is not charged again.

        `user_token` is that of the signed-in person for whom a business system submits a request.
        """
        headers = {"X-User-Token": user_token} if user_token else {}
        return self._read(
            self._authorized(path, None if body is None else json.dumps(body).encode(), headers)
        )

    def download(self, path: str) -> bytes:
        return self._authorized(path, None, {})

    def upload(self, path: str, name: str, content: bytes, **fields: str) -> dict[str, Any]:
        """Sends a file under `name`, as the form's `file`."""
        boundary, body = secrets.token_hex(16), b""
        parts = [(f'name="{key}"', value.encode()) for key, value in fields.items()]
        for names, value in [*parts, (f"name=\"file\"; filename*=UTF-8''{quote(name)}", content)]:
            body += (
                f"--{boundary}\r\nContent-Disposition: form-data; {names}\r\n\r\n".encode() + value + b"\r\n"
            )
        kind = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
        return self._read(self._authorized(path, body + f"--{boundary}--\r\n".encode(), kind))

    def look_up(self, credential: str, purpose: str, subject: dict[str, str], **more: Any) -> dict[str, Any]:
        """`holds` is the answer. Store its `receipt` with the decision that rests on it."""
        return self.call(
            "lookups", {"credential": credential, "purpose": purpose, "subject": subject, **more}
        )

    def check_receipt(self, receipt: str, subject: dict[str, str] | None = None) -> dict[str, Any]:
        """What that lookup was told and, with a subject, whether it was about them."""
        return self.call("receipts/check", {"receipt": receipt} | ({"subject": subject} if subject else {}))

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._send("auth/revoke", json.dumps({"token": self._token}).encode(), {})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Connection(Client):
    """Each new question costs `epsilon`, or as much as makes its margin `within` that figure.

    With neither, nothing is spent: only what is public or already paid for is answered.
    With `intervals`, each column `x` that has noise is followed by `x_low`, `x_high` and `x_noisy`.
    """

    def __init__(
        self,
        url: str,
        *,
        epsilon: Decimal | float | str | None = None,
        within: float | None = None,
        delta: Decimal | float | str = "0",
        intervals: bool = False,
        **login: Any,
    ) -> None:
        super().__init__(url, **login)
        self.epsilon, self.within, self.delta, self.intervals = epsilon, within, delta, intervals

    def cursor(self, **terms: Any) -> Cursor:
        """`epsilon`, `within`, `delta` and `intervals` override the connection's.

        `versions` asks of older ones: {slug: number}.
        """
        return Cursor(self, **terms)

    def commit(self) -> None:
        """Nothing is ever written, and a charge cannot be taken back."""

    rollback = commit


connect = Connection


class Cursor:
    """`answer` is the gateway's whole answer: intervals, marks of noise, the charge, versions and notes."""

    arraysize = 1

    def __init__(
        self,
        connection: Connection,
        *,
        epsilon: Decimal | float | str | None = None,
        within: float | None = None,
        delta: Decimal | float | str | None = None,
        intervals: bool | None = None,
        versions: Mapping[str, int] | None = None,
    ) -> None:
        if epsilon is None and within is None:
            epsilon, within = connection.epsilon, connection.within
        self.connection, self.epsilon, self.within, self.versions = connection, epsilon, within, versions
        self.delta = connection.delta if delta is None else delta
        self.intervals = connection.intervals if intervals is None else intervals
        self.answer: dict[str, Any] = {}
        self.description: list[tuple[Any, ...]] | None = None
        self._rows: Iterator[tuple[Any, ...]] | None = None

    @property
    def rowcount(self) -> int:
        return len(self.answer["rows"]) if self.answer else -1

    def _body(self, sql: str, parameters: Any) -> dict[str, Any]:
        body: dict[str, Any] = {"sql": bind(sql, parameters), "delta": str(self.delta)}
        if self.within is not None:
            body["within"] = float(self.within)
        if self.epsilon is not None or self.within is None:
            body["epsilon"] = str(self.epsilon or 0)
        return body | ({"versions": dict(self.versions)} if self.versions else {})

    def quote(self, sql: str, parameters: Any = None) -> dict[str, Any]:
        """What `execute` would cost, and how close it would be. Free."""
        return self.connection.call("sql/quote", self._body(sql, parameters))

    def execute(self, sql: str, parameters: Any = None) -> Cursor:
        self.close()
        self.answer = answer = self.connection.call("sql", self._body(sql, parameters))
        columns, noisy = [], []
        for place, (name, kind) in enumerate(zip(answer["columns"], answer["types"], strict=True)):
            columns.append((name, kind, "rows", place))
            if self.intervals and answer["figures"][place]:
                columns += [(f"{name}_{end}", kind, end, place) for end in ("low", "high")]
                columns.append((f"{name}_noisy", "boolean", "noisy", place))
            if count := sum(marks[place] for marks in answer["noisy"]):
                noisy.append(f"{count} of {len(answer['rows'])} in {name}")
        self.description = [(name, kind, None, None, None, None, True) for name, kind, _, _ in columns]
        self._rows = (
            tuple(_value(answer[part][row][place], kind) for _, kind, part, place in columns)
            for row in range(len(answer["rows"]))
        )
        if noisy and not self.intervals:
            said = f"Mostly noise: {'; '.join(noisy)}. Ask with intervals=True to see which figures."
            warnings.warn(said, NoisyWarning, stacklevel=2)
        return self

    def executemany(self, sql: str, many: Any) -> None:
        raise NotSupportedError("Each question is charged. Ask them one by one, or group by the parameter.")

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        if self._rows is None:
            raise ProgrammingError("There is no answer to fetch. Execute a statement first.")
        return self._rows

    def fetchone(self) -> tuple[Any, ...] | None:
        return next(iter(self), None)

    def fetchmany(self, size: int | None = None) -> list[tuple[Any, ...]]:
        return list(islice(self, self.arraysize if size is None else size))

    def fetchall(self) -> list[tuple[Any, ...]]:
        return list(self)

    def setinputsizes(self, *_: object) -> None:
        """The standard lets this do nothing."""

    setoutputsize = setinputsizes

    def close(self) -> None:
        self.answer, self.description, self._rows = {}, None, None

    def __enter__(self) -> Cursor:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _value(cell: Any, kind: str) -> Any:
    return datetime.date.fromisoformat(cell[:10]) if kind == DATETIME and isinstance(cell, str) else cell
