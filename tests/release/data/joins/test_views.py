import json
from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.errors import Invalid
from release.data import stored_tables
from release.data.datasets import sizes
from release.data.datasets.models import Dataset
from release.data.joins.recipes import CodeTable, unit_join, unit_join_schema
from release.ledger.models import Charge
from release.tables.descriptor import parse_schema
from release.tables.reading import read_sheet
from tests.release.exits.publications.calls import ask, budget, file, refusal, upload_version
from tests.world import fresh, run_jobs

FIELD = {"name": "field", "constraints": {"enum": ["农业", "信息"]}}
EXPERTS = {"fields": [{"name": "id", "role": "identifier"}, FIELD], "privacy": {"unit": "id", "maxRows": 2}}
PROJECTS = {
    "fields": [{"name": "leader", "role": "identifier"}, FIELD],
    "privacy": {"unit": "leader", "maxRows": 3},
}
CODES = "领域,门类\n农业,农学\n 信息 ,工学\n别的,理学\n"
COUNT = {"statistic": "count", "epsilon": "1"}


@pytest.fixture
def steward(world):
    world.dataset("experts", rows="id,field\na,农业\nb,信息\nc,信息\n", schema=EXPERTS, epsilon="5")
    world.dataset(
        "projects",
        rows="leader,field\n" + "a,信息\n" * 9 + "b,农业\nz,农业\n",
        schema=PROJECTS,
        epsilon="1.5",
    )
    return world.api(world.steward)


def join(api, base="experts", **fields):
    response = api.post(
        f"/api/v1/datasets/{base}/views", {"slug": "joined", "title": "Joined"} | fields, format="multipart"
    )
    run_jobs()
    return response


def rows_of_view(*columns):
    return sorted(
        stored_tables.get(Dataset.objects.get(slug="joined").current.snapshot).select(columns).rows(), key=str
    )


def test_each_side_is_truncated_before_the_join_and_the_limit_is_derived(steward):
    assert join(steward, other="projects").json()["schema"]["privacy"]["maxRows"] == 6
    assert rows_of_view("field", "projects.field") == [("信息", "农业")] + [("农业", "信息")] * 3


def test_a_views_deadlines_cover_its_sources_until_it_has_a_size_of_its_own(steward):
    def covered_after(slug, rows):
        assert steward.post(f"/api/v1/datasets/{slug}/size", {"approximate_rows": rows}).status_code == 200
        return sizes.covered_rows(Dataset.objects.get(slug="joined").current)

    join(steward, other="projects")
    assert covered_after("experts", 400_000) == 500_000
    assert covered_after("projects", 400_000) == 1_000_000
    assert covered_after("joined", 80_000) == 100_000


LEFT, RIGHT = parse_schema(EXPERTS), parse_schema(PROJECTS)
units = st.lists(st.sampled_from("abc"), max_size=15)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(units, units)
def test_a_units_joined_rows_depend_on_its_own_alone(left, right):
    view = unit_join_schema(LEFT, RIGHT, "projects", "Projects")
    tables = [
        pl.DataFrame(
            {"field": ["农业"] * len(names), unit: names},
            {"field": LEFT.field("field").dtype, unit: pl.String},
        )
        for names, unit in ((left, "id"), (right, "leader"))
    ]
    joined = unit_join(tables, LEFT, RIGHT, view, "owner")["id"].to_list()
    for unit in "abc":
        assert joined.count(unit) == min(left.count(unit), 2) * min(right.count(unit), 3) <= view.max_rows


def test_every_source_is_charged_or_none(steward):
    join(steward, other="projects")
    assert steward.post("/api/v1/datasets/joined/queries", COUNT).status_code == 200
    again = steward.post("/api/v1/datasets/joined/queries", COUNT | {"epsilon": "0.6"})
    assert refusal(again) == (409, "budget_exhausted")
    assert [budget(steward, slug)["spent"] for slug in ("experts", "projects")] == ["1", "1"]
    assert (budget(steward, "joined")["remaining"], Charge.objects.count()) == ("0.5", 1)


def test_a_population_that_both_sources_share_pays_once(world, steward):
    world.dataset("more", rows="leader,field\na,农业\n", schema=PROJECTS, population="experts")
    join(steward, other="more")
    id = steward.post("/api/v1/datasets/joined/queries", COUNT).json()["id"]
    assert Dataset.objects.get(slug="more").population.budget.epsilon_spent == 1
    assert steward.get(f"/api/v1/answers/{id}/losses").json()["losses"][0]["rows"] == 1


def test_a_code_table_adds_public_columns_and_follows_new_versions(world, steward):
    portal = world.portal(world.steward)
    made = portal.post(
        "/datasets/experts/join", {"slug": "joined", "title": "Joined", "file": file(CODES), "on": "field"}
    )
    run_jobs()
    assert "Ready" in portal.get(made.url).text
    assert Dataset.objects.get(slug="joined").schema.field("门类").categories == ("农学", "工学")
    assert rows_of_view("门类") == [("农学",), ("工学",), ("工学",)]
    upload_version(steward, "id,field\na,农业\nb,\n", "experts")
    run_jobs()
    assert rows_of_view("门类") == [("农学",), (None,)]


WHOLE = {"name": "code", "type": "integer", "constraints": {"minimum": 1, "maximum": 9999}}
LISTED = {"name": "code", "constraints": {"enum": ["0007", "1200", "2"]}}


def with_codes(column, text):
    base = parse_schema({"fields": [column]})
    (field,) = base.fields
    codes = CodeTable.read(read_sheet(text.encode(), header_row=1), field)
    joined = codes.join(pl.DataFrame({"code": ["0007", "1200", "2"]}).cast(field.dtype), codes.schema(base))
    return joined["name"].dtype.categories.to_list(), joined["name"].to_list()


@pytest.mark.parametrize("column", [WHOLE, LISTED])
@pytest.mark.parametrize(
    "text",
    [
        "key,name\n7,a\n1200,b\n10000,beyond\n",
        "key,name\n007,a\n１２００,b\n",
        "key,name,remarks\n7.0,a,\n1200.0,b,\n",
        "serial,name,Code\n1,a,7\n2,b,1200\n",
    ],
)
def test_a_code_tables_keys_are_read_as_the_datasets_cells_are(column, text):
    assert with_codes(column, text) == (["a", "b"], ["a", "b", None])


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("key,name\n7,a\n07,b\n", "row 3 is blank or repeated"),
        ("key,name\n7,a\nx,b\n", "row 3 is not a whole"),
    ],
)
def test_a_key_that_would_join_wrongly_is_refused_by_row(text, named):
    with pytest.raises(Invalid, match=named):
        with_codes(WHOLE, text)


def test_a_derived_limit_that_is_too_large_is_refused_with_its_factors():
    with pytest.raises(Invalid, match="500000 × 3"):
        unit_join_schema(replace(LEFT, max_rows=500000), RIGHT, "projects", "Projects")


def test_a_view_with_no_unit_in_common_answers_like_any_other(world, steward):
    world.dataset("strangers", rows="leader,field\nx,农业\n", schema=PROJECTS)
    join(steward, other="strangers")
    batch = [{"statistic": statistic, "group_by": "field"} for statistic in ("count", "people")]
    answers = steward.post("/api/v1/datasets/joined/queries", {"queries": batch, "epsilon": "1"}).json()
    assert [len(answer["rows"]) for answer in answers["answers"]] == [3, 3]


def test_releasing_a_view_takes_a_second_person_for_every_population(world, steward):
    join(steward, other="projects")
    view = Dataset.objects.get(slug="joined")
    assert world.publication(view).state == "published"
    assert [fresh(source).population.confirmed_by for source in view.sources.all()] == [world.approver] * 2


def test_refusals(world, steward):
    world.dataset("plain")
    world.dataset("theirs", rows="id,field\na,农业\n", schema=EXPERTS, by=world.staff("colleague", "steward"))
    for fields, named in (
        ({"file": file(CODES + "农业,工学\n"), "on": "field"}, "row 5"),
        ({"file": file("领域,门类\n别的,理学\n"), "on": "field"}, "nothing for any value"),
        ({"file": file(CODES), "on": "id"}, "categories or whole numbers"),
        ({"other": "plain"}, "name their unit"),
        ({"other": "experts"}, "either"),
        ({"other": "theirs"}, "steward"),
        ({"other": "projects", "slug": "plain"}, "exists"),
    ):
        assert named in json.dumps(join(steward, **fields).json())
    join(steward, other="projects")
    for response in (
        join(steward, "joined", slug="deeper", other="projects"),
        upload_version(steward, "id,field\na,农业\n", "joined"),
        ask(steward, "", dataset="joined", method="masked"),
        steward.post("/api/v1/datasets/joined/budget", {"epsilon": "9", "reason": "更多"}),
    ):
        assert refusal(response) == (409, "is_a_view")
