"""No request, to any operation or page, by someone who may send it, gives a 5xx."""

import pytest
from django.db import connection
from django.template import Template

from gateway.web import navigation
from tests.fuzzing.browsing import Portal
from tests.fuzzing.calling import Api
from tests.fuzzing.effort import ONLY
from tests.fuzzing.stage import Faults

pytestmark = [pytest.mark.django_db, pytest.mark.slow]


def test_every_operation(stage, monkeypatch):
    # The stage lives in this connection's transaction.
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    api = Api(stage)
    for operation in api.operations:
        if ONLY in operation.path:
            api.fuzz(operation)
    shut = [label for label, statuses in api.statuses.items() if min(statuses) >= 300]
    sent, tried = sum(map(len, api.statuses.values())), len(api.statuses)
    print(f"\n{sent} requests; {tried - len(shut)} of {tried} operations answered 2xx. The others:")
    print(*(f"{label} {api.refusals.get(label, '')[-190:]}" for label in shut), sep="\n")
    print(api.faults.dearest())
    assert not api.faults, api.faults.report()
    assert ONLY or len(shut) <= tried // 10, (
        "Give these operations a request that succeeds, in `examples.py`."
    )


def test_every_form_and_query_string(stage, monkeypatch):
    # The menu is always the same, and it and the test client's copies of each context are half of the time.
    monkeypatch.setattr(navigation, "MENU", [])
    monkeypatch.setattr(Template, "_render", lambda template, context: template.nodelist.render(context))
    portal = Portal(stage)
    portal.fuzz()
    print(f"\n{len(portal.faults.costs)} requests to {len(portal.seen)} pages, forms and query strings.")
    print(
        f"{sum(portal.accepted.values())} of the {len(portal.accepted)} forms sent unspoiled were accepted."
    )
    print(portal.faults.dearest())
    assert not portal.faults, portal.faults.report()


def test_a_fault_would_be_noticed(stage, monkeypatch):
    monkeypatch.setattr(navigation, "MENU", None)
    client, faults = stage.world.portal(stage.world.admin), Faults()
    client.raise_request_exception = False
    with faults.watching("home"):
        client.get("/")
    assert "TypeError at gateway/web/navigation.py" in faults.report()
