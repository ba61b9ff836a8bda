import csv
import io
import re
import zipfile

import pytest
from django.utils import translation
from python_calamine import CalamineWorkbook

from accounts.organizations.models import Organization
from gateway import keys
from gateway.audit import chaining, log
from gateway.audit.models import Event
from gateway.audit.wording import Wording
from release.oversight.auditing import exporting
from tests.gateway.audit.tools import latest_checkpoint
from tests.gateway.helpers import logged, problem, wrong_fields
from tests.world import run_jobs


def test_a_search_is_exported_whole_or_not_at_all(world, monkeypatch):
    monkeypatch.setattr(exporting, "CHUNK", 2)
    monkeypatch.setitem(exporting.MOST_ROWS, "csv", 4)
    names = ["=1+1", '甲,"乙"\r\n丙', "007", "@x"]
    Event.objects.bulk_create(Event(action="lookup.x", actor_name=name, detail={"名": 1}) for name in names)
    api, portal = world.api(world.auditor), world.portal(world.auditor)
    text = api.post("/api/v1/audit/export", {"action": "lookup"}).getvalue().decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    assert [row["actor_name"] for row in rows] == ["'@x", "007", names[1], "'=1+1"]
    assert rows[0]["detail"] == '{"名": 1}'
    with zipfile.ZipFile(
        io.BytesIO(portal.post("/audit/export/xlsx", {"action": "lookup"}).getvalue())
    ) as book:
        assert b"<t>=1+1</t>" in book.read("xl/sharedStrings.xml")
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")
    assert api.post("/api/v1/audit/export", {"action": "none"}).getvalue().count(b"\n") == 1
    assert problem(api.post("/api/v1/audit/export", {})) == (400, "too_many_rows")
    assert wrong_fields(api.post("/api/v1/audit/export", {"format": "pdf"})) == ["format"]
    assert "Narrow the search" in portal.post("/audit/export/csv", {}).text
    exports = [(event.detail["format"], event.detail["rows"]) for event in logged("audit.exported")]
    assert exports == [("csv", 4), ("xlsx", 4), ("csv", 0)]


def test_pages_neither_repeat_nor_skip_while_the_log_grows(world):
    api, portal = world.api(world.auditor), world.portal(world.auditor)
    made = Event.objects.bulk_create(Event(action="lookup.x", target=str(place)) for place in range(36))
    late = made.pop(-2)
    Event.objects.filter(id=late.id).delete()
    expected = [event.target for event in reversed(made)]

    def fetch(url):
        Event.objects.create(action="lookup.x", target="new")
        return api.post(url, {"action": "lookup"}).json()

    first = portal.post("/audit", {"action": "lookup"}).context["events"]
    pages = [fetch(f"/api/v1/audit/search?page_size=20&page={number}") for number in (1, 2)]
    assert [event["target"] for page in pages for event in page["results"]] == ["new", *expected]
    second = portal.post("/audit", {"action": "lookup", "older": first[-1].id}).context["events"]
    assert [event.target for event in first + second] == expected
    assert portal.post("/audit", {"action": "lookup", "newer": second[0].id}).context["events"] == first
    late.save()
    assert fetch(pages[0]["next"])["results"] == pages[1]["results"]


def test_auditors_see_the_seal_and_take_its_checkpoint(world):
    api, portal = world.api(world.auditor), world.portal(world.auditor)
    assert problem(api.get("/api/v1/audit/checkpoint")) == (409, "no_checkpoint")
    assert api.get("/api/v1/audit/seal").json()["unsealed"] == chaining.seal() > 0
    signed = latest_checkpoint()
    assert api.get("/api/v1/audit/seal").json()["checkpoint"]["digest"] == signed.digest
    assert signed.digest[:12] in portal.get("/audit").text
    assert (
        api.get("/api/v1/audit/checkpoint").content
        == portal.get("/audit/checkpoint").content
        == signed.content
    )
    assert logged("audit.checkpoint_downloaded").count() == 2


def test_the_portal_exports_in_the_readers_language(world):
    log.record(world.admin, "user.role_granted", world.auditor, role="steward")
    portal = world.portal(world.auditor)
    portal.cookies["django_language"] = "zh-hans"
    sent = portal.post(
        "/audit/export/csv", {"action": "user", "who": "admin"}, HTTP_ACCEPT_LANGUAGE="zh-hans"
    )
    with translation.override("en"):
        row = next(csv.DictReader(io.StringIO(sent.getvalue().decode("utf-8-sig"))))
    assert (row["事项"], row["详情"]) == ("授予角色", "角色：数据管理员")
    assert row["操作对象"] == f"账号 auditor {world.auditor.id}"


@pytest.mark.parametrize("worded", [False, True])
def test_a_long_entry_runs_on_in_further_cells(world, worded):
    names = [f"𠮷{number}" for number in range(9000)]
    log.record(None, "query.asked", queries=[{"where": {"city": names}}])
    log.record(None, "query.asked", dataset="short")
    asked = {"action": "query", "format": "xlsx", "worded": worded}
    book = world.api(world.auditor).post("/api/v1/audit/export", asked).getvalue()
    sheet = CalamineWorkbook.from_filelike(io.BytesIO(book)).get_sheet_by_index(0, load_merged_cells=False)
    header, short, long = sheet.to_python()
    first = header.index("Details" if worded else "detail")
    whole = long[first] + "".join(cell for name, cell in zip(header, long, strict=True) if name.endswith(")"))
    assert re.findall(r"𠮷\d+", whole) == names
    assert max(len(cell.encode("utf-16-le")) for cell in long) <= 2 * 32_767
    assert "short" in short[first]


def test_an_organization_is_found_in_what_its_systems_did(world):
    partner, platform = world.partner(), world.platform()
    own = partner.organization
    platform.organization = Organization.objects.create(name="另一单位", kind="government")
    platform.save()
    for caller in (partner, platform, platform.relaying_for(own.credit_code)):
        log.record(caller, "lookup.answered")
    api = world.api(world.auditor)
    for typed in (own.name[1:], str(own.id)):
        found = api.post("/api/v1/audit/search", {"organization": typed, "action": "lookup"}).json()[
            "results"
        ]
        assert [(event["actor_id"], event["end_department"]) for event in found] == [
            (platform.actor_id, own.credit_code),
            (partner.actor_id, ""),
        ]


def test_an_object_is_found_as_the_portal_shows_it(world):
    shown = Wording().of(log.record(None, "partner.changed", world.partner())).target
    search = {"target": shown, "action": "partner.changed"}
    assert world.api(world.auditor).post("/api/v1/audit/search", search).json()["count"] == 1


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("110105194912310021", "check digit"),
        ("11010519491231002", "17 digits"),
        ("91310115MA1K3BTP2C", "check character"),
        ("91310115MA1K3BTP2", "18 digits and letters"),
    ],
)
def test_a_mistyped_number_is_named_unless_the_log_knows_it(world, typed, cause):
    api = world.api(world.auditor)
    for address in ("search", "export"):
        refused = api.post(f"/api/v1/audit/{address}", {"subject": typed})
        assert (wrong_fields(refused), cause in refused.text) == (["subject"], True)
    log.record(None, "lookup.answered", subject=keys.subject_token(typed))
    assert api.post("/api/v1/audit/search", {"subject": typed}).json()["count"] == 1
    assert api.post("/api/v1/audit/search", {"subject": "LAB-0007"}).json()["count"] == 0


def test_an_auditor_starts_a_verification_and_the_seal_shows_its_failure(world):
    api, portal = world.api(world.auditor), world.portal(world.auditor)
    chaining.seal()
    Event.objects.filter(id=Event.objects.earliest("id").id).update(address="192.0.2.1")
    assert "A verification is running" in portal.post("/audit/verify", follow=True).text
    again = api.post("/api/v1/audit/verification")
    assert (again.status_code, again.json()) == (202, {"running": True, "latest": None})
    assert logged("audit.verification_started").count() == 1
    run_jobs()
    state = api.get("/api/v1/audit/verification").json()
    assert (state["running"], state["latest"]["problem_count"]) == (False, 1)
    assert "failed its verification" in portal.get("/audit").text
    Event.objects.filter(address="192.0.2.1").update(address="")
    api.post("/api/v1/audit/verification")
    run_jobs()
    assert "was last verified" in portal.get("/audit").text
