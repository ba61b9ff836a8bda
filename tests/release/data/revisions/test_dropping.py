"""Revisions that drop a column."""

from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.approvals.models import Approval
from gateway.errors import Refusal
from release.data.datasets import cohorts, snapshots
from release.data.joins.actions import create_view
from release.data.uploads import Upload
from release.exits.publications.models import Publication
from release.exits.series import actions as standing
from release.exits.series.models import Series
from release.privacy.cost import Cost
from tests.release.data.datasets.changes import API, GRANTS, grant, revise, send, stored, text, wider
from tests.release.data.revisions.test_revisions import BY_FIELD, LEVEL
from tests.world import fresh, run_jobs

# Enough that no release is settled by its noisy size.
ROWS = 3000


def without(*names, schema=GRANTS):
    return schema | {"fields": [each for each in schema["fields"] if each["name"] not in names]}


@pytest.fixture
def dataset(world):
    return world.dataset(rows=text(map(grant, range(ROWS))), schema=GRANTS)


@pytest.mark.parametrize("unit", ["number", "serial"])
def test_it_leaves_the_rows_and_later_files_need_not_have_it(world, unit):
    serial = [{"name": "serial", "role": "identifier"}, *GRANTS["fields"][1:]]
    by_serial = {"fields": serial, "primaryKey": ["serial"], "privacy": {"unit": "serial", "maxRows": 1}}
    schema, columns = GRANTS if unit == "number" else by_serial, [unit, "year", "amount"]
    keys = [grant(n)[0] if unit == "number" else f"S{n}" for n in range(3)]
    rows = [(key, f"示例{n}", 2025, "农业", 1) for n, key in enumerate(keys[:2])]
    dataset = world.dataset(rows=text(rows, [unit, "name", "year", "field", "amount"]), schema=schema)
    revise(world, dataset, without("name", "field", schema=schema))
    later = send(world, dataset, text([(keys[1], 2025, 9), (keys[2], 2025, 9)], columns), "upsert")
    assert stored(dataset, columns) == sorted(zip(keys, [2025] * 3, [1, 9, 9], strict=True))
    assert {"name", "field"}.isdisjoint(snapshots.contents(later).table.columns)
    with pytest.raises(Refusal, match="another name"):
        revise(world, dataset, without("name", schema=schema))


def test_old_answers_stay_and_no_grant_widens(world, dataset):
    whole, regional = world.person("whole"), world.person("regional")
    world.dataset_grant(whole, dataset)
    limited = world.dataset_grant(regional, dataset, region_column="field", regions=["农业"])
    api, count = world.api(whole), {"statistic": "count", "epsilon": "0.1"}
    batch = api.post(f"{API}/queries", count | {"group_by": ["field"]}).json()
    answer = api.post("/api/v1/sql", {"sql": BY_FIELD, "epsilon": "0.2"}).json()
    made = world.publication(dataset, by=whole, options={"where": {"field": "农业"}})
    revise(world, dataset, wider(LEVEL, schema=without("field")))

    assert api.get(f"/api/v1/answers/{batch['id']}").json()["rows"] == batch["rows"]
    assert api.get(f"/api/v1/sql/answers/{answer['id']}").json()["rows"] == answer["rows"]
    assert api.get(f"/api/v1/publications/{made.id}/download?format=xlsx").status_code == 200
    asked = [count | {"group_by": [name]} for name in ("year", "field", "level")]
    assert [api.post(f"{API}/queries", each).status_code for each in asked] == [200, 400, 403]
    assert world.api(regional).post(f"{API}/queries", count).status_code == 403
    all_rows = {"sql": "SELECT count(*) FROM people", "epsilon": "0.1"}
    assert world.api(regional).post("/api/v1/sql", all_rows).status_code == 403
    pages = {
        whole: [f"/answers/{batch['id']}", f"/sql/{answer['id']}", f"/publications/{made.id}"],
        regional: ["/sql", "/datasets/people", "/datasets/people/ask", f"/grants/{limited.id}"],
        world.approver: [
            f"/publications/{made.id}",
            f"/approvals/{Approval.objects.get(kind_name='schema_revision').id}",
        ],
    }
    for user, paths in pages.items():
        portal = world.portal(user)
        assert [path for path in paths if portal.get(path, follow=True).status_code != 200] == []


def test_only_a_series_that_filters_on_it_stops(world, dataset):
    plain = world.series(dataset)
    terms = {"method": "laplace", "cost": Cost.parse("0.5"), "options": {"where": {"field": "农业"}}}
    naming = standing.request(actor=world.steward, dataset=dataset, purpose="研究", pace="daily", **terms)
    world.approve(naming, world.approver)
    run_jobs()
    for edition in Publication.objects.filter(state="review"):
        world.approve(edition, world.approver)
    revise(world, dataset, without("field"))
    Series.objects.update(due_at=timezone.now() - timedelta(days=1))
    standing.advance_all()
    assert [(fresh(each).state, each.editions.count()) for each in (plain, naming)] == [
        ("active", 2),
        ("stopped", 1),
    ]
    assert "has no column" in world.portal(world.steward).get(f"/series/{naming.id}").text


def test_views_follow_unless_they_are_joined_on_it(world, dataset):
    other = world.dataset("others", rows=text([grant(ROWS)]), schema=GRANTS, population="people")
    codes = {"codes": Upload("field,部门\n农业,甲\n信息,乙\n".encode()), "on": "field"}
    stack, coded = (
        create_view(actor=world.steward, base=dataset, slug=slug, title=slug, **terms)
        for slug, terms in {"stack": {"stack": [other]}, "coded": codes}.items()
    )
    run_jobs()
    revise(world, dataset, without("field"))
    rows = snapshots.contents(fresh(stack).current).rows
    assert (rows.height, "field" in rows.columns, fresh(stack).schema.find("field")) == (
        ROWS + 1,
        False,
        None,
    )
    assert (fresh(coded).current.number, coded.versions.first().problem["code"]) == (1, "invalid_join")


def test_a_column_of_cohorts_goes_only_once_they_have_ended(world, dataset):
    cohorts.declare(actor=world.steward, dataset=dataset, column="field")
    with pytest.raises(Refusal, match="End that division"):
        revise(world, dataset, without("field"))
    cohorts.declare(actor=world.steward, dataset=dataset, column="")
    assert revise(world, dataset, without("field")).schema.find("field") is None
    assert str(fresh(dataset).divisions.get()) == "领域"
