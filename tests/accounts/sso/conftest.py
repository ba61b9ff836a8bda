import pytest

from tests.accounts.sso.office import System


@pytest.fixture
def system(world):
    return System(world)


@pytest.fixture
def person(world):
    return world.person()


@pytest.fixture
def organization(world, person):
    return world.organization(person)
