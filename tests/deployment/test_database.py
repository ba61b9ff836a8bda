"""What the code may and may not assume of its database."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from django.db import connection, connections
from django.test.utils import CaptureQueriesContext

from gateway.database import is_pooled
from gateway.setup import migrating
from gateway.web.models import Counter
from tests.deployment.files import program
from tests.deployment.servers import Process, free_ports, listens
from tests.gateway.helpers import REGISTRY
from tests.gateway.urls.callers import QUESTION


def looks_up(world):
    world.registry(REGISTRY)
    world.lookup_grant(partner := world.partner())
    api = world.api(partner)
    return lambda: api.post("/api/v1/lookups", QUESTION).json()["holds"]


@pytest.mark.sqlite
def test_a_lookup_needs_no_returning(world, monkeypatch):
    """As on SQLite 3.34, where Django does without it by itself."""
    for feature in ("can_return_columns_from_insert", "can_return_rows_from_bulk_insert"):
        monkeypatch.setattr(type(connection.features), feature, False)
    holds = looks_up(world)
    with CaptureQueriesContext(connection) as queries:
        assert holds() is True
    assert any("INSERT" in query["sql"] for query in queries)
    assert [query["sql"] for query in queries if "RETURNING" in query["sql"]] == []


@pytest.mark.postgresql(only=True)
def test_both_ends_give_up_on_a_vanished_peer_within_a_minute(db):
    if connection.settings_dict["HOST"][:1] in ("", "/"):
        pytest.skip("needs a connection over TCP")
    with connection.cursor() as cursor:
        cursor.execute("SELECT name, setting::int FROM pg_settings WHERE name LIKE 'tcp\\_%'")
        server = {name.removeprefix("tcp_"): value for name, value in cursor.fetchall()}
    client = {name.removeprefix("tcp_"): v for name, v in connection.connection.info.get_parameters().items()}
    for end in (server, client):
        idle, interval, count = (int(end[f"keepalives_{name}"]) for name in ("idle", "interval", "count"))
        assert 0 < idle + interval * count < 60
        assert 0 < int(end["user_timeout"]) < 60_000
    assert not is_pooled(connection)


@contextmanager
def through_pgbouncer(monkeypatch):
    """In transaction mode, handing out its sessions in turn so that no two transactions meet on one."""
    known, (port,) = connection.settings_dict, free_ports(1)
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        server = f"host={known['HOST']} port={known['PORT'] or 5432} user={known['USER']}"
        (folder / "pool.ini").write_text(
            f"[databases]\n{known['NAME']} = {server}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
            "server_round_robin = 1\nignore_startup_parameters = options\n"
        )
        user = ["--user=nobody"] if os.geteuid() == 0 else []
        with Process([program("pgbouncer"), *user, folder / "pool.ini"], folder / "log") as pooler:
            pooler.until(lambda: listens(port))
            connections.close_all()
            try:
                with monkeypatch.context() as patch:
                    for key, value in {"HOST": "127.0.0.1", "PORT": port}.items():
                        patch.setitem(known, key, value)
                    patch.setitem(known, "DISABLE_SERVER_SIDE_CURSORS", False)
                    yield
            finally:
                connections.close_all()


@pytest.mark.postgresql(only=True)
@pytest.mark.django_db(transaction=True)
def test_transaction_pooling_strands_no_lock_and_breaks_no_query(world, monkeypatch):
    holds = looks_up(world)
    with through_pgbouncer(monkeypatch):
        with migrating.alone():  # Two sessions are now open.
            assert holds() is True
        assert is_pooled(connection)
        assert [holds() for _ in range(3)] == [True] * 3
        assert len(list(Counter.objects.iterator(chunk_size=1))) == Counter.objects.count() > 1
        with connection.cursor() as cursor:
            cursor.execute("SET lock_timeout = '30s'; SELECT pg_advisory_xact_lock(%s)", [migrating.LOCK])
