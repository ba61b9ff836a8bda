import threading

import pytest
from django.db import IntegrityError, close_old_connections, connection, transaction
from django.utils import timezone

from gateway import prepared
from gateway.database import insert_rows
from gateway.sharing import Shared
from gateway.web.models import Counter
from release.access.grants.models import Grant
from tests.gateway.helpers import at_once
from tests.processes.installation import eventually

pytestmark = pytest.mark.postgresql
_keys = prepared.Rows(lambda keys: Counter.objects.filter(prepared.Among("key", keys)).order_by("key"), "key")
ADD = 'INSERT INTO web_counter ("key", "count", expires_at) VALUES (%s, 1, CURRENT_TIMESTAMP) RETURNING "key"'


def add(key):
    return prepared.run(ADD, [key])


def counters(*keys):
    return [key for (key,) in _keys(prepared.Among.listed(keys))]


def described(row):
    related = {name: described(other) for name, other in row._state.fields_cache.items() if other}
    return vars(row) | {"_state": (row._state.db, row._state.adding)} | related


def test_a_prepared_query_gives_what_the_orm_gives(world):
    def build(partner_id, day):
        return Grant.objects.filter(partner=partner_id, expires_on__gte=day, purpose__contains="核")

    related, defer = ["partner__organization", "user"], ["basis", "partner__name"]
    query = prepared.Prepared(Grant, build, related=related, defer=defer)
    for grant in [world.lookup_grant(world.partner(name), discloses=["name"]) for name in "甲乙"]:
        (found,) = query(grant.partner_id, timezone.localdate())
        expected = build(grant.partner_id, timezone.localdate()).select_related(*related).defer(*defer)
        assert described(found) == described(expected.get())
        assert found.basis == grant.basis
        assert query(grant.partner_id, grant.expires_on.replace(year=2999, day=1)) == []


@pytest.mark.django_db(transaction=True)
def test_statements_belong_to_the_transaction_and_outlast_its_failure():
    connection.close()
    with pytest.raises(IntegrityError), transaction.atomic():  # noqa: PT012
        add("undone")
        add("undone")
    add("100%s '名'")
    add("kept")
    with pytest.raises(IntegrityError):
        insert_rows("web_counter", ["key", "count", "expires_at"], [["kept", 1, "2020-01-01"]])
    for _ in range(2):
        assert counters("kept", "undone", "100%s '名'") == ["100%s '名'", "kept"]


@pytest.mark.race
@pytest.mark.postgresql(only=True)
@pytest.mark.django_db(transaction=True)
def test_a_connection_that_replaces_a_dead_one_prepares_anew():
    add("first")
    pid = connection.connection.info.backend_pid
    close_old_connections()
    at_once(lambda: connection.cursor().execute("SELECT pg_terminate_backend(%s, 60000)", [pid]))
    assert add("second") == [("second",)]


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("fails", [False, True])
def test_calls_that_arrive_during_a_round_share_the_next_and_its_fate(fails):
    rounds, begun = [], threading.Event()

    def work(key, items):
        rounds.append((key, sorted(items)))
        if items == [0]:
            begun.set()
            eventually(lambda: len(shared._waiting["a"]) == 3 and ("b", [9]) in rounds)
        elif fails and len(items) > 1:
            raise IntegrityError
        return [-item for item in items]

    def call(key, item):
        assert item == 0 or begun.wait(60)
        try:
            return shared(key, item)
        except IntegrityError:
            return None

    shared = Shared(work)
    results = at_once(*(lambda n=n: call("a", n) for n in range(4)), lambda: call("b", 9))
    assert results == [0, *([None] * 3 if fails else [-1, -2, -3]), -9]
    assert rounds == [("a", [0]), ("b", [9]), ("a", [1, 2, 3])]
    assert shared("a", 5) == -5
