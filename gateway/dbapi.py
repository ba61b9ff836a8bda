"""A DB-API 2.0 client for Shuzha. It needs only Python, so this one file can be copied beside a notebook.

>>> connection = connect("https://gateway.example", username="me", password=getpass(), epsilon="0.1")
>>> pandas.read_sql("SELECT 市州, COUNT(*) AS 人数 FROM demo_experts GROUP BY 1", connection)
"""

from __future__ import annotations

import builtins
import datetime
import json
import re
import time
import uuid
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from http.client import HTTPException
from ipaddress import ip_address
from itertools import islice
from typing import Any
from urllib import request
from urllib.parse import urlsplit

apilevel, threadsafety, paramstyle = "2.0", 1, "qmark"
Date, Time, Timestamp, Binary = datetime.date, datetime.time, datetime.datetime, bytes
STRING, NUMBER, DATETIME, BINARY, ROWID = "text", "number", "date", "binary", "identifier"
TRIES, LONGEST_PAUSE = 4, 60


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


class Connection:
    """Logs in as a person (`username`, `password`, `otp`) or as a partner (`client_id`, `client_secret`).

    Each new question costs `epsilon`, or as much as makes its margin `within` that figure. With neither,
    nothing is spent: only what is public or already paid for is answered.
    With `intervals`, each column `x` that has noise is followed by `x_low`, `x_high` and `x_noisy`.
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
        epsilon: Decimal | float | str | None = None,
        within: float | None = None,
        delta: Decimal | float | str = "0",
        intervals: bool = False,
        language: str = "zh-hans",
        timeout: float = 300,
    ) -> None:
        if not _is_safe(url):
            raise InterfaceError("The gateway's address must be https, or http on this machine.")
        if bool(username) == bool(client_id):
            raise InterfaceError("Give either a username and password, or a client id and secret.")
        self.epsilon, self.within, self.delta, self.intervals = epsilon, within, delta, intervals
        self._root, self._timeout, self.closed = f"{url.rstrip('/')}/api/v1/", timeout, False
        self._headers = {"Accept-Language": language, "Content-Type": "application/json"}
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

    def _send(self, path: str, body: Any, **headers: str) -> tuple[dict[str, Any], int, str]:
        data = None if body is None else json.dumps(body).encode()
        sent = request.Request(self._root + path, data, self._headers | headers)  # noqa: S310
        try:
            with self._opener.open(sent, timeout=self._timeout) as response:
                status, pause, content = response.status, response.getheader("Retry-After"), response.read()
        except (OSError, HTTPException) as error:
            return {"detail": f"The gateway cannot be reached: {error}", "code": "unreachable"}, 503, ""
        with suppress(ValueError):
            if isinstance(answer := json.loads(content), dict):
                return answer, status, pause or ""
        if status < 500:
            raise InterfaceError(f"{self._root} does not answer as a gateway does (HTTP {status}).")
        return {}, status, ""

    def _log_in(self) -> None:
        """Never repeated: a one-time code and a refresh token each work once."""
        tokens, status, _ = self._send(*self._entry)
        if status != 200:
            raise _failure(status, tokens)
        self._token = tokens["access_token"]
        if "refresh_token" in tokens:
            self._entry = "auth/refresh", {"refresh_token": tokens["refresh_token"]}

    def call(self, path: str, body: Any = None) -> dict[str, Any]:
        """Any JSON call of the API; a POST if there is a body. Sent again, it is not charged again."""
        if self.closed:
            raise InterfaceError("The connection is closed.")
        key, renewed = {"Idempotency-Key": str(uuid.uuid4())}, False
        for attempt in range(1, TRIES + 1):
            answer, status, asked = self._send(path, body, Authorization=f"Bearer {self._token}", **key)
            pause = int(asked) if asked.isdecimal() else 0.25 * 2**attempt
            if status < 300:
                return answer
            if status == 401 and not renewed:
                self._log_in()
                renewed = True
            elif status in (429, 502, 503, 504) and pause <= LONGEST_PAUSE and attempt < TRIES:
                time.sleep(pause)
            else:
                break
        raise _failure(status, answer)

    def cursor(self, **terms: Any) -> Cursor:
        """`epsilon`, `within`, `delta` and `intervals` override the connection's.

        `versions` asks of older ones: {slug: number}.
        """
        return Cursor(self, **terms)

    def commit(self) -> None:
        """Nothing is ever written, and a charge cannot be taken back."""

    rollback = commit

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            with suppress(Error):
                self._send("auth/revoke", {"token": self._token})

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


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
