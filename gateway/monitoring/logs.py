"""Log lines that cannot carry personal data, whichever library writes them.

A library's line keeps only words that stand in its source. An exception keeps only its type and frames.
"""

import inspect
import logging
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from datetime import UTC, datetime
from types import FrameType
from typing import Any
from uuid import UUID

from pythonjsonlogger.json import JsonFormatter

from gateway.errors import Refusal
from gateway.log_context import job_id, request_id

OWN = ("gateway.", "accounts.", "release.")
PLUMBING = ("logging", "gunicorn.glogging", "django.utils.log", __name__)
WITHHELD = "[withheld]"
logger = logging.getLogger(__name__)


def _callers() -> Iterator[FrameType]:
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_globals.get("__name__") not in PLUMBING:
            yield frame


def _is_literal(text: object) -> bool:
    """Whether this very string is a constant of the code that is logging, and so was not built from data."""
    return isinstance(text, str) and any(
        text is constant
        for frame in _callers()
        for constant in (*frame.f_code.co_consts, *frame.f_globals.values())
    )


def _argument(value: object, *, own: bool) -> object:
    if isinstance(value, BaseException):
        return value.code if isinstance(value, Refusal) else type(value).__name__
    # Large enough for a process id, and too small for a phone number.
    small = isinstance(value, int | float) and abs(value) < 10**7
    return value if own or small or isinstance(value, UUID) else WITHHELD


def _filled(record: logging.LogRecord, *, own: bool) -> str:
    template, given = str(_argument(record.msg, own=True)), record.args
    if not given:
        return template
    try:
        if isinstance(given, tuple):
            return template % tuple(_argument(value, own=own) for value in given)
        return template % {name: _argument(value, own=own) for name, value in given.items()}
    except (TypeError, ValueError, KeyError):
        return template


def _frames(error: BaseException) -> list[str]:
    return [
        f"{frame.f_globals.get('__name__')}:{line} in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]


def _chain(error: BaseException | None) -> list[dict[str, Any]]:
    """The error, then its causes."""
    chain: list[dict[str, Any]] = []
    while error is not None and len(chain) < 5:
        codes = {name: getattr(error, name, None) for name in ("errno", "sqlstate")}
        kind = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
        chain.append({"type": kind, **{k: v for k, v in codes.items() if v}, "frames": _frames(error)})
        error = error.__cause__ or error.__context__
    return chain


def entry(record: logging.LogRecord) -> dict[str, Any]:
    """All that is ever written of a record. Call it while the record is being logged."""
    line: dict[str, Any] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname,
        "logger": record.name,
        "pid": record.process,
    }
    if record.name.startswith(OWN):
        line["message"] = _filled(record, own=True)
        line |= getattr(record, "facts", {})
    elif record.name == "django.request":
        line["message"] = "The request failed."
    else:
        caller = next(_callers())
        module = caller.f_globals.get("__name__")
        own = module == "gunicorn.arbiter"  # It watches processes, and never sees a request.
        line["message"] = _filled(record, own=own) if own or _is_literal(record.msg) else WITHHELD
        line["source"] = f"{module}:{caller.f_lineno}"
    if request := request_id.get():
        line["request_id"] = request
    if job := job_id.get():
        line["job_id"] = job
    if record.exc_info and record.exc_info[1] is not None:
        line["errors"] = _chain(record.exc_info[1])
    return line


class Json(JsonFormatter):
    def format(self, record: logging.LogRecord) -> str:
        return self.jsonify_log_record(entry(record))


class Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = entry(record)
        del line["time"], line["pid"]
        errors = ["\n    ".join([f"  {error['type']}", *error["frames"]]) for error in line.pop("errors", [])]
        words = [self.formatTime(record), line.pop("level"), line.pop("logger"), line.pop("message")]
        return "\n".join([" ".join([*words, *(f"{name}={value}" for name, value in line.items())]), *errors])


class Handler(logging.StreamHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """Python's own would print the record's arguments."""
        print(f"A line from {record.name} could not be logged.", file=sys.stderr)


def _log_warning(message: object, category: type[Warning], filename: str, lineno: int, *_: Any) -> None:
    logger.warning("%s at %s:%s", category.__name__, filename, lineno)


def _log_thread_failure(failure: threading.ExceptHookArgs) -> None:
    logger.error("A thread failed.", exc_info=failure.exc_value)


def _log_unraisable(failure: Any) -> None:
    logger.error("An error was ignored.", exc_info=failure.exc_value)


def take_over_stderr() -> None:
    """Python prints these itself, text and all."""
    warnings.showwarning = _log_warning  # type: ignore[assignment]
    threading.excepthook = _log_thread_failure
    sys.unraisablehook = _log_unraisable
