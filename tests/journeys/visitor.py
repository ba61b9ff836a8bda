"""One person at a browser, who finds things by what the page calls them."""

import os
import re
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect

PHONE = {"width": 375, "height": 740}
DESK = {"width": 1280, "height": 800}
_shots = count(1)
_measured = set()


class Visitor:
    """Types key by key, and leaves the browser's own validation on."""

    def __init__(self, browser, url, locale="en"):
        self.page = browser.new_context(base_url=url, locale=locale, viewport=DESK).new_page()
        self.page.set_default_timeout(60_000)
        self.faults = []
        # Fields filled, and buttons, links and folds clicked.
        self.inputs = 0
        # What destructive buttons have asked, and the answer that they get.
        self.asked, self.agrees = [], True
        self.page.on("dialog", self._answer)
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", lambda line: line.type == "error" and self.faults.append(line.text))
        self.page.on(
            "request", lambda sent: sent.url.startswith((url, "data:")) or self.faults.append(sent.url)
        )

    def _answer(self, dialog):
        self.asked.append(dialog.message)
        dialog.accept() if self.agrees else dialog.dismiss()

    def log_in(self, username, password):
        self.page.goto("/")
        self.page.locator("main [name=username]").press_sequentially(username)
        self.page.locator("main [name=password]").press_sequentially(password)
        self.enter()
        return self

    def field(self, label):
        return self.page.get_by_label(
            re.compile(rf"^\s*{re.escape(label)}(\s*[(（](optional|选填|可选)[)）])?\s*$")
        )

    def reach(self, control):
        """Opens the folds and the menu's group that hide it, as its user must."""
        control.wait_for(state="attached")
        closed = control.locator("xpath=ancestor::details[not(@open)]/summary")
        while closed.count():
            closed.first.click()
            self.inputs += 1
        self.inputs += 1
        return control

    def fill(self, values):
        for label, value in values.items():
            field = self.reach(self.field(label))
            if isinstance(value, Path):
                field.set_input_files(value)
            elif isinstance(value, bool):
                field.set_checked(value)
            elif (kind := field.evaluate("field => field.type")).startswith("select"):
                field.select_option(label=value)
            elif kind == "date":  # The order of its parts depends on the browser's build.
                field.fill(value)
            else:
                field.clear()
                field.press_sequentially(value)

    def enter(self):
        """Presses Enter in the field last typed in, which must send its form."""
        self.look()
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")

    def press(self, name, *, times=1):
        button = self.page.get_by_role("button", name=name, exact=True)
        button.wait_for()
        self.look()
        self.reach(button).click(click_count=times)

    def follow(self, name):
        folded = self.page.locator("details").get_by_role("link", name=name, exact=True, include_hidden=True)
        link = self.page.get_by_role("link", name=name, exact=True).or_(folded).first
        link.wait_for(state="attached")
        self.look()
        self.reach(link).click()

    def sees(self, text):
        expect(self.page.get_by_role("main").get_by_text(text).first).to_be_visible()

    def download(self, name):
        with self.page.expect_download() as started:
            self.follow(name)
        return Path(started.value.path()).read_bytes()

    def look(self):
        """Every page that is left is checked: no script or policy error and, once, no sideways scroll.

        With SCREENSHOTS set to a folder, it is also saved there in both widths.
        """
        self.page.wait_for_load_state()
        number, page = next(_shots), (urlsplit(self.page.url).path, self.page.title())
        is_new = page not in _measured or "SCREENSHOTS" in os.environ
        _measured.add(page)
        for name, size in (("phone", PHONE), ("desk", DESK)) if is_new else ():
            self.page.set_viewport_size(size)
            assert self.page.evaluate("document.documentElement.scrollWidth") <= size["width"], self.page.url
            if folder := os.environ.get("SCREENSHOTS"):
                self.page.screenshot(path=f"{folder}/{os.getpid()}-{number:03}-{name}.png", full_page=True)
        assert self.faults == [], self.page.url
