"""One limit on the rows that a machine keeps in memory."""

from cachetools import TTLCache

from release.data.datasets import cache
from tests.release.exits.exact.lists import declare, experts


def test_the_web_processes_share_the_limit(settings):
    assert cache._tables.maxsize * settings.WEB_PROCESSES == settings.SNAPSHOT_CACHE_BYTES


def test_released_and_declared_rows_count_against_it_and_go_when_unused(world, monkeypatch):
    now = [0]
    monkeypatch.setattr(cache, "_tables", TTLCache(2**30, 10, lambda: now[0], cache._tables.getsizeof))
    declare(world, declared := experts(world))
    publication, api = world.publication(world.dataset()), world.api(world.steward)
    read = [f"/api/v1/publications/{publication.id}/rows", "/api/v1/datasets/experts/exact/rows"]
    assert [api.get(path).status_code for path in read] == [200, 200]
    assert cache.held() == {publication.draw.rows, declared.current.snapshot}
    now[0] = 6
    api.get(read[0])
    now[0] = 12
    assert cache.held() == {publication.draw.rows}
