"""Every method, through the portal and the API, with filters, advice and the evidence at review."""

import csv
import io
import re

import pytest
from django.utils import timezone

from gateway.audit.models import Event
from gateway.jobs import actions as jobs
from gateway.jobs.models import Job
from release.exits.publications import drawing
from release.exits.publications.models import Publication
from release.privacy.registry import METHODS
from tests.release.exits.publications.calls import ask, budget, download, refusal, show, step
from tests.world import fresh, run_jobs

FIELDS = ["农业", "信息", "医药"]
SCHEMA = {
    "fields": [
        {"name": "id", "type": "string", "role": "identifier"},
        {
            "name": "year",
            "type": "integer",
            "constraints": {"required": True, "minimum": 2020, "maximum": 2025},
        },
        {"name": "grant", "type": "number", "constraints": {"minimum": 0, "maximum": 100}},
        {"name": "began", "type": "date", "constraints": {"minimum": "2020-01-01", "maximum": "2025-12-31"}},
        {
            "name": "field",
            "type": "string",
            "constraints": {"required": True, "enum": ["农业", "信息", "医药"]},
        },
    ],
    "privacy": {"unit": "id", "maxRows": 2, "approximateRows": 400},
}
PRIVATE = [name for name, method in METHODS.items() if name != "masked" and not method.document]


def rows_of(count):
    return "id,year,grant,began,field\n" + "".join(
        f"p{n // 2},{2020 + n % 6},{n % 90 or ''},{2020 + n % 6}-03-{1 + n % 28:02},{FIELDS[n // 7 % 3]}\n"
        for n in range(count)
    )


@pytest.fixture
def dataset(world):
    return world.dataset(rows=rows_of(400), schema=SCHEMA, delta="1e-6")


def read(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


@pytest.mark.slow
@pytest.mark.parametrize("method", PRIVATE)
def test_a_class_is_released_by_api_and_asking_again_in_the_portal_is_free(world, method):
    world.dataset(rows=rows_of(3000), schema=SCHEMA, delta="1e-6")
    steward, approver = world.api(world.steward), world.api(world.approver)
    label = {"label": "field"} if method == "lda" else {}
    options = {"where": {"year": {"gte": 2024}, "field": ["农业", "医药"]}} | label
    id = ask(steward, "2", method=method, delta="1e-9", options=options).json()["id"]
    step(approver, id, "approve")
    run_jobs()
    evidence = approver.get(f"/api/v1/publications/{id}/review").json()
    assert evidence["true_rows"] == sum(n % 6 >= 4 and n // 7 % 3 != 1 for n in range(3000))
    assert evidence["sentences"][0] in world.portal(world.approver).get(f"/publications/{id}").text.replace(
        "&#x27;", "'"
    )
    step(approver, id, "publish")
    rows = read(download(steward, id))
    if method == "tables":
        assert {row["value"] for row in rows if row["column"] == "field"} == {"农业", "医药"}
    else:
        assert {row["year"] for row in rows} <= {"2024", "2025"}
        assert {row["field"] for row in rows} <= {"农业", "医药"}
    assert show(steward, id)["label"]["rows"] == len(rows)

    portal, url = world.portal(world.steward), f"/datasets/people/release/{method}"
    form = {
        "purpose": "研究",
        "epsilon": "2.0",
        "delta": "0.000000001",
        "gte-0": "2024",
        "is-3": ["医药", "农业"],
    }
    form |= {"columns": ["year", "grant", "began", "field"]} | label
    quoted = portal.post(url, form).text
    assert "answered before" in quoted
    portal.post(url, form | {"quoted": re.search(r'name="quoted" value="(\w+)"', quoted)[1]})
    again = Publication.objects.exclude(id=id).get()
    assert step(approver, again.id, "approve").json()["state"] == "review"
    assert budget(steward)["spent"] == "2"


def test_a_column_that_a_method_cannot_use_is_refused_by_name_before_the_charge(world, dataset):
    steward = world.api(world.steward)
    for method, options in (("lda", {"label": "grant"}), ("adaptive", {"where": {"id": "p1"}})):
        response = ask(steward, method=method, options=options)
        assert response.status_code == 400
        assert re.search("“(grant|id)”", response.json()["detail"])
    assert not Publication.objects.exists()


def test_filtering_what_is_published_is_free_and_offered_first(world, dataset):
    publication, steward = world.publication(dataset, epsilon="4"), world.api(world.steward)
    wanted = [
        row
        for row in read(download(steward, publication.id))
        if row["field"] == "农业" and row["year"] >= "2023"
    ]
    address = f"/api/v1/publications/{publication.id}/download"
    assert read(steward.get(address, {"field": "农业", "year__gte": 2023})) == wanted != []
    assert refusal(steward.get(address, {"field": "农业", "format": "package"})) == (400, "invalid_filter")

    portal, page = world.portal(world.steward), f"/publications/{publication.id}/rows"
    methods = portal.get("/datasets/people/release").text
    assert methods.index(page) < methods.index("Our advice")
    assert f"Rows that match: {len(wanted)}<" in portal.get(page, {"is-3": "农业", "gte-0": 2023}).text
    assert read(portal.get(page, {"is-3": "农业", "gte-0": 2023, "format": "csv"})) == wanted
    assert budget(steward)["spent"] == "4"


def test_a_small_table_is_steered_to_noisy_tables_before_any_charge(world, dataset):
    steward = world.api(world.steward)
    advice = steward.get("/api/v1/datasets/people/advice").json()
    assert advice["method"] == "tables"
    assert ask(steward, advice["epsilon"], method="tables", options=advice["options"]).status_code == 201
    question = {"dataset": "people", "method": "pca", "epsilon": "0.5"}
    assert "tables" in steward.post("/api/v1/publications/quote", question).json()["forecast"]["sentences"][0]


def test_the_review_page_shows_risk_and_the_network_to_staff_and_not_to_the_requester(world, dataset):
    person = world.person()
    world.dataset_grant(person, dataset, "4")
    url = f"/publications/{world.publication(dataset, by=person, method='bayes', epsilon='4').id}"
    staff, requester = world.portal(world.approver).get(url).text, world.portal(person).get(url).text
    for part in (
        'id="verdict"',
        "if only names were removed",
        'class="network"',
        "What an analyst would get",
    ):
        assert part in staff
        assert part not in requester


def test_a_fault_in_the_evidence_does_not_cost_the_result(world, dataset, monkeypatch):
    monkeypatch.setattr(drawing, "assess", lambda *_: 1 / 0)
    publication = world.publication(dataset, until="review")
    assert "could not be computed" in world.portal(world.approver).get(f"/publications/{publication.id}").text


def test_an_outage_costs_neither_the_evidence_nor_the_result(world, dataset, monkeypatch):
    def out(*_):
        raise OSError

    publication = world.publication(dataset, until="computing")
    with monkeypatch.context() as patch:
        patch.setattr(drawing, "assess", out)
        run_jobs()
    drawn = fresh(publication).draw.rows
    Job.objects.update(overdue_at=timezone.now())
    jobs.run(Job.objects.get(kind=drawing.DRAW.name).id)
    run_jobs()
    draw = fresh(publication).draw
    assert (draw.state, draw.rows, bool(draw.comparison)) == ("stored", drawn, True)


def test_when_staff_withdraw_a_result_no_twin_stays_available(world, dataset):
    person = world.person()
    world.dataset_grant(person, dataset)
    first, twin = world.publication(dataset), world.publication(dataset, by=person)
    step(world.api(world.approver), first.id, "withdraw", "row 7 looks like the director")
    assert refusal(download(world.api(person), twin.id)) == (409, "not_published")
    assert "director" not in str(show(world.api(person), twin.id))


def test_a_size_declared_later_reaches_the_advice_and_the_log(world):
    world.dataset()
    steward, advice = world.api(world.steward), "/api/v1/datasets/people/advice"
    assert steward.get(advice).json()["quality"] == "unknown"
    assert (
        world.portal(world.steward).post("/datasets/people/size", {"approximate_rows": 30}).status_code == 302
    )
    assert steward.get(advice).json()["method"] == "tables"
    steward.post("/api/v1/datasets/people/size", {"approximate_rows": 50_000})
    assert steward.get(advice).json()["method"] == "adaptive"
    assert Event.objects.filter(action="dataset.size_declared").count() == 2
