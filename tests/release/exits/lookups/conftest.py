import pytest

from tests.release.data.registries.office import Office


@pytest.fixture
def office(world):
    return Office(world)
