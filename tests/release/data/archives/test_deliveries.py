"""A list that follows a source, whole or by its changes."""

import polars as pl

from release.data.archives import feeding
from release.data.archives.models import Record
from release.data.archives.sections import SECTIONS
from release.data.uploads import Upload
from release.tables.deliveries import Delivery
from tests.release.data.archives.office import HEADER, ME, PROJECTS, feed, held, outcome, project
from tests.world import fresh, run_jobs

COLUMNS = dict.fromkeys(HEADER.strip().split(",")[:-1], pl.String)


def deliver(world, *ids, deleted=(), whole=True):
    rows = [(id, ME, "2020", f"课题{id}", "省部级", "主持", "在研", "30") for id in ids]
    kept, gone = (
        pl.DataFrame(each, COLUMNS, orient="row") for each in (rows, [(id, *[""] * 7) for id in deleted])
    )
    upload = Upload(Delivery(kept, whole, deleted=gone).pack())
    sent = feeding.deliver(
        actor=world.steward, section=SECTIONS[PROJECTS], source="项目库", upload=upload, whole=whole
    )
    run_jobs()
    return fresh(sent)


def test_a_whole_list_removes_what_it_lacks_and_nothing_of_another(world):
    feed(world, project("other"))
    deliver(world, "1", "2", "3")
    assert outcome(deliver(world, "1", "2", "4").counts) == {"unchanged": 2, "added": 1, "removed": 1}
    changes = deliver(world, "5", deleted=["1", "9"], whole=False)
    assert outcome(changes.counts) == {"added": 1, "removed": 1, "absent": 1}
    assert outcome(deliver(world, deleted=["2"], whole=False).counts) == {"removed": 1}
    assert {each["id"] for each in held()} == {"other", "4", "5"}


def test_a_list_that_is_cut_short_waits_for_its_steward(world):
    steward = world.api(world.steward)
    deliver(world, "1", "2", "3")
    empty, short = deliver(world), deliver(world, "1")
    assert (fresh(empty).state, short.state, Record.objects.count()) == ("discarded", "held", 3)
    assert steward.post(f"/api/v1/archives/feeds/{empty.id}/confirm").status_code == 409
    assert steward.post(f"/api/v1/archives/feeds/{short.id}/discard").json()["state"] == "discarded"

    stale = deliver(world, "1")
    deliver(world, "4", whole=False)
    assert (fresh(stale).state, fresh(stale).upload) == ("discarded", "")

    short = deliver(world, "1")
    assert steward.post(f"/api/v1/archives/feeds/{short.id}/confirm").status_code == 202
    run_jobs()
    assert (fresh(short).counts["removed"], Record.objects.count()) == (3, 1)
