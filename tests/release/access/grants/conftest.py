import pytest

from tests.release.data.registries.office import ANN, table


@pytest.fixture
def partner(world):
    world.registry(table(f"{ANN},2020-01-01"))
    return world.partner()
