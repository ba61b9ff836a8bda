import json
from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse

from release.exits.federation import actions, rounds
from release.exits.federation.models import Checkpoint, Run, Update
from release.ledger import actions as ledger
from release.ledger.models import Charge, Population
from release.privacy.accounting import running_bound
from release.privacy.federated.coordinator import Coordinator
from release.tables.descriptor import describe
from tests.accounts.approvals.campus import set_chain
from tests.release.exits.federation.league import RUNS, asking
from tests.release.privacy.federated.samples import SCHEMA, people, score
from tests.world import fresh


@pytest.mark.slow
def test_a_run_is_charged_trained_reviewed_labelled_and_downloaded(world, league, tmp_path):
    run, approver = league.request(approved=False), world.api(world.approver)
    members = [league.member(position) for position in range(3)]
    assert members[0].step() == ("submitted", False)
    assert not Charge.objects.exists()
    assert approver.get(league.url).json()["population_confirmed"] is False
    assert league.steward.post(f"{league.url}/approve", {}).status_code == 403
    assert approver.post(f"{league.url}/publish", {}).json()["code"] == "wrong_state"
    assert approver.post(f"{league.url}/approve", {}).json()["state"] == "training"
    population = Population.objects.get()
    assert (population.budget.epsilon_spent, population.confirmed_by) == (3, world.approver)

    league.finish(*members)
    assert league.steward.get(f"{league.url}/download").status_code == 409
    shown = approver.post(f"{league.url}/publish", {}).json()
    assert [entry["round"] for entry in shown["progress"]] == [1, 2, 3, 4, 5]
    assert [party["rho_spent"] for party in shown["parties"]] == [float(run.terms.rho)] * 3
    assert not Checkpoint.objects.exists()
    assert not any(update.body for update in Update.objects.all())

    model = league.link.client.get(f"{league.url}/download").json()
    assert score(model, people(1000, seed=1)) > 0.85
    assert (model["privacy_label"]["epsilon"], model["privacy_label"]["overlap"]) == ("3", 1)
    (tmp_path / "model.zip").write_bytes(league.steward.get(f"{league.url}/download?format=zip").content)
    call_command("verify", tmp_path / "model.zip")
    assert world.api(world.auditor).get(f"{league.url}/download").status_code == 403
    assert world.api(world.partner("外人")).get(league.url).status_code == 404
    league.steward.post(f"{league.url}/withdraw", {"reason": "有误"})
    assert league.steward.get(f"{league.url}/download").status_code == 409


def test_a_person_may_be_at_every_party_unless_declared_and_shares_a_datasets_budget(world, league):
    world.dataset(population="talents", epsilon="5", delta="1e-6")
    apart = league.request()
    asked = asking(league.partners, epsilon="3")
    assert league.steward.post(RUNS, asked).json()["code"] == "budget_exhausted"
    del asked["overlap"]
    shared = Run.objects.get(id=league.steward.post(RUNS, asked | {"new_population": "others"}).json()["id"])
    assert shared.terms.rho == apart.terms.rho / 3


def test_a_slip_in_a_populations_name_opens_no_budget(world, league):
    known = world.dataset(population="talents", delta="1e-6").population
    asked = asking(league.partners)
    del asked["new_population"]
    for named, code in [
        ({"population": "talent"}, "unknown_population"),
        ({"population": "talents", "new_population": "others"}, "invalid_population"),
        ({}, "invalid_population"),
    ]:
        assert league.steward.post(RUNS, asked | named).json()["code"] == code
    assert league.steward.post(RUNS, asked | {"population": "Talents"}).json()["population"] == "talents"
    assert Population.objects.get() == known


@pytest.mark.slow
def test_a_partys_loss_is_a_bound_wherever_the_run_stops(world, league):
    run = league.request(overlap=3)
    members = [league.member(position) for position in range(3)]
    league.round(*members)
    party, shown = run.parties.first(), league.steward.get(league.url).json()["parties"][0]
    assert Decimal(shown["loss"]) == running_bound(Decimal(party.rho_spent), run.delta) > party.epsilon_spent
    assert f">{shown['loss']}<" in world.portal(world.steward).get(f"/federation/runs/{run.id}").text
    league.finish(*members)
    assert fresh(party).loss == fresh(party).epsilon_spent < run.epsilon


def test_a_population_that_turns_out_to_be_known_gets_no_budget_of_its_own(world, league):
    known, run = world.dataset(delta="1e-6").population, league.request(approved=False)
    ledger.merge(run.population, known)
    run = world.approve(run, world.approver)
    assert (run.population, list(run.charge.budgets.all())) == (known, [known.budget])


def test_bad_requests_are_refused_and_leave_nothing(league):
    for change, words in [
        ({"options": {"label": "age"}}, "“age”"),
        ({"options": {"label": "salary"}}, "“salary”"),
        ({"parties": ["a", "b"]}, "“a”"),
        ({"parties": [league.partners[0].client_id] * 2}, "from 2 to"),
        ({"quorum": 4}, "number of parties"),
        ({"overlap": 0}, "number of parties"),
        ({"delta": "0"}, "δ above 0"),
        ({"schema": {}}, "fields"),
        ({"epsilon": "11"}, "remain"),
    ]:
        response = league.steward.post(RUNS, asking(league.partners, **change))
        assert response.status_code in (400, 409)
        assert words in response.json()["detail"]
    assert not Run.objects.exists()
    assert not Population.objects.exists()


def test_parties_join_late_drop_out_and_return(league):
    league.request()
    first, second, third = (league.member(position) for position in range(3))
    assert league.round(first, overdue=True) == 0, "below the quorum"
    assert league.round(second) == 1
    assert league.round(third, third, first, second) == 2, "it introduces itself, then trains"
    assert league.round(first, second) == 2, "it is waited for once"
    assert league.round(overdue=True) == 3
    assert league.round(first, second) == 4, "and then no longer"
    league.finish(third, first, second)
    assert [entry["parties"] for entry in league.run.progress] == [3, 2, 2, 3, 3]
    spent = [party.epsilon_spent for party in league.run.parties.all()]
    assert spent[2] < Decimal("2.5") < spent[0]


def test_late_malformed_and_second_updates_change_no_model(league):
    run = league.request()
    members = [league.member(position) for position in range(3)]
    client, blank = league.link.client, {"counts": [0, 0], "sums": [0] * 4 * run.terms.length("gradients")}

    def send(number, **changes):
        return client.post(f"{league.url}/updates/{number}", blank | changes)

    assert send(1).json()["code"] == "round_not_open"
    league.round(*members)
    assert send(2).json()["code"] == send(10**30).json()["code"] == "round_not_open"
    for sums in (
        [0],
        ["NaN", *blank["sums"][1:]],
        [0.5] * len(blank["sums"]),
        [2**62] * len(blank["sums"]),
        None,
    ):
        assert send(1, sums=sums).status_code == 400
    assert league.round(*members[:2], overdue=True) == 2
    before = Checkpoint.objects.get().body
    assert send(1).json() == send(1).json() == {"round": 1, "late": True}
    assert send(1, counts=[1, 1]).json()["code"] == "second_update"
    assert league.round(*members[:2]) == 2, "a late party is waited for again"
    assert Checkpoint.objects.get().body == before
    assert run.parties.last().rho_spent == float(run.terms.price_of(0) + run.terms.price_of(1))


@pytest.mark.slow
def test_a_round_closes_once_however_often_its_job_runs_or_dies(league, monkeypatch):
    run = league.request()
    members = [league.member(position) for position in range(3)]
    league.round(*members)
    for member in members:
        member.step()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(Coordinator, "to_json", lambda self: 1 / 0)
        rounds.advance(run.id, print)
    assert (fresh(run).round, fresh(run).progress) == (1, [])
    rounds.advance(run.id, print)
    assert league.round() == 2
    league.finish(*members)


@pytest.mark.slow
def test_the_portal_requests_decides_and_plots(world, league):
    steward, approver = world.portal(world.steward), world.portal(world.approver)
    asked = asking(league.partners)

    def submit(label):
        schema = SimpleUploadedFile("schema.json", json.dumps(asked["schema"]).encode())
        fields = {"label": label, "rounds": 2, "algorithm": "both", "join_seconds": 60, "round_seconds": 60}
        sent = asked | fields | {"schema": schema, "options": "", "population": "", "new_population": "人才"}
        return steward.post("/federation/new", sent)

    assert "“age” cannot serve" in submit("age").text
    page, league.run = submit("funded").url, Run.objects.get()
    assert "confirms a new population" in approver.get(page).text
    approver.post(page, {"step": "approve"})
    assert f"--run {league.run.id}" in steward.get(page).text
    league.finish(*(league.member(position) for position in range(3)))
    assert approver.get(page).text.count("<polyline") == 2
    approver.post(page, {"step": "publish"})
    assert steward.get(f"{page}/download").json()["federation"]["algorithm"] in ("fedavg", "fedavgr")


def test_an_update_that_arrives_after_training_still_counts_as_a_loss(league):
    league.request(options={"label": "funded", "rounds": 1})
    members = [league.member(position) for position in range(3)]
    for _ in range(2):
        league.round(*members)
    league.round(*members[:2], overdue=True)
    assert league.run.state == "review"
    # The first algorithm may get far fewer rows right than the second.
    sent = league.link.client.post(f"{league.url}/updates/2", {"counts": [0, 1500], "sums": []})
    assert sent.json() == {"round": 2, "late": True}
    assert league.run.parties.last().rho_spent == float(league.run.terms.rho)


def test_a_run_is_not_charged_before_it_has_passed_its_chain(world, league):
    set_chain(world, "federation", from_epsilon=Decimal(2), steward=True)
    colleague = world.staff("colleague", "steward")
    assert league.request(epsilon="1").state == "training"
    run = league.request(approved=False)
    assert world.api(world.approver).post(f"{league.url}/approve", {}).status_code == 409
    page = world.portal(colleague).get(reverse("approval", args=[actions.pending(run).id]), follow=True)
    assert "ε = 3" in page.text
    assert world.approve(run, colleague).charge is None
    assert world.approve(run, world.approver).charge.epsilon == 3


def test_a_schema_in_which_a_person_is_several_units_is_refused(league):
    schema = describe(SCHEMA)
    schema["fields"].append({"name": "person", "type": "string", "role": "identifier"})
    schema["privacy"] = {"unit": "person", "maxRows": 2, "maxUnits": 2}
    refused = league.steward.post(RUNS, asking(league.partners, schema=schema))
    assert "maxUnits must be 1" in refused.json()["detail"]
