import pytest

from tests.release.data.registries.office import Office
from tests.world import ENTERPRISE


@pytest.fixture
def office(world):
    return Office(world)


@pytest.fixture
def firms(world):
    return Office(world, ENTERPRISE)
