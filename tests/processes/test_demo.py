import json
import socket
import stat

import pytest
import requests

from tests.deployment import package
from tests.processes.installation import eventually, installation
from tests.processes.watching import all_gone, call, descendants

pytestmark = pytest.mark.slow
USERS = {"admin", "security", "auditor", "steward", "approver", "person", "org_admin"}


def look_up_samples(url, demo):
    """Returns the partner's token."""
    _, tokens = call(url, "oauth/token", {"grant_type": "client_credentials", **demo["partner"]})
    assert {sample["credential"] for sample in demo["lookups"]} == {
        "sci-tech-commissioner",
        "high-tech-enterprise",
    }
    for sample in demo["lookups"]:
        assert call(url, "lookups", sample, tokens["access_token"])[1]["holds"] is True
    return tokens["access_token"]


def look_up_in_chunks(url, token, *chunks):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    return requests.post(f"{url}/api/v1/lookups", iter(chunks), headers=headers)


def published_file(url, token):
    publications = call(url, "publications", token=token)[1]["results"]
    (published,) = (
        each for each in publications if (each["state"], each["method"]) == ("published", "bayes")
    )
    status, content = call(url, f"publications/{published['id']}/download?format=csv", token=token)
    assert status == 200
    return content


def test_the_demo_from_an_installed_wheel_through_a_restart(tmp_path):
    with installation(tmp_path) as site:
        site.use(package.install(package.wheel(package.sources(tmp_path)), tmp_path / "installed"))
        site.env["SHUZHA_HOME"] = str(tmp_path / "overruled")
        command, announced = ("demo", "--home", site.home), site.home / "demo.json"
        with site.serving(*command) as url:
            demo = json.loads(announced.read_bytes())
            assert (demo["url"], set(demo["users"])) == (url, USERS)
            # Links lead to the port that was chosen.
            metadata = requests.get(f"{url}/.well-known/oauth-authorization-server", timeout=60).json()
            assert metadata["issuer"] == url
            assert stat.S_IMODE(announced.stat().st_mode) == 0o600
            logins = [call(url, "auth/login", login)[0] for login in demo["users"].values()]
            assert logins == [200] * len(USERS)
            assert all(login["password"] in site.log.read_text() for login in demo["users"].values())
            token, question = look_up_samples(url, demo), json.dumps(demo["lookups"][0]).encode()
            assert look_up_in_chunks(url, token, question[:9], question[9:]).json()["holds"] is True
            assert look_up_in_chunks(url, token, question, b" " * 2**20).status_code == 411
            released = published_file(url, token)
            assert released.count(b"\n") > 10_000
            listed = call(url, "publications", token=token)[1]["results"]
            out = [each["method"] for each in listed if each["state"] == "published"]
            assert out == ["bayes", "official", "bulletin"]

            site.env["SHUZHA_HOME"] = str(site.home)
            assert "already running" in site.run("demo", "--port", 0).stderr
            assert announced.exists()
            started = descendants(site.server.pid)
            assert len(started) >= 3
        assert site.server.returncode == 0
        eventually(lambda: all_gone(started))
        assert "Traceback" not in site.log.read_text()
        assert not (tmp_path / "overruled").exists()

        assert "holds the demo" in site.run("serve", "--port", 0).stderr
        with socket.create_server(("127.0.0.1", 0)) as taken:
            assert "is in use" in site.run("demo", "--port", taken.getsockname()[1]).stderr
        assert not announced.exists()

        with site.serving(*command) as url:
            assert json.loads(announced.read_bytes()) == demo | {"url": url}
            assert published_file(url, look_up_samples(url, demo)) == released
