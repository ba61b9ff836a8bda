import shutil
from datetime import timedelta

import pytest

from gateway import keys
from gateway.installation.models import Installation
from gateway.rotation import actions, machines, settling
from tests.accounts.conftest import mailbox  # noqa: F401
from tests.accounts.identity_providers.conftest import (
    provider,  # noqa: F401
    province,  # noqa: F401
)


@pytest.fixture(autouse=True)
def _rotating(db, settings, tmp_path, monkeypatch):
    """A key file and a store of its own, keys that follow the database, and no waiting."""
    usual = settings.KEY_FILE
    settings.KEY_FILE = tmp_path / "home" / "keys.json"
    settings.KEY_FILE.parent.mkdir()
    shutil.copy(usual, settings.KEY_FILE)
    settings.MEDIA_ROOT = tmp_path / "files"
    settings.STORAGES = settings.STORAGES | {
        alias: {"BACKEND": "gateway.storage.folder.FolderStorage", "OPTIONS": {"location": folder}}
        for alias, folder in {"default": settings.MEDIA_ROOT, "checkpoints": tmp_path / "checkpoints"}.items()
    }
    monkeypatch.setattr(settling, "GRACE", timedelta(0))
    monkeypatch.setattr(actions, "LOOKS_AWAITED", 0)
    monkeypatch.setattr(machines, "_start", lambda process_id: None)
    Installation.objects.create(id=1, key_ring_id=keys.held().id)
    keys.follows_database = True
    keys.refresh()
    yield
    keys.follows_database, settings.KEY_FILE = False, usual
    keys.refresh()
