import logging
from datetime import timedelta

import pytest
from django.test import override_settings

from tests.fuzzing.isolation import isolated
from tests.fuzzing.stage import Stage, undone

DAY = timedelta(days=1)


@pytest.fixture(scope="module", autouse=True)
def _isolated():
    with isolated() as attempts:
        yield
    assert not attempts


@pytest.fixture(autouse=True)
def _without_a_line_for_each_request(caplog):
    caplog.set_level(logging.CRITICAL, "gateway.requests")


@pytest.fixture(scope="module")
def stage(django_db_setup, django_db_blocker):
    """Nothing is committed, so no job, letter or notice ever starts."""
    lasting = override_settings(
        ACCESS_TOKEN_LIFE=DAY,
        SESSION_COOKIE_AGE=DAY.total_seconds(),
        EMAIL_HOST="mail.invalid",
    )
    with django_db_blocker.unblock(), lasting, undone():
        yield Stage()
