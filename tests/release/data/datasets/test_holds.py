import pytest

from release.data import stored_tables
from release.data.datasets.models import Dataset
from tests.release.data.datasets.people import add_version
from tests.release.exits.publications.calls import file, refusal, upload_version
from tests.world import ROWS, fresh, run_jobs

API = "/api/v1/datasets/people"
SCHEMA = {
    "fields": [
        {
            "name": "year",
            "title": "年度",
            "type": "integer",
            "constraints": {"minimum": 2021, "maximum": 2025},
        },
        {"name": "field", "title": "领域", "constraints": {"enum": ["农业", "信息"]}},
        {"name": "level", "title": "级别", "constraints": {"enum": ["省级", "其他"]}},
        {"name": "amount", "title": "金额", "type": "number", "constraints": {"minimum": 0, "maximum": 100}},
    ]
}


def grants(*more, rows=100):
    return "year,field,level,amount\n" + "2025,农业,省级,100\n" * rows + "".join(f"{row}\n" for row in more)


LATER = grants("2026,农业,省级,1")


@pytest.fixture
def dataset(world):
    return world.dataset(rows=grants(), schema=SCHEMA)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (LATER, "“年度” that are not from 2021 to 2025: 1"),
        (grants("2025,航天,省级,1"), "“领域” that are not among its categories"),
        (grants("2025,农业,市级,1"), None),
        (grants("2025,农业,省级,210"), "changes the column's total by 1.1%"),
        (grants("2025,农业,省级,190"), None),
        (grants(rows=49), "Over half of the rows are gone"),
        (grants(rows=50), None),
    ],
    ids=["year", "category", "other", "clamped", "barely clamped", "rows gone", "half gone"],
)
def test_what_holds_a_version(world, dataset, rows, reason):
    steward = world.api(world.steward)
    upload_version(steward, rows)
    run_jobs()
    shown = steward.get(API).json()
    states = (shown["state"], shown["version"], shown["last_import"]["state"])
    assert states == (("ready", 1, "held") if reason else ("ready", 2, "ready"))
    assert [reason in said for said in shown["last_import"]["reasons"]] == ([True] if reason else [])


def test_a_first_version_goes_live_with_no_year_moved(world):
    dataset = world.dataset(rows=LATER, schema=SCHEMA)
    assert stored_tables.get(dataset.current.snapshot).filter(year=2025).height == 100
    assert "“年度”" in world.api(world.steward).get(API).json()["last_import"]["reasons"][0]


def test_the_steward_accepts_or_discards_it_once(world, dataset):
    steward = world.api(world.steward)
    for step, state, number in (("discard", "discarded", 1), ("accept", "ready", 2)):
        path = f"{API}/versions/{add_version(world, dataset, LATER).id}"
        assert steward.post(f"{path}/{step}").json()["state"] == state
        assert refusal(steward.post(f"{path}/accept")) == (409, "wrong_state")
        assert fresh(dataset).current.number == number
    assert stored_tables.get(fresh(dataset).current.snapshot).filter(year=2025).height == 100


def test_a_corrected_file_discards_the_held_one(world, dataset):
    held = add_version(world, dataset, LATER)
    assert add_version(world, dataset, grants()).number == 2
    assert (fresh(held).state, fresh(held).snapshot) == ("discarded", "")


@pytest.mark.slow
def test_requesters_see_nothing_change(world, dataset):
    person = world.person()
    world.dataset_grant(person, dataset)
    series = world.series(dataset, by=person, epsilon="0.5")
    api, portal = world.api(person), world.portal(person)
    question = {"statistic": "count", "epsilon": "0.1"}
    answer = api.post(f"{API}/queries", question).json()

    def seen():
        calls = [API, "/api/v1/datasets", f"{API}/versions", "/api/v1/publications", "/api/v1/subjects/me"]
        calls += ["/api/v1/catalogue", f"{API}/population", f"{API}/budget"]
        pages = [portal.get(page) for page in ("/", "/datasets", "/datasets/people", "/datasets/people/ask")]
        assert {page.status_code for page in pages} == {200}
        lines = [line for page in pages for line in page.text.splitlines() if "<input" not in line]
        return [api.get(call).json() for call in calls], lines, series.editions.count()

    before = seen()
    held = add_version(world, dataset, LATER)
    assert held.is_held
    assert seen() == before
    assert api.post(f"{API}/queries", question).json()["rows"] == answer["rows"]
    assert portal.get(f"/datasets/imports/{held.id}").status_code == 403


@pytest.mark.parametrize(("mode", "status"), [("replace", 202), ("append", 202), ("upsert", 400), ("x", 400)])
def test_a_mode_is_followed_or_refused(world, mode, status):
    dataset, sent = world.dataset(), {"file": file(ROWS), "mode": mode}
    answer = world.api(world.steward).post(f"{API}/versions", sent, format="multipart")
    assert (answer.status_code, dataset.versions.count()) == (status, 1 + (status == 202))
    assert ("only by a primary key" in answer.text) == (mode == "upsert")


def test_a_version_takes_no_schema(world):
    dataset, sent = world.dataset(), {"file": file(ROWS), "schema": file("{}")}
    answer = world.api(world.steward).post(f"{API}/versions", sent, format="multipart")
    assert (answer.status_code, "schema" in answer.json()["detail"], dataset.versions.count()) == (
        400,
        True,
        1,
    )


def test_a_date_outside_its_bounds_holds_it_and_is_never_moved(world):
    bounds = {"minimum": "2021-01-01", "maximum": "2025-12-31"}
    schema = {"fields": [{"name": "day", "type": "date", "constraints": bounds}]}
    dataset = world.dataset(rows="day\n2025-12-31\n", schema=schema)
    held = add_version(world, dataset, "day\n2025-12-31\n2026-01-01\n")
    assert held.is_held
    assert stored_tables.get(held.snapshot)["day"].is_null().to_list() == [False, True]


def test_a_new_version_is_read_with_no_header_if_the_first_was_unless_it_has_one(world):
    schema = {"fields": SCHEMA["fields"][1:3]}
    bare = "农业,省级\n信息,其他\n农业,其他\n"
    world.dataset(rows="field,level\n" + bare, schema=schema)
    dataset = Dataset.objects.get()
    assert add_version(world, dataset, bare, header_row=0).report["rows"] == 3
    for rows in (bare, bare, "领域,级别\n" + bare):
        version = add_version(world, dataset, rows)
        assert (version.state, version.report["rows"]) == ("ready", 3)


def test_only_an_empty_dataset_can_be_removed(world, dataset):
    steward = world.api(world.steward)
    world.dataset("failed", rows="wrong\n1\n")
    assert steward.post("/api/v1/datasets/failed/remove").status_code == 204
    assert refusal(steward.post(f"{API}/remove")) == (409, "dataset_in_use")
    assert list(Dataset.objects.all()) == [dataset]
