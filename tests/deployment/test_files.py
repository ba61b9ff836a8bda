"""The files that need Docker or systemd to run, checked by those programs' own readers."""

import json
import re
import shutil
import ssl
import sys
from contextlib import ExitStack, closing
from http.client import HTTPSConnection
from urllib.parse import urlsplit

import pytest

from gateway.processes import roles
from release.operations.management.commands.serve import Command as Serve
from tests.deployment.files import (
    DEPLOY,
    FILLED_IN,
    INSTALLED,
    compose_config,
    compose_services,
    dockerfile_stages,
    program,
    run,
    succeed,
    unit_arguments,
    upstreams,
)
from tests.deployment.servers import Proxy, compose_redis, listening_post
from tests.processes.installation import eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    return compose_services(tmp_path_factory.mktemp("compose"))


@pytest.mark.parametrize("blank", FILLED_IN)
def test_compose_has_no_default_password_or_address(tmp_path, blank):
    done = compose_config(tmp_path, FILLED_IN | {blank: ""})
    assert done.returncode != 0
    assert f"required variable {blank} is missing" in done.stderr


@pytest.mark.parametrize("role", roles.NAMES)
def test_compose_and_systemd_start_every_role(services, role):
    for command, *arguments in (services[role]["command"], unit_arguments(role)):
        options = Serve().create_parser("shuzha", "serve").parse_args(arguments)
        assert (command, options.only) == ("serve", role)


def test_only_the_proxy_is_published_and_it_cannot_reach_the_database(services):
    assert [name for name, service in services.items() if "ports" in service] == ["proxy"]
    for name in ("postgres", "redis"):
        assert services["proxy"]["networks"].keys().isdisjoint(services[name]["networks"])
    for volume in services["proxy"]["volumes"]:
        assert (
            volume["source"].endswith("/tls") or (DEPLOY / "nginx" / volume["source"].split("/")[-1]).exists()
        )


def test_shuzha_is_not_the_databases_superuser(services):
    postgres, role = services["postgres"], urlsplit(services["web"]["environment"]["DATABASE_URL"]).username
    assert role != postgres["environment"].get("POSTGRES_USER", "postgres")
    (script,) = [each["source"] for each in postgres["volumes"] if "initdb.d/" in each["target"]]
    assert f"CREATE ROLE {role} LOGIN PASSWORD" in (DEPLOY / script.split("/")[-1]).read_text()


def test_each_storage_has_a_volume_that_the_images_user_owns(services):
    image = dockerfile_stages()[-1]
    last, owned = dict(image), re.search(r"install -d -o shuzha .*", dict(image)["RUN"])[0].split()
    assert f"--uid {last['USER']} " in last["RUN"]
    assert int(last["USER"]) > 0
    assert json.loads(last["ENTRYPOINT"]) == ["shuzha"]
    for role in roles.NAMES:
        volumes = {volume["target"]: volume["source"] for volume in services[role]["volumes"]}
        places = [
            services[role]["environment"][f"SHUZHA_{name}"] for name in ("FILES", "JOURNAL", "CHECKPOINTS")
        ]
        assert len({volumes[place] for place in places}) == 3
        assert set(volumes) <= set(owned)


def test_composes_redis_starts_and_wants_its_password(services, tmp_path):
    with compose_redis(services["redis"], tmp_path) as url:
        assert "NOAUTH" in run("redis-cli", "-u", re.sub(r"//.*@", "//", url), "ping").stdout


@pytest.mark.parametrize("upstream", ["upstream.conf", "upstream-compose.conf"])
def test_nginx_accepts_the_proxys_files(tmp_path, upstream):
    version = re.search(r"/(\d+)\.(\d+)", run(program("nginx"), "-v").stderr).groups()
    if "compose" in upstream and tuple(map(int, version)) < (1, 28):
        pytest.skip("needs nginx 1.28, as in the Compose file")
    succeed(*Proxy(tmp_path, (DEPLOY / "nginx" / upstream).read_text()).command, "-t")


def test_the_proxy_passes_on_no_unfinished_body_that_anyone_may_send(tmp_path, settings):
    with listening_post(closes=True) as post, ExitStack() as stack:
        proxy = Proxy(tmp_path, upstreams([post.server_port], post.server_port))
        stack.enter_context(proxy.running())
        trust = ssl.create_default_context(cafile=proxy.certificate)

        def begin(path, length):
            sender = stack.enter_context(closing(HTTPSConnection("127.0.0.1", proxy.port, context=trust)))
            sender.request("POST", path, b"x", {"Content-Length": length})
            return sender

        for length in ("00000100", settings.DATA_UPLOAD_MAX_MEMORY_SIZE):
            begin("/login", length)
        answers = [begin(*sent).getresponse() for sent in [("/whole", 1), ("/upload", 2 * 10**6)]]
        assert [each.path for each in post.heard] == ["/whole", "/upload"]
        eventually(lambda: f'"request_id":"{answers[0].headers["X-Request-ID"]}"' in proxy.logs())


def test_the_proxy_sends_lookups_to_their_own_processes_while_those_are_up(tmp_path, settings):
    with listening_post(closes=True) as web, ExitStack() as stack, ExitStack() as while_up:
        lookups = while_up.enter_context(listening_post(closes=True))
        proxy = Proxy(tmp_path, upstreams([web.server_port], lookups.server_port))
        stack.enter_context(proxy.running())
        trust = ssl.create_default_context(cafile=proxy.certificate)

        def send(path):
            with closing(HTTPSConnection("127.0.0.1", proxy.port, context=trust)) as caller:
                caller.request("POST", path, b"x")
                assert caller.getresponse().headers["Keep-Alive"] == "timeout=70"

        for path in (*settings.LOOKUP_PATHS, "/api/v1/auth/login"):
            send(path)
        assert {each.path for each in lookups.heard} == settings.LOOKUP_PATHS
        while_up.close()
        send("/api/v1/lookups")
        assert [each.path for each in web.heard] == ["/api/v1/auth/login", "/api/v1/lookups"]


def test_systemd_accepts_the_units_and_finds_them_confined(tmp_path):
    analyze, units = program("systemd-analyze"), shutil.copytree(DEPLOY / "systemd", tmp_path / "units")
    for unit in [*units.glob("*.service"), *units.glob("*.d/*")]:
        unit.write_text(unit.read_text().replace(INSTALLED, sys.executable))
    services = [*(f"shuzha@{role}.service" for role in roles.NAMES), "shuzha-backup.service"]
    done = run(
        analyze, "verify", *(units / name for name in (*services, "shuzha.target", "shuzha-backup.timer"))
    )
    # A misspelt setting is only a warning.
    assert (done.returncode, [line for line in done.stderr.splitlines() if "shuzha" in line]) == (0, [])
    for name in ("shuzha@web.service", "shuzha-backup.service"):
        succeed(analyze, "security", "--offline=true", "--threshold=25", units / name)


def test_the_scripts_pass_shellcheck():
    succeed(program("shellcheck"), *DEPLOY.glob("*.sh"), DEPLOY / "systemd/shuzha")


def test_the_installer_refuses_a_damaged_or_foreign_bundle_and_installs_nothing(tmp_path):
    shutil.copy(DEPLOY / "install.sh", tmp_path)
    (tmp_path / "PLATFORM").write_text("py3.11-vax\n")
    (tmp_path / "SHA256SUMS").write_text(succeed("sha256sum", "PLATFORM", cwd=tmp_path))
    for words in ("This bundle is for py3.11-vax", "The bundle is damaged"):
        done = run("env", f"PYTHON={sys.executable}", "sh", tmp_path / "install.sh", tmp_path / "prefix")
        assert (done.returncode, words in done.stderr, (tmp_path / "prefix").exists()) == (1, True, False)
        (tmp_path / "PLATFORM").write_text("changed")


def test_an_ipv6_caller_is_known_by_its_own_address(tmp_path):
    with listening_post(closes=True) as post:
        proxy = Proxy(tmp_path, upstreams([post.server_port], post.server_port))
        trust = ssl.create_default_context(cafile=proxy.certificate)
        with proxy.running(), closing(HTTPSConnection("::1", proxy.port, context=trust)) as caller:
            caller.request("HEAD", "/")
            assert caller.getresponse().status == 200
    assert post.heard[0].headers["X-Forwarded-For"] == "::1"
