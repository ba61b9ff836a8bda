"""What a requester sees of a job follows its deadline, and never the work."""

import os
import subprocess
import sys
from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.approvals import actions as approvals
from gateway import deadlines
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from gateway.translation import say
from release.exits.publications import actions, delivery, drawing
from release.exits.publications.models import Draw, Ground, Publication
from release.exits.publications.states import stepped
from release.exits.series import actions as standing
from release.ledger.models import Charge
from release.ledger.refusals import DOUBLED
from release.privacy import effort, laplace
from release.privacy.method import Method
from release.privacy.registry import METHODS
from tests.release.exits.publications.calls import ask, budget, refusal, show, step
from tests.release.exits.series.test_series import new_version
from tests.world import ROWS, SCHEMA, fresh, run_jobs


@pytest.fixture
def clock(monkeypatch):
    """It stands still until it is moved."""

    class Clock:
        now = timezone.now()

    monkeypatch.setattr(timezone, "now", lambda: Clock.now)
    return Clock


def work(publication):
    jobs.run(Job.objects.get(kind=drawing.DRAW.name, target_id=publication.draw_id).id)
    return Job.objects.get(kind=delivery.DELIVER.name, target_id=publication.draw_id)


def fault(*_, **given):
    raise ValueError


@pytest.mark.slow
@pytest.mark.parametrize(
    ("broken", "outcome"), [(None, "review"), ((drawing, "assess"), "review"), ((Method, "run"), "failed")]
)
def test_nothing_shows_before_the_deadline(world, clock, monkeypatch, broken, outcome):
    dataset, person = world.dataset(), world.person()
    world.dataset_grant(person, dataset)
    publication = world.publication(dataset, by=person, until="computing")
    api, deadline = world.api(person), publication.draw.starts_at + publication.draw.allowed
    clock.now += publication.draw.allowed / 2
    before, steps = show(api, publication.id), []
    assert before["progress"] == 45
    if broken:
        monkeypatch.setattr(*broken, fault)
    # Webhooks hang on this signal, and mail on the approval that a step asks for.
    stepped.connect(listener := lambda **_: steps.append(clock.now))
    held = work(publication)
    jobs.run_when_due(held.id)
    assert (show(api, publication.id), steps, held.not_before) == (before, [], deadline)
    assert "45%" in world.portal(person).get(f"/publications/{publication.id}").text
    assert approvals.latest(publication).kind is actions.SPEND

    clock.now = deadline
    jobs.run_when_due(held.id)
    stepped.disconnect(listener)
    assert (show(api, publication.id)["state"], steps, deadlines.recent_overruns()) == (
        outcome,
        [deadline],
        0,
    )


def test_an_overrun_shows_at_the_next_multiple_and_is_reported(world, clock):
    publication = world.publication(world.dataset(), until="computing")
    draw = publication.draw
    clock.now += draw.allowed * 2.2
    assert work(publication).not_before == draw.starts_at + 3 * draw.allowed
    assert deadlines.recent_overruns() == 1


@pytest.mark.parametrize(("stage", "outcome"), [((drawing, "assess"), "review"), ((Method, "run"), "failed")])
def test_a_job_stopped_at_a_limit_waits_too_and_its_evidence_cannot_lose_the_result(
    world, clock, monkeypatch, stage, outcome
):
    def killed(*_, **given):
        raise SystemExit

    publication = world.publication(world.dataset(), until="computing")
    monkeypatch.setattr(*stage, killed)
    with pytest.raises(SystemExit):
        work(publication)
    Job.objects.update(overdue_at=clock.now, problem={"code": "memory_limit"})
    assert work(publication).not_before == publication.draw.starts_at + publication.draw.allowed
    assert fresh(publication).state == "computing"
    run_jobs()
    assert fresh(publication).state == outcome


def test_a_later_edition_is_published_at_its_deadline(world, clock):
    dataset = world.dataset()
    series = world.series(dataset)
    new_version(world, dataset)
    clock.now += timedelta(days=8)
    standing.advance_all()
    edition = series.editions.latest("created_at")
    held = work(edition)
    assert fresh(edition).state == "computing"
    clock.now = edition.draw.starts_at + edition.draw.allowed
    jobs.run_when_due(held.id)
    assert fresh(edition).published_at == clock.now


def test_a_draw_takes_its_turn_by_the_deadlines_of_those_ahead(world, clock, settings):
    settings.LONG_JOBS_AT_ONCE, dataset = 1, world.dataset()
    first = world.publication(dataset, until="computing")
    work(first)
    second = world.publication(dataset, epsilon="2", until="computing")
    assert second.draw.starts_at == first.draw.starts_at + first.draw.allowed


@pytest.mark.slow
@pytest.mark.parametrize("waited_for_a_worker", [False, True])
def test_a_draw_behind_a_lengthened_deadline_does_not_tell_when_that_work_ended(
    world, clock, settings, waited_for_a_worker
):
    settings.LONG_JOBS_AT_ONCE, dataset = 1, world.dataset()
    first, second = (world.publication(dataset, epsilon=epsilon, until="computing") for epsilon in "12")
    start, allowed = second.draw.starts_at, second.draw.allowed
    if not waited_for_a_worker:
        work(second)
    work(first)
    Draw.objects.filter(id=first.draw_id).update(due_at=start + 4.5 * allowed)
    Job.objects.filter(kind=delivery.DELIVER.name, target_id=first.draw_id).update(
        not_before=start + 4.5 * allowed
    )
    if waited_for_a_worker:
        clock.now = start + 3 * allowed
        work(second)
    for _ in range(5):
        if held := Job.objects.filter(state=Job.State.QUEUED).order_by("not_before").first():
            clock.now = held.not_before
            jobs.run_when_due(held.id)
    assert (fresh(second).state, clock.now, deadlines.recent_overruns()) == ("review", start + 6 * allowed, 0)


@pytest.mark.slow
def test_a_noisy_size_lengthens_the_deadline_where_none_was_declared(world, clock):
    rows = ROWS + "30,农业\n" * 40_000
    publication = world.publication(world.dataset(rows=rows), until="computing")
    assert work(publication).not_before > publication.draw.starts_at + publication.draw.allowed
    assert deadlines.recent_overruns() == 0


def test_a_held_job_is_sent_shortly_before_its_time_and_kept_by_a_timer(world, clock, monkeypatch):
    sent = []
    monkeypatch.setattr(jobs.app, "send_task", lambda *_, eta, **__: sent.append(eta))
    at = clock.now + timedelta(hours=1)
    jobs.schedule(delivery.DELIVER.name, world.steward.id, at)
    jobs.sweep()
    assert sent == []
    clock.now = at - jobs.NOTICE
    jobs.sweep()
    jobs.sweep()
    assert sent == [at]


def test_every_method_has_an_estimate():
    assert set(effort._SECONDS) == set(METHODS)


def test_what_cannot_fit_in_a_job_is_refused_before_the_charge(world, settings):
    world.dataset(schema=SCHEMA | {"privacy": {"approximateRows": 1_000_000}})
    settings.JOB_MIB = 100
    assert refusal(ask(world.api(world.steward)))[1] == "release_too_large"
    assert not Charge.objects.exists()


def test_a_size_declared_after_the_request_refuses_it_before_the_charge(world, settings):
    id = world.publication(world.dataset(), until="submitted").id
    world.api(world.steward).post("/api/v1/datasets/people/size", {"approximate_rows": 1_000_000})
    settings.JOB_MIB = 100
    assert refusal(step(world.api(world.approver), id, "approve"))[1] == "release_too_large"
    assert not Charge.objects.exists()


def test_the_plan_is_pinned_with_its_charge(world):
    fields = [SCHEMA["fields"][0] | {"name": name} for name in "abcd"]
    rows = "a,b,c,d\n" + "30,40,50,60\n" * 50
    world.dataset(rows=rows, schema={"fields": fields}, delta="1e-6", accounting="zcdp")
    steward = world.api(world.steward)
    id = ask(steward, method="adaptive", delta="1e-9").json()["id"]
    step(world.api(world.approver), id, "approve")
    steward.post("/api/v1/datasets/people/size", {"approximate_rows": 200})
    assert Charge.objects.get().delta > Publication.objects.get().plan.cost.delta == 0
    run_jobs()
    assert Draw.objects.get().facts["noise"] == "gaussian"


@pytest.mark.slow
@pytest.mark.parametrize("method", ["laplace", "adaptive", "tables", "rules"])
def test_a_filter_that_fits_one_person_or_nobody_ends_alike_with_no_report(world, monkeypatch, method):
    dataset, approver = world.dataset(rows=ROWS + "79,农业\n", epsilon="10"), world.api(world.approver)
    # Wider than the product's, so that noise cannot lift one person over it and fail this test.
    monkeypatch.setattr(drawing.minimum_size, "_DOUBT", 8)
    monkeypatch.setattr(drawing, "_report", fault)
    seen = []
    for age in (79, 78):
        options = {"where": {"age": {"gte": age, "lte": age}}}
        id = world.publication(dataset, method=method, options=options, until="computing").id
        run_jobs()
        shown = show(approver, id)
        seen.append(
            (shown["state"], shown["reason"], approver.get(f"/api/v1/publications/{id}/review").json())
        )
        assert "True rows" not in world.portal(world.approver).get(f"/publications/{id}").text
    assert seen[0] == seen[1]
    assert (*seen[0][:2], seen[0][2]["withheld"]) == ("rejected", Ground.TOO_FEW.label, True)


def test_where_noise_lifts_one_person_the_approver_still_gets_no_report(world, monkeypatch):
    monkeypatch.setattr(laplace.rows, "noisy_count", lambda *_: 1000)
    dataset = world.dataset(rows=ROWS + "79,农业\n")
    publication = world.publication(dataset, options={"where": "age>70"}, until="review")
    assert publication.draw.comparison == drawing.minimum_size.withheld()


def test_where_the_exact_size_is_public_a_release_is_charged_twice_and_says_so(world):
    dataset, steward = world.dataset(), world.api(world.steward)
    steward.post("/api/v1/datasets/people/size", {"approximate_rows": 300, "official_rows": 300})
    publication, portal = world.publication(dataset, until="submitted"), world.portal(world.approver)
    assert "Approve and spend ε 2<" in portal.get(f"/publications/{publication.id}").text
    world.approve(publication, world.approver)
    run_jobs()
    world.approve(publication, world.approver)
    assert "<dd>ε 2, δ 0</dd>" in portal.get(f"/publications/{publication.id}").text
    assert str(say(DOUBLED)) in portal.get(f"/series/{world.series(dataset, approved=False).id}").text
    label = show(steward, publication.id)["label"]
    assert (label["epsilon"], budget(steward)["spent"]) == ("1", "2")
    assert any("charged twice" in note for note in label["notes"])


@pytest.mark.skipif(sys.platform != "linux", reason="It counts threads in /proc.")
def test_matrices_are_multiplied_on_the_one_core_that_a_deadline_allows_for():
    script = (
        "import os, release, numpy as n; n.eye(500) @ n.eye(500); print(len(os.listdir('/proc/self/task')))"
    )
    unset = {name: value for name, value in os.environ.items() if name != "OPENBLAS_NUM_THREADS"}
    assert subprocess.check_output([sys.executable, "-c", script], env=unset, text=True) == "1\n"


@pytest.mark.parametrize("is_worked_out", [False, True])
def test_a_withdrawn_draw_stops_alike_whether_or_not_its_work_is_over(world, clock, is_worked_out):
    dataset, api = world.dataset(), world.api(world.steward)
    first, second = (world.publication(dataset, until="computing") for _ in range(2))
    if is_worked_out:
        work(first)
    for publication, state in ((first, "computing"), (second, "failed")):
        assert step(api, publication.id, "withdraw", "不再需要").status_code == 200
        jobs.run(Job.objects.get(kind=delivery.STOP.name, state="queued").id)
        assert Draw.objects.get().state == state
    draw = Draw.objects.get()
    assert (draw.due_at, draw.rows, budget(api)["spent"]) == (clock.now, "", "1")
    assert Job.objects.get(kind=drawing.DRAW.name).state == ("done" if is_worked_out else "stopped")
    assert (world.publication(dataset).draw != draw, budget(api)["spent"]) == (True, "2")
