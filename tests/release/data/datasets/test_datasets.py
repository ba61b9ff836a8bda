from dataclasses import replace

import polars as pl
import pytest

from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from release.data.datasets import importing
from release.data.datasets.models import Dataset, Version
from release.data.stored_tables import get
from release.ledger.models import Budget
from release.tables import limits
from release.tables.writing import to_xlsx
from tests.release.exits.publications.calls import (
    ask,
    dataset_fields,
    file,
    refusal,
    stored_files,
    upload,
    upload_version,
)
from tests.world import ROWS, SCHEMA, run_jobs

UNREADABLE = {
    "other columns": "a,b\n1,2\n",
    "no rows": "age,field\n",
    "damaged workbook": b"PK\x03\x04" + bytes(200),
    "binary": bytes(range(256)),
}


@pytest.fixture
def files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    return lambda: stored_files(tmp_path)


@pytest.fixture
def work(django_capture_on_commit_callbacks):
    def run():
        with django_capture_on_commit_callbacks(execute=True):
            run_jobs()

    return run


def shown(api):
    return api.get("/api/v1/datasets/people").json()


@pytest.mark.parametrize("form", ["csv", "gb18030", "xlsx"])
def test_an_upload_becomes_a_snapshot(world, files, work, form):
    table, steward = pl.read_csv(ROWS.encode()), world.api(world.steward)
    answer = upload(
        steward, rows={"csv": ROWS, "gb18030": ROWS.encode("gb18030"), "xlsx": to_xlsx(table)}[form]
    )
    assert (answer.status_code, answer.json()["state"]) == (202, "importing")
    assert refusal(ask(steward)) == (409, "dataset_not_ready")
    work()
    assert (shown(steward)["state"], shown(steward)["version"]) == ("ready", 1)
    assert get(Version.objects.get().snapshot).rows() == table.rows()
    assert len(files()) == 1


def test_the_report_counts_what_was_changed_for_the_steward_alone(world):
    world.dataset(rows="age,field,note\n99,农业,a\nNaN,秘密,b\n30,信息,c\n")
    report = shown(world.api(world.steward))["last_import"]["report"]
    age, field = report["columns"]
    assert (report["rows"], report["ignored_columns"]) == (3, ["note"])
    assert (age["clamped"], field["undeclared"]) == (1, 1)
    assert get(Version.objects.get().snapshot).rows() == [(80, "农业"), (None, None), (30, "信息")]
    other = world.staff("other", "steward")
    for outsider in (other, world.partner(), world.person()):
        assert shown(world.api(outsider))["last_import"] is None
        assert world.api(outsider).get("/api/v1/datasets/people/versions").status_code == 403
    assert world.portal(other).get(f"/datasets/imports/{Version.objects.get().id}").status_code == 403
    assert refusal(upload_version(world.api(other), ROWS)) == (403, "not_steward")


@pytest.mark.slow
@pytest.mark.parametrize("content", UNREADABLE.values(), ids=UNREADABLE)
def test_a_failed_import_leaves_nothing_and_frees_its_slug(world, files, work, content):
    steward = world.api(world.steward)
    upload(steward, rows=content)
    work()
    assert shown(steward)["state"] == "failed"
    assert shown(steward)["last_import"]["error"]["code"] != "import_failed"
    assert files() == []
    assert world.api(world.partner()).get("/api/v1/datasets/people").status_code == 404
    assert upload(steward, epsilon="2").status_code == 202
    work()
    assert (shown(steward)["state"], shown(steward)["budget"]["epsilon"]["total"]) == ("ready", "2")
    assert Budget.objects.count() == 2


def test_a_crash_while_importing_leaves_nothing(world, files, work, monkeypatch):
    monkeypatch.setattr(importing.actions, "make_current", lambda *_: 1 / 0)
    steward = world.api(world.steward)
    upload(steward)
    work()
    assert shown(steward)["last_import"]["error"]["code"] == "import_failed"
    assert files() == []


def test_a_job_that_outlives_its_replaced_dataset_ends(world):
    world.dataset(rows="wrong\n1\n")
    job = Job.objects.get()
    world.dataset()
    Job.objects.filter(id=job.id).update(state="queued")
    jobs.run(job.id)
    assert Job.objects.get(id=job.id).state == "done"


def test_a_refused_upload_stores_nothing(world, files):
    steward = world.api(world.steward)
    unbounded = {"fields": [{"name": "age", "type": "integer"}]}
    only_identifiers = {"fields": [{"name": "age", "type": "string", "role": "identifier"}]}
    for fields in (
        {"schema": unbounded},
        {"schema": only_identifiers},
        {"schema": []},
        {"rows": ""},
        {"slug": "a/b"},
        {"epsilon": "11"},
        {"header_row": "-1"},
    ):
        assert upload(steward, **fields).status_code == 400, fields
    assert (files(), Dataset.objects.count(), Budget.objects.count()) == ([], 0, 0)


def test_a_slug_is_taken_while_importing_and_from_other_stewards(world, files):
    steward = world.api(world.steward)
    upload(steward, rows="wrong\n1\n")
    assert refusal(upload(steward, "PEOPLE")) == (409, "slug_taken")
    assert len(files()) == 1
    run_jobs()
    assert refusal(upload(world.api(world.staff("other", "steward")))) == (409, "slug_taken")


@pytest.mark.parametrize("limited", ["request", "file"])
def test_an_upload_over_the_limit_is_refused(world, files, settings, monkeypatch, limited):
    steward, portal = world.api(world.steward), world.portal(world.steward)
    if limited == "request":
        settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 1000
    else:
        monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", 1000)
    assert upload(steward).status_code == 413
    assert "limit of" in portal.post("/new-dataset", dataset_fields()).text
    assert (files(), Dataset.objects.count()) == ([], 0)


def test_a_failed_version_leaves_the_current_one_and_no_gap(world):
    world.dataset()
    steward = world.api(world.steward)
    for rows, number in (("wrong\n1\n", 1), (ROWS, 2)):
        assert upload_version(steward, rows).status_code == 202
        assert shown(steward)["state"] == "importing"
        run_jobs()
        assert (shown(steward)["state"], shown(steward)["version"]) == ("ready", number)
    versions = steward.get("/api/v1/datasets/people/versions").json()["results"]
    assert [version["state"] for version in versions] == ["ready", "failed", "ready"]


def test_the_file_sent_last_stands_whichever_finishes_first(world):
    world.dataset(rows="age,field\n20,信息\n")
    steward = world.api(world.steward)
    ids = [upload_version(steward, f"age,field\n{age},信息\n").json()["id"] for age in (30, 40)]
    for id in reversed(ids):
        jobs.run(Job.objects.get(target_id=id).id)
    assert get(Dataset.objects.get().current.snapshot).rows() == [(40, "信息")]


def test_the_portal_previews_and_waits_for_the_steward(world):
    portal = world.portal(world.steward)
    page = portal.post("/new-dataset", dataset_fields(rows="age,field\n77,医药\n")).url
    assert portal.get(page).status_code == 200
    run_jobs()
    assert "<td>77</td><td>医药</td>" in portal.get(page).text
    assert "row_is_a_person" in portal.post(page, {"accept": ""}).context["form"].errors
    portal.post(page, {"row_is_a_person": "on"})  # Neither button.
    assert (Version.objects.get().state, Dataset.objects.get().current) == ("preview", None)
    assert portal.post(page, {"accept": "", "row_is_a_person": "on"}).url == "/datasets/people"
    assert Dataset.objects.get().current.number == 1
    assert "<td>77</td>" not in portal.get(page).text
    assert "not waiting" in portal.post(page, {"discard": ""}).text


def test_a_discarded_preview_leaves_nothing(world, files, work, django_capture_on_commit_callbacks):
    portal = world.portal(world.steward)
    upload(world.api(world.steward))
    work()
    before = files()
    page = portal.post("/datasets/people/upload", {"file": file(ROWS)}).url
    work()
    assert "Only this dataset" in world.portal(world.approver).post(page, {"discard": ""}).text
    with django_capture_on_commit_callbacks(execute=True):
        portal.post(page, {"discard": ""})
    assert (files(), Dataset.objects.get().current.number) == (before, 1)


def test_the_catalogue_is_for_verified_accounts(world):
    world.dataset()
    for user, count in ((world.person(), 1), (world.person("unchecked", verified=False), 0)):
        assert world.api(user).get("/api/v1/datasets").json()["count"] == count
        assert ("/datasets/people" in world.portal(user).get("/datasets?q=peo").text) == bool(count)
        assert upload(world.api(user), "mine", schema=SCHEMA).status_code == 403


def test_progress_moves_for_the_steward_alone(world, monkeypatch):
    world.dataset()
    steward, portal, requester = (
        world.api(world.steward),
        world.portal(world.steward),
        world.api(world.partner()),
    )
    before = shown(requester)
    version = upload_version(steward, ROWS).json()
    seen = [version["percent"]]

    def watched(version_id, progress):
        def look(share):
            progress(share)
            seen.append(shown(steward)["last_import"]["percent"])
            if seen[-1] in (50, 90):
                assert f'aria-valuenow="{seen[-1]}"' in portal.get(f"/datasets/imports/{version_id}").text
                assert shown(requester) == before

        importing.IMPORT.run(version_id, look)

    monkeypatch.setitem(jobs.KINDS, importing.IMPORT.name, replace(importing.IMPORT, run=watched))
    run_jobs()
    assert seen == sorted(seen)
    assert {0, 50, 90} < set(seen)
    assert (shown(steward)["version"], shown(steward)["last_import"]["percent"]) == (2, None)
