import pytest
from django.db import (
    DataError,
    IntegrityError,
    OperationalError,
    close_old_connections,
    connection,
    transaction,
)
from django.db.models import Exists, OuterRef
from django.utils import timezone

from gateway import statements
from gateway.web.models import Counter
from release.access.grants.models import Grant, Step
from tests.gateway.helpers import at_once

pytestmark = pytest.mark.postgresql
counters = statements.Prepared(lambda *keys: Counter.objects.filter(key__in=keys).order_by("key"))
ADD = 'INSERT INTO web_counter ("key", "count", expires_at) VALUES (%s, 1, CURRENT_TIMESTAMP) RETURNING "key"'


def add(key):
    return statements.run(statements.database(), ADD, [key])


def described(row):
    related = {name: other and described(other) for name, other in row._state.fields_cache.items()}
    return vars(row) | {"_state": (row._state.db, row._state.adding)} | related


def test_a_prepared_query_gives_what_the_orm_gives(world):
    def build(partner_id, day):
        found = Grant.objects.filter(partner=partner_id, expires_on__gte=day, purpose__contains="核")
        found = found.annotate(decided=Exists(Step.objects.filter(grant=OuterRef("id"))))
        return found.select_related("partner__organization", "user").defer("basis")

    prepared, grants = (
        statements.Prepared(build),
        [world.lookup_grant(world.partner(name)) for name in "甲乙"],
    )
    for grant in grants:
        (found,) = prepared(grant.partner_id, timezone.localdate())
        assert described(found) == described(build(grant.partner_id, timezone.localdate()).get())
        assert found.basis == grant.basis
        assert prepared(grant.partner_id, grant.expires_on.replace(year=2999, day=1)) == []


@pytest.mark.django_db(transaction=True)
def test_statements_belong_to_the_transaction_and_outlast_its_failure():
    add("100%s '名'")
    with pytest.raises(IntegrityError), transaction.atomic():  # noqa: PT012
        add("undone")
        add("100%s '名'")
    add("kept")
    assert [row.key for row in counters("kept", "undone", "100%s '名'")] == ["100%s '名'", "kept"]


@pytest.mark.race
@pytest.mark.postgresql(only=True)
@pytest.mark.django_db(transaction=True)
def test_a_kept_connection_that_has_died_is_replaced_only_at_the_start_of_a_request():
    def end_session():
        pid = connection.connection.info.backend_pid
        at_once(lambda: connection.cursor().execute("SELECT pg_terminate_backend(%s, 60000)", [pid]))

    connection.close()
    with pytest.raises(DataError):
        add("long" * 100)
    for statement in (counters, add):
        close_old_connections()
        end_session()
        statement("first")
    assert len(counters("first")) == 1
    end_session()
    for _ in range(2):
        with pytest.raises(OperationalError):
            add("second")
    close_old_connections()
    assert counters("second") == []
