from datetime import timedelta

import pytest
from django.utils import timezone

from release.data.sources import syncing
from tests.release.data.sources.business import SERVERS, in_a_file, on_server
from tests.world import run_jobs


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


class Clock:
    ahead = timedelta()

    def run(self, days):
        """Moves on, and lets the scheduler start what is due and see its result."""
        self.ahead += timedelta(days)
        for _ in range(2):
            syncing.on_tick()
            run_jobs()


@pytest.fixture
def clock(monkeypatch):
    clock, now = Clock(), timezone.now
    monkeypatch.setattr(timezone, "now", lambda: now() + clock.ahead)
    return clock
