"""Rate limits that hold across processes and machines."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any, ClassVar, Protocol

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from gateway import prepared
from gateway.errors import TooOften
from gateway.messages import Message
from gateway.web.models import Counter

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
OnExcess = Callable[[str], object]

_ADD = """
    INSERT INTO web_counter ("key", "count", expires_at) {}
    ON CONFLICT ("key") DO UPDATE SET "count" = web_counter."count" + excluded."count"
"""
_ADD_VALUES = _ADD.format("VALUES (%s, %s, %s)")
_UNFLUSHED = ", set_config('synchronous_commit', 'off', true)"
# One limit of several: it counts the calls that passed the one before, and passes on those it has room for.
_STAGE = """
    count_{this} AS ({add} RETURNING "count"),
    room_{this} AS (SELECT %s::int - ("count" - calls) AS room, calls FROM count_{this}, passed_{last}),
    passed_{this} AS (SELECT GREATEST(LEAST(calls, room), 0) AS calls FROM room_{this})
"""


def _count(key: str, calls: int, expires: datetime, *, flush: bool = True) -> int:
    """Adds to a counter and reads it, as one step."""
    db = prepared.database()
    values = [key, calls, Counter._meta.get_field("expires_at").get_db_prep_save(expires, db)]
    if db.vendor == "postgresql":
        # Inside a transaction the setting would be that of all its other writes too.
        ending = "" if flush or not transaction.get_autocommit() else _UNFLUSHED
        return prepared.run(f'{_ADD_VALUES} RETURNING "count"{ending}', values)[0][0]
    # RETURNING needs SQLite 3.35, and RHEL 9 has 3.34.
    with transaction.atomic(savepoint=False), db.cursor() as cursor:
        cursor.execute(_ADD_VALUES, values)
        return cursor.execute('SELECT "count" FROM web_counter WHERE "key" = %s', [key]).fetchone()[0]


@dataclass(frozen=True)
class Limit:
    calls: int
    per: timedelta
    code: str
    message: Message


def _end_of(per: timedelta, now: datetime) -> datetime:
    """Windows follow the local clock: a day ends at midnight in Asia/Shanghai."""
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    return midnight + per * ((now - midnight) // per + 1)


class _Window:
    def __init__(self, key: str, limit: Limit, now: datetime) -> None:
        self.limit, self.now, self.ends = limit, now, _end_of(limit.per, now)
        self.key = f"{key}:{limit.code}:{self.ends.timestamp():.0f}"

    def add(self, calls: int) -> int:
        """How much room there was before these calls. Below 0 if one has been refused already."""
        return self.limit.calls - (_count(self.key, calls, self.ends) - calls)

    def give_back(self, calls: int) -> None:
        if calls > 0:
            Counter.objects.filter(key=self.key).update(count=F("count") - calls)

    def refusal(self) -> TooOften:
        wait = math.ceil((self.ends - self.now).total_seconds())
        return TooOften(self.limit.code, self.limit.message, retry_after=wait)


def _now() -> datetime:
    return timezone.now().astimezone(timezone.get_default_timezone())


def tally(key: str, *, per: timedelta, kept: timedelta) -> None:
    """Counts something that has no limit. Each window's counter expires `kept` after the window began."""
    ends = _end_of(per, _now())
    _count(f"{key}:{ends.timestamp():.0f}", 1, ends - per + kept)


def is_first(key: str, until: datetime) -> bool:
    """Whether nobody has asked about this key before. It is remembered at least until then."""
    return _count(key, 1, until, flush=False) == 1


def take(key: str, limit: Limit, *, on_excess: OnExcess | None = None) -> None:
    """`on_excess` is told the code once a window, so that a flood is logged and does not flood the log."""
    window = _Window(key, limit, _now())
    room = window.add(1)
    if room == 0 and on_excess:
        on_excess(limit.code)
    if room <= 0:
        raise window.refusal()


class Writing(Protocol):
    """The rows that some calls write, in their order."""

    # For PostgreSQL: the parts of a WITH that write the rows of the first `(TABLE passed)` calls.
    SQL: ClassVar[str]

    def __len__(self) -> int: ...

    def values(self) -> list[Any]:
        """For `SQL`."""

    def write(self, calls: int) -> None:
        """The same, for SQLite."""


@cache
def _statement(limits: int, writing: str) -> str:
    parts = ["passed_0 AS (SELECT %s::int AS calls)"]
    for last in range(limits):
        add = _ADD.format(f"SELECT %s::text, calls, %s::timestamptz FROM passed_{last}")  # noqa: S608
        parts.append(_STAGE.format(add=add, last=last, this=last + 1))
    rooms = ", ".join(f"(SELECT room FROM room_{last + 1})" for last in range(limits))  # noqa: S608
    return f"WITH {', '.join(parts)}, passed AS (TABLE passed_{limits}), {writing} SELECT {rooms}"


def _count_and_write(windows: Sequence[_Window], writing: Writing) -> Sequence[int]:
    """The room that each window had."""
    calls, rooms = len(writing), []
    if prepared.database().vendor == "postgresql":
        # One statement needs no BEGIN or COMMIT, so the counters are never locked while Python runs.
        counters = [value for each in windows for value in (each.key, each.ends, each.limit.calls)]
        return prepared.run(_statement(len(windows), writing.SQL), [calls, *counters, *writing.values()])[0]
    with transaction.atomic(savepoint=False):
        for window in windows:
            rooms.append(window.add(calls))
            calls = max(min(calls, rooms[-1]), 0)
        writing.write(calls)
    return rooms


def spend(
    key: str, limits: Sequence[Limit], writing: Writing, *, on_excess: OnExcess | None
) -> tuple[int, TooOften | None]:
    """Counts calls against each limit in turn, and writes the rows of those that pass: both or neither.

    Returns how many passed, and why the rest did not. `on_excess` is as for `take`. Without it, the refusal
    leaves no trace, as suits a caller that will wait.
    """
    now, allowed = _now(), len(writing)
    windows = [_Window(key, limit, now) for limit in limits]
    counted: list[tuple[_Window, int]] = []
    full, is_new = None, False
    for window, room in zip(windows, _count_and_write(windows, writing), strict=True):
        counted.append((window, allowed))
        if allowed and room < allowed:
            allowed, full, is_new = max(room, 0), window, room >= 0
    if full is None:
        return allowed, None
    for window, added in counted:
        # One too many stays on the counter that is full, to say that its refusal has been logged.
        window.give_back(added - allowed - bool(on_excess and window is full))
    if on_excess and is_new:
        on_excess(full.limit.code)
    return allowed, full.refusal()
