import pytest

from tests.release.oversight.subject_rights.calls import ME


@pytest.fixture
def me(world):
    return world.person(id_number=ME)
