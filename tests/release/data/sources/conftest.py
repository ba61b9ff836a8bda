import pytest

from tests.release.data.sources.business import SERVERS, in_a_file, on_server


@pytest.fixture(params=[pytest.param(product, marks=pytest.mark.slow) for product in SERVERS])
def server(request, world):
    with on_server(request.param) as business:
        yield business


@pytest.fixture
def business(world):
    with in_a_file() as business:
        business.connect(world)
        business.projects()
        yield business
