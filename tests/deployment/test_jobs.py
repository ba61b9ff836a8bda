"""Queues, and the limits on long jobs, in real child processes."""

import ctypes
import os
import signal
from pathlib import Path
from uuid import uuid4

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError
from django.dispatch import Signal
from django.utils import timezone

from gateway.audit.models import Event
from gateway.jobs import actions as jobs
from gateway.jobs import tasks
from gateway.jobs.app import app
from gateway.jobs.models import Job
from release.data.datasets.actions import IMPORT_JOB
from release.exits.publications import drawing
from release.oversight.subject_rights.requests import ERASE_JOB
from tests.processes.watching import children
from tests.world import fresh

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def told(tmp_path):
    (tmp_path / "told").touch()
    return tmp_path / "told"


@pytest.fixture
def job_that(monkeypatch, told):
    def make(work):
        kind = jobs.Kind(
            "trial",
            run=lambda target_id, progress: work(),
            give_up=lambda target_id: told.write_text("given up"),
            refuse=lambda target_id, refusal: told.write_text(str(refusal)),
        )
        monkeypatch.setitem(jobs.KINDS, kind.name, kind)
        return Job.objects.create(kind=kind.name, target_id=uuid4())

    return make


def deliver(job):
    before = children(os.getpid())
    Job.objects.update(overdue_at=timezone.now())
    tasks.run_long(str(job.id))
    assert set(children(os.getpid())) <= set(before)
    return fresh(job)


def hang_in_native_code():
    ctypes.PyDLL(None).sleep(3600)  # It holds the interpreter's lock, so nothing inside could end it.


def swell():
    _held = b"x" * 300 * 2**20
    hang_in_native_code()


@pytest.mark.slow
@pytest.mark.parametrize(("work", "code"), [(hang_in_native_code, "time_limit"), (swell, "memory_limit")])
def test_a_job_over_a_limit_fails_once_and_says_why(job_that, told, settings, work, code):
    if code == "time_limit":
        settings.JOB_SECONDS, words = 1, "more than 1 seconds"
    else:
        settings.JOB_MIB = (
            int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 2**20 + 50
        )
        settings.JOB_SECONDS, words = 120, f"more than {settings.JOB_MIB} MiB"
    job = deliver(deliver(job_that(work)))
    assert (job.state, job.attempts, job.problem["code"]) == ("failed", 1, code)
    assert words in told.read_text()
    assert Event.objects.get(action="job.over_limit").detail == {"kind": "trial", "code": code}


@pytest.mark.slow
def test_a_job_known_to_be_over_a_limit_is_not_run_again_after_a_crash(job_that, told, settings):
    settings.JOB_SECONDS = 1
    job = deliver(job_that(hang_in_native_code))
    Job.objects.update(state="running")
    job_that(lambda: told.write_text("ran again"))
    settings.JOB_SECONDS = 120
    assert (deliver(job).state, "was stopped" in told.read_text()) == ("failed", True)


def test_a_long_job_has_its_own_process_at_a_lower_priority(job_that, told):
    assert deliver(job_that(lambda: told.write_text(f"{os.getppid()} {os.nice(0)}"))).state == "done"
    assert told.read_text() == f"{os.getpid()} {max(os.nice(0), 15)}"


def test_a_job_whose_process_is_killed_is_retried_and_at_last_given_up(job_that, told, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_ATTEMPTS", 2)
    job = job_that(lambda: os.kill(os.getpid(), signal.SIGKILL))
    states = [deliver(job).state for _ in range(jobs.MAX_ATTEMPTS + 1)]
    assert (states, told.read_text()) == (["running"] * jobs.MAX_ATTEMPTS + ["failed"], "given up")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("error", "state"), [(OSError, "running"), (OperationalError, "running"), (FileNotFoundError, "failed")]
)
def test_an_outage_uses_up_no_attempts_for_a_day(job_that, monkeypatch, error, state):
    def work():
        raise error

    monkeypatch.setattr(jobs, "MAX_ATTEMPTS", 1)
    job = job_that(work)
    assert deliver(deliver(deliver(job))).state == state
    Job.objects.update(created_at=timezone.now() - jobs.PATIENCE)
    assert deliver(deliver(job)).state == "failed"


def test_only_letters_notices_rounds_and_deliveries_share_the_schedules_queue(monkeypatch, settings):
    queues = {}

    def route(task, arguments, queue, **_):
        queues.setdefault(queue, set()).add(Job.objects.get(id=arguments[0]).kind)

    monkeypatch.setattr(app, "send_task", route)
    for kind in jobs.KINDS:
        jobs.enqueue(kind, uuid4())
    quick = {
        "mail",
        "reset_letter",
        "invitation",
        "webhook.send",
        "federation.advance",
        "publication.deliver",
    }
    assert quick <= queues.pop(settings.CELERY_TASK_DEFAULT_QUEUE)
    assert {"registry.check", "registry.apply", IMPORT_JOB, ERASE_JOB} <= queues.pop(jobs.Lane.IMPORTS.queue)
    assert "download.build" in queues.pop(jobs.Lane.FILES.queue)
    assert drawing.DRAW.name in queues.pop(jobs.Lane.LONG.queue)
    assert not queues


@pytest.mark.parametrize(("task", "name"), [(tasks.tick, "ticking"), (tasks.tidy, "tidying")])
def test_a_failing_receiver_does_not_stop_the_others(monkeypatch, task, name):
    heard = []
    monkeypatch.setattr(tasks, name, event := Signal())
    event.connect(lambda **_: 1 / 0, weak=False)
    event.connect(lambda **_: heard.append(name), weak=False)
    with pytest.raises(ZeroDivisionError):
        task()
    assert heard == [name]


@pytest.mark.parametrize(
    ("subject", "name", "value"),
    [
        ("jobs", "CELERY_BROKER_URL", "127.0.0.1:6379"),
        ("jobs", "SHUZHA_JOB_MIB", "4G"),
        ("database", "DATABASE_URL", "mysql://127.0.0.1/shuzha"),
    ],
)
def test_a_wrong_setting_is_named(read_settings, subject, name, value):
    with pytest.raises(ImproperlyConfigured, match=name):
        read_settings(subject, **{name: value})


@pytest.mark.slow
def test_a_job_that_is_stopped_is_killed_and_never_runs_again(job_that, told):
    job = job_that(lambda: (jobs.stop(job.target_id), hang_in_native_code()))
    assert (deliver(deliver(job)).state, fresh(job).attempts, told.read_text()) == ("stopped", 1, "")
