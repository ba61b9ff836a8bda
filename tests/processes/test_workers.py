"""Real servers and workers on the test's own database and keys."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from django.db import connection

from gateway.installation.models import Installation as Record
from gateway.jobs.models import Job
from release.exits.publications.models import Draw
from release.ledger.models import Charge
from tests.processes.installation import ROOT, Installation, eventually
from tests.processes.watching import all_gone, arguments, call, children, descendants, free_port
from tests.release.exits.bulletins import calls as bulletins
from tests.release.exits.publications.calls import budget, stored_files
from tests.world import PASSWORD, fresh

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.slow]


@pytest.fixture
def site(world, settings, tmp_path):
    name = connection.settings_dict["NAME"]
    made = Installation(tmp_path)
    made.env |= {
        "SHUZHA_HOME": str(settings.HOME),
        "SHUZHA_JOB_LEASE_SECONDS": "2",
        "DATABASE_URL": f"sqlite:///{name}"
        if connection.vendor == "sqlite"
        else urlsplit(os.environ["DATABASE_URL"])._replace(path=f"/{name}").geturl(),
    }
    Record.objects.create(id=1, key_ring_id=settings.KEY_RING_ID)
    return made


@pytest.fixture
def token(world):
    world.enrol(world.approver)
    login = {"username": world.approver.username, "password": PASSWORD} | world.otp(world.approver)
    return world.api().post("/api/v1/auth/login", login).json()["access_token"]


@pytest.mark.race
def test_of_ten_spends_at_once_from_ten_processes_one_succeeds(world, site, token):
    # Ten datasets, and a population that is confirmed, so that only the ledger stands between them.
    datasets = [world.dataset(f"set{n}", epsilon="1", population="experts") for n in range(10)]
    world.dataset_grant(world.partner(), datasets[0], "1")
    ids = [str(world.publication(dataset, epsilon="0.6", until="submitted").id) for dataset in datasets]
    command = [sys.executable, "-m", "tests.processes.approve_at_once", token, *ids]
    done = subprocess.run(command, env=site.env, cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.split() == ["200"] + ["409"] * 9, done.stderr
    assert Charge.objects.count() == 1
    assert budget(world.api(world.steward), "set0") == {"total": "1", "spent": "0.6", "remaining": "0.4"}


def test_a_killed_worker_is_retried_under_the_same_charge(world, site, token, settings, tmp_path):
    publication = world.publication(world.dataset(), until="submitted")
    # A pipe in the snapshot's place holds the worker between the charge and the result.
    snapshot = settings.MEDIA_ROOT / publication.version.snapshot
    kept = shutil.move(snapshot, tmp_path / "snapshot")
    os.mkfifo(snapshot)
    with site.serving("serve") as url:
        assert call(url, f"publications/{publication.id}/approve", {}, token)[0] == 200
        job = eventually(Job.objects.filter(state="running").first)
        eventually(lambda: fresh(job).overdue_at > job.overdue_at)  # Its heartbeat.
        charge, draw = Charge.objects.get(), Draw.objects.get()
        assert (draw.state, draw.rows) == ("computing", "")
        (worker,) = (pid for pid in children(site.server.pid) if "long-worker@" in arguments(pid)[0])
        started = descendants(worker)
        os.killpg(worker, signal.SIGSTOP)
        shutil.move(kept, snapshot)
        folder = settings.MEDIA_ROOT / draw.folder
        folder.mkdir(parents=True)
        (folder / "half-written").write_bytes(b"SZ")
        os.kill(worker, signal.SIGKILL)
        eventually(lambda: all_gone(started))
        assert call(url, f"publications/{publication.id}", token=token)[0] == 200
        eventually(lambda: fresh(publication).state != "computing")
    assert "The long-worker process has stopped" in site.log.read_text()
    draw = fresh(draw)
    assert (fresh(publication).state, Charge.objects.get(), draw.charge) == ("review", charge, charge)
    assert fresh(job).attempts == job.attempts + 1
    assert set(stored_files(folder)) == {settings.MEDIA_ROOT / n for n in (draw.rows, draw.package)}


@contextmanager
def own_redis(port, folder):
    options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", folder]

    def listens():
        assert server.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(["redis-server", *options], stdout=subprocess.DEVNULL) as server:
        try:
            eventually(listens)
            yield server
        finally:
            server.kill()


def approve_during_outage(url, token, publication):
    status, shown = call(url, f"publications/{publication.id}/approve", {}, token)
    assert (status, shown["state"]) == (200, "computing")
    assert Job.objects.get(target_id=Draw.objects.get().id).state == "queued"


def check_computed(site, publication):
    eventually(lambda: fresh(publication).state != "computing" or site.server.poll() is not None)
    assert (fresh(publication).state, Charge.objects.count()) == ("review", 1), site.log.read_text()
    assert "waits for the broker" in site.log.read_text()


@pytest.mark.postgresql
@pytest.mark.skipif(not shutil.which("redis-server"), reason="needs redis-server")
def test_an_approval_while_redis_is_down_is_computed_once_it_is_back(world, site, token, tmp_path):
    publication, port = world.publication(world.dataset(), until="submitted"), free_port()
    site.env["CELERY_BROKER_URL"] = f"redis://127.0.0.1:{port}/0"
    with own_redis(port, tmp_path) as redis, site.serving("serve") as url:
        redis.kill()
        redis.wait()
        approve_during_outage(url, token, publication)
        with own_redis(port, tmp_path):
            check_computed(site, publication)


def test_an_approval_while_the_broker_folder_is_away_is_computed_once_it_is_back(
    world, site, token, settings, tmp_path
):
    publication = world.publication(world.dataset(), until="submitted")
    site.env.pop("CELERY_BROKER_URL", None)
    with site.serving("serve") as url:
        away = settings.BROKER_FOLDER.rename(settings.HOME / "away")
        try:
            approve_during_outage(url, token, publication)
        finally:
            away.rename(settings.BROKER_FOLDER)
        check_computed(site, publication)


def test_a_real_worker_computes_a_bulletin_and_shows_it_at_its_deadline(world, site, token):
    bulletins.load(world)
    publication = bulletins.request(world.api(world.steward), bulletins.BY_CITY)
    with site.serving("serve") as url:
        assert call(url, f"publications/{publication.id}/approve", {}, token)[0] == 200
        eventually(lambda: fresh(publication).state != "computing")
        assert call(url, f"publications/{publication.id}/publish", {}, token)[0] == 200
    draw = Draw.objects.get()
    assert draw.due_at >= draw.starts_at + draw.allowed
    assert len(draw.comparison["tables"]) == 2
    answer = bulletins.free(world.api(world.steward), "SELECT SUM(money) FROM grant_list WHERE key").json()
    assert (answer["epsilon"], Charge.objects.count()) == ("0", 1)
