"""Files that a worker builds. The request's wait is where it runs."""

import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from gateway.audit.models import Event
from gateway.crypto import sm3
from gateway.downloads import actions, building
from gateway.downloads.models import StoredFile
from gateway.jobs.models import Job
from release.exits.publications import downloads
from tests.release.exits.exact.lists import PEOPLE, declare, experts
from tests.release.exits.exact.schools import public_list, schools, update
from tests.release.exits.publications.calls import download, refusal, step, stored_files
from tests.release.oversight.subject_rights.calls import add_version
from tests.world import run_jobs


def leave_to_a_worker(settings, monkeypatch, meanwhile=run_jobs):
    settings.QUICK_FILE_SECONDS = -1
    monkeypatch.setattr(building, "PART_BYTES", 1000)
    monkeypatch.setattr(
        actions, "time", SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: meanwhile())
    )


def parts(settings):
    """Of this test's files, whether or not their rows are still there."""
    ids = Job.objects.filter(kind=building.BUILD.name).values_list("target_id", flat=True)
    return [part for id in ids for part in stored_files(settings.MEDIA_ROOT / StoredFile(id=id).folder)]


@pytest.fixture
def id(world):
    return world.publication(world.dataset()).id


def test_a_large_file_is_built_once_stored_encrypted_and_streamed(world, id, settings, monkeypatch):
    api, formats = world.api(world.steward), ("csv", "parquet", "package")
    small = {format: download(api, id, format).content for format in formats}
    leave_to_a_worker(settings, monkeypatch)
    for format in (*formats, *formats):
        answer = download(api, id, format)
        assert (answer.streaming, answer.getvalue()) == (True, small[format])
        assert int(answer["Content-Length"]) == len(small[format])
        assert Event.objects.latest("id").detail["sm3"] == sm3.digest(small[format]).hex()
    assert Job.objects.filter(kind=building.BUILD.name).count() == 3 < len(parts(settings))
    assert not any(b"age,field" in part.read_bytes() for part in parts(settings))

    filtered = api.get(f"/api/v1/publications/{id}/download", {"field": "农业"}).getvalue()
    assert 0 < filtered.count(b"\n") < small["csv"].count(b"\n")
    assert download(world.api(world.partner()), id).status_code == 404
    for part in parts(settings):
        part.unlink()
    assert download(api, id).getvalue() == small["csv"]


def test_a_workers_refusal_reaches_the_caller(world, id, settings, monkeypatch):
    leave_to_a_worker(settings, monkeypatch)
    monkeypatch.setattr(downloads, "MAX_XLSX_CELLS", 10)
    assert refusal(download(world.api(world.steward), id, "xlsx")) == (400, "too_many_cells")
    assert not StoredFile.objects.exists()
    monkeypatch.setattr(downloads, "_content", None)
    assert refusal(download(world.api(world.steward), id)) == (500, "file_failed")


def test_a_caller_who_waited_in_vain_is_not_logged_and_gets_the_same_build(world, id, settings, monkeypatch):
    api = world.api(world.steward)
    leave_to_a_worker(settings, monkeypatch)
    monkeypatch.setattr(actions, "WAIT_SECONDS", -1)
    for _ in range(2):
        answer = download(api, id, "xlsx")
        assert (*refusal(answer), answer["Retry-After"]) == (503, "file_not_ready", "5")
    assert not Event.objects.filter(action="publication.downloaded").exists()
    run_jobs()
    assert download(api, id, "xlsx").getvalue().startswith(b"PK")
    assert Job.objects.filter(kind=building.BUILD.name).count() == 1


@pytest.mark.django_db(transaction=True)
def test_a_withdrawal_removes_its_files_and_turns_away_whoever_waits(world, id, settings, monkeypatch):
    api = world.api(world.steward)
    leave_to_a_worker(settings, monkeypatch)
    assert download(api, id).getvalue()
    leave_to_a_worker(settings, monkeypatch, lambda: step(api, id, "withdraw", "有误"))
    assert refusal(download(api, id, "xlsx")) == (409, "file_outdated")
    assert (parts(settings), StoredFile.objects.count()) == ([], 0)
    assert Job.objects.filter(kind=building.BUILD.name).latest("created_at").state == "stopped"


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("why", ["unused", "rows gone"])
def test_a_file_goes_when_it_is_unused_or_its_rows_have_gone(world, id, settings, monkeypatch, why):
    leave_to_a_worker(settings, monkeypatch)
    download(world.api(world.steward), id).getvalue()
    building.forget_outdated()
    assert parts(settings)
    if why == "unused":
        StoredFile.objects.update(used_at=timezone.now() - timedelta(hours=25))
    else:
        (settings.MEDIA_ROOT / StoredFile.objects.get().source).unlink()
    building.forget_outdated()
    assert (parts(settings), StoredFile.objects.count()) == ([], 0)


def test_the_log_is_exported_by_a_worker_as_in_the_request(world, settings, monkeypatch):
    portal, search = world.portal(world.auditor), {"action": "user", "since": "2020-01-01"}

    def export():
        return portal.post("/audit/export/csv", search, HTTP_ACCEPT_LANGUAGE="zh-hans").getvalue()

    small = export()
    leave_to_a_worker(settings, monkeypatch)
    assert (export(), export(), StoredFile.objects.count()) == (small, small, 1)
    assert small.count(b"\n") > 3


def overtaken_by(act):
    def meanwhile():
        build = Job.objects.filter(kind=building.BUILD.name)
        build.update(state="done")
        act()
        build.update(state="queued")
        run_jobs()

    return meanwhile


def test_a_declaration_that_lapses_turns_away_whoever_waits(world, settings, monkeypatch):
    declare(world, dataset := experts(world))
    leave_to_a_worker(settings, monkeypatch, overtaken_by(lambda: add_version(world, dataset, PEOPLE[:-1])))
    answer = world.api(world.steward).get("/api/v1/datasets/experts/exact/download")
    assert refusal(answer) == (409, "not_declared")


def test_a_lists_new_rows_are_never_stored_as_its_old_version(world, settings, monkeypatch):
    public_list(world, stands="on")
    leave_to_a_worker(settings, monkeypatch, overtaken_by(lambda: update(world, schools(41))))
    answer = world.api(world.steward).get("/api/v1/datasets/schools/exact/download")
    assert (*refusal(answer), StoredFile.objects.count()) == (409, "file_outdated", 0)
