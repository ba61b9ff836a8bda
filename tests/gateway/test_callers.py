"""How many of one caller's requests run at once."""

import socket
import time
from types import SimpleNamespace

import pytest

from gateway.web import callers
from tests.release.exits.publications.calls import refusal, upload


@pytest.fixture
def busy(world, settings, monkeypatch):
    """Takes the places of one of the steward's lines, as requests in other processes would."""
    settings.REQUESTS_AT_ONCE = 2
    monkeypatch.setattr(callers, "WAIT_SECONDS", 0.05)
    held = []

    def take(line, places=2):
        held.extend(callers._place(f"{line}:{callers.key(world.steward)}", places) for _ in range(places))
        return held

    yield take
    for place in filter(None, held):
        place.close()


def test_a_caller_over_the_limit_is_refused_and_nobody_else(world, busy):
    api, portal = world.api(world.steward), world.portal(world.steward)
    assert [api.get("/api/v1/datasets").status_code for _ in range(3)] == [200] * 3
    busy("requests")
    answer = api.get("/api/v1/datasets")
    assert (*refusal(answer), answer["Retry-After"]) == (429, "too_many_at_once", "5")
    assert portal.get("/datasets").status_code == 429
    assert world.api(world.approver).get("/api/v1/datasets").status_code == 200
    assert api.post("/api/v1/lookups", {}).status_code != 429


def test_slow_uploads_hold_up_only_further_uploads(world, busy):
    busy("uploads")
    api = world.api(world.steward)
    assert refusal(upload(api)) == (429, "too_many_at_once")
    assert api.get("/api/v1/datasets").status_code == 200


def test_a_few_wait_their_turn_and_the_rest_are_refused_at_once(world, busy, monkeypatch):
    api = world.api(world.steward)
    monkeypatch.setattr(callers, "WAIT_SECONDS", 600)
    first = busy("requests")[0]
    monkeypatch.setattr(
        callers, "time", SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: first.close())
    )
    assert api.get("/api/v1/datasets").status_code == 200
    busy("waiting", 4)
    assert api.get("/api/v1/datasets").status_code == 429


def test_a_caller_who_hangs_up_is_known_to_have_left(world, rf):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        callers.take_turn(rf.get("/", **{"gunicorn.socket": ours}), world.steward, uploading=False)
        theirs.send(b"the next request")
        assert not callers.has_left()
        theirs.close()
        assert callers.has_left()
        callers.end_turn()
