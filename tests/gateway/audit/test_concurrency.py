from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import connections, transaction

from gateway.audit import chaining, log, watermarks
from gateway.audit.models import Event
from tests.gateway.audit.tools import checked, problems
from tests.gateway.helpers import at_once

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgresql]


def write():
    return log.record(None, "login.failed").id


@contextmanager
def open_transaction():
    """One that has written an entry. Yields a function that ends it."""
    with ThreadPoolExecutor(1) as other:
        other.submit(transaction.set_autocommit, False).result()
        other.submit(write).result()
        try:
            yield lambda end: other.submit(end).result()
        finally:
            other.submit(connections.close_all).result()


@pytest.mark.race
@pytest.mark.postgresql(only=True)  # Only there do ids commit out of order.
def test_no_range_closes_over_an_open_transaction(monkeypatch):
    monkeypatch.setattr(watermarks, "PAUSES", (0,))
    with open_transaction() as end_first:
        write()
        assert chaining.seal() == 0
        with open_transaction() as end_second:
            write()
            assert chaining.seal() == 0
            end_first(transaction.commit)
            # There has been no moment without a writer, and yet what the first held up is sealed.
            assert chaining.seal() == 2
            end_second(transaction.rollback)
            assert chaining.seal() == 1
    report = checked()
    assert (problems(report), report.entries, report.unsealed) == ([], 3, 0)


@pytest.mark.race
def test_writers_two_sealers_and_a_verifier_at_once(monkeypatch):
    monkeypatch.setattr(chaining, "BATCH_SIZE", 7)

    def writer():
        for turn in range(20):
            with transaction.atomic():
                write()
                write()
                transaction.set_rollback(turn % 5 == 0)

    def sealer():
        return sum(chaining.seal() for _ in range(3))

    *_, one, other, found = at_once(writer, writer, writer, sealer, sealer, lambda: problems() + problems())
    assert one + other + chaining.seal() == Event.objects.count() == 96
    assert found + problems() == []
