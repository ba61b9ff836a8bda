from datetime import datetime
from uuid import uuid4

import pytest
from django.db import connection

from gateway.errors import TooOften
from gateway.manifests import tidying
from gateway.messages import Message
from gateway.web import rates
from gateway.web.models import Counter
from tests.gateway.helpers import at_once, set_clock

pytestmark = pytest.mark.postgresql
EVENING = datetime.fromisoformat("2025-03-01T23:58:30+08:00")


def wait_for(key="partner", limit=1, per=rates.DAY):
    """Seconds; 0 if the call is let through."""
    try:
        too_many = Message("Too often.")
        rates.take(key, rates.Limit(limit, per, "too_often", too_many))
    except TooOften as refusal:
        return refusal.retry_after
    return 0


@pytest.mark.parametrize(("per", "seconds"), [(rates.MINUTE, 30), (rates.HOUR, 90), (rates.DAY, 90)])
def test_a_window_ends_by_the_clock_in_shanghai(db, monkeypatch, per, seconds):
    set_clock(monkeypatch, EVENING)
    assert [wait_for(limit=2, per=per) for _ in range(3)] == [0, 0, seconds]
    assert wait_for("another", per=per) == 0
    set_clock(monkeypatch, EVENING + rates.MINUTE * seconds / 60)
    assert wait_for(per=per) == 0


def test_tidying_keeps_the_running_window(db, monkeypatch):
    for moment in (EVENING - rates.DAY, EVENING):
        set_clock(monkeypatch, moment)
        wait_for()
    tidying.send(None)
    assert Counter.objects.count() == 1
    assert wait_for() == 90


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_the_limit_is_exact_across_connections(monkeypatch):
    set_clock(monkeypatch, EVENING)
    waits = at_once(*[lambda: [wait_for(limit=17) for _ in range(5)]] * 8)
    assert sum(thread.count(0) for thread in waits) == 17


class Marks(list):
    """Each call that passes leaves a counter of its own."""

    SQL = """marked AS (
        INSERT INTO web_counter SELECT unnest(%s::text[]), 0, now() LIMIT (TABLE passed)
    )"""

    def values(self):
        return [list(self)]

    def write(self, calls):
        Counter.objects.bulk_create(Counter(key=key, expires_at=EVENING) for key in self[:calls])


def passed(calls, per_minute, per_day, on_excess=lambda code: None):
    limits = [
        rates.Limit(per_minute, rates.MINUTE, "minute", Message("Too often.")),
        rates.Limit(per_day, rates.DAY, "day", Message("Too often.")),
    ]
    marks = Marks(uuid4().hex for _ in range(calls))
    allowed, _ = rates.spend("grant", limits, marks, on_excess=on_excess)
    assert set(Counter.objects.filter(key__in=marks).values_list("key", flat=True)) == set(marks[:allowed])
    return allowed


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_calls_that_one_limit_refuses_use_none_of_the_next(monkeypatch):
    for minutes, expected in [(-2, 17), (-1, 17), (0, 6)]:
        set_clock(monkeypatch, EVENING + rates.MINUTE * minutes)
        assert sum(at_once(*[lambda: passed(1, 17, 40) + passed(5, 17, 40)] * 4)) == expected


def test_a_caller_that_will_wait_uses_up_nothing_by_being_refused(db, monkeypatch):
    set_clock(monkeypatch, EVENING)
    told = []
    assert [passed(5, 3, 9, on_excess=None) for _ in range(3)] == [3, 0, 0]
    assert [passed(5, 4, 9, on_excess=told.append) for _ in range(2)] == [1, 0]
    assert told == ["minute"]


@pytest.mark.postgresql(only=True)  # Only PostgreSQL can put off a flush.
def test_counting_leaves_the_transaction_around_it_durable(db):
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL synchronous_commit = on")
        assert rates.is_first("nonce", EVENING)
        assert cursor.execute("SHOW synchronous_commit").fetchone() == ("on",)
