import pytest

from gateway import deadlines
from tests.release.exits.federation.league import League


@pytest.fixture
def league(world, tmp_path, monkeypatch):
    monkeypatch.setattr(deadlines, "wait_until", lambda moment: None)
    return League(world, tmp_path)
