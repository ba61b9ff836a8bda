import io
import json
import logging

import pytest
from rest_framework.test import APIClient

from gateway import keys
from gateway.installation.models import Installation
from gateway.monitoring import logs


@pytest.fixture
def api():
    client = APIClient(raise_request_exception=False)
    client.default_format = "json"
    return client


@pytest.fixture
def installed(db):
    return Installation.objects.create(id=1, key_ring_id=keys.ring().id)


class Written(io.StringIO):
    @property
    def lines(self):
        return [json.loads(line) for line in self.getvalue().splitlines()]


@pytest.fixture
def written(caplog):
    """What a service would write to standard error."""
    caplog.set_level(logging.INFO, "gateway")
    handler = logs.Handler(Written())
    handler.setFormatter(logs.Json())
    logging.getLogger().addHandler(handler)
    yield handler.stream
    logging.getLogger().removeHandler(handler)
