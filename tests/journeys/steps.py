"""Things that people do in more than one journey."""

import csv
import io
import json
import zipfile

import pyotp

from release.privacy.registry import METHODS
from tests.journeys.visitor import Visitor
from tests.world import PASSWORD


def first_login(browser, url, username, one_time_password):
    visitor = Visitor(browser, url).log_in(username, one_time_password)
    visitor.sees("Replace your one-time password")
    visitor.fill(
        {"Current password": one_time_password, "New password": PASSWORD, "Password again": PASSWORD}
    )
    visitor.press("Change password")
    visitor.sees("Your password is changed")
    enrol(visitor)
    visitor.follow("I have saved them")
    return visitor


def enrol(visitor):
    """From the page with the QR code. Returns the recovery codes."""
    visitor.sees("Scan this")
    app = pyotp.TOTP(visitor.page.inner_text("#key").replace(" ", ""))
    visitor.fill({"Code from the app": app.now(), "Password": PASSWORD})
    visitor.press("Set it up")
    visitor.sees("Each works once")
    return visitor.page.locator("#codes code").all_inner_texts()


def decide(visitor, request, button="Approve"):
    visitor.follow("Approvals")
    visitor.follow(request)
    visitor.press(button)


def upload(steward, slug, rows, schema):
    steward.follow("Catalogue")
    steward.follow("Upload a dataset")
    steward.fill({"Title": slug, "Short name": slug, "Data file": rows, "Schema file": schema})
    steward.fill({"Privacy budget ε": "10"})
    steward.press("Upload and preview")
    steward.page.get_by_label("Each row is a different person").check()
    steward.press("Confirm the import")
    steward.sees("The dataset is ready")


def release(requester, approver, slug, method):
    """Returns the package's label and rows."""
    requester.follow("Catalogue")
    requester.follow(slug)
    requester.follow("Request a release")
    requester.follow(f"Use this method {METHODS[method].title}")
    requester.fill({"Purpose": "规划研究", "Privacy cost ε": "1"})
    requester.press("See the cost and quality")
    requester.sees("Expected quality")
    requester.press("Send the request")
    decide(approver, "Approve a release", "Approve and spend ε 1")
    approver.sees("True and released, column by column")
    approver.press("Publish")
    approver.sees("Data package")
    requester.page.reload()
    package = zipfile.ZipFile(io.BytesIO(requester.download("Data package (ZIP)")))
    for_people = "data.zh.csv" if "data.zh.csv" in package.namelist() else "data.csv"
    assert requester.download("CSV") == package.read(for_people)
    rows = list(csv.DictReader(io.StringIO(package.read("data.csv").decode("utf-8-sig"))))
    return json.loads(package.read("label.json")), rows
