"""`shuzha federate`, over HTTP."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from release.exits.federation.client.journal import Journal
from release.tables.descriptor import load_schema


@pytest.fixture
def federate(league, live_server, world, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def call(position, *arguments):
        partner, printed = league.partners[position], io.StringIO()
        monkeypatch.setenv("SHUZHA_CLIENT_SECRET", world.secrets[partner.name])
        where = ["--gateway", live_server.url, "--run", str(league.run.id), "--client-id", partner.client_id]
        call_command("federate", *arguments, *where, stdout=printed)
        return printed.getvalue()

    return call


@pytest.mark.slow
def test_a_party_fetches_schema_and_model_and_is_told_if_it_came_too_late(world, league, federate, tmp_path):
    def join(position):
        league.tables[position].write_csv("rows.csv")
        terms = ["--schema", "schema.json", "--state", str(position), "--epsilon-limit", "4"]
        return federate(position, "join", "rows.csv", *terms)

    run = league.request(options={"label": "funded", "rounds": 1})
    federate(2, "schema", "--out", "schema.json")
    assert load_schema((tmp_path / "schema.json").read_bytes()) == load_schema(
        json.dumps(run.schema).encode()
    )
    members = [league.member(position) for position in range(2)]
    league.round(*members, overdue=True)
    assert league.round(*members) == run.terms.last_round
    assert league.member(2).step() == ("training", False)
    league.finish(*members)

    with pytest.raises(CommandError, match="too late"):
        join(2)
    assert Journal(tmp_path / "2").status()["epsilon_spent"] == "0"
    assert "1 of its 1 rounds" in join(0)
    with pytest.raises(CommandError, match="In review"):
        federate(0, "fetch", "--out", "model.json")
    assert not (tmp_path / "model.json").exists()
    world.approve(run, world.approver)
    federate(0, "fetch", "--out", "model.json")
    assert (tmp_path / "model.json").read_bytes() == league.steward.get(f"{league.url}/download").content
    federate(0, "fetch", "--out", "model.zip")
    call_command("verify", "model.zip")
