"""Deliveries, failures and races, with real commits and one database connection for each party."""

import threading
from functools import partial

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from gateway.audit.models import Event
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from gateway.workflow import Workflow
from release.data.stored_tables import get
from release.exits.publications import actions, drawing, packages
from release.exits.publications.models import Draw, Publication
from release.ledger.models import Charge
from release.privacy.method import Method
from tests.gateway.helpers import at_once
from tests.processes.installation import eventually
from tests.release.exits.publications.calls import ask, budget, show, step, stored_files
from tests.world import fresh, run_jobs

pytestmark = pytest.mark.django_db(transaction=True)
WAIT = 60


@pytest.fixture
def computing(world):
    return world.publication(world.dataset(), until="computing")


def job_of(publication):
    return Job.objects.get(kind=drawing.DRAW.name, target_id=publication.draw_id)


def expire_leases():
    Job.objects.update(overdue_at=timezone.now())


@pytest.fixture
def results(monkeypatch):
    """Every result that the method has drawn for release."""
    drawn, run = [], Method.run

    def recording(method, table, plan, *progress, **given):
        result = run(method, table, plan, *progress, **given)
        if progress:  # The rehearsal for the review's evidence reports none.
            drawn.append(result)
        return result

    monkeypatch.setattr(Method, "run", recording)
    return drawn


def check_one_result(publication, settings):
    run_jobs()
    draw = Draw.objects.get()
    files = stored_files(settings.MEDIA_ROOT / draw.folder)
    assert set(files) == {settings.MEDIA_ROOT / name for name in (draw.rows, draw.package)}
    assert (fresh(publication).state, job_of(publication).state) == ("review", "done")
    assert Charge.objects.count() == Event.objects.filter(action="publication.computed").count() == 1


@pytest.mark.race
def test_a_task_delivered_twice_in_turn_or_at_once_draws_once(computing, results, settings):
    deliver = partial(jobs.run, job_of(computing).id)
    at_once(deliver, deliver, deliver)
    deliver()
    Job.objects.filter(id=job_of(computing).id).update(state="running")  # As if killed just after storing.
    expire_leases()
    deliver()
    assert len(results) == 1
    check_one_result(computing, settings)


@pytest.mark.race
def test_of_two_overlapping_attempts_one_result_is_kept(computing, results, settings, monkeypatch):
    deliver, build = partial(jobs.run, job_of(computing).id), packages.build

    def stall_while_another_worker_finishes(*args):
        monkeypatch.setattr(packages, "build", build)
        expire_leases()
        at_once(deliver)
        return build(*args)

    monkeypatch.setattr(packages, "build", stall_while_another_worker_finishes)
    deliver()
    late, first = results
    assert get(Draw.objects.get().rows).rows() == first.rows.rows() != late.rows.rows()
    check_one_result(computing, settings)


def test_a_failing_method_is_not_retried_refunded_or_quoted(world, computing, monkeypatch, caplog):
    def fail(method, table, *_, **given):
        raise ValueError(table["field"][0])

    monkeypatch.setattr(Method, "run", fail)
    for _delivery in range(2):
        jobs.run(job_of(computing).id)
        expire_leases()
    run_jobs()
    steward = world.api(world.steward)
    assert (show(steward, computing.id)["state"], budget(steward)["spent"]) == ("failed", "1")
    assert (job_of(computing).state, job_of(computing).attempts) == ("failed", 1)
    assert "ValueError" in caplog.text
    assert "农业" not in caplog.text
    assert world.publication(computing.dataset, until="computing").paid


@pytest.mark.parametrize("error", [OSError, OperationalError])
def test_an_interrupted_job_is_retried_and_at_last_given_up(computing, monkeypatch, settings, error):
    def interrupted(*_):
        raise error

    monkeypatch.setattr(packages, "build", interrupted)
    monkeypatch.setattr(jobs, "MAX_ATTEMPTS", 2)
    Job.objects.update(created_at=timezone.now() - jobs.PATIENCE)
    for attempt in range(1, jobs.MAX_ATTEMPTS + 1):
        jobs.run(job_of(computing).id)
        jobs.run(job_of(computing).id)  # Its lease still holds.
        assert (fresh(computing).state, job_of(computing).attempts) == ("computing", attempt)
        expire_leases()
    monkeypatch.undo()
    monkeypatch.setattr(jobs, "MAX_ATTEMPTS", 2)
    jobs.run(job_of(computing).id)
    run_jobs()
    assert fresh(computing).state == job_of(computing).state == "failed"
    assert stored_files(settings.MEDIA_ROOT / computing.draw.folder) == []
    assert Charge.objects.count() == 1


def test_the_sweeper_sends_only_what_is_overdue(computing, monkeypatch):
    sent = []
    monkeypatch.setattr(jobs.app, "send_task", lambda name, args, **_: sent.extend(args))
    jobs.sweep()
    assert sent == []
    expire_leases()
    jobs.sweep()
    jobs.sweep()
    assert sent == [str(job_of(computing).id)]


@pytest.mark.race
def test_one_idempotency_key_at_once_makes_one_request(world):
    world.dataset()
    answers = at_once(*(partial(ask, world.api(world.steward), key="k") for _ in range(4)))
    assert {(a.status_code, a.json()["id"]) for a in answers} == {(201, str(Publication.objects.get().id))}


@pytest.mark.race
def test_approvals_at_once_of_one_question_charge_once(world):
    dataset = world.dataset()
    ids = [world.publication(dataset, until="submitted").id for _ in range(3)]
    answers = at_once(*(partial(step, world.api(world.approver), id, "approve") for id in ids * 2))
    assert sorted(answer.status_code for answer in answers) == [200] * 3 + [409] * 3
    run_jobs()
    assert Charge.objects.count() == 1
    assert set(Publication.objects.values_list("state", flat=True)) == {"review"}


def _someone_waits_for_a_lock():
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_stat_clear_snapshot()")
        cursor.execute(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
        )
        return cursor.fetchone()


@pytest.mark.race
@pytest.mark.postgresql(only=True)  # SQLite has one lock for everything.
@pytest.mark.parametrize(
    ("first", "second"),
    [("withdraw", "work"), ("work", "withdraw"), ("approve", "work"), ("work", "approve")],
)
def test_the_worker_and_a_decision_never_deadlock(world, computing, monkeypatch, first, second):
    """The first stops with its locks held until the second is waiting for one of them."""
    twin, api = world.publication(computing.dataset, until="submitted"), world.api(world.approver)
    jobs.run(job_of(computing).id)
    parties = {
        "work": run_jobs,
        "withdraw": lambda: step(api, computing.id, "withdraw", "risk"),
        "approve": lambda: step(api, twin.id, "approve"),
    }
    holding, take = threading.Event(), Workflow.take

    def pause(workflow, *args):
        if workflow is actions.WORKFLOW and not holding.is_set():
            holding.set()
            eventually(_someone_waits_for_a_lock)
        take(workflow, *args)

    monkeypatch.setattr(Workflow, "take", pause)
    answers = at_once(parties[first], lambda: holding.wait(WAIT) and parties[second]())
    assert [answer.status_code for answer in answers if answer is not None] == [200]
    expected = ("review", "review") if "approve" in (first, second) else ("withdrawn", "submitted")
    assert (fresh(computing).state, fresh(twin).state) == expected
    assert (job_of(computing).state, Charge.objects.count()) == ("done", 1)
