"""What a process refuses to start with."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from gateway.installation.models import Installation as Record
from gateway.journal.models import Head
from gateway.processes import roles
from gateway.settings.transport import CONTENT_POLICY
from gateway.setup import migrating
from tests.deployment.files import run
from tests.processes.installation import ROOT, Installation

pytestmark = pytest.mark.slow


@pytest.fixture
def record(db, settings, monkeypatch):
    monkeypatch.setattr(roles, "processes", lambda listener, only: sys.exit(only))
    monkeypatch.setenv("LC_ALL", "C")
    return Record.objects.create(id=1, key_ring_id=settings.KEY_RING_ID)


FAULTS = {
    "DEBUG is on": lambda settings: setattr(settings, "DEBUG", True),
    "no keys": lambda settings: setattr(settings, "KEY_FILE", settings.HOME / "absent.json"),
    "other keys": lambda settings: Record.objects.update(key_ring_id="other"),
    "holds the demo": lambda settings: Record.objects.update(is_demo=True),
    "has not been set up": lambda settings: Record.objects.all().delete(),
    "earlier version": lambda settings: MigrationRecorder(connection).record_unapplied(
        "jobs", "0001_initial"
    ),
    "older than the journal": lambda settings: Head.objects.all().delete(),
    "later version": lambda settings: MigrationRecorder(connection).record_applied("jobs", "9999_later"),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_role_refuses_to_start(record, settings, monkeypatch, words):
    # Or `serve` would set it, for every process that a later test starts.
    monkeypatch.setenv("SHUZHA_URL", settings.PUBLIC_URL)
    with pytest.raises(SystemExit, match="worker"):
        call_command("serve", only="worker")
    FAULTS[words](settings)
    with pytest.raises(CommandError, match=words):
        call_command("serve", only="worker")


def test_init_leaves_a_later_versions_database_alone(record, settings):
    FAULTS["later version"](settings)
    with pytest.raises(CommandError, match=r"jobs\.9999_later"):
        call_command("init")


def test_no_other_server_serves_the_demos_data(record, monkeypatch, capfd):
    Record.objects.update(is_demo=True)
    monkeypatch.setattr(roles.connections, "close_all", lambda: None)
    with pytest.raises(SystemExit):
        roles.exit_unless_fit()
    assert "holds the demo" in capfd.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "gunicorn gateway.wsgi --bind=127.0.0.1:0 --no-control-socket",
        "celery --app=gateway.celery worker",
        "celery --app=gateway.celery beat --schedule={folder}/schedule",
    ],
)
def test_bare_gunicorn_and_celery_refuse_too(tmp_path, command):
    env = Installation(tmp_path).env | {"DATABASE_URL": "", "CELERY_BROKER_URL": ""}
    done = run(sys.executable, "-m", *command.format(folder=tmp_path).split(), env=env, cwd=ROOT, timeout=300)
    assert done.returncode == 3, done.stderr
    assert "Shuzha will not start. There are no keys" in done.stderr


@pytest.mark.race
@pytest.mark.django_db(transaction=True)
def test_one_process_at_a_time_sets_up():
    def enter():
        with migrating.alone():
            return "entered"

    with ThreadPoolExecutor(1) as pool:
        with migrating.alone():
            second = pool.submit(enter)
            with pytest.raises(TimeoutError):
                second.result(0.3)
        assert second.result() == "entered"


@pytest.mark.parametrize(
    "path", ["/login", "/api/v1/datasets", "/absent", "/static/django_htmx/django-htmx.js"]
)
def test_pages_the_api_errors_and_static_files_carry_the_same_headers(db, client, path):
    expected = {
        "Content-Security-Policy": CONTENT_POLICY,
        "X-Content-Type-Options": "nosniff",
        "X-Frame-Options": "DENY",
        "Referrer-Policy": "same-origin",
        "Cross-Origin-Opener-Policy": "same-origin",
        "Access-Control-Allow-Origin": None,
    }
    answer = client.get(path)
    assert (answer.status_code == 404) == (path == "/absent")
    assert {name: answer.get(name) for name in expected} == expected


def test_the_demo_keeps_out_of_a_real_journal(monkeypatch, settings, tmp_path):
    monkeypatch.setenv("SHUZHA_JOURNAL", str(tmp_path))
    with pytest.raises(CommandError, match="SHUZHA_JOURNAL"):
        call_command("demo", home=settings.HOME)
