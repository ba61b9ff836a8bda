"""Rate limits that hold across processes and machines."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import Error, transaction
from django.db.models import F
from django.utils import timezone

from gateway import statements
from gateway.errors import TooOften
from gateway.messages import Message
from gateway.web.models import Counter

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
OnExcess = Callable[[str], object]

_COUNT = """
    INSERT INTO web_counter ("key", "count", expires_at) VALUES (%s, %s, %s)
    ON CONFLICT ("key") DO UPDATE SET "count" = web_counter."count" + excluded."count"
"""
_READ = 'RETURNING "count"'
_UNFLUSHED = ", set_config('synchronous_commit', 'off', true)"


def _count(key: str, calls: int, expires: datetime, *, flush: bool = True) -> int:
    """Adds to a counter and reads it, as one step."""
    db = statements.database()
    values = [key, calls, db.ops.adapt_datetimefield_value(expires)]
    if db.vendor == "postgresql":
        # Inside a transaction the setting would be that of all its other writes too.
        ending = "" if flush or db.in_atomic_block else _UNFLUSHED
        return statements.run(db, _COUNT + _READ + ending, values)[0][0]
    # RETURNING needs SQLite 3.35, and RHEL 9 has 3.34.
    with transaction.atomic(savepoint=False), db.cursor() as cursor:
        cursor.execute(_COUNT, values)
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

    def add(self, calls: int, *, flush: bool) -> int:
        """How much room there was before these calls. Below 0 if one has been refused already."""
        return self.limit.calls - (_count(self.key, calls, self.ends, flush=flush) - calls)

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
    room = window.add(1, flush=True)
    if room == 0 and on_excess:
        on_excess(limit.code)
    if room <= 0:
        raise window.refusal()


@contextmanager
def allowance(
    key: str, limits: Sequence[Limit], calls: int, *, on_excess: OnExcess
) -> Iterator[tuple[int, TooOften | None]]:
    """How many of these calls pass each limit in turn, and why the rest do not. Raises if none does.

    Call it outside a transaction, and commit a write in the block. A counter is then locked for one statement
    and never while the disk is flushed, yet that commit flushes it too, since PostgreSQL's log is in order.
    If the block fails, its calls are given back.
    """
    now, allowed = _now(), calls
    counted: list[tuple[_Window, int]] = []
    refusal, first_refusal = None, False
    for limit in limits:
        if not allowed:
            break
        window = _Window(key, limit, now)
        room = window.add(allowed, flush=False)
        counted.append((window, allowed))
        if room < allowed:
            allowed, refusal, first_refusal = max(room, 0), window.refusal(), room >= 0
    if refusal:
        # As if they had come one by one, and stopped at the first to be refused.
        for window, added in counted:
            window.give_back(added - allowed - 1)
        if first_refusal:
            on_excess(refusal.code)
        if not allowed:
            raise refusal
    try:
        yield allowed, refusal
    except Exception:
        with suppress(Error):
            for window, _ in counted:
                window.give_back(allowed)
        raise
