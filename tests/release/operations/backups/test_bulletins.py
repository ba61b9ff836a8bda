import pytest

from tests.release.exits.bulletins.calls import BY_CITY, free, load, published, take
from tests.release.exits.publications.calls import download, refusal
from tests.world import fresh

pytestmark = pytest.mark.slow


def test_a_bulletin_comes_back_whole_and_a_withdrawn_one_answers_nothing(disaster, world):
    load(world)
    kept, withdrawn = published(world, BY_CITY), published(world)
    package = download(world.api(world.steward), kept.id, "package").content
    path = disaster.back_up()
    take(world.api(world.approver), withdrawn, "withdraw", "risk")

    disaster.restore(path)
    api = world.api(fresh(world.steward))
    assert (fresh(withdrawn).state, refusal(free(api))) == ("withdrawn", (409, "not_measured"))
    assert (download(api, kept.id, "package").content, fresh(kept).versions) == (package, kept.versions)
    assert free(api, "SELECT SUM(money) FROM grant_list WHERE key").json()["epsilon"] == "0"
