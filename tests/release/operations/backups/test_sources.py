import pytest

from release.data.connections import actions as connections
from release.data.sources import actions
from tests.release.data.sources.business import PASSWORD, dataset, follow, in_a_file, stored, sync
from tests.world import fresh

pytestmark = pytest.mark.slow


def test_a_restored_source_catches_up_and_what_was_stopped_stays_so(disaster, world):
    with in_a_file() as business:
        kept, stopped = business.connect(world), business.connect(world, slug="stopped")
        business.projects()
        projects, source = dataset(world), follow(world, mode="changed_at", order_column="changed")
        path = disaster.back_up()
        business.run("UPDATE projects SET amount = 500, changed = '2026-02-01' WHERE amount = 1")
        sync(source)
        connections.end(actor=world.security, connection=stopped)
        actions.pause(actor=world.steward, source=source)

        disaster.restore(path)
        assert (fresh(kept).password, fresh(stopped).password) == (PASSWORD, "")
        assert (fresh(stopped).state, fresh(source).state) == ("ended", "paused")
        assert (sync(fresh(source)).state, stored(projects)) == ("applied", business.rows())
