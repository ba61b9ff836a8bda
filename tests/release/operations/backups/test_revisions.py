"""A revision outlives a restore, and gives nobody more than it did."""

import pytest

from tests.release.data.datasets.changes import COLUMNS, FIRST, GRANTS, revise, stored, text, wider
from tests.release.data.revisions.test_revisions import LEVEL, WIDER
from tests.release.operations.backups.test_populations import either_way, outlive
from tests.world import fresh, run_jobs


@pytest.mark.slow
@either_way
def test_revisions_stand(disaster, world, backed_up):
    dataset = world.dataset(rows=text(FIRST), schema=GRANTS)
    grant, schemas = world.dataset_grant(world.partner(), dataset), []
    steps = (wider(LEVEL), WIDER)
    outlive(
        disaster, backed_up, lambda: schemas.extend(revise(world, dataset, each).schema for each in steps)
    )
    run_jobs()
    versions = fresh(dataset).versions.order_by("number")
    assert [version.schema for version in versions] == [dataset.schema, *schemas]
    assert stored(dataset, [*COLUMNS, "level"]) == sorted((*row, None) for row in FIRST)
    assert fresh(grant).columns == ["number", "name", "year", "field", "amount"]
