import pytest

from tests.accounts.identity_providers.province import Province, set_up


@pytest.fixture
def province():
    with Province() as server:
        server.start()
        yield server
        server.shutdown()


@pytest.fixture
def provider(world, province):
    return set_up(world, "oauth2", province.url)
