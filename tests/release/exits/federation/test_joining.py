"""What a party enforces itself, whatever the gateway says."""

from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from gateway import deadlines
from gateway.errors import Refusal
from release.exits.federation.client.journal import Journal
from release.exits.federation.client.link import Link
from release.exits.federation.models import Run, Update
from release.privacy import noise
from release.privacy.cost import Cost
from tests.release.exits.federation.league import LIMIT
from tests.release.privacy.federated.samples import SCHEMA
from tests.release.privacy.tables import integer


def refusal(call, *args, **options):
    with pytest.raises(Refusal) as caught:
        call(*args, **options)
    return caught.value.code


def test_the_limit_lasts_across_runs_and_restarts(league):
    assert refusal(Journal, league.folder / "0") == "no_limit"
    league.request()
    league.member(0).step()
    league.request()
    assert refusal(league.member(0, limit=None).step) == "limit_reached"
    assert refusal(league.member, 0, limit=Cost.parse(9, "1e-9")) == "limit_is_lasting"
    assert Update.objects.count() == 1
    status = Journal(league.folder / "0").status()
    assert (status["limit"], status["epsilon_spent"]) == (LIMIT.to_json(), "3")


def test_the_loss_is_a_bound_that_lowering_the_limit_does_not_lower(league):
    league.request()
    league.member(0).step()
    loss = league.journal.status()["loss"]
    assert 3 < float(loss) < LIMIT.epsilon
    lowered = Cost.parse(3, "1e-9")
    Journal(league.folder / "0", lowered)
    status = Journal(league.folder / "0").status()
    assert (status["limit"], status["loss"]) == (lowered.to_json(), loss)


def test_two_parties_cannot_share_a_folder(league):
    league.request()
    league.member(0).step()
    assert refusal(league.member, 1, folder="0") == "folder_in_use"
    assert Update.objects.count() == 1


def test_a_stored_update_is_resent_and_never_drawn_again(league, monkeypatch):
    run = league.request()
    member = league.member(0)
    call = league.link.call
    league.link.call = lambda path, body=None: 1 / 0 if body else call(path)
    with pytest.raises(ZeroDivisionError):
        member.step()
    ((_, stored),) = league.journal.undelivered(str(run.id))

    monkeypatch.delattr(noise, "gaussian")
    member = league.member(0)
    member.step()
    assert Update.objects.get().body == stored
    # As if the gateway had been restored from a backup.
    Update.objects.all().delete()
    run.parties.update(sent=[])
    member.step()
    assert Update.objects.get().body == stored


def test_changed_terms_another_schema_and_unpaid_rounds_are_refused(league):
    run = league.request()
    other = replace(SCHEMA, fields=(integer("age", 0, 80), *SCHEMA.fields[1:]))
    assert refusal(league.member, 0, schema=other) == "schema_differs"
    league.round(*(league.member(position) for position in range(3)))
    member = league.member(0)
    assignment = league.link.call(f"federation/runs/{run.id}/task")
    for change in (
        {"round": 6},
        {"round": -1},
        {"round": "1"},
        {"task": assignment["task"] | {"centre": [0]}},
    ):
        league.link.call = lambda path, change=change: assignment | change
        assert refusal(member.step) == "unexpected_answer"
    Run.objects.update(options=run.options | {"rounds": 9})
    assert refusal(league.member(0).step) == "terms_changed"
    assert league.journal.status()["runs"][0]["updates"] == 1


def test_an_update_leaves_at_a_deadline_that_only_the_noisy_size_sets(league, monkeypatch, settings):
    settings.DEADLINE_PERCENT, start, waits = 100, timezone.now(), []
    run = league.request()
    monkeypatch.setattr(timezone, "now", lambda: start)
    monkeypatch.setattr(deadlines, "wait_until", lambda due: waits.append((due, Update.objects.count())))
    member = league.member(0)
    member.step()
    noisy_size = Update.objects.get().body["counts"][0]
    assert waits == [(start + timedelta(seconds=run.terms.seconds(0, noisy_size)), 0)]
    assert run.terms.seconds(1, 10**6) > 10 * run.terms.seconds(1, 10**3)


@pytest.mark.parametrize("url", ["http://gateway.example", "ftp://localhost", "localhost", "https://x:y"])
def test_a_secret_never_travels_in_clear(url):
    assert refusal(Link, url, "id", "secret", patience=0, language="en") == "invalid_gateway"
