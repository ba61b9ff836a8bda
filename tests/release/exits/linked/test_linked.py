import io
import json
import zipfile

import polars as pl
import pytest
from django.urls import reverse
from python_calamine import CalamineWorkbook

from gateway import keys
from gateway.errors import Conflict
from release.data.datasets import erasure
from release.data.datasets.models import Dataset
from release.exits.deliveries import contents
from release.exits.deliveries.models import FrontDelivery
from release.exits.exact import actions as exact
from release.exits.exact.models import Declaration
from release.exits.publications import reviews
from release.exits.publications.models import Draw, Publication
from release.exits.series.models import Series
from release.ledger import reconciling
from release.ledger.models import Charge
from release.operations.demo.exact import declare
from release.privacy.linked import families
from release.tables import manifest
from release.tables.packages import read_package
from tests.release.data.datasets import changes
from tests.release.exits.bulletins.calls import take
from tests.release.exits.exact import lists
from tests.release.exits.linked.office import load
from tests.release.exits.publications.calls import ask, budget, download, question, refusal, show
from tests.release.privacy.linked.packages import category, hurry, key, link
from tests.world import fresh, run_jobs

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    hurry(monkeypatch)


def request(api, epsilon="5", **more):
    response = ask(api, epsilon, method="linked", **more)
    assert response.status_code == 201, response.json()
    return Publication.objects.get(id=response.json()["id"])


def test_one_charge_takes_linked_datasets_from_the_request_to_files_that_join(world, tmp_path):
    load(world, coded=True)
    steward, approver = world.api(world.steward), world.api(world.approver)
    publication = request(steward, "8")
    assert publication.options["tables"] == ["people", "grants", "papers"]
    take(approver, publication, "approve")
    (charge,) = Charge.objects.all()
    assert len(charge.version_ids) == 3
    assert [budget(steward, slug)["spent"] for slug in ("people", "papers", "institutes")] == [
        "8",
        "8",
        "0",
    ]

    report = approver.get(f"/api/v1/publications/{publication.id}/review").json()
    assert [link["table"] for link in report["links"]] == ["grants", "papers"]
    assert [each["table"] for each in report["tables"]] == ["people", "grants", "papers"]
    assert report["joins"][0]["attacks"]
    # True rows found their institutes, though snapshots hold only tokens for them.
    region = next(column for column in report["tables"][0]["columns"] if column["title"] == "地区")
    assert region["distance"] < 0.2
    assert region["bins"][-1]["label"] is not None
    assert "links" in world.portal(world.approver).get(f"/publications/{publication.id}").text
    take(approver, publication, "publish")

    package = download(steward, publication.id, "package").getvalue()
    manifest.verify(package)
    zipfile.ZipFile(io.BytesIO(package)).extractall(tmp_path)
    # Reading it checks every primary and foreign key.
    tables = {name: each.rows for name, each in read_package(tmp_path / "datapackage.json").items()}
    assert tables["people"]["所"].is_in(tables["institutes"]["所"].implode()).all()
    label = json.loads((tmp_path / "label.json").read_text())
    assert label["rows"] == sum(tables[name].height for name in ("people", "grants", "papers"))

    book = CalamineWorkbook.from_filelike(io.BytesIO(download(steward, publication.id, "xlsx").getvalue()))
    assert book.sheet_names == ["people", "grants", "papers", "institutes", "about"]
    assert book.get_sheet_by_name("papers", load_merged_cells=False).height == tables["papers"].height + 1
    address = f"/api/v1/publications/{publication.id}"
    rows = steward.get(f"{address}/rows", {"table": "grants", "field": "a"}).json()
    assert rows["count"] == (tables["grants"]["field"] == "a").sum()
    assert (
        pl.read_csv(steward.get(f"{address}/download", {"table": "people"}).getvalue()).height
        == tables["people"].height
    )
    for asked in (download(steward, publication.id), steward.get(f"{address}/rows", {"table": "nothing"})):
        assert refusal(asked) == (400, "invalid_filter")

    with pytest.raises(Conflict, match="together"):
        contents.served(FrontDelivery(publication=fresh(publication)))

    again = take(approver, request(steward, "8", options={"tables": "papers,grants"}), "approve")
    assert (again.draw_id, again.paid, Draw.objects.count()) == (fresh(publication).draw_id, False, 1)
    assert not [*reconciling.results(), *reconciling.budgets()]


def test_every_table_needs_a_grant_to_ask_and_to_read(world):
    datasets = load(world, 60, ("institutes", "people", "grants"))
    analyst, reader = world.person("analyst"), world.person("reader")
    api, approver = world.api(analyst), world.api(world.approver)
    both = {"tables": ["people", "grants"]}
    for holder in (analyst, reader):
        world.dataset_grant(holder, datasets["people"], "9")
    assert ask(api, method="linked", options=both).status_code in (403, 404)
    world.dataset_grant(analyst, datasets["grants"], "9", columns=["field"])
    assert refusal(ask(api, method="linked", options=both)) == (403, "outside_grant")

    publication = request(api, options=both | {"columns": {"grants": ["field"]}})
    take(approver, take(approver, publication, "approve"), "publish")
    assert len(Charge.objects.get().budgets.all()) == 5
    rows = api.get(f"/api/v1/publications/{publication.id}/rows", {"table": "grants"}).json()["results"]
    assert set(rows[0]) == {"grant", "person", "field"}
    assert download(world.api(reader), publication.id, "package").status_code == 404
    world.dataset_grant(reader, datasets["grants"])
    assert download(world.api(reader), publication.id, "package").status_code == 200


def test_a_public_table_that_is_closed_stops_leaving_with_the_release(world):
    datasets = load(world, 60, ("institutes", "people", "grants"))
    analyst = world.person("analyst")
    for dataset in datasets.values():
        world.dataset_grant(analyst, dataset, "9")
    api, approver = world.api(analyst), world.api(world.approver)
    publication = take(approver, take(approver, request(api), "approve"), "publish")
    assert "institutes" in [
        part["name"] for part in show(api, publication.id)["label"]["error_bounds"]["parts"]
    ]
    exact.revoke(actor=world.approver, declaration=Declaration.objects.get(), reason="公示期已满")
    assert refusal(download(api, publication.id, "package")) == (403, "outside_grant")

    # To declare its next version does not reopen the rows that were closed.
    institutes = datasets["institutes"]
    changes.send(world, institutes, "所,地区\n" + "".join(f"所{each},南\n" for each in range(60)), "replace")
    declare(fresh(institutes), ["所", "地区"], [world.approver, world.staff("third", "approver")])
    assert fresh(institutes).current.number == 2
    assert refusal(download(api, publication.id, "package")) == (403, "outside_grant")


def test_what_is_no_tree_of_tables_is_refused(world):
    load(world, 20)
    for dataset, options in [
        ("people", {"tables": ["papers"]}),
        ("grants", {"tables": ["people"]}),
        ("people", {"tables": 3}),
        ("people", {"columns": {"grants": ["person"]}}),
        ("people", {"where": "age>30"}),
    ]:
        response = ask(world.api(world.steward), method="linked", dataset=dataset, options=options)
        assert refusal(response) == (400, "invalid_options"), options


def test_a_standing_release_has_an_edition_and_is_no_bulletin(world):
    load(world, 40, ("institutes", "people", "grants"))
    steward, portal = world.api(world.steward), world.portal(world.steward)
    asked = steward.post("/api/v1/series", question(method="linked", pace="weekly"))
    assert asked.status_code == 201, asked.json()
    world.approve(series := Series.objects.get(), world.approver)
    run_jobs()
    world.approve(edition := series.editions.get(), world.approver)
    assert steward.get(f"/api/v1/series/{series.id}/latest", {"format": "xlsx"}).status_code == 200
    assert portal.get(reverse("series", args=[series.id])).status_code == 200
    assert portal.get(reverse("regress", args=["people"]), {"publication": edition.id}).status_code == 200
    listed = [str(edition.id) in portal.get(reverse(page)).text for page in ("publications", "bulletins")]
    assert listed == [True, False]


def test_a_steward_needs_a_right_to_anothers_public_table(world):
    datasets = load(world, 30, ("institutes", "people"))
    Dataset.objects.filter(slug="institutes").update(steward=world.staff("keeper", "steward"))
    steward, approver = world.api(world.steward), world.api(world.approver)
    publication = take(approver, take(approver, request(steward), "approve"), "publish")
    assert download(steward, publication.id, "package").status_code == 200
    exact.revoke(actor=world.approver, declaration=Declaration.objects.get(), reason="公示期已满")
    assert refusal(download(steward, publication.id, "package")) == (403, "outside_grant")
    assert download(approver, publication.id, "package").status_code == 200
    shown = reviews.samples(actor=world.steward, publication=fresh(publication), draw=Draw.objects.get())
    assert [title for title, _ in shown] == [datasets["people"].title]
    assert world.portal(world.steward).get(f"/publications/{publication.id}").status_code == 200


@pytest.mark.parametrize("has_left", [True, False])
def test_a_deletion_from_a_public_table_takes_back_the_releases_that_ship_it(world, has_left):
    numbers = [row[0] for row in lists.PEOPLE[:3]]
    fields = [key("no"), key("身份证号"), category("field", "ab")]
    rows = pl.DataFrame({"no": ["E0", "E1", "E2"], "身份证号": numbers, "field": ["a", "b", "a"]})
    schema = {"fields": fields, "primaryKey": ["no"], "privacy": {"unit": "身份证号"}}
    experts = world.dataset("experts", rows=rows.write_csv(), schema=schema)
    declare(experts, ["no", "field"], [world.approver, world.staff("second", "approver")])
    schema = {"fields": [key("no"), category("x", "ab")], "foreignKeys": [link(["no"], "experts")]}
    world.dataset("people", rows="no,x\nE1,a\nE2,b\n", schema=schema, epsilon="10")
    steward, approver = world.api(world.steward), world.api(world.approver)

    def shipped(publication):
        page = steward.get(f"/api/v1/publications/{publication.id}/rows", {"table": "experts"})
        return sorted(row["no"] for row in page.json()["results"])

    first = take(approver, request(steward, "2"), "approve")
    if has_left:
        assert shipped(take(approver, first, "publish")) == ["E0", "E1", "E2"]
    erasure.erase({keys.subject_token(numbers[0])})
    assert refusal(download(steward, first.id, "package")) == (409, "not_published")
    assert (fresh(first).state, bool(fresh(first).draw.rows)) == ("withdrawn", has_left)

    again = take(approver, take(approver, request(steward, "2"), "approve"), "publish")
    assert (again.paid, shipped(again)) == (True, ["E1", "E2"])
    assert not [*reconciling.results(), *reconciling.budgets()]


def test_one_persons_very_many_rows_cannot_slow_the_draw_or_its_evidence(world, monkeypatch):
    people = {"fields": [key("person"), category("x", "ab")], "primaryKey": ["person"]}
    world.dataset(rows="person,x\n" + "".join(f"P{each},a\n" for each in range(40)), schema=people)
    visits = {
        "fields": [key("person"), category("y", "ab")],
        "foreignKeys": [link(["person"], "people")],
        "privacy": {"maxRows": 2, "approximateRows": 10},
    }
    world.dataset("visits", rows="person,y\nP1,b\n" + "P0,a\n" * 2100, schema=visits)
    heights, gather = [], families.gather

    def watched(nodes, tables):
        heights.append(tables["visits"].height)
        return gather(nodes, tables)

    monkeypatch.setattr(families, "gather", watched)
    approver = world.api(world.approver)
    publication = take(approver, request(world.api(world.steward)), "approve")
    report = approver.get(f"/api/v1/publications/{publication.id}/review").json()
    assert heights[0] == 3
    assert max(heights) < 2000
    assert any("2,098" in sentence for sentence in report["sentences"])
