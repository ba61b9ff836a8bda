import csv
import io
import zipfile

from gateway.audit import sealing
from gateway.audit.models import Event
from release.oversight import exporting
from tests.gateway.audit.tools import latest_checkpoint
from tests.gateway.helpers import logged, problem, wrong_fields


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
    assert api.get("/api/v1/audit/seal").json()["unsealed"] == sealing.seal() > 0
    signed = latest_checkpoint()
    assert api.get("/api/v1/audit/seal").json()["checkpoint"]["digest"] == signed.digest
    assert signed.digest[:12] in portal.get("/audit").text
    assert (
        api.get("/api/v1/audit/checkpoint").content
        == portal.get("/audit/checkpoint").content
        == signed.content
    )
    assert logged("audit.checkpoint_downloaded").count() == 2
