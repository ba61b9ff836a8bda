"""Nothing here calls any address: a proposal is judged from its text alone."""

import pytest
from django.conf import settings

from accounts.approvals.models import Approval
from gateway.audit.models import Event
from gateway.errors import Refusal
from release.data.connections import actions, drivers
from release.data.connections.models import Connection
from tests.release.data.datasets.test_snapshots import whole_database
from tests.release.data.sources.business import PASSWORD
from tests.world import fresh

TERMS = {
    "slug": "business",
    "title": "业务库",
    "product": "postgresql",
    "host": "db.example",
    "database": "projects",
    "username": "reader",
    "password": PASSWORD,
    "stewards": ["steward"],
}


def propose(world, **changes):
    return actions.propose(actor=world.admin, **TERMS | {"stewards": [world.steward.username]} | changes)


def test_it_takes_two_administrators_and_is_offered_only_to_its_stewards(world):
    other, steward = world.staff("other", "steward"), world.api(world.steward)
    made = world.api(world.admin).post("/api/v1/connections", TERMS)
    connection = Connection.objects.get(id=made.json()["id"])
    assert (connection.port, connection.encryption) == (5432, "verified")
    assert steward.get("/api/v1/connections/offered").json()["results"] == []
    assert world.api(world.admin).post(f"/api/v1/connections/{connection.id}/try").status_code == 409
    with pytest.raises(Refusal):
        world.approve(connection, world.admin)
    world.approve(connection, world.security)
    offered = steward.get("/api/v1/connections/offered").json()["results"]
    assert offered == [
        {"slug": "business", "title": "业务库", "product": "postgresql", "takes_deliveries": False}
    ]
    with pytest.raises(Refusal, match="No confirmed connection"):
        actions.offered(other, "business")


def test_a_change_waits_and_the_password_follows_only_to_the_same_server(world):
    first = world.approve(propose(world), world.security)
    assert propose(world, host="elsewhere.example", password="").password == ""
    assert propose(world, encryption="none", password="").password == ""
    renamed = propose(world, title="项目库", password="")
    assert actions.offered(world.steward, "business") == first
    world.approve(renamed, world.security)
    assert actions.offered(world.steward, "business").password == PASSWORD
    assert (fresh(first).state, fresh(first).password) == ("ended", "")


def test_the_password_is_never_shown_logged_or_stored_in_clear(world):
    connection, admin = propose(world), world.portal(world.admin)
    approval = Approval.objects.get(target_id=connection.id)
    pages = [admin.get(f"/connections/{connection.id}{path}") for path in ("", "/change")]
    pages += [world.portal(world.security).get(f"/approvals/{approval.id}")]
    pages += [admin.post("/connections/new", TERMS), world.api(world.admin).get("/api/v1/connections")]
    assert all("db.example" in page.text and "s3cret" not in page.text for page in pages)
    world.approve(connection, world.security)
    assert Event.objects.filter(action="connection.confirmed").exists()
    assert b"s3cret" not in b"".join(whole_database())


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"host": "/var/run/postgresql"}, "invalid_address"),
        ({"host": "a.example,b.example"}, "invalid_address"),
        ({"host": "localhost"}, "address_refused"),
        ({"product": "demo"}, "demo_only"),
        ({"product": "dameng", "encryption": "none"}, "driver_missing"),
        ({"product": "oracle"}, "no_encryption"),
        ({"stewards": ["admin"]}, "unknown_steward"),
        ({"host": "own.example", "database": "shuzha"}, "own_database"),
    ],
)
def test_what_cannot_be_a_connection(world, monkeypatch, changes, code):
    own = {"default": {"HOST": "own.example", "PORT": "", "NAME": "shuzha"}}
    monkeypatch.setattr(settings, "PUBLIC_URL", "https://shuzha.example")
    monkeypatch.setattr(drivers, "settings", type("Settings", (), {"DATABASES": own}))
    with pytest.raises(Refusal) as raised:
        propose(world, **changes)
    assert (raised.value.code, Connection.objects.count()) == (code, 0)


def test_a_name_is_checked_again_by_what_it_leads_to(world, monkeypatch):
    connection = world.approve(propose(world), world.security)
    monkeypatch.setattr(settings, "PUBLIC_URL", "https://shuzha.example")
    monkeypatch.setattr(drivers.http_client, "resolve", lambda host, port: ["127.0.0.1"])
    monkeypatch.setattr(drivers, "_engine", lambda *_: pytest.fail("It was called."))
    with pytest.raises(Refusal, match="own machine"):
        actions.try_out(actor=world.admin, connection=connection)
