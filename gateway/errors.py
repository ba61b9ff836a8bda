"""Refusals: the expected ways in which a request fails. No Django.

The API turns one into a problem document, the portal into a message beside `field`, and a command into
one line and a non-zero exit.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from gateway.messages import Message


class Refusal(Exception):
    status = 400

    def __init__(
        self, code: str, message: Message, *, field: str | None = None, details: Sequence[Message] = ()
    ) -> None:
        super().__init__(str(message))
        self.code = code
        self.message = message
        self.field = field
        self.details = list(details)

    def to_json(self) -> dict[str, Any]:
        """For a worker to store; `gateway.translation.stored_problem` reads it."""
        return {
            "code": self.code,
            "message": self.message.to_json(),
            "details": [detail.to_json() for detail in self.details],
        }


class Invalid(Refusal):
    """The input is wrong."""


class Unauthenticated(Refusal):
    status = 401


class Forbidden(Refusal):
    """This caller may not."""

    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    """The present state does not allow it."""

    status = 409


class TooLarge(Refusal):
    status = 413


class TooOften(Refusal):
    status = 429

    def __init__(self, code: str, message: Message, *, retry_after: int) -> None:
        super().__init__(code, message)
        self.retry_after = retry_after


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Says which field a refusal from inside is about."""
    try:
        yield
    except Refusal as refusal:
        refusal.field = field
        raise


def why_not(check: Callable[..., object], *args: object) -> Message | None:
    try:
        check(*args)
    except Refusal as refusal:
        return refusal.message
    return None


def passes(check: Callable[..., object], *args: object) -> bool:
    """The boolean twin of a check that raises, for deciding whether to draw a button."""
    return why_not(check, *args) is None


class Unwritable(OSError):
    """An outage like any other: a caller gets a 503, and a job waits."""
