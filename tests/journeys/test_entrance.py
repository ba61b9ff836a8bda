"""The manual's example system, entered in a real browser, which alone enforces the content policy."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe

from accounts.approvals.models import Approval
from release.operations.demo import sso
from tests.journeys.visitor import Visitor
from tests.world import PASSWORD

EXAMPLE = Path(__file__).parents[2] / "docs/examples/system.py"


@pytest.fixture(scope="module", autouse=True)
def queries_beside_playwright():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield


@pytest.fixture
def example(live_server, world, settings, monkeypatch):
    settings.PUBLIC_URL = live_server.url
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    monkeypatch.setattr(sso, "EXAMPLE", f"http://127.0.0.1:{port}")
    partner, person = world.partner(), world.person()
    world.organization(person)
    sso.add_business_system(admin=world.admin, security=world.security, partner=partner, applicant=person)
    environment = {
        name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")
    } | {
        "PORT": str(port),
        "API": f"{live_server.url}/api/v1",
        "CLIENT_ID": partner.client_id,
        "CLIENT_SECRET": world.secrets[partner.name],
    }
    with subprocess.Popen([sys.executable, EXAMPLE], env=environment, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline().startswith(b"Listening")
            yield sso.EXAMPLE
        finally:
            process.terminate()


def test_entering_a_business_system(browser, live_server, example):
    visitor = Visitor(browser, live_server.url)
    page = visitor.page

    def told():
        page.wait_for_url(f"{example}/callback?*")
        return json.loads(page.inner_text("body"))

    def serious_findings():
        found = Axe().run(page).response["violations"]
        return [each["id"] for each in found if each["impact"] in ("serious", "critical")]

    visitor.log_in("person", PASSWORD).follow("Business systems")
    visitor.sees("示例平台")
    assert serious_findings() == []
    page.get_by_role("link", name="Enter the system").click()
    visitor.fill({"Enter on behalf of": "示例公司"})
    assert serious_findings() == []
    page.get_by_role("button", name="Allow and sign in").click()
    assert (
        told()["organization"]["name"] == Approval.objects.get(kind_name="business_request").organization.name
    )

    page.goto(example)
    assert page.locator("option:checked").inner_text() == "示例公司"
    visitor.fill({"Enter on behalf of": "Myself"})
    page.get_by_role("button", name="Allow and sign in").click()
    assert told()["organization"] is None

    # With nothing left to ask, the way back now follows straight from the login form.
    page.context.clear_cookies()
    page.goto(example)
    visitor.fill({"Username": "person", "Password": PASSWORD})
    page.get_by_role("button", name="Log in").click()
    assert told()["preferred_username"] == "person"
    assert [fault for fault in visitor.faults if not fault.startswith(example)] == []
