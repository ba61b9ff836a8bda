import gc
import os
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
gc.set_threshold(50_000)


def pytest_collection_finish():
    """What has been imported is never garbage, so the collector need not walk it again."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def quick_flush():
    """Emptying the database after a test with real commits would take longer than most such tests."""
    from django.contrib.contenttypes.management import create_contenttypes
    from django.db import connection
    from django.db.models.signals import post_migrate

    post_migrate.disconnect(create_contenttypes)
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    connection.ops.sql_flush = lambda style, tables, **_: [f'DELETE FROM "{table}"' for table in tables]


@pytest.fixture(autouse=True)
def nothing_kept_outside():
    """Each test takes the database back, which the journal and the checkpoints would rightly object to."""
    from django.conf import settings

    yield
    for folder in ("journal", "checkpoints"):
        shutil.rmtree(settings.HOME / folder, ignore_errors=True)


@pytest.fixture(autouse=True)
def no_wait_for_deadlines(request, monkeypatch):
    """The tests of pacing have clocks of their own. In a race the wait is part of what is tested."""
    from gateway import deadlines

    if not request.node.get_closest_marker("race"):
        sleepless = SimpleNamespace(monotonic=time.monotonic, sleep=lambda seconds: None)
        monkeypatch.setattr(deadlines, "time", sleepless)


@pytest.fixture(autouse=True)
def no_wait_for_the_disk(monkeypatch):
    """No test cuts the power."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the public data in ../shared")
    return SHARED


@pytest.fixture
def world(db):
    """Add `django_db(transaction=True)` to a test that needs real commits, threads or processes."""
    from tests.world import World

    return World()
