import pytest

from tests.fuzzing.isolation import isolated


@pytest.fixture(scope="module", autouse=True)
def _isolated():
    with isolated() as attempts:
        yield
    assert not attempts
