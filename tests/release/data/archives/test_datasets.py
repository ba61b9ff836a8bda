import json

import pytest

from gateway import keys
from release.data import stored_tables
from release.data.archives import compiling, subject_records
from release.data.archives.tables import TABLES
from release.data.datasets.models import Dataset
from release.operations.demo import archives as demo
from release.operations.demo.records import credit_code, resident_id
from release.tables.descriptor import load_schema
from tests.release.data.archives.office import FIRM, ME, OTHER, PROJECTS, RESEARCH, YEAR, feed, held, project
from tests.world import SCHEMA, run_jobs

pytestmark = pytest.mark.slow
URL = "/api/v1/archives/compilations"


def make(world, table="person", by=None, **terms):
    api = world.api(by or world.steward)
    asked = api.post(URL, {"table": table, **terms})
    run_jobs()
    return api.get(f"{URL}/{asked.json()['id']}").json() if asked.status_code == 202 else asked.json()


def snapshot(slug):
    return stored_tables.get(Dataset.objects.get(slug=slug).current.snapshot)


def experts(world, slug="experts", **unit):
    fields = [{"name": "id", "type": "string", "role": "identifier", **unit}, *SCHEMA["fields"]]
    schema = {"fields": fields, "privacy": {"unit": "id", "maxRows": 1}}
    return world.dataset(slug, rows=f"id,age,field\n{ME},40,农业\n", schema=schema)


def test_the_first_time_makes_the_dataset_and_the_next_a_version(world):
    known = experts(world, identifierFormat="resident_id")
    feed(world, project(year=YEAR - 1), project("P2"))
    made = make(world)
    assert (made["state"], made["dataset"], made["version_state"]) == ("applied", "archive-person", "ready")
    first = Dataset.objects.get(slug="archive-person")
    assert first.population == known.population
    (token,) = snapshot("experts")["id"]
    counts = {"projects": 2, "outputs": 0, "papers": 0, "honours": 0}
    assert snapshot("archive-person").to_dicts() == [
        {"subject": token, "index": 10.0, "first_year": YEAR - 1, **counts}
    ]

    feed(world, *(project(f"Q{n}", OTHER) for n in range(50)))
    assert make(world, by=world.staff("another", "steward"))["code"] == "not_steward"
    for other in ({"epsilon": "9"}, {"delta": "0"}, {"slug": "other"}, {"population": "other"}):
        assert make(world, **other)["code"] == "dataset_exists"
    make(world, epsilon="5", slug="archive-person", population="experts")
    second = Dataset.objects.get(slug="archive-person")
    assert (second.current.number, second.descriptor) == (2, first.descriptor)
    assert second.budget.available == first.budget.available
    assert sorted(snapshot("archive-person")["projects"]) == [2, 50]


def test_a_section_gives_a_row_for_each_record_within_fixed_bounds_and_without_text(world):
    feed(world, project(funding=99_999, year=1960), project("P2", funding=None))
    portal = world.portal(world.steward)
    url = portal.post("/archives/compilations", {"table": PROJECTS, "epsilon": "2", "delta": "0"}).url
    run_jobs()
    assert "Version 1 is ready" in portal.get(url).text
    rows = snapshot("archive-person-projects").sort("year")
    assert rows.columns == ["year", "level", "role", "status", "funding", "subject"]
    assert rows.select("year", "level", "funding").rows() == [(1960, "省部级", 1000), (YEAR, "省部级", None)]


def test_a_version_that_does_not_fit_is_held_and_its_page_leads_to_the_decision(world):
    feed(world, project())
    make(world, PROJECTS)
    feed(world, project("P2", funding=99_999))
    made = make(world, PROJECTS)
    assert (made["version_state"], Dataset.objects.get().current.number) == ("preview", 1)
    page = world.portal(world.steward).get(f"/archives/compilations/{made['id']}").text
    assert "Held" in page
    assert "See why, and decide" in page


def test_a_later_version_may_declare_the_size_and_keeps_a_budget_that_is_left_blank(world):
    feed(world, project())
    make(world, epsilon="2")
    world.portal(world.steward).post("/archives/compilations", {"table": "person", "approximate_rows": 100})
    run_jobs()
    made = Dataset.objects.get()
    assert (made.current.number, made.schema.approximate_rows, made.budget.epsilon) == (2, 100, 2)


def test_the_same_people_never_get_a_second_budget_by_default(world):
    assert make(world)["code"] == "empty_archive"
    feed(world, project())
    feed(world, {"id": "R", "subject": FIRM, "year": YEAR, "spending": 1}, section=RESEARCH)
    experts(world)
    assert make(world)["code"] == "population_needed"
    assert make(world, population="experts", slug="experts")["code"] == "slug_taken"
    assert make(world, population="experts", epsilon="11")["code"] == "over_ceiling"
    make(world, population="experts")
    assert make(world, PROJECTS, population="fresh")["code"] == "wrong_population"
    assert make(world, "organization", population="experts")["code"] == "wrong_population"
    make(world, PROJECTS)
    make(world, "organization")
    made = Dataset.objects.filter(slug__startswith="archive-").order_by("slug")
    assert [each.population.slug for each in made] == ["archive-organization", "experts", "experts"]


def test_an_erasure_while_the_rows_are_read_is_honoured_and_a_job_may_run_twice(world):
    feed(world, project(), project("P2", OTHER))
    asked = compiling.request(actor=world.steward, table=TABLES["person"])
    compiling.COMPILE.run(
        asked.id,
        lambda share: subject_records.erase(actor=world.steward, subject_token=keys.subject_token(ME)),
    )
    run_jobs()
    assert list(snapshot("archive-person")["subject"]) == [keys.subject_token(OTHER)]
    assert Dataset.objects.get().versions.count() == 1


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_every_schema_is_valid_and_has_the_subject_as_its_unit(table):
    schema = load_schema(json.dumps(table.descriptor).encode())
    assert [field.name for field in schema.identifiers] == [schema.unit]


@pytest.mark.slow
def test_the_demo_fills_every_section_and_all_of_it_imports(world):
    people, firms = [resident_id(n, 1980) for n in range(12)], [credit_code(n) for n in range(12)]
    staff = {"steward": world.steward, "approver": world.approver}
    demo.fill(**staff, partner=world.partner(), people=people, organizations=firms)
    assert [len({record["section"] for record in held(first)}) for first in (people[0], firms[0])] == [4, 7]
    made = [compiling.request(actor=world.steward, table=table) for table in TABLES.values()]
    run_jobs()
    reports = [dataset.current.report for dataset in Dataset.objects.all()]
    assert len(reports) == len(made)
    assert not any(
        column["unreadable"] + column["undeclared"] for each in reports for column in each["columns"]
    )
