"""An exchange platform that reads its front database as an integrator would."""

import pytest
import sqlalchemy as sa

from gateway.jobs import tasks
from release.exits.deliveries import actions
from tests.release.data.sources.business import SERVERS, in_a_file, on_server
from tests.world import fresh, run_jobs


class Platform:
    def __init__(self, world, database):
        self.world, self.database, self.run = world, database, database.run
        if database.product == "postgresql":
            database.run(f"GRANT CREATE ON SCHEMA public TO {database.url.database}")
        self.connection = database.connect(world, takes_deliveries=True)

    def ask(self, what, **terms):
        usual = {"connection": "business", "table": "shared", "recipient": "省交换平台", "purpose": "共享"}
        return actions.request(actor=self.world.steward, what=fresh(what), **usual | terms)

    def deliver(self, what, **terms):
        delivery = self.world.approve(self.ask(what, **terms), self.world.approver)
        run_jobs()
        return fresh(delivery)

    def batches(self):
        return [count for (count,) in self.run("SELECT cd_count FROM cd_batches ORDER BY cd_batch")]

    def rows(self):
        """Applies each batch in turn. Its count must reconcile, and no row be inserted or deleted twice."""
        held = {}
        for number, count in self.run("SELECT cd_batch, cd_count FROM cd_batches ORDER BY cd_batch"):
            entries = self.run("SELECT * FROM shared WHERE cd_batch = :number", number=number)
            assert len(entries) == count
            for _, id, operation, _, *cells in entries:
                assert (id in held) == (operation != "I")
                held[id] = tuple(cells)
                if operation == "D":
                    assert set(held.pop(id)) == {None}
        assert self.run("SELECT count(*) FROM shared") == [(sum(self.batches()),)]
        return sorted(held.values(), key=repr)

    @property
    def tables(self):
        return sa.inspect(self.database.engine).get_table_names()


def tick():
    tasks.tick()
    run_jobs()


@pytest.fixture
def platform(world):
    with in_a_file() as database:
        database.run("SELECT 1")  # It makes the file.
        yield Platform(world, database)


@pytest.fixture(params=[pytest.param(product, marks=pytest.mark.slow) for product in SERVERS])
def real_platform(request, world):
    with on_server(request.param) as database:
        yield Platform(world, database)
