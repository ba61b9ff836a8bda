from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.audit.models import Event
from gateway.errors import Conflict, Forbidden, Invalid
from release.data import stored_tables
from release.data.datasets import actions as datasets
from release.data.uploads import Upload
from release.exits.deliveries import actions, front, sending
from release.exits.deliveries.changes import HELD, Changes
from release.exits.deliveries.layout import Layout
from release.exits.deliveries.models import Batch, FrontDelivery
from release.exits.exact import actions as declarations
from release.exits.publications import actions as publications
from tests.release.exits.bulletins import test_official
from tests.release.exits.deliveries.platform import tick
from tests.release.exits.exact import lists
from tests.release.exits.series import test_series
from tests.world import fresh, run_jobs

FIRMS = {
    "fields": [
        {"name": "代码", "role": "identifier"},
        {"name": "名称 100%", "role": "identifier"},
        {"name": "收入", "type": "number", "constraints": {"minimum": 0, "maximum": 100}},
        {"name": "认定日", "type": "date", "constraints": {"minimum": "2020-01-01", "maximum": "2030-01-01"}},
    ],
    "primaryKey": ["代码"],
    "privacy": {"unit": "代码"},
}
NAMES = [field["name"] for field in FIRMS["fields"]]
A, B = ("A", "甲'); DROP TABLE shared;--", 1.25, date(2026, 1, 2)), ("B", "乙𠮷 :x %s", None, None)


def as_csv(*rows):
    return pl.DataFrame(rows, NAMES, orient="row").write_csv()


def released(publication):
    return sorted(stored_tables.get(fresh(publication).draw.rows).rows(), key=repr)


def withdraw(world, publication):
    publications.withdraw(actor=world.steward, publication=fresh(publication), reason="有误")


def retry(world, delivery):
    actions.retry(actor=world.steward, delivery=delivery)
    run_jobs()
    return fresh(delivery)


def dies(*args, **kwargs):
    raise OSError


def test_a_public_list_is_followed_row_by_row_until_it_is_revoked(world, real_platform):
    dataset = world.dataset("firms", rows=as_csv(A, B), schema=FIRMS)
    lists.declare(world, dataset, NAMES)
    delivery = real_platform.deliver(dataset)
    assert (delivery.problem, real_platform.rows()) == (None, [A, B])

    changed, added = (*A[:2], 2.5, A[3]), ("C", "丙", 3.0, None)
    datasets.add_version(actor=world.steward, dataset=dataset, upload=Upload(as_csv(changed, added).encode()))
    run_jobs()
    declaration = lists.declare(world, dataset, NAMES)
    tick()
    tick()
    assert real_platform.rows() == [changed, added]
    assert list(delivery.batches.values_list("inserted", "updated", "deleted")) == [(1, 1, 1), (2, 0, 0)]

    declarations.revoke(actor=world.approver, declaration=declaration, reason="不再公开")
    tick()
    assert (real_platform.rows(), real_platform.batches()) == ([], [2, 3, 2])


@pytest.mark.race
def test_two_attempts_at_one_batch_write_it_once(real_platform):
    layout = Layout.of({"n": pl.Int64()}, {}, table="shared")
    changes = Changes.between(pl.DataFrame(schema=HELD), pl.DataFrame({"0": range(300)}), [])
    with (
        front.opened(real_platform.connection, layout) as one,
        front.opened(real_platform.connection, layout) as other,
        ThreadPoolExecutor() as threads,
    ):
        at = datetime.fromisoformat("2027-01-02")
        assert all(threads.map(lambda each: each.write("20270102000001", at, changes, ""), (one, other)))
        assert one.write("20270102000001", at, None, "")
        assert not one.write("20270102000002", at, None, "")
        assert not other.write("20270102000002", at, changes, "")
    assert (len(real_platform.rows()), real_platform.batches()) == (300, [300, 0])


def test_the_platforms_own_tables_are_checked_and_take_all_or_nothing(world, real_platform):
    dataset = world.dataset("firms", rows=as_csv(A, B), schema=FIRMS)
    lists.declare(world, dataset, NAMES[:3])
    columns = "pch varchar(20), zj varchar(40), czlx char(1), sj timestamp, dm varchar(5), mc varchar(5)"
    real_platform.run(
        f"CREATE TABLE qy ({columns})",
        "CREATE TABLE dz (bm varchar(50), pch varchar(20), sl int, sj timestamp)",
    )
    names = {"batch_column": "PCH", "id_column": "zj", "operation_column": "czlx", "time_column": "sj"}
    names |= {"batch_table": "dz", "table_column": "bm", "count_column": "sl", "source_column": ""}
    renamed = dict(zip(NAMES, ["dm", "mc", "sr"], strict=False))
    delivery = real_platform.deliver(dataset, table="qy", columns=renamed, insert_flag="1", **names)
    for complaint, *remedy in [
        ("has no column", "ALTER TABLE qy ADD sr int"),
        ("would round", "ALTER TABLE qy DROP sr", "ALTER TABLE qy ADD sr float"),
        ("unique key", "CREATE UNIQUE INDEX once ON dz (bm, pch)"),
        ("too long", "ALTER TABLE qy DROP mc", "ALTER TABLE qy ADD mc text"),
    ]:
        assert complaint in str(delivery.problem)
        assert real_platform.run("SELECT (SELECT count(*) FROM qy), count(*) FROM dz") == [(0, 0)]
        real_platform.run(*remedy)
        delivery = retry(world, delivery)
    assert real_platform.run("SELECT czlx, dm, mc, sr FROM qy ORDER BY dm") == [("1", *A[:3]), ("1", *B[:3])]
    assert (real_platform.run("SELECT bm, sl FROM dz"), delivery.problem) == ([("qy", 2)], None)
    assert Event.objects.filter(action="delivery.failed").count() == 1


def test_nothing_is_written_until_it_is_approved_and_logged(world, platform, monkeypatch):
    publication, steward = world.publication(world.dataset()), world.api(world.steward)
    asked = {"connection": "business", "table": "shared", "recipient": "省交换平台", "purpose": "共享"}
    assert steward.post("/api/v1/deliveries", asked).status_code == 400
    made = steward.post("/api/v1/deliveries", asked | {"publication": publication.id}).json()
    tick()
    assert (made["state"], platform.tables) == ("requested", [])
    assert world.api(world.approver).post(f"/api/v1/approvals/{made['approval']}/approve").status_code == 200
    with monkeypatch.context() as patch:
        patch.setattr(sending.log, "record", dies)
        run_jobs()
    assert platform.rows() == []
    sending.SEND.run(made["id"], None)
    shown = steward.get(f"/api/v1/deliveries/{made['id']}").json()
    assert platform.rows() == released(publication)
    assert (shown["in_step"], [shown["last_batch"]["count"]]) == (True, platform.batches())
    logged = Event.objects.get(action="delivery.released").detail
    assert (logged["batch"], logged["recipient"]) == (shown["last_batch"]["number"], "省交换平台")
    assert platform.run("SELECT cd_source FROM cd_batches")[0][0].endswith(f"/publications/{publication.id}")


@pytest.mark.parametrize("withdrawn", [False, True])
@pytest.mark.parametrize("step", [(front.Front, "write"), (sending, "_settle")], ids=["before", "after"])
def test_a_worker_that_dies_loses_and_doubles_nothing(world, platform, monkeypatch, step, withdrawn):
    publication = world.publication(world.dataset())
    rows = released(publication)
    with monkeypatch.context() as patch:
        patch.setattr(*step, dies)
        delivery = platform.deliver(publication)
    if withdrawn:
        withdraw(world, publication)
    for _ in range(2):
        sending.SEND.run(delivery.id, None)
    # What was withdrawn before it was written never leaves.
    counts = [len(rows)] if not withdrawn else [0] if step[1] == "write" else [len(rows)] * 2
    assert (platform.rows(), platform.batches()) == ([] if withdrawn else rows, counts)
    assert not sending.is_behind(fresh(delivery))


def test_a_slow_twin_does_not_write_a_later_batch_from_what_it_read_before(world, platform, monkeypatch):
    dataset = world.dataset("firms", rows=as_csv(A), schema=FIRMS)
    lists.declare(world, dataset, NAMES)
    slow = fresh(world.approve(platform.ask(dataset), world.approver))
    run_jobs()
    datasets.add_version(actor=world.steward, dataset=dataset, upload=Upload(as_csv(B).encode()))
    run_jobs()
    lists.declare(world, dataset, NAMES)
    with monkeypatch.context() as patch:
        patch.setattr(front.Front, "write", dies)
        tick()
    with front.opened(platform.connection, slow.layout) as there:
        sending._bring_into_step(slow, there)
    assert (platform.rows(), platform.batches()) == ([B], [1, 2])


def test_columns_may_be_named_as_the_gateways_own_are_keyed(world, real_platform):
    names = ["id", "batch", "time", "1", "0", "%(operation)s", "a.b :c"]
    layout = Layout.of(dict.fromkeys(names, pl.Int64()), {}, table="shared")
    rows = pl.DataFrame({str(place): [place] for place in range(len(names))})
    with front.opened(real_platform.connection, layout) as there:
        changes = Changes.between(pl.DataFrame(schema=HELD), rows, [])
        there.write("20270102000001", datetime.fromisoformat("2027-01-02"), changes, "")
    assert real_platform.rows() == rows.rows()


def test_a_series_is_followed_through_editions_a_restore_and_its_end(world, platform):
    dataset = world.dataset()
    series = world.series(dataset)
    first, delivery = series.editions.get(), platform.deliver(series)
    held, backup = stored_tables.get(delivery.held), FrontDelivery.objects.values("through").get()
    test_series.new_version(world, dataset)
    test_series.tick(days_later=8)
    tick()
    second = series.editions.latest("created_at")
    assert platform.rows() == released(second) != released(first)

    Batch.objects.filter(number__gt=backup["through"]).delete()
    FrontDelivery.objects.update(**backup, held=stored_tables.put(delivery.folder, held), mark=None)
    withdraw(world, second)
    tick()
    assert platform.rows() == released(first)

    actions.end(actor=world.security, delivery=delivery)
    run_jobs()
    assert (platform.rows(), fresh(delivery).state) == ([], "ended")
    platform.deliver(first)
    assert platform.rows() == released(first)


@pytest.mark.slow
def test_official_tables_go_as_a_figure_a_row_with_hidden_ones_null(world, platform):
    platform.deliver(test_official.Office(world).published(test_official.BY_INDUSTRY, test_official.TOTAL))
    assert [(row[2], *row[4:]) for row in platform.rows() if row[0] == 1] == [
        ("a", 789, 789, 789, None),
        ("b", None, None, None, "hidden"),
        ("c", None, None, None, "hidden"),
    ]


def test_it_does_not_follow_its_connection_to_another_database(world, platform):
    publication = world.publication(world.dataset())
    delivery = platform.deliver(publication)
    platform.database.connect(world, takes_deliveries=True, database="another")
    actions.end(actor=world.steward, delivery=delivery)
    with pytest.raises(Conflict):
        actions.abandon(actor=world.steward, delivery=delivery)
    run_jobs()
    assert (fresh(delivery).problem["code"], len(platform.batches())) == ("connection_changed", 1)
    assert str(delivery) in world.portal(world.steward).get("/").text
    actions.abandon(actor=world.steward, delivery=delivery)
    assert Event.objects.get(action="delivery.ended").detail["rows_left"] is True


def test_what_may_not_leave_this_way_is_refused(world, platform):
    dataset, firms = world.dataset(), world.dataset("firms", rows=as_csv(A, B), schema=FIRMS)
    lists.declare(world, firms, NAMES, "non_personal")
    for what in (dataset, firms, world.publication(dataset, until="review")):
        with pytest.raises(Conflict):
            platform.ask(what)
    publication = world.publication(dataset, epsilon="0.5")
    with pytest.raises(Forbidden):
        actions.check_may_deliver(world.staff("other", "steward"), publication)
    for terms in [
        {"table": 'a"; DROP TABLE b'},
        {"table": "CD_BATCHES"},
        {"table": "表" * 22},
        {"time_column": "AGE"},
        {"delete_flag": "I"},
        {"columns": {"height": "h"}},
    ]:
        with pytest.raises(Invalid):
            platform.ask(publication, **terms)
    waiting = platform.ask(publication)
    for terms in [
        {"table": "SHARED"},
        {"table": "main.shared"},
        {"table": "other", "batch_table": "shared"},
        {"table": "cd_batches", "batch_table": "other"},
    ]:
        with pytest.raises(Conflict, match="Another delivery"):
            platform.ask(publication, **terms)
    withdraw(world, publication)
    with pytest.raises(Conflict, match="published"):
        world.approve(waiting, world.approver)
    platform.database.connect(world)
    with pytest.raises(Invalid, match="only for reading"):
        platform.ask(world.publication(dataset, epsilon="0.4"), table="other")


TABLES = st.lists(st.tuples(*[st.sampled_from([None, "", "-", "1", "1:1", "1#"])] * 2), max_size=8)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(TABLES, TABLES, st.sampled_from([[], [0]]))
def test_the_changes_lead_from_any_table_to_any_other(before, after, key):
    held, there = pl.DataFrame(schema=HELD), {}
    for rows in (before, after):
        table = pl.DataFrame(rows, {"0": pl.String, "1": pl.String}, orient="row")
        changes = Changes.between(held, table, key)
        there |= {id: tuple(cells) for id, *cells in changes.inserted.rows() + changes.updated.rows()}
        there = {id: cells for id, cells in there.items() if id not in changes.deleted["id"]}
        held = changes.held
    assert sorted(there.values(), key=repr) == sorted(after, key=repr)
    assert not any(Changes.between(held, table, key).counts.values())
