from functools import partial

import pytest

from gateway import keys, vault
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from release.data import stored_tables
from release.data.datasets import actions, cohorts, intake, members
from release.operations.demo.records import resident_id
from tests.gateway.helpers import at_once
from tests.release.data.datasets.changes import (
    API,
    FIRST,
    GRANTS,
    delete,
    delivery,
    grant,
    send,
    stored,
    text,
)
from tests.release.data.datasets.people import BY_PROJECT, BY_ROW, ONE, projects
from tests.release.exits.publications.calls import file
from tests.world import fresh, run_jobs


@pytest.fixture
def dataset(world):
    return world.dataset(rows=text(FIRST), schema=GRANTS)


def test_rows_are_appended_then_updated_by_key(world, dataset):
    api = world.api(world.steward)
    for mode, rows in (("append", [grant(0, year=2024), grant(7)]), ("upsert", [grant(1, 50), grant(8)])):
        sent = api.post(f"{API}/versions", {"file": file(text(rows)), "mode": mode}, format="multipart")
        assert (sent.status_code, api.get(API).json()["last_import"]["state"]) == (202, "importing")
        run_jobs()
    expected = [FIRST[0], grant(1, 50), *FIRST[2:], grant(0, year=2024), grant(7), grant(8)]
    assert stored(dataset) == sorted(expected)
    report = api.get(API).json()["last_import"]["report"]
    assert (report["rows"], report["units"], report["change"]["added"], report["change"]["replaced"]) == (
        9,
        8,
        1,
        1,
    )
    current = fresh(dataset).current
    assert "name" not in stored_tables.get(current.snapshot).columns
    assert current.id in members.versions_holding(keys.subject_token(resident_id(5, 1980)))


@pytest.mark.parametrize(
    ("mode", "rows", "code"),
    [("append", [grant(7), grant(2, 9)], "key_in_use"), ("upsert", [grant(2), grant(2, 9)], "repeated_key")],
)
def test_a_key_stands_once(world, dataset, mode, rows, code):
    assert send(world, dataset, rows, mode).problem["code"] == code
    assert stored(dataset) == sorted(FIRST)


def test_with_no_unit_nobody_is_added_twice(world):
    dataset = world.dataset(rows=projects(range(2, 6), of_one=1), schema=BY_ROW)
    assert send(world, dataset, projects([9], of_one=1), "append").problem["code"] == "repeated_identifier"
    assert send(world, dataset, projects([9]), "append").report["rows"] == 6
    unstored = world.dataset("unstored", rows=projects(range(3)), schema={"fields": BY_ROW["fields"][1:]})
    assert send(world, unstored, projects([2]), "append").problem["code"] == "repeated_identifier"


def test_a_person_who_comes_to_span_units_is_one_unit(world):
    dataset = world.dataset(rows=projects(range(2, 6), of_one=1), schema=BY_PROJECT)
    report = send(world, dataset, f"project,number,field\nQ1,{ONE},信息\n", "upsert").report
    assert (report["rows"], report["units"], report["people_in_several_units"]) == (6, 5, 1)


def test_a_delivery_deletes_by_key_and_makes_no_version_without_a_change(world, dataset):
    changes = delivery([grant(1, 50)], deleted=[grant(2, ""), grant(99)])
    assert send(world, dataset, changes, "upsert").report["change"]["removed"] == 1
    now = [FIRST[0], grant(1, 50), *FIRST[3:]]
    for upload, mode in ((changes, "upsert"), (delivery(now[::-1]), "replace")):
        assert send(world, dataset, upload, mode).state == "unchanged"
    assert send(world, dataset, delivery([], deleted=[grant(0)]), "upsert").number == 3
    assert stored(dataset) == sorted(now[1:])
    assert send(world, dataset, delivery([], deleted=now[1:4]), "upsert").is_held


def test_changes_apply_in_order_whichever_job_runs_first(world, dataset):
    sent = [
        ("append", [grant(7)]),
        ("append", [grant(7)]),
        ("upsert", [grant(7, 2)]),
        ("upsert", [grant(7, 3)]),
    ]
    versions = [send(world, dataset, rows, mode, run=False) for mode, rows in sent]
    for job in Job.objects.filter(state="queued").order_by("-created_at"):
        jobs.run(job.id)
    run_jobs()
    assert [fresh(version).number for version in versions] == [2, None, 3, 4]
    assert stored(dataset) == sorted([*FIRST, grant(7, 3)])


def test_a_version_that_goes_into_use_during_a_merge_is_not_lost(world, dataset, monkeypatch):
    waiting, take = send(world, dataset, [grant(7)], "append", preview=True), intake.take

    def outrun(version, progress):
        taken = take(version, progress)
        if fresh(waiting).state == "preview":
            actions.accept(actor=world.steward, version=waiting)
        return taken

    monkeypatch.setattr(intake, "take", outrun)
    send(world, dataset, [grant(8)], "append")
    assert stored(dataset) == sorted([*FIRST, grant(7), grant(8)])


@pytest.mark.parametrize("odd", [grant(7, year=2026), grant(7, field="航天")], ids=["key", "category"])
def test_one_new_value_holds_a_change(world, dataset, odd):
    assert send(world, dataset, [odd], "upsert").is_held


def test_a_held_change_joins_later_ones_and_does_not_undo_them(world, dataset):
    held = send(world, dataset, [grant(0, 10), grant(1, 10), grant(7, field="航天")], "upsert")
    send(world, dataset, [grant(1, 20), grant(8)], "upsert")
    assert actions.accept(actor=world.steward, version=fresh(held)).state == "importing"
    run_jobs()
    assert stored(dataset) == sorted([grant(0, 10), grant(1, 20), *FIRST[2:], grant(7, field=None), grant(8)])
    assert fresh(dataset).current.report["columns"][3]["undeclared"] == 1
    assert send(world, dataset, [grant(9)], "append").report["columns"][3]["undeclared"] == 1
    assert send(world, dataset, [grant(7)], "upsert").report["columns"][3]["undeclared"] == 0


def test_a_deleted_subject_leaves_a_held_file_and_stays_deleted(world, dataset):
    held = send(world, dataset, [grant(0, 10), grant(7, field="航天")], "upsert")
    delete(0)
    kept = vault.get(fresh(held).upload).decode()
    assert (resident_id(0, 1980) in kept, resident_id(7, 1980) in kept) == (False, True)
    assert send(world, dataset, [grant(0), grant(8)], "append").report["rows_of_deleted"] == 1
    assert stored(dataset) == sorted([*FIRST[1:], grant(8)])


def test_new_rows_need_their_parent_and_keep_to_their_cohorts(world, dataset):
    link = {"fields": ["number", "year"], "reference": {"resource": "people", "fields": ["number", "year"]}}
    child = world.dataset(
        "paid", rows=text(FIRST), schema={"fields": GRANTS["fields"], "foreignKeys": [link]}
    )
    assert send(world, child, [grant(7)], "append").problem["code"] == "missing_parent"
    cohorts.declare(actor=world.steward, dataset=dataset, column="year")
    send(world, dataset, [grant(0, year=2024), grant(7)], "append")
    assert cohorts.current(dataset).left_out == 1
    assert send(world, child, [grant(7)], "append").report["rows"] == 7


def test_a_row_that_another_refers_to_is_not_removed(world):
    schema = {
        "fields": [{"name": "code"}, {"name": "above"}, GRANTS["fields"][3]],
        "primaryKey": ["code"],
        "foreignKeys": [{"fields": "above", "reference": {"resource": "", "fields": "code"}}],
    }
    dataset = world.dataset(rows="code,above,field\nA,,农业\nB,A,农业\n", schema=schema)
    assert send(world, dataset, "code,above,field\nC,B,农业\n", "append").number == 2
    removal = "code,above,field,#deleted\n{},,,1\n"
    assert send(world, dataset, removal.format("B"), "upsert").problem["code"] == "missing_parent"
    assert send(world, dataset, removal.format("C"), "upsert").report["rows"] == 2


@pytest.mark.race
@pytest.mark.slow
def test_appends_sent_and_run_at_once_lose_and_double_nothing(world, dataset, transactional_db):
    people = range(6, 10)
    at_once(*(partial(send, world, dataset, [grant(person)], "append", run=False) for person in people))
    while queued := list(Job.objects.filter(state="queued")):
        at_once(*(partial(jobs.run, job.id) for job in queued))
    assert stored(dataset) == sorted(map(grant, range(10)))
    assert sorted(dataset.versions.values_list("number", flat=True)) == [1, 2, 3, 4, 5]
