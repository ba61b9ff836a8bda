from datetime import datetime, timedelta

import pytest
from django.core import mail
from django.utils import timezone

from gateway import keys
from gateway.errors import Refusal
from release.data.connections import actions as connections
from release.data.connections.models import Connection
from release.data.datasets import actions as datasets
from release.data.datasets import snapshots
from release.data.datasets.models import Version
from release.data.sources import actions, reading
from release.data.sources.models import Source
from release.data.suppression.models import Part, Suppression
from tests.release.data.datasets.people import add_version
from tests.release.data.sources.business import COLUMNS, SCHEMA, dataset, finish, follow, stored, sync
from tests.world import fresh, run_jobs

BY_STAMP = {"mode": "changed_at", "order_column": "changed"}
BY_FLAGS = {"table": "exchange", "mode": "exchange", "order_column": "serial", "flag_column": "op"}


def sent(last):
    return last.state, last.counts and (last.counts["rows"], last.counts["deleted"])


def change(business, serial, at="2026-02-01 00:00:00"):
    business.run(f"UPDATE projects SET amount = amount + 100, changed = '{at}' WHERE code = 'P{serial}'")


def enter(business, *entries):
    business.run(f"CREATE TABLE IF NOT EXISTS exchange (serial int, op varchar(9), {COLUMNS})")
    for serial, flag, code, amount in entries:
        cells = "NULL, NULL, NULL" if amount is None else f"2026, '农业', {amount}"
        business.run(f"INSERT INTO exchange VALUES ({serial}, '{flag}', '{code}', {cells})")


def amounts(projects):
    return sorted(snapshots.contents(fresh(projects).current).table["amount"])


@pytest.mark.parametrize("terms", [{}, BY_STAMP], ids=["whole", "changed_at"])
def test_no_change_makes_no_version_and_a_file_is_overruled(world, business, terms):
    projects = dataset(world)
    source = follow(world, **terms)
    assert (sent(sync(source)), projects.versions.count()) == (("unchanged", None), 2)
    change(business, 3)
    assert sent(sync(source)) == ("applied", (1 if terms else 20, 0))
    business.run("DELETE FROM projects WHERE amount = 4")
    assert (sent(sync(source)), stored(projects)) == (("applied", (19, 0)), business.rows())
    add_version(
        world, projects, "code,year,field,amount\n" + "".join(f"Q{n},2020,信息,1\n" for n in range(19))
    )
    assert (sent(sync(source)), stored(projects)) == (("applied", (19, 0)), business.rows())


def test_a_row_that_commits_late_is_not_missed(world, server, monkeypatch):
    server.connect(world)
    server.projects()
    projects, source = dataset(world), follow(world, **BY_STAMP)
    with server.engine.begin() as slow:
        slow.exec_driver_sql("INSERT INTO projects VALUES ('L', 2026, '信息', 77, '2026-01-01 00:15:30')")
        change(server, 1)
        assert sent(sync(source)) == ("applied", (1, 0))
    fetched, rows = [], reading.Reader.rows
    monkeypatch.setattr(reading.Reader, "rows", lambda *a, **k: fetched.append(rows(*a, **k)) or fetched[-1])
    assert (sent(sync(source)), stored(projects)) == (("applied", (1, 0)), server.rows())
    assert [frame.shape for frame in fetched] == [(21, 2), (6, 5)]


def test_a_second_change_under_one_stamp_is_found_at_once_and_one_without_a_stamp_in_a_week(
    world, business, clock
):
    projects, source = dataset(world), follow(world, **BY_STAMP)
    for _ in range(2):
        change(business, 3)
        assert sent(sync(source)) == ("applied", (1, 0))
    business.run("UPDATE projects SET amount = 500 WHERE amount = 5")
    clock.run(days=8)
    assert stored(projects) == business.rows()


def test_an_exchange_table_is_applied_in_order_however_late_an_entry_commits(world, server):
    server.connect(world)
    enter(server, (8, "I", "A", 1), (9, "I", "B", 2), (10, "U", "A", 3), (11, "I", "C", 4))
    projects, source = dataset(world), follow(world, **BY_FLAGS)
    assert amounts(projects) == [2, 3, 4, 7]
    enter(server, (13, "D", "B", None), (14, "d", "C", None), (15, "I", "C", 5))
    assert sent(sync(source)) == ("applied", (1, 1))
    server.run("DELETE FROM exchange")
    assert sent(sync(source)) == ("unchanged", None)
    enter(server, (12, "新增", "E", 6))
    assert sent(sync(source)) == ("applied", (1, 0))
    assert amounts(projects) == [3, 5, 6, 7]


@pytest.mark.parametrize(
    ("entry", "code"), [((2, "3", "B", 1), "unknown_flag"), ((1, "U", "A", 2), "unordered_entries")]
)
def test_an_exchange_table_is_never_guessed_at(world, business, entry, code):
    enter(business, (1, "I", "A", 1), entry)
    projects = dataset(world)
    assert follow(world, **BY_FLAGS).syncs.get().problem["code"] == code
    assert len(stored(projects)) == 1


def test_held_entries_that_leave_the_exchange_table_are_not_forgotten(world, business):
    enter(business, (1, "I", "A", 1))
    projects, source = dataset(world), follow(world, **BY_FLAGS)
    business.run("INSERT INTO exchange VALUES (2, 'I', 'B', 2030, '农业', 2)")
    held = sync(source)
    business.run("DELETE FROM exchange")
    enter(business, (3, "I", "C", 3))
    assert (held.state, sync(source).problem["code"]) == ("held", "entries_lost")
    datasets.accept(actor=world.steward, version=Version.objects.get(id=held.made))
    run_jobs()
    assert sync(source).state == "applied"
    assert amounts(projects) == [1, 2, 3, 7]


def test_what_does_not_fit_is_held_once_and_nothing_after_it_is_lost(world, business, settings, clock):
    settings.EMAIL_HOST = "mail.example"
    type(world.steward).objects.filter(id=world.steward.id).update(email="steward@shuzha.example")
    projects, source = dataset(world), follow(world, **BY_STAMP)
    before = stored(projects)
    business.run("UPDATE projects SET year = 2030, changed = '2026-02-01' WHERE amount = 1")
    for _ in range(2):
        clock.run(days=1)
    assert (source.trouble, stored(projects), projects.versions.count()) == ("held", before, 3)
    change(business, 2, "2026-02-02")
    clock.run(days=1)
    assert [letter.to for letter in mail.outbox] == [["steward@shuzha.example"]]
    assert "waits for you" in world.portal(world.steward).get("/").text
    business.run("UPDATE projects SET year = 2027, changed = '2026-02-03' WHERE amount = 1")
    assert (sent(sync(source)), stored(projects)) == (("applied", (2, 0)), business.rows())
    assert (source.trouble, projects.versions.filter(state="preview").count()) == ("", 0)


def test_a_deleted_subject_does_not_come_back_until_they_allow_it(world, business):
    projects = dataset(world)
    suppression = Suppression.objects.create(subject=keys.subject_token("P3"), part=Part.DATASETS)
    source = follow(world, **BY_STAMP)
    change(business, 3)
    sync(source)
    assert stored(projects) == business.rows()[:-1]
    suppression.delete()
    sync(source)
    assert stored(projects) == business.rows()


def test_requesters_see_only_the_date_of_the_last_scheduled_sync(world, business, clock):
    dataset(world)
    source, person = follow(world), world.person()
    url = "/api/v1/datasets/projects/last-sync"
    assert world.api(person).get(url).json() == {"scheduled_on": None}
    connections.end(actor=world.security, connection=Connection.objects.get())
    clock.run(days=1)
    day, clock.ahead = str(timezone.localdate()), timedelta()  # A token from tomorrow would be refused.
    assert (source.trouble, world.api(person).get(url).json()) == ("failed", {"scheduled_on": day})
    page = world.portal(person).get("/datasets/projects").text
    assert (day in page, "/sources" in page, "failed" in page) == (True, False, False)


def test_a_source_that_is_stale_or_quiet_is_in_trouble_unless_paused(world, business, clock):
    dataset(world)
    source = follow(world, quiet_days=2)
    clock.run(days=3)
    assert fresh(source).trouble == "quiet"
    clock.ahead += timedelta(days=2)
    assert fresh(source).trouble == "stale"
    actions.pause(actor=world.steward, source=source)
    clock.run(days=4)
    assert (source.syncs.count(), fresh(source).trouble) == (2, "")


def test_a_sync_under_way_delivers_nothing_once_its_source_has_ended(world, business, monkeypatch):
    projects, source = dataset(world), follow(world)
    change(business, 1)
    rows = reading.Reader.rows
    monkeypatch.setattr(
        reading.Reader, "rows", lambda *a: actions.end(actor=world.steward, source=fresh(source)) or rows(*a)
    )
    actions.sync_now(actor=world.steward, source=source)
    with pytest.raises(Refusal, match="under way"):
        actions.sync_now(actor=world.steward, source=source)
    assert (finish(source).state, projects.versions.count()) == ("discarded", 2)


def test_without_a_key_it_is_read_whole_and_marked_rows_are_left_out(world, business):
    projects = dataset(world, {"fields": SCHEMA["fields"][1:]})
    query = "SELECT *, amount % 10 AS gone FROM projects"
    follow(world, query=query, flag_column="gone", delete_flag="0", **BY_STAMP)
    assert stored(projects) == [row for row in business.rows() if row[2] % 10]


@pytest.mark.parametrize(
    ("terms", "code"),
    [
        ({"table": "absent"}, "source_refused"),
        ({"table": "projects", "query": "SELECT 1"}, "invalid_source"),
        ({"query": "SELECT code FROM projects"}, "missing_column"),
        ({"table": "projects", "mode": "changed_at"}, "invalid_source"),
        ({"table": "projects", "mode": "changed_at", "order_column": "when"}, "missing_column"),
        ({"table": "projects", "connection": "other"}, "connection_not_offered"),
        ({"table": "projects", "target": "absent"}, "unknown_dataset"),
    ],
)
def test_a_source_that_could_never_sync_is_refused(world, business, terms, code):
    dataset(world)
    body = {"into": "dataset", "target": "projects", "connection": "business"} | terms
    answer = world.api(world.steward).post("/api/v1/sources", body)
    assert (answer.json()["code"], Source.objects.count()) == (code, 0)


def test_the_api_follows_changes_and_ends(world, business):
    projects, api = dataset(world), world.api(world.steward)
    body = {"connection": "business", "table": "projects"}
    made = api.post("/api/v1/sources", body | {"into": "dataset", "target": "projects"}).json()
    assert api.post("/api/v1/sources", body | {"into": "dataset", "target": "projects"}).status_code == 409
    url = f"/api/v1/sources/{made['id']}"
    run_jobs()
    assert api.get(url).json()["last_sync"]["counts"] == {"whole": True, "rows": 20, "deleted": 0}
    api.post(url, {"connection": "business", "query": "SELECT * FROM projects WHERE amount < 15"})
    assert api.post(f"{url}/syncs").status_code == 202
    run_jobs()
    assert [each["state"] for each in api.get(f"{url}/syncs").json()["results"]] == ["applied"] * 2
    assert (api.post(f"{url}/end").json()["state"], len(stored(projects))) == ("ended", 15)


@pytest.mark.parametrize(
    ("pace", "due"),
    [("hourly", "01-02T03"), ("daily", "01-03T02"), ("weekly", "01-04T02"), ("monthly", "02-01T02")],
)
def test_the_schedule(pace, due):
    saturday = datetime.fromisoformat("2027-01-02T02:00+08:00")
    assert Source(pace=pace).next_after(saturday) == datetime.fromisoformat(f"2027-{due}:00+08:00")
