import pytest

from gateway.errors import Conflict
from release.data.archives.models import Feed, Record
from release.data.archives.tables import TABLES
from tests.release.data.archives.office import ME, OTHER, PROJECTS, YEAR, feed, feeder, outcome, project, send

LISTED = [project(), project("P2", title="刺梨加工"), project("P3", OTHER)]


@pytest.mark.parametrize("changes", [{}, {"funding": 31}])
def test_a_list_under_a_second_name_is_refused_even_if_it_was_corrected(world, changes):
    feed(world, *LISTED)
    feed(world, project("Q", year=2001), source="别的台账")
    for name in ("台账2", "别的台账"):
        with pytest.raises(Conflict, match="already in the list “台账”"):
            feed(world, *(record | changes for record in LISTED), source=name)
    assert Record.objects.count() == 4


def test_next_years_list_may_use_the_same_ids(world):
    feed(world, *LISTED)
    later = feed(world, *(record | {"year": YEAR + 1} for record in LISTED), source="明年")
    assert outcome(later.counts) == {"added": 3}


def test_what_several_sources_hold_alike_counts_once_and_no_system_is_told(world):
    api = world.api(world.steward)
    opening = api.post(
        "/api/v1/archives/openings", {"archive": "person", "subject": ME, "purpose": "feed_check"}
    )

    def seen():
        url = f"/api/v1/archives/openings/{opening.json()['id']}"
        tables = [TABLES[name].rows().sort("subject").rows() for name in ("person", PROJECTS)]
        return (
            api.get(url).json()["index"],
            len(api.get(f"{url}/records").json()["results"]),
            *map(set, tables),
        )

    first = feed(world, *LISTED)
    before = seen()
    assert outcome(send(world.api(feeder(world)), *LISTED).json()["counts"]) == {"added": 3}
    feed(world, project("另一编号"), source="别的台账")
    assert (seen(), TABLES[PROJECTS].rows().height) == (before, 3)
    api.post(f"/api/v1/archives/feeds/{first.id}/remove-list")
    assert seen()[:2] == before[:2]


def test_a_list_is_removed_from_one_section_and_may_be_sent_again(world):
    api, fed = world.api(world.steward), feed(world, *LISTED)
    paper = {"id": "P1", "subject": ME, "year": YEAR, "title": "论文", "indexed": "sci", "role": "other"}
    feed(world, paper, section="person-papers")
    send(world.api(feeder(world)), project("S"))
    removal = api.post(f"/api/v1/archives/feeds/{fed.id}/remove-list").json()
    assert (outcome(removal["counts"]), Record.objects.count()) == ({"removed": 3}, 2)
    assert outcome(feed(world, *LISTED, source="新名").counts) == {"added": 3}
    systems = Feed.objects.get(steward=None)
    assert api.post(f"/api/v1/archives/feeds/{systems.id}/remove-list").json()["code"] == "not_a_list"
