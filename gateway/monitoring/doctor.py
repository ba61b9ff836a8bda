"""Runs the system checks tagged "doctor" one by one, so that none can stop the rest."""

import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from django import db
from django.core.checks import CheckMessage, Error, Info, Warning, register
from django.core.checks.registry import registry
from django.utils.translation import gettext

from gateway.errors import Refusal
from gateway.translation import say

TAG = "doctor"


class _Overdue(BaseException):
    """Not an Exception, which a library would catch and retry."""


def check(findings: Callable[[], Iterable[CheckMessage]]) -> Callable[..., list[CheckMessage]]:
    """Registers a generator of findings: `Info` for what is well, `Warning`, or `Error` for a fault."""

    def run(**_: object) -> list[CheckMessage]:
        return list(findings())

    run.__module__, run.__name__ = findings.__module__, findings.__name__
    run.order = findings.__code__.co_firstlineno  # type: ignore[attr-defined]
    return register(TAG, deploy=True)(run)


def reason(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


@contextmanager
def _within(seconds: float) -> Iterator[None]:
    def expire(*_: object) -> NoReturn:
        raise _Overdue

    earlier = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


def _place(each: Any) -> tuple[bool, str, int]:
    """The foundations first, since a fault there explains the others."""
    return (
        each.__module__ != "gateway.monitoring.checks",
        each.__module__,
        getattr(each, "order", each.__code__.co_firstlineno),
    )


def _findings(each: Any, seconds: float, *, after_fault: bool) -> list[CheckMessage]:
    facts = {"name": f"{each.__module__}.{each.__name__}"}
    try:
        with _within(seconds):
            return list(each(app_configs=None, databases=["default"]))
    except _Overdue:
        message = gettext("%(name)s got no answer in time.") % facts
        return [
            Error(message, gettext("Look for a service that hangs, or a firewall that drops its traffic."))
        ]
    except Refusal as refusal:
        return [Error(say(refusal.message))]
    except Exception as error:
        if after_fault and isinstance(error, db.Error):
            return [Warning(gettext("Some checks need the database, and were not made."))]
        return [Error(gettext("%(name)s could not be checked: %(why)s") % (facts | {"why": reason(error)}))]


def examine(*, seconds: float) -> Iterator[CheckMessage]:
    """Each finding once, as it is made."""
    said: set[str] = set()
    after_fault = False
    tagged: list[Any] = [
        each for each in registry.get_checks(include_deployment_checks=True) if TAG in each.tags
    ]
    for each in sorted(tagged, key=_place):
        findings = _findings(each, seconds, after_fault=after_fault)
        for finding in findings or [Info(each.__name__.replace("_", " ").strip())]:
            after_fault |= finding.is_serious()
            if str(finding.msg) not in said:
                said.add(str(finding.msg))
                yield finding
