"""A database or file store that is out gives 503, and a fault in the program still gives 500."""

import socket
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import pytest
from botocore.config import Config
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, connections

from release.data.datasets.models import Dataset
from tests.gateway.helpers import PERSON, REGISTRY, problem
from tests.world import COMMISSIONER


def patient(client):
    client.raise_request_exception = False
    return client


def upload(client):
    sent = {"file": SimpleUploadedFile("registry.csv", REGISTRY.encode())}
    return client.post(f"/api/v1/registries/{COMMISSIONER}/imports", sent, format="multipart")


@pytest.fixture
def closed_port():
    """Bound, so that it is nobody else's, and not listening."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@contextmanager
def database_at(**where):
    working = connections["default"]
    connections["default"] = type(working)(working.settings_dict | where)
    try:
        yield
    finally:
        connections["default"] = working


@contextmanager
def read_only_database():
    sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA query_only=ON" if sqlite else "SET default_transaction_read_only=on")
        try:
            yield
        finally:
            cursor.execute("PRAGMA query_only=OFF" if sqlite else "SET default_transaction_read_only=off")


def test_a_database_that_cannot_be_reached(world, closed_port, tmp_path):
    api, portal = patient(world.api(world.admin)), patient(world.portal(world.admin))
    with database_at(HOST="127.0.0.1", PORT=closed_port, NAME=str(tmp_path / "gone" / "database")[-60:]):
        answer, page = api.get("/api/v1/me"), portal.get("/users")
    assert problem(answer) == (503, "database_unavailable")
    assert (page.status_code, page["Retry-After"], answer["Retry-After"]) == (503, "5", "5")
    assert "The database is not available" in page.text
    assert page["X-Request-ID"] in page.text
    assert answer.json()["request_id"] == answer["X-Request-ID"]
    assert api.get("/api/v1/me").status_code == portal.get("/users").status_code == 200


@pytest.mark.django_db(transaction=True)
def test_a_database_that_takes_no_writes(world):
    api, portal = patient(world.api()), patient(world.portal(world.admin))
    with read_only_database():
        assert problem(api.post("/api/v1/people", PERSON)) == (503, "database_unavailable")
        # The page only reads. It is the session that cannot be saved.
        assert portal.get("/users").status_code == 503
    assert api.post("/api/v1/people", PERSON).status_code == 201


def test_a_full_disk(world, monkeypatch):
    api = patient(world.api(world.steward))
    with monkeypatch.context() as patch:
        patch.setattr("django.core.files.storage.Storage.save", lambda *_: Path("/dev/full").write_text("x"))
        answer = upload(api)
    assert (*problem(answer), answer["Retry-After"]) == (503, "storage_unavailable", "5")
    assert api.get(f"/api/v1/registries/{COMMISSIONER}/imports").json()["count"] == 0
    assert upload(api).status_code == 202


def test_an_object_store_that_cannot_be_reached(world, settings, closed_port):
    api = patient(world.api(world.steward))
    options = {
        "endpoint_url": f"http://127.0.0.1:{closed_port}",
        "bucket_name": "files",
        "region_name": "here",
        "access_key": "made-up",
        "secret_key": "made-up",
        "client_config": Config(retries={"total_max_attempts": 1}, proxies={}),
    }
    settings.STORAGES = settings.STORAGES | {
        "default": {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}
    }
    assert problem(upload(api)) == (503, "storage_unavailable")


def test_a_wrong_statement_is_no_outage(world, monkeypatch):
    api = patient(world.api(world.steward))
    monkeypatch.setattr(
        Dataset.objects, "get_queryset", lambda: connection.cursor().execute("SELECT no_column")
    )
    answer = api.get("/api/v1/datasets")
    assert problem(answer) == (500, "server_error")
    assert "Retry-After" not in answer


def test_a_caller_who_hangs_up_is_no_outage(world):
    class Reset(BytesIO):
        def read(self, *_):
            raise ConnectionResetError

    answer = patient(world.api()).post("/api/v1/people", PERSON, **{"wsgi.input": Reset()})
    assert problem(answer) == (400, "bad_request")
