"""Three parties as real processes over HTTP. One is killed and returns, and the gateway goes down."""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from wsgiref.simple_server import make_server

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.db import connection

from release.exits.federation.client.journal import Journal
from release.tables.descriptor import describe
from tests.processes.installation import PATIENCE_SECONDS, ROOT, eventually
from tests.release.exits.federation.league import League
from tests.release.privacy.federated.samples import SCHEMA, people, score

pytestmark = pytest.mark.slow


@contextmanager
def gateway(port=0):
    def serve():
        server.serve_forever(0.05)
        connection.close()

    with make_server("127.0.0.1", port, WSGIHandler()) as server:
        (thread := threading.Thread(target=serve, daemon=True)).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
            thread.join()


@pytest.mark.django_db(transaction=True)
def test_three_processes_train_through_a_kill_and_an_outage(world, tmp_path, settings):
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, "127.0.0.1"]
    league = League(world, tmp_path)
    run = league.request(options={"label": "funded", "rounds": 6})
    (tmp_path / "schema.json").write_text(json.dumps(describe(SCHEMA)))

    def join(position):
        partner, rows = league.partners[position], tmp_path / f"{position}.csv"
        league.tables[position].write_csv(rows)
        command = [sys.executable, "-m", "gateway", "federate", "join", rows, "--run", str(run.id)]
        command += ["--schema", tmp_path / "schema.json", "--state", tmp_path / str(position)]
        command += ["--gateway", f"http://127.0.0.1:{port}", "--client-id", partner.client_id]
        env = {
            "PATH": os.environ["PATH"],
            "SHUZHA_HOME": str(tmp_path / "no-home"),
            "OPENBLAS_NUM_THREADS": "1",
        }
        env["SHUZHA_CLIENT_SECRET"] = world.secrets[partner.name]
        process = stack.enter_context(subprocess.Popen([*command, "--epsilon-limit", "3"], env=env, cwd=ROOT))
        stack.callback(process.kill)
        return process

    def reach(condition):
        assert not any(process.poll() for process in parties)
        league.round()
        return condition()

    with ExitStack() as stack:
        with gateway() as port:
            parties = [join(position) for position in range(3)]
            eventually(lambda: reach(lambda: league.run.round >= 2))
            parties.pop().kill()
            missed = league.run.round + 1
            eventually(lambda: league.round(overdue=True) >= missed + 1)
        with socket.create_server(("127.0.0.1", port)) as broken:
            broken.settimeout(PATIENCE_SECONDS)
            broken.accept()[0].close()
        parties.append(join(2))
        with gateway(port):
            # No round closes while no job runs, so the party that returns finds this one open.
            eventually(lambda: league.run.round in run.parties.last().sent)
            eventually(lambda: reach(lambda: league.run.state == "review"))
            assert [process.wait(PATIENCE_SECONDS) for process in parties] == [0, 0, 0]

    assert missed not in run.parties.last().sent
    assert league.run.progress[-1]["parties"] >= 2
    assert not (tmp_path / "no-home").exists()
    for position, party in enumerate(run.parties.all()):
        assert Journal(tmp_path / str(position)).status()["runs"][0]["updates"] == len(party.sent)
    world.approve(run, world.approver)
    assert score(league.steward.get(f"{league.url}/download").json(), people(1000, seed=1)) > 0.8
