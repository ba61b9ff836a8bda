"""Logging in and binding in Chromium, through providers that others wrote."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.accounts.identity_providers.province import CITIZEN, FIRM, SECRET, set_up
from tests.gateway.helpers import ID_NUMBER, NAME
from tests.journeys.steps import decide
from tests.journeys.test_organizations import CheckedVisitor, _queries_beside_playwright  # noqa: F401
from tests.world import PASSWORD, fresh

TITLE = "省统一身份认证"


class Traveller(CheckedVisitor):
    def __init__(self, browser, url):
        super().__init__(browser, url)
        # The providers' pages name styles and scripts on public networks.
        self.page.route(re.compile(r"^(?!http://(localhost|127\.0\.0\.1):)"), lambda route: route.abort())

    def log_in_there(self, username):
        self.page.wait_for_url("http://localhost:*/**")
        self.page.locator("input[name=username]").fill(username)
        self.page.locator("input[name=password]").fill("test")

    def return_by(self, button):
        """What the provider's pages load or lack is no fault of the gateway's."""
        self.page.get_by_role("button", name=button, exact=True).click()
        self.page.wait_for_url("http://127.0.0.1:*/**")
        assert not [fault for fault in self.faults if "Content Security Policy" in fault]
        self.faults.clear()

    def authorize(self, username, button="Authorize"):
        self.log_in_there(username)
        self.page.get_by_role("button", name="Login").click()
        self.return_by(button)


@pytest.fixture
def url(live_server, settings):
    settings.PUBLIC_URL = live_server.url.replace("localhost", "127.0.0.1")
    return settings.PUBLIC_URL


@pytest.fixture(scope="module")
def site(live_server, tmp_path_factory):
    """On `localhost`, which to a browser is another site than the gateway's 127.0.0.1."""
    told = {
        "database": str(tmp_path_factory.mktemp("provider") / "site.sqlite3"),
        "callback": f"http://127.0.0.1:{live_server.thread.port}/identity/callback/province",
        "secret": SECRET,
        "accounts": {"citizen": CITIZEN, "firm": FIRM},
    }
    command = [sys.executable, Path(__file__).with_name("provider_site.py"), json.dumps(told)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield f"http://localhost:{int(process.stdout.readline())}"
        finally:
            process.terminate()


def test_openid_connect_is_set_up_and_the_owner_of_a_number_takes_it_back(url, world, browser, site):
    admin, security = (Traveller(browser, url).log_in(name, PASSWORD) for name in ("admin", "security"))
    admin.follow("Identity providers")
    admin.follow("Add by OpenID Connect")
    admin.sees("It takes effect once")
    admin.fill({"Name on the login page": TITLE, "Short name": "province", "Issuer": f"{site}/o"})
    admin.fill({"Client ID": "shuzha", "Client secret": SECRET})
    admin.fill({"Field of the full name": "name", "Field of the ID number": "idcard"})
    admin.press("Send for confirmation")
    admin.sees(f"{url}/identity/callback/province")
    decide(security, "Confirm an identity provider")
    security.follow("Identity providers")
    security.sees("Enabled")

    impostor, owner = world.person("impostor", id_number=ID_NUMBER), Traveller(browser, url)
    owner.page.goto("/")
    owner.follow(f"Log in through {TITLE}")
    owner.authorize("citizen", "Cancel")
    owner.sees("The login was cancelled")
    owner.follow(f"Log in through {TITLE}")
    owner.return_by("Authorize")
    owner.sees("im*** is already verified with your ID number")
    owner.page.get_by_label("The other account is not mine").check()
    owner.press("Create the account")
    owner.sees("Your identity")
    assert not fresh(impostor).is_verified
    owner.press("Log out")
    owner.follow(f"Log in through {TITLE}")
    owner.return_by("Authorize")
    owner.sees(NAME)


def test_a_legal_person_logs_in_by_plain_oauth(url, world, browser, site):
    paths = {"login_url": "authorize", "token_url": "token", "profile_url": "userinfo"}
    addresses = {name: f"{site}/o/{path}/" for name, path in paths.items()}
    set_up(world, "oauth2", f"{site}/o", scope="openid profile", **addresses)
    visitor = Traveller(browser, url)
    visitor.page.goto("/organizations")
    visitor.follow(f"Log in through {TITLE}")
    visitor.authorize("firm")
    visitor.sees("You will administer this organization")
    visitor.press("Create the account")
    visitor.sees("Legal representative")


def test_an_account_is_bound_and_verified_by_cas(url, world, browser, site):
    set_up(world, "cas", f"{site}/cas")
    user = world.person(id_number=ID_NUMBER, verified=False)
    visitor = Traveller(browser, url).log_in(user.username, PASSWORD)
    visitor.page.goto("/account")
    visitor.follow(f"Bind to {TITLE}")
    visitor.log_in_there("test")
    visitor.return_by("Login")
    visitor.sees(NAME)
    visitor.fill({"Password": PASSWORD})
    visitor.press("Bind")
    visitor.sees("Your account is bound and verified")
    assert fresh(user).is_verified
    visitor.press("Log out")
    # The provider remembers its own login.
    visitor.follow(f"Log in through {TITLE}")
    visitor.sees("Your identity")
