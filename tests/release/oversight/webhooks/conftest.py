import pytest

from tests.release.oversight.webhooks.receiver import receiving


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


@pytest.fixture
def other_receiver():
    with receiving() as server:
        yield server


@pytest.fixture
def partner(world):
    return world.partner()
