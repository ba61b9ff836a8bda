import json
import re
import socket
import stat

import pytest

from gateway.crypto.keyring import KeyRing
from tests.processes.installation import installation
from tests.world import ROWS, SCHEMA

pytestmark = pytest.mark.slow


def check_refused(done, words):
    assert done.returncode == 1
    assert words in done.stderr
    assert "Traceback" not in done.stderr


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    with installation(tmp_path_factory.mktemp("real")) as site:
        site.first_init = site.run("init")
        yield site


def test_init_shows_passwords_once_and_is_safe_to_repeat(real):
    logins = dict(re.findall(r"^  (\w+) +(\S{20})$", real.first_init.stdout, re.MULTILINE))
    assert list(logins) == ["admin", "security", "auditor"], real.first_init.stderr
    key_file = real.home / "keys.json"
    assert [stat.S_IMODE(path.stat().st_mode) for path in (real.home, key_file)] == [0o700, 0o600]
    keys, again = key_file.read_bytes(), real.run("init")
    assert (again.returncode, again.stdout) == (0, "Already set up. The database is up to date.\n")
    assert key_file.read_bytes() == keys


def test_serve_before_init_says_what_to_run(tmp_path):
    with installation(tmp_path) as site:
        check_refused(site.run("serve", "--port", 0), "shuzha init")
        assert not site.home.exists()


@pytest.mark.parametrize(
    ("keys", "command", "words"),
    [
        ("other", "serve", "other keys"),
        ("lost", "init", "other keys"),
        ("damaged", "serve", "cannot be read"),
    ],
)
def test_wrong_keys_are_refused_and_no_new_ones_made(real, keys, command, words):
    key_file = real.home / "keys.json"
    kept = key_file.rename(real.home / "kept.json")
    try:
        if keys == "other":
            KeyRing.generate().save_new(key_file)
        elif keys == "damaged":
            key_file.write_text(kept.read_text()[:100])
        check_refused(real.run(command, *(["--port", 0] if command == "serve" else [])), words)
        assert key_file.exists() == (keys != "lost")
    finally:
        kept.replace(key_file)


def test_the_demo_refuses_a_real_installation(real):
    check_refused(real.run("demo", "--port", 0), "not a demo")


@pytest.mark.parametrize(("command", "words"), [("demo", "not a demo"), ("serve", "DATABASE_URL")])
def test_a_real_home_with_an_empty_database_is_refused(real, tmp_path, monkeypatch, command, words):
    monkeypatch.setitem(real.env, "DATABASE_URL", f"sqlite:///{tmp_path}/empty.sqlite3")
    check_refused(real.run(command, "--port", 0), words)


def test_a_port_in_use_is_named(real):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        check_refused(real.run("serve", "--port", port), f"Port {port} is in use")


def test_preview_and_trial_need_no_home(tmp_path):
    rows, schema, out = tmp_path / "rows.csv", tmp_path / "schema.json", tmp_path / "out.csv"
    rows.write_text(ROWS)
    schema.write_text(json.dumps(SCHEMA))
    with installation(tmp_path) as site:
        assert len(json.loads(site.run("preview", rows).stdout)["rows"]) == 300
        site.run("trial", rows, "--schema", schema, "--method", "laplace", "--epsilon", 1, "--out", out)
        assert out.read_text("utf-8-sig").startswith("age,field")
        assert not site.home.exists()
