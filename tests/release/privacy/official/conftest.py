import pytest

from release.privacy.official import choosing


@pytest.fixture(autouse=True)
def _brief(monkeypatch):
    monkeypatch.setattr(choosing, "ROUNDS", 2)
