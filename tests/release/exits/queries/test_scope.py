"""A grant's columns and region hold for queries, releases, and what others have released."""

import pytest

from release.access.grants.models import Grant
from tests.release.exits.publications.calls import budget, refusal
from tests.release.exits.queries import linked
from tests.world import SCHEMA

pytestmark = pytest.mark.postgresql
QUERIES = "/api/v1/datasets/people/queries"
COUNT = {"statistic": "count", "epsilon": "0.1"}
FARMING = {"field": "农业"}
PAY = {"name": "pay", "type": "integer", "constraints": {"minimum": 0, "maximum": 9}}


@pytest.fixture
def dataset(world):
    return world.dataset(
        rows="age,field,pay\n" + "30,农业,1\n" * 2000, schema={"fields": [*SCHEMA["fields"], PAY]}
    )


@pytest.fixture
def holder(world, dataset):
    person = world.person()
    world.dataset_grant(person, dataset)
    Grant.objects.update(columns=["age"], region_column="field", regions=["农业", "信息"])
    return person


def test_a_query_outside_the_grant_is_refused_even_if_it_is_free(world, holder):
    api, steward = world.api(holder), world.api(world.steward)
    for outside in (
        COUNT,
        COUNT | {"where": {"field": ["农业", "医药"]}},
        COUNT | {"where": FARMING | {"pay": 1}},
        COUNT | {"where": FARMING, "group_by": ["pay"]},
        COUNT | {"where": FARMING, "column": "pay"},
        {"sql": "SELECT AVG(age), SUM(pay) FROM data WHERE field = '农业'", "epsilon": "0.1"},
    ):
        assert steward.post(QUERIES, outside).status_code == 200
        assert refusal(api.post(QUERIES, outside)) == (403, "outside_grant")
    answer = api.post(QUERIES, COUNT | {"where": FARMING, "group_by": ["age"]}).json()
    assert budget(api)["spent"] == "0.7"
    Grant.objects.update(regions=["信息"])
    assert refusal(api.get(f"/api/v1/answers/{answer['id']}")) == (403, "outside_grant")


def test_the_grant_that_covers_a_query_pays_for_it(world, dataset, holder):
    whole = world.dataset_grant(holder, dataset)
    assert world.api(holder).post(QUERIES, COUNT).status_code == 200
    assert list(Grant.objects.filter(budget__epsilon_spent__gt=0)) == [whole]


@pytest.mark.slow
def test_releases_keep_to_the_grant_whoever_asked_for_them(world, dataset, holder):
    api = world.api(holder)
    asked = {"dataset": "people", "method": "tables", "epsilon": "1", "purpose": "研究"}
    within = {"columns": ["age"], "where": FARMING}
    for options in ({"where": FARMING}, {"columns": ["age"]}, within | {"by": "pay"}):
        assert refusal(api.post("/api/v1/publications", asked | {"options": options})) == (
            403,
            "outside_grant",
        )
        others = world.publication(dataset, method="tables", options=options)
        assert api.get(f"/api/v1/publications/{others.id}/download?format=csv").status_code == 404
    shared = world.publication(dataset, method="tables", options=within)
    assert api.get(f"/api/v1/publications/{shared.id}/download?format=csv").status_code == 200


def test_the_form_offers_what_the_grant_covers(world, holder):
    form = world.portal(holder).get("/datasets/people/ask").context["form"]
    assert [name for name, _ in form.fields["column"].choices] == ["", "age", "field"]
    assert form["is-1"].value() == ["农业", "信息"]


def test_groups_outside_the_grant_get_no_figure(world, holder):
    asked = COUNT | {"where": {"field": ["农业", "信息"]}, "group_by": ["field"]}
    assert [row["field"] for row in world.api(holder).post(QUERIES, asked).json()["rows"]] == ["农业", "信息"]


def test_the_form_offers_the_columns_of_every_grant_and_takes_sql_beside_its_region(world, dataset, holder):
    second = world.dataset_grant(holder, dataset)
    Grant.objects.filter(id=second.id).update(
        columns=["pay"], region_column="field", regions=["农业", "信息"]
    )
    sent = {"statistic": "count", "is-1": ["农业", "信息"], "epsilon": "0.1", "delta": "0"}
    page = world.portal(holder).post(
        "/datasets/people/ask", sent | {"sql": "SELECT SUM(pay) FROM data WHERE field = '农业'"}
    )
    assert [name for name, _ in page.context["form"].fields["column"].choices] == ["", "age", "field", "pay"]
    assert page.context["quote"].bill.grants == {dataset: second}


def test_a_join_of_two_populations_by_a_name_alone_pays_for_a_changed_unit(world):
    """If number 1 leaves the second, the first's number 1 moves from one cell to another."""
    schema = {
        "fields": [{"name": "no", "role": "identifier"}, linked.whole("x", 0, 1)],
        "primaryKey": "no",
        "privacy": {"unit": "no"},
    }
    for slug, population in (("a", "staff"), ("b", "staff"), ("c", "pupils")):
        world.dataset(slug, rows=f"no,x\n1,1\n{slug},0\n", schema=schema, population=population)
    api, sql = world.api(world.steward), "SELECT t.x, COUNT(*) FROM a LEFT JOIN {} t USING (no) GROUP BY 1"
    same, apart = (linked.quote(api, sql.format(slug), "0.1")["margin"] for slug in "bc")
    assert apart == pytest.approx(2 * same, rel=0.05)
