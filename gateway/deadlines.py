"""When something made from true rows may be seen, so that the time it took tells nothing of them.

Public facts set a deadline. The outcome is shown when that has passed, however early it was ready. Work that
overruns is shown at the deadline's next multiple. Which multiple can tell something, so the operator is told.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.conf import settings
from django.core.checks import CheckMessage, Info, Warning
from django.db.models import Sum
from django.utils import timezone
from django.utils.translation import gettext
from prometheus_client.core import GaugeMetricFamily as Gauge

from gateway.web import rates
from gateway.web.models import Counter

logger = logging.getLogger(__name__)
_KEY = "deadline-overrun"


def allowed(seconds: float) -> timedelta:
    """The deadline on this installation, for work that takes at most `seconds` on the reference machine."""
    return timedelta(seconds=seconds * settings.DEADLINE_PERCENT / 100)


def multiple(deadline: timedelta, elapsed: timedelta) -> int:
    """The first multiple of `deadline` that has not passed after `elapsed`. Above 1, it is an overrun."""
    return max(1, -(-elapsed // deadline))


def due(start: datetime, deadline: timedelta, done: datetime | None = None) -> datetime:
    """When work that began at `start`, and was `done` then or just now, may be seen."""
    return start + deadline * multiple(deadline, (done or timezone.now()) - start)


def wait_until(moment: datetime) -> None:
    time.sleep(max(0, (moment - timezone.now()).total_seconds()))


@contextmanager
def kept_to(deadline: timedelta, kind: str) -> Iterator[None]:
    """The block ends at its deadline, also if it raises. Nothing that it does may be seen before then."""
    start = time.monotonic()
    try:
        yield
    finally:
        times = multiple(deadline, timedelta(seconds=time.monotonic() - start))
        time.sleep(max(0, start + times * deadline.total_seconds() - time.monotonic()))
        if times > 1:
            report_overrun(kind, deadline, times)


def report_overrun(kind: str, deadline: timedelta, times: int) -> None:
    """`kind` is a fixed word, such as "answer". It takes the multiple, so that no true duration is kept."""
    logger.warning("A deadline was overrun: %s took up to %d times its %s.", kind, times, deadline)
    rates.tally(f"{_KEY}:{kind}", per=rates.HOUR, kept=rates.DAY)


def recent_overruns() -> int:
    """In the last day."""
    counters = Counter.objects.filter(key__startswith=f"{_KEY}:", expires_at__gt=timezone.now())
    return counters.aggregate(all=Sum("count"))["all"] or 0


def gauges() -> Iterator[Gauge]:
    meaning = "Answers and jobs that overran their deadline in the last 24 hours."
    yield Gauge("shuzha_deadline_overruns", meaning, recent_overruns())


def deadlines_were_met() -> Iterator[CheckMessage]:
    if overruns := recent_overruns():
        yield Warning(
            gettext("Answers and jobs that overran their deadline in the last day: %(count)s.")
            % {"count": overruns},
            gettext(
                "Their timing can tell something of the rows. Declare each dataset's size, lighten the "
                "machine's load, or raise SHUZHA_DEADLINE_PERCENT."
            ),
        )
    else:
        yield Info(gettext("No answer or job overran its deadline in the last day."))
