"""What Compose and systemd would run, run natively. Each process has its own home, like a machine."""

import json
import os
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import pytest
import requests
from django.core.files.storage import default_storage
from django.db import connection
from kombu import Connection

from gateway.installation.models import Installation as Record
from gateway.jobs.actions import Lane
from gateway.jobs.models import Job
from release.ledger.models import Charge
from tests.deployment.files import compose_services, replaced, run, unit_arguments, upstreams
from tests.deployment.servers import Process, Proxy, compose_redis, free_ports
from tests.processes.installation import ROOT, Installation, eventually, installation
from tests.processes.watching import all_gone, children, descendants
from tests.world import COMMISSIONER, PURPOSE, SCHEMA, fresh

pytestmark = [pytest.mark.postgresql(only=True), pytest.mark.slow]
ID_NUMBER = "11010519491231002X"


@contextmanager
def broker(services, folder, settings):
    if not (url := os.environ.get("TEST_RABBITMQ_URL")):
        with compose_redis(services["redis"], folder) as url:
            yield url
        return
    try:
        yield url
    finally:
        with Connection(url) as rabbit:
            for queue in (settings.CELERY_TASK_DEFAULT_QUEUE, *(lane.queue for lane in Lane)):
                rabbit.default_channel.queue_delete(queue)
                rabbit.default_channel.exchange_delete(queue)


class Cluster:
    def __init__(self, stack, folder, storage, settings):
        self.services, (*self.ports, self.lookups_port) = compose_services(folder), free_ports(3)
        self.proxy = Proxy(folder, upstreams(self.ports, self.lookups_port))
        database = urlsplit(os.environ["DATABASE_URL"])._replace(path=f"/{connection.settings_dict['NAME']}")
        shared = Installation(folder).env | storage
        shared |= {
            "SHUZHA_URL": self.proxy.url,
            "DATABASE_URL": database.geturl(),
            "CELERY_BROKER_URL": stack.enter_context(broker(self.services, folder, settings)),
            "SHUZHA_WEB_PROCESSES": "1",
            "SHUZHA_METRICS_TOKEN": "m" * 40,
        }
        commands = {role: self.services[role]["command"] for role in ("web", "worker", "scheduler")}
        commands["web"] = replaced(" ".join(commands["web"]), self._moved("0.0.0.0")).split()
        commands["web-2"] = unit_arguments("web", WEB_PORT=self.ports[1])
        commands["lookups"] = unit_arguments("lookups", LOOKUPS_PORT=self.lookups_port)
        commands["long-worker"] = unit_arguments("long-worker")
        self.processes, self.homes = {}, [folder / name for name in commands]
        for home, command in zip(self.homes, commands.values(), strict=True):
            home.mkdir()
            shutil.copy(settings.KEY_FILE, home)
            options = {"env": shared | {"SHUZHA_HOME": str(home)}, "cwd": ROOT}
            process = Process([sys.executable, "-m", "gateway", *command], home / "log", **options)
            self.processes[home.name] = stack.enter_context(process)
        stack.enter_context(self.proxy.running())
        self.session = stack.enter_context(requests.Session())
        self.session.trust_env, self.session.verify = False, str(self.proxy.certificate)

    def _moved(self, host):
        return {host: "127.0.0.1", "8000": self.ports[0]}

    def web_is_healthy(self, port):
        *_, code = self.services["web"]["healthcheck"]["test"]
        return run(sys.executable, "-c", replaced(code, {"8000": port})).returncode == 0

    def until(self, look):
        return eventually(lambda: any(each.check_alive() for each in self.processes.values()) or look())

    def get(self, path, **options):
        return self.session.get(self.proxy.url + path, allow_redirects=False, **options)

    def caller(self, client):
        def call(method, path, status=200, **options):
            headers = {
                "Authorization": client._credentials["HTTP_AUTHORIZATION"],
                "Idempotency-Key": uuid4().hex,
            }
            answer = self.session.request(
                method, f"{self.proxy.url}/api/v1/{path}", headers=headers, **options
            )
            assert answer.status_code == status, answer.text
            return answer.json() if "json" in answer.headers["Content-Type"] else answer.content

        return call

    def reaches(self, call, path, state):
        def arrived():
            shown = call("GET", path)
            assert shown["state"] != "failed", shown
            return shown["state"] == state

        self.until(arrived)


@pytest.fixture
def storage(s3, settings, read_settings):
    prefix = f"s3://shuzha/{uuid4().hex}"
    variables = s3 | {f"SHUZHA_{name}": f"{prefix}/{name}" for name in ("FILES", "JOURNAL", "CHECKPOINTS")}
    settings.STORAGES = read_settings("storage", **variables)["STORAGES"]
    return variables


def check_headers(answer, status):
    assert answer.status_code == status
    policy = answer.headers["Content-Security-Policy"]
    assert (policy.count("default-src"), "frame-ancestors 'none'" in policy, "unsafe" in policy) == (
        1,
        True,
        False,
    )
    assert answer.headers["Strict-Transport-Security"] == "max-age=15552000"
    assert (answer.headers["X-Content-Type-Options"], answer.headers["Server"]) == ("nosniff", "nginx")
    assert "Access-Control-Allow-Origin" not in answer.headers


def check_the_front(cluster):
    pages = {
        "/login": 200,
        "/api/v1/datasets": 401,
        "/absent": 404,
        "/static/django_htmx/django-htmx.js": 200,
    }
    for path, status in pages.items():
        check_headers(cluster.get(path), status)
    check_headers(cluster.get("/login", headers={"Host": "elsewhere"}), 400)
    check_headers(cluster.get("/login", headers={"Content-Length": str(2**31)}), 413)
    assert [
        (cookie.secure, cookie.has_nonstandard_attr("HttpOnly")) for cookie in cluster.session.cookies
    ] == [(True, True)]
    moved = cluster.session.get(f"http://127.0.0.1:{cluster.proxy.plain_port}/login", allow_redirects=False)
    assert moved.headers["Location"] == "https://127.0.0.1/login"

    scraper = {"Authorization": "Bearer " + "m" * 40}
    assert cluster.session.get(f"http://127.0.0.1:{cluster.ports[0]}/metrics", headers=scraper).ok
    check_headers(cluster.get("/metrics", headers=scraper), 404)
    check_headers(cluster.get("/metrics", headers=scraper, data=bytes(2 * 10**6)), 404)
    cluster.get("/reset/a-secret-token")


@pytest.mark.django_db(transaction=True)
def test_upload_release_download_and_look_up_through_the_proxy(storage, world, settings, tmp_path):
    Record.objects.create(id=1, key_ring_id=settings.KEY_RING_ID)
    world.lookup_grant(system := world.partner())
    for user in (world.steward, world.approver):
        world.enrol(user)
    with ExitStack() as stack:
        cluster = Cluster(stack, tmp_path, storage, settings)
        steward, approver, partner = (
            cluster.caller(world.api(who)) for who in (world.steward, world.approver, system)
        )
        for port in (*cluster.ports, cluster.lookups_port):
            cluster.until(lambda port=port: cluster.web_is_healthy(port))
        untouched = [spool.stat().st_mtime_ns for spool in cluster.proxy.spools]
        check_the_front(cluster)

        # While long jobs cannot move, the scheduler and the quick ones do.
        cluster.until(lambda: len(children(cluster.processes["long-worker"].pid)) == len(Lane))
        for lane in (lanes := children(cluster.processes["long-worker"].pid)):
            os.killpg(lane, signal.SIGSTOP)
        rows = "age,field,unused\n" + "".join(f"{25 + n % 40},农业,{'x' * 1000}\n" for n in range(3000))
        files = {"file": ("people.csv", rows), "schema": ("schema.json", json.dumps(SCHEMA))}
        terms = {"slug": "people", "title": "People", "epsilon": "5", "delta": "0"}
        steward("POST", "datasets", 202, files=files, data=terms)
        long, unsent = (
            Job.objects.get(kind="dataset.import"),
            Job.objects.create(kind="mail", target_id=uuid4()),
        )
        cluster.until(lambda: fresh(unsent).state == "done")
        assert fresh(long).state == "queued"
        for lane in lanes:
            os.killpg(lane, signal.SIGCONT)
        cluster.reaches(steward, "datasets/people", "ready")

        question = {"dataset": "people", "method": "laplace", "epsilon": "1", "purpose": "研究"}
        release = "publications/" + steward("POST", "publications", 201, json=question)["id"]
        approver("POST", f"{release}/approve", json={})
        cluster.reaches(steward, release, "review")
        approver("POST", f"{release}/publish", json={})
        first, second = (steward("GET", f"{release}/download?format=csv") for _machine in range(2))
        assert (first == second, Charge.objects.count()) == (True, 1)
        assert first.count(b"\n") > 1000  # The number of rows is noisy too.

        listed = {"file": ("list.csv", f"身份证号,起始日期\n{ID_NUMBER},2020-01-01\n")}
        change = "imports/" + steward("POST", f"registries/{COMMISSIONER}/imports", 202, files=listed)["id"]
        cluster.reaches(steward, change, "preview")
        steward("POST", f"{change}/apply", json={})
        cluster.reaches(steward, change, "applied")
        lookup = {
            "credential": COMMISSIONER,
            "purpose": PURPOSE,
            "subject": {"type": "resident_id", "id": ID_NUMBER},
        }

        # Either machine answers alone, and SIGTERM ends each role with all its children.
        for name in ("lookups", "web", "web-2", "long-worker", "worker", "scheduler"):
            if name.startswith(("lookups", "web")):
                assert [partner("POST", "lookups", json=lookup)["holds"] for _ in range(2)] == [True, True]
            process = cluster.processes.pop(name)
            started = descendants(process.pid)
            process.terminate()
            assert process.wait(120) == 0
            eventually(lambda started=started: all_gone(started))
            assert "Traceback" not in process.log.read_text()
        check_headers(cluster.get("/reset/a-secret-token"), 503)
        assert not cluster.web_is_healthy(cluster.ports[0])

        logs = cluster.proxy.logs()
        assert all(
            f'"upstream":"127.0.0.1:{port}"' in logs for port in (*cluster.ports, cluster.lookups_port)
        )
        assert "a-secret-token" not in logs
        assert [spool.stat().st_mtime_ns for spool in cluster.proxy.spools] == untouched
    assert default_storage.listdir("")[0]
    assert not any(Path(home, name).exists() for home in cluster.homes for name in ("files", "journal"))


@pytest.mark.race
def test_two_machines_that_set_up_at_once_do_it_once(tmp_path):
    with installation(tmp_path) as site, ThreadPoolExecutor(2) as pool:
        done = list(pool.map(site.run, ["init", "init"]))
    assert [each.returncode for each in done] == [0, 0], [each.stderr for each in done]
    assert sorted("Already set up" in each.stdout for each in done) == [False, True]
