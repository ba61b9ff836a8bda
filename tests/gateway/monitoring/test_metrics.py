import re
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

import pytest
from django.core.files.storage import default_storage
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from gateway.audit import log
from gateway.jobs.models import Job
from gateway.monitoring import heartbeats, readiness, views
from release.operations.backups.backing_up import MADE
from tests.gateway.helpers import ID_NUMBER

TOKEN = "a token for the scraper"
ROOT = Path(__file__).parents[3]
COUNTING = """
import sys, pathlib, django.conf
django.conf.settings.configure(METRICS_FOLDER=pathlib.Path(sys.argv[1]))
from gateway.monitoring import traffic
for _ in range(500):
    traffic.count("GET", "/login", 200, 0.02)
print(flush=True)
input()
"""


@pytest.fixture
def scrape(client, settings, tmp_path, db):
    settings.METRICS_TOKEN, settings.METRICS_FOLDER = TOKEN, tmp_path

    def scrape():
        text = client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        return {
            (each.name, *(value for _, value in sorted(each.labels.items()))): each.value for each in samples
        }

    return scrape


@pytest.fixture(autouse=True)
def counted(monkeypatch):
    """Counting is for the life of a process, so the real thing runs in processes of its own."""
    calls = []
    monkeypatch.setattr("gateway.monitoring.traffic.count", lambda *call: calls.append(call[:3]))
    return calls


def down(*_):
    raise OperationalError


def test_metrics_are_off_or_need_the_token(client, settings, db):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = TOKEN
    for given in ("", "Bearer ", f"Bearer {TOKEN}x", "Bearer é"):
        refused = client.get("/metrics", headers={"Authorization": given})
        assert (refused.status_code, refused.content) == (401, b"")


def test_requests_are_counted_by_pattern(scrape, client, counted):
    client.get(f"/api/v1/datasets/{ID_NUMBER}")
    client.generic(ID_NUMBER, f"/{ID_NUMBER}")
    assert counted == [("GET", "/api/v1/datasets/<slug:slug>", 401), ("other", "unmatched", 404)]


def test_counts_add_up_over_processes_and_survive_their_death(scrape, tmp_path):
    for together in (2, 1):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": ROOT}
        running = [
            subprocess.Popen([sys.executable, "-c", COUNTING, tmp_path], **pipes) for _ in range(together)
        ]
        assert all([process.stdout.readline() for process in running])  # noqa: C419 (Waits for each.)
        for process in running:
            process.kill()
            process.communicate()
    found = scrape()
    assert found["shuzha_requests_total", "GET", "/login", "200"] == 1500
    assert [found["shuzha_request_seconds_bucket", le, "/login"] for le in ("0.01", "0.025")] == [0, 1500]
    assert len(list(tmp_path.glob("counter_*"))) == 2

    names = set(re.findall(r"shuzha_\w+", (ROOT / "docs/reference/running/monitoring.md").read_text()))
    assert names == {re.sub(r"_(bucket|sum|count)$", "", key[0]) for key in found}


def test_jobs_and_signs_of_life(scrape):
    now = timezone.now()
    for state in ("queued", "queued", "failed", "done"):
        Job.objects.create(kind="mail", target_id=uuid4(), state=state)
    # One that waits for its deadline is not waiting for a worker.
    Job.objects.create(kind="mail", target_id=uuid4(), not_before=now + timedelta(hours=1))
    Job.objects.update(created_at=now - timedelta(hours=2))
    Job.objects.create(
        kind="view.build", target_id=uuid4(), state="running", overdue_at=now + timedelta(hours=1)
    )
    heartbeats.heartbeat("scheduler")
    found = scrape()
    assert [found[f"shuzha_jobs_{state}", "mail"] for state in ("queued", "running", "failed")] == [2, 0, 1]
    assert found["shuzha_job_wait_seconds", "mail"] >= 7200
    alive = [
        found["shuzha_last_seen_timestamp_seconds", role] >= now.timestamp() for role in heartbeats.ROLES
    ]
    assert alive == [True, False, True]
    assert (found["shuzha_database_up",], found["shuzha_metrics_unread",]) == (1, 0)
    with connection.execute_wrapper(down):
        assert scrape() == {("shuzha_database_up",): 0}


def test_the_seal_and_the_last_backup(scrape):
    made = log.record(None, MADE)
    found = scrape()
    assert found["shuzha_audit_unsealed_rows",] == 1
    assert found["shuzha_backup_timestamp_seconds",] == pytest.approx(made.at.timestamp(), abs=1)


def test_readiness_needs_database_keys_tables_and_storage(client, installed, monkeypatch, written):
    def status():
        monkeypatch.setattr(views, "readiness", readiness.Readiness())
        response = client.get("/readyz")
        assert list(response.json()) == ["status"]
        return response.status_code

    monkeypatch.setattr("gateway.celery.app.connection_for_write", down)
    monkeypatch.setattr(readiness, "REMEMBERED_SECONDS", 3600)
    assert status() == 200
    with connection.execute_wrapper(down):
        assert client.get("/readyz").status_code == 200  # Remembered, at no cost.
        assert status() == 503
    with monkeypatch.context() as patch:
        patch.setattr(default_storage, "listdir", lambda _: list(Path(__file__).iterdir()))
        assert status() == 503
    MigrationRecorder(connection).record_applied("jobs", "9999_later")
    assert status() == 503
    reasons = [line["message"] for line in written.lines if line["level"] == "WARNING"]
    assert reasons == [f"Not ready: {why}." for why in ("database_or_keys", "storage", "schema_ahead")]
