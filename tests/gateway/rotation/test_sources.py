import pytest

from release.data.sources.models import Source
from tests.gateway.rotation.steps import activate, announce, left, run
from tests.release.data.registries.office import ANN, BO, CAI, Office
from tests.release.data.sources.business import follow, on_server, sync
from tests.release.data.sources.test_lists import BY_STAMP, enter, holders
from tests.world import COMMISSIONER, fresh, run_jobs


@pytest.mark.slow
def test_a_source_logs_in_and_keeps_its_place_once_the_old_keys_are_gone(world, tmp_path):
    with on_server("postgresql") as business:
        business.connect(world)
        for serial, subject in enumerate((ANN, BO, CAI)):
            enter(business, serial, subject)
        source = follow(world, "registry", COMMISSIONER, query="SELECT * FROM people", **BY_STAMP)
        activate(announce())
        run_jobs()
        assert left().keys().isdisjoint({"files", "fields", "index"})
        run("retire", "files", "fields", "index")
        run("export", tmp_path / "offline.json")
        run("prune", tmp_path / "offline.json")
        assert sync(fresh(source)).state == "unchanged"
        business.run(f"DELETE FROM people WHERE 身份证号 = '{BO}'")
        assert sync(Source.objects.get()).counts == {"whole": False, "rows": 0, "deleted": 1}
    assert holders(Office(world)) == [ANN, CAI]
