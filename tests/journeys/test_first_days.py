"""From `shuzha init` to a partner's lookup and a downloaded release, in Chromium with a real worker."""

import hashlib
import json
import re

import pytest
import requests
from axe_playwright_python.sync_playwright import Axe
from django.utils import timezone

from release.operations.demo.records import Generator, credit_code, resident_id
from release.tables.writing import to_xlsx
from tests.journeys.steps import decide, enrol, release, upload
from tests.journeys.visitor import Visitor
from tests.world import PASSWORD, ROWS, SCHEMA

HOLDER, STRANGER = resident_id(1, 1975), resident_id(2, 1975)

USE = {"Scenario of use": "年度工作", "Scope of use": "本处室"}


def test_a_partner_gets_a_lookup_and_an_auditor_can_prove_it(office, tmp_path):
    steward, admin, auditor = office.steward, office.admin, office.auditor
    registry = tmp_path / "特派员.csv"
    heading = "示例名单\n序号,姓名,身份证号码,选派日期\n"
    steward.follow("Registries")
    steward.follow("Import a spreadsheet")
    registry.write_text(f"{heading}1,示例甲,5.29900E+17,2024年3月1日\n", encoding="gb18030")
    steward.fill({"Data file": registry})
    steward.press("Upload and preview")
    steward.sees("Row 3: The identifier was saved as a number")
    steward.follow("Upload a corrected file")
    registry.write_text(f"{heading}1,示例甲,{HOLDER},2024年3月1日\n", encoding="gb18030")
    steward.fill({"Data file": registry})
    steward.press("Upload and preview")
    steward.press("Apply these changes")
    steward.sees("Applied")
    steward.follow("‹ Science and technology commissioner")
    steward.fill({"ID number or credit code": HOLDER})
    steward.press("Search")
    steward.follow("Correct")
    steward.fill({"Last day": "2099-12-31"})
    steward.press("Save")
    steward.sees("The registry is corrected")

    admin.follow("Partners")
    admin.follow("Add a partner system")
    organization = {"Organization's full name": "示例局", "Unified social credit code": credit_code(1, "11")}
    admin.fill(organization | {"Name of the system": "示例平台"})
    admin.press("Add the system")
    client = admin.page.inner_text("#client-id"), admin.page.inner_text("#client-secret")
    admin.follow("Apply for lookups")
    admin.fill({"Purpose": "补贴核验", "Legal basis": "法定职责"} | USE)
    admin.field("The head of the applying organization has agreed").check()
    admin.press("Send the application")
    decide(office.approver, "Grant access")
    office.approver.sees("In force")
    admin.follow("Home")
    assert admin.page.get_by_text("Setting up").count() == 0

    token = requests.post(
        f"{office.url}/api/v1/oauth/token", {"grant_type": "client_credentials"}, auth=client
    )
    answers = [
        requests.post(
            f"{office.url}/api/v1/lookups",
            json={
                "credential": "sci-tech-commissioner",
                "subject": {"type": "resident_id", "id": subject},
                "purpose": "补贴核验",
            },
            headers={"Authorization": f"Bearer {token.json()['access_token']}"},
        ).json()
        for subject in (HOLDER, STRANGER)
    ]
    assert [answer["holds"] for answer in answers] == [True, False]

    auditor.follow("Audit log")
    auditor.fill({"What": "Lookups", "About (ID number or credit code)": HOLDER})
    auditor.press("Search")
    auditor.sees("Holds it: Yes")
    assert auditor.page.locator("tbody tr").count() == 1
    assert HOLDER not in auditor.page.url
    auditor.follow("Check a receipt")
    auditor.fill({"Receipt": answers[0]["receipt"]})
    auditor.press("Check")
    auditor.sees("The receipt is genuine")
    auditor.look()


def test_a_member_of_the_public_registers_applies_and_downloads(office, tmp_path):
    (tmp_path / "rows.csv").write_text(ROWS, encoding="utf-8")
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    upload(office.steward, "experts", tmp_path / "rows.csv", tmp_path / "schema.json")

    person = Visitor(office.browser, office.url)
    person.page.goto("/")
    person.follow("Register an organization")
    person.fill({"Organization's full name": "示例公司", "Unified social credit code": credit_code(2)})
    passwords = {"Password": PASSWORD, "Password again": PASSWORD}
    person.fill({"Username": "jia", "Full name": "示例甲", "ID number": HOLDER[:-2] + "00"} | passwords)
    person.press("Register")
    person.sees("check digit does not match")
    person.fill({"ID number": HOLDER} | passwords)
    person.press("Register")
    person.follow("Catalogue")
    person.sees("The catalogue opens once staff have verified your account")
    decide(office.admin, "Verify a person")
    decide(office.admin, "Verify an organization")
    decide(office.security, "Confirm a person's verification")
    decide(office.security, "Confirm who acts for an organization")
    office.admin.follow("Accounts")
    office.admin.follow("jia")
    office.admin.look()

    person.follow("Home")
    person.sees("Your credentials")
    person.follow("Catalogue")
    person.follow("experts")
    person.follow("Apply for this dataset")
    person.fill({"Purpose": "规划研究", "Legal basis": "委托研究"} | USE)
    person.press("Send the application")
    decide(office.approver, "Grant access")

    label, rows = release(person, office.approver, "experts", "laplace")
    assert (label["epsilon"], label["method"], label["rows"]) == ("1", "laplace", len(rows))
    assert person.page.get_by_text("True data", exact=True).count() == 0
    person.follow("Catalogue")
    person.sees("86.9% of the budget is left")

    office.steward.follow("Catalogue")
    office.steward.follow("experts")
    office.steward.follow("Ask a question")
    office.steward.fill({"For each": "field", "Or the accuracy that you want": "5"})
    office.steward.press("See the cost and accuracy")
    office.steward.press("Get the answer")
    office.steward.sees("95% interval")
    assert "农业" in office.steward.download("CSV").decode()
    office.steward.follow("‹ experts")
    office.steward.follow("Who spent what")
    office.steward.sees("it runs out on")
    office.steward.look()


def test_a_steward_with_only_a_spreadsheet_reaches_a_standing_release_and_an_extract(office, tmp_path):
    steward, approver = office.steward, office.approver
    experts = Generator(timezone.localdate()).experts(8000).rows
    (tmp_path / "专家.xlsx").write_bytes(to_xlsx(experts["身份证号", "姓名", "市州", "性别", "年龄", "领域"]))
    steward.follow("Catalogue")
    steward.follow("Upload a dataset")
    listing = {"Title": "专家库", "Short name": "bare", "Rough number of rows": "8000"}
    steward.fill(listing | {"Data file": tmp_path / "专家.xlsx"})
    steward.press("Upload and preview")
    steward.reach(steward.page.get_by_role("group", name="领域").get_by_label("Outsiders may know")).uncheck()
    steward.press("Continue")
    age, field = (steward.page.get_by_role("group", name=name) for name in ("年龄", "领域"))
    steward.reach(age.get_by_label("Lowest")).fill("18")
    age.get_by_label("Highest").fill("90")
    field.get_by_label("Take from the rows").check()
    steward.press("Spend and find")
    steward.sees("Found privately")
    steward.press("Finish and preview")
    steward.press("Confirm the import")

    steward.follow("Request a release")
    steward.sees("Our advice")
    steward.follow("Use this method Synthetic rows from a Bayesian network")
    steward.fill(
        {"Purpose": "月报", "Privacy cost ε": "1", "Repeat for each new version": "At most once a week"}
    )
    steward.press("See the cost and quality")
    steward.press("Send the request")
    decide(approver, "Approve a standing publication", "Approve every edition")
    approver.follow("专家库")
    approver.sees("The network that the rows were drawn from")
    approver.press("Publish")
    steward.page.reload()
    steward.follow("Open")
    steward.follow("Filter the rows")
    steward.fill({"性别": "女", "年龄, at least": "50"})
    steward.press("Show")
    assert set(steward.page.locator("tbody td:nth-child(2)").all_inner_texts()) == {"女"}

    steward.follow("Catalogue")
    steward.follow("专家库")
    steward.follow("Request a release")
    steward.follow("Use this method Masked extract")
    steward.page.get_by_text("Only some of the rows").click()
    steward.fill({"Purpose": "遴选专家", "市州 (optional)": "遵义市"})
    steward.press("See the cost and quality")
    steward.press("Send the request")
    decide(approver, "Approve real rows (first of two)")
    decide(office.second, "Approve real rows (second of two)")
    office.second.sees("de-identified but not anonymous")
    office.second.press("Publish")
    office.second.sees("Withdraw")
    steward.page.reload()
    extract = steward.download("CSV").decode()
    assert "示*" in extract
    assert not any(number in extract for number in experts["身份证号"])


@pytest.mark.parametrize(
    ("table", "size", "method"), [("letters", 20_000, "pca"), ("adult", 48_842, "laplace")]
)
def test_public_tables_are_released(office, shared, table, size, method):
    rows_file, schema = (shared / f"data/tables/{table}{ending}" for ending in (".csv", ".schema.json"))
    upload(office.steward, table, rows_file, schema)
    label, rows = release(office.steward, office.approver, table, method)
    assert label["method"] == method
    assert list(rows[0]) == [field["name"] for field in json.loads(schema.read_bytes())["fields"]]
    assert len(rows) == pytest.approx(size, rel=0.05)


def test_an_imported_person_logs_in_enrols_and_ends_another_session(office, tmp_path):
    export, admin = tmp_path / "users.csv", office.admin
    export.write_text(f"username,password\nmover,{hashlib.md5(PASSWORD.encode()).hexdigest()}\n")
    admin.follow("Accounts")
    admin.follow("Import accounts")
    admin.fill({"Data file": export, "How the old system made its digests": "MD5(password)"})
    admin.press("Import accounts")
    admin.sees(re.compile("^Imported$"))

    desk = Visitor(office.browser, office.url).log_in("mover", PASSWORD)
    desk.follow("Your account")
    desk.follow("Set up a second factor")
    recovery_codes = enrol(desk)
    phone = Visitor(office.browser, office.url).log_in("mover", PASSWORD)
    phone.fill({"Verification code": recovery_codes[0]})
    phone.press("Log in")
    phone.follow("Your account")
    phone.press("End this login")
    phone.sees("Done.")
    found = Axe().run(phone.page).response["violations"]
    assert [fault["id"] for fault in found if fault["impact"] in ("serious", "critical")] == []
    desk.page.goto("/")
    desk.sees("Forgot your password?")


def test_the_api_browser_works_with_nothing_from_outside(office):
    visitor = Visitor(office.browser, office.url)
    visitor.page.goto("/")
    visitor.follow("API for partner systems")
    visitor.page.get_by_text("approvals", exact=True).click()
    visitor.sees("/api/v1/approvals")
    visitor.press("中文")
    visitor.page.goto("/")
    visitor.sees("用户名")
