import re
import shutil
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.journeys.steps import decide, first_login
from tests.processes.installation import installation

# The headless shell takes far less processor time than the whole browser.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


# Not for the whole session: Playwright keeps an event loop running, in which Django refuses to query.
@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip("needs Chromium on the PATH")
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def office(browser, tmp_path_factory):
    """A new installation, staffed by following the checklist."""
    with installation(tmp_path_factory.mktemp("office")) as shuzha:
        shuzha.env["DJANGO_SETTINGS_MODULE"] = "tests.journeys.settings"
        passwords = dict(re.findall(r"^  (\w+) +(\S+)$", shuzha.run("init").stdout, re.MULTILINE))
        with shuzha.serving("serve") as url:
            staff = {name: first_login(browser, url, name, password) for name, password in passwords.items()}
            admin = staff["admin"]
            for username, role in (
                ("steward", "Data steward"),
                ("approver", "Approver"),
                ("second", "Approver"),
            ):
                admin.follow("Accounts" if username == "second" else "Home")
                admin.follow(
                    "Add a member of staff" if username == "second" else "Add a data steward and an approver"
                )
                admin.fill({"Username": username, "Full name": f"示例{username}", "Role": role})
                admin.press("Create the account")
                password = admin.page.inner_text("#password")
                decide(staff["security"], "Grant a staff role")
                staff[username] = first_login(browser, url, username, password)
            yield SimpleNamespace(url=url, browser=browser, **staff)
