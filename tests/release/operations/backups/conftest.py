import shutil

import pytest
from django.conf import settings

from tests.release.operations.backups.disaster import Disaster


@pytest.fixture
def disaster(transactional_db, tmp_path):
    for folder in (settings.MEDIA_ROOT, settings.HOME / "checkpoints"):
        shutil.rmtree(folder, ignore_errors=True)
    return Disaster(tmp_path)
