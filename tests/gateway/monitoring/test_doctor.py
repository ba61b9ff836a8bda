import io
import shutil
import threading
from datetime import timedelta
from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.core.checks.registry import registry
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.utils import timezone

from accounts.administration import checks as people
from accounts.people.models import User
from gateway.jobs.models import Job
from gateway.monitoring import checks, doctor, heartbeats
from release.operations.retention import checks as files
from tests.accounts.conftest import mailbox  # noqa: F401
from tests.gateway.helpers import log_in, set_clock
from tests.processes.watching import free_port

OK, WARN, FAULT = 20, 30, 40


def levels(check):
    return [finding.level for finding in check()]


def examine(*arguments):
    out = io.StringIO()
    try:
        call_command("doctor", *arguments, stdout=out)
    except CommandError as error:
        return out.getvalue(), str(error)
    return out.getvalue(), ""


@pytest.fixture(autouse=True)
def _english(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")


def test_no_check_can_stop_the_others(monkeypatch):
    monkeypatch.setattr(registry, "deployment_checks", set())

    @doctor.check
    def hangs():
        yield threading.Event().wait()

    @doctor.check
    def breaks():
        yield 1 / 0

    @doctor.check
    def all_is_well():
        yield from ()

    said, ending = examine("--timeout", "0.2")
    assert [line[:5] for line in said.splitlines()] == ["FAULT", "     ", "FAULT", "ok   "]
    assert "breaks could not be checked: division by zero" in said
    assert ending == "Faults found: 2."


def test_before_init_it_says_only_that_and_makes_no_folder(settings, tmp_path):
    settings.HOME = tmp_path / "mistyped"
    settings.KEY_FILE = settings.HOME / "keys.json"
    assert examine() == ("", f"There are no keys in {settings.HOME}. Run `shuzha init` first.")
    assert not settings.HOME.exists()


def test_it_goes_on_without_the_database(installed, monkeypatch):
    def down():
        raise OperationalError("connection refused")

    with monkeypatch.context() as patch:
        patch.setattr(connection, "ensure_connection", down)
        said, ending = examine()
    assert said.startswith("FAULT  The database cannot be reached: connection refused\n")
    assert said.count("Some checks need the database") == 1
    assert "ok     A file was stored" in said
    assert ending


def test_keys_clock_and_address(installed, settings, monkeypatch):
    assert levels(checks.key_match) + levels(checks.clock) + levels(checks.https) == [OK, OK, WARN]
    installed.key_ring_id, settings.PUBLIC_URL = "other", "http://gateway.example"
    installed.save()
    set_clock(monkeypatch, timezone.now() + timedelta(hours=1))
    assert levels(checks.key_match) + levels(checks.clock) + levels(checks.https) == [FAULT] * 3
    settings.PUBLIC_URL = "https://gateway.example"
    assert levels(checks.https) == [OK]


def test_processes_and_jobs(db, monkeypatch):
    assert levels(checks.broker) + levels(checks.jobs) == [OK, OK]
    heartbeats.heartbeat("worker")
    assert levels(checks.processes) == [FAULT, OK, FAULT]
    for state in ("running", "queued", "failed"):
        Job.objects.create(kind="mail", target_id=uuid4(), state=state, attempts=99)
    set_clock(monkeypatch, timezone.now() + timedelta(hours=2))
    assert levels(checks.processes) == [FAULT] * 3
    assert levels(checks.jobs) == [FAULT, FAULT, WARN, WARN]
    elsewhere = checks.app.connection_for_write(f"redis://127.0.0.1:{free_port()}", transport="redis")
    monkeypatch.setattr(checks.app, "connection_for_write", lambda: elsewhere)
    assert levels(checks.broker) == [FAULT]


def test_storage(world, settings, tmp_path, monkeypatch):
    settings.MEDIA_ROOT = tmp_path / "files"
    dataset = world.dataset()
    assert levels(checks.storage) + levels(files.snapshots) == [OK, OK]
    assert default_storage.listdir("doctor") == ([], [])
    default_storage.delete(dataset.current.snapshot)
    assert levels(files.snapshots) == [FAULT]
    settings.MEDIA_ROOT = tmp_path / "a file"
    settings.MEDIA_ROOT.touch()
    assert levels(checks.storage) == [FAULT]
    for gib, level in ((50, OK), (3, WARN), (0.5, FAULT)):
        monkeypatch.setattr(shutil, "disk_usage", lambda _, gib=gib: SimpleNamespace(free=gib * 2**30))
        assert set(levels(checks.free_space)) == {level}


def test_mail(db, mailbox, settings):  # noqa: F811
    assert levels(checks.mail_server) == [OK]
    settings.EMAIL_PORT = free_port()
    assert levels(checks.mail_server) == [FAULT]
    settings.EMAIL_HOST = ""
    assert levels(checks.mail_server) == [WARN]


def test_administrators(world, api):
    assert levels(people.administrators) == [OK] * 3
    User.objects.filter(username="admin").update(password_lapses_at=timezone.now())
    User.objects.filter(username="security").update(must_change_password=True)
    for _ in range(5):
        log_in(api, "auditor", "wrong")
    assert levels(people.administrators) == [FAULT, WARN, WARN]
