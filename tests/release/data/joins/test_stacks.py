import json

import pytest

from gateway import keys
from gateway.errors import Invalid
from release.data import stored_tables
from release.data.datasets import snapshots
from release.data.datasets.models import Dataset
from release.data.joins.stacking import stack_schema
from release.ledger.models import Charge
from release.tables.descriptor import load_schema, parse_schema
from tests.release.exits.publications.calls import ask, budget, download, refusal, step, upload_version
from tests.world import run_jobs


def schema(unit, items, column="item"):
    fields = [{"name": unit, "role": "identifier"}, {"name": column, "constraints": {"enum": list(items)}}]
    return {"fields": fields, "privacy": {"unit": unit, "maxRows": 2}}


@pytest.fixture
def steward(world):
    """The same 900 people buy tea in the north and rice in the south."""
    north = "id,item\n" + "".join(f"p{n},茶\n" for n in range(900)) + "p0,茶\n" * 5
    south = "who,item\n" + "".join(f"p{n},米\n" for n in range(900))
    world.dataset("north", rows=north, schema=schema("id", "茶盐"), epsilon="10")
    world.dataset("south", rows=south, schema=schema("who", "米茶"), epsilon="9")
    return world.api(world.steward)


def stack(api, **fields):
    sent = {"slug": "all", "title": "All", "stack": ["south"]} | fields
    response = api.post("/api/v1/datasets/north/views", sent)
    run_jobs()
    return response


def mine(world, steward):
    approver = world.api(world.approver)
    id = ask(steward, "8", dataset="all", method="rules", options={"min_size": 1, "top": 3}).json()["id"]
    step(approver, id, "approve")
    run_jobs()
    step(approver, id, "publish")
    return download(steward, id, "json").json()


@pytest.mark.slow
def test_with_a_common_unit_a_person_is_one_basket_and_every_source_pays_or_none(world, steward):
    assert stack(steward, common_unit=True).json()["schema"]["privacy"] == {"unit": "id", "maxRows": 4}
    waiting = ask(steward, "2", dataset="all", method="rules").json()["id"]
    counts = {tuple(each["items"]): each["count"] for each in mine(world, steward)["itemsets"]}
    assert counts["item=茶", "item=米"] == pytest.approx(900, abs=150)
    assert refusal(step(world.api(world.approver), waiting, "approve")) == (409, "budget_exhausted")
    assert [budget(steward, slug)["spent"] for slug in ("north", "south")] == ["8", "8"]
    assert Charge.objects.count() == 1


@pytest.mark.slow
def test_without_one_equal_identifiers_stay_apart_and_a_person_may_be_in_each(world, steward):
    assert stack(steward).json()["schema"]["privacy"] == {"unit": "id", "maxRows": 4, "maxUnits": 2}
    assert mine(world, steward)["baskets"]["count"] == pytest.approx(1800, abs=300)
    for query, status in (({}, 200), ({"max_rows": 1}, 400), ({"statistic": "people"}, 400)):
        sent = {"statistic": "count", "epsilon": "0.1"} | query
        assert steward.post("/api/v1/datasets/all/queries", sent).status_code == status
    # A deletion finds the person's rows by their own token: two from the north and one from the south.
    contents = snapshots.contents(Dataset.objects.get(slug="all").current)
    assert contents.about([keys.subject_token("p0")]).sum() == 3


def test_the_portal_stacks_datasets_with_no_unit_and_follows_their_versions(world):
    plain = {"fields": schema("id", "茶米")["fields"][1:]}
    for slug in ("north", "south", "east"):
        world.dataset(slug, rows="item\n茶\n米\n", schema=plain)
    sent = {"slug": "all", "title": "All", "stack": ["south", "east"]}
    world.portal(world.steward).post("/datasets/north/join", sent)
    upload_version(world.api(world.steward), "item\n茶\n", "east")
    run_jobs()
    view = Dataset.objects.get(slug="all")
    assert (view.schema.max_rows, view.schema.max_units) == (3, 3)
    assert stored_tables.get(view.current.snapshot)["unit"].n_unique() == 5


def test_what_cannot_be_stacked_is_refused(world, steward):
    world.dataset("other", rows="id,kind\na,茶\n", schema=schema("id", "茶米", "kind"))
    world.dataset("plain", rows="item\n茶\n", schema={"fields": schema("id", "茶米")["fields"][1:]})
    assert "“item”" in stack(steward, stack=["other"]).json()["detail"]
    for fields in ({"stack": ["north"]}, {"other": "south"}, {"stack": ["plain"], "common_unit": True}):
        assert refusal(stack(steward, **fields)) == (400, "invalid_join")
    assert not Dataset.objects.filter(slug="all").exists()


@pytest.mark.parametrize(
    ("format", "units"), [("resident_id", 1), ("uscc", 1), ("name", 2), ("phone", 2), ("email", 2)]
)
def test_only_id_numbers_are_a_common_unit_unasked(format, units):
    declared = schema("id", "茶米")
    declared["fields"][0]["format"] = format
    sources = dict.fromkeys(("north", "south"), parse_schema(declared))
    assert stack_schema(sources, common_unit=False).max_units == units
    assert stack_schema(sources, common_unit=True).max_units == 1


def test_amounts_in_different_units_are_not_stacked():
    def titled(title):
        field = {"name": "sum", "title": title, "type": "number", "constraints": {"minimum": 0, "maximum": 9}}
        return parse_schema({"fields": [field]})

    sources = {"north": titled("经费（万元）"), "south": titled("金额/万元")}
    assert stack_schema(sources, common_unit=False).label("sum") == "经费（万元）"
    with pytest.raises(Invalid, match="same unit"):
        stack_schema(sources | {"east": titled("经费（元）")}, common_unit=False)


def test_a_schema_file_cannot_say_that_a_person_is_several_units():
    declared = schema("id", "茶米")
    declared["privacy"]["maxUnits"] = 2
    with pytest.raises(Invalid) as refused:
        load_schema(json.dumps(declared).encode())
    assert refused.value.code == "invalid_schema"
    assert "maxUnits" in refused.value.message.template


@pytest.mark.parametrize("blanks", [[], ["unknown"]])
def test_a_yes_or_no_column_takes_the_further_categories_of_another_source(world, blanks):
    yes_or_no = {"name": "won", "type": "boolean", "missingValues": blanks}
    listed = {"name": "won", "constraints": {"enum": ["true", "unknown"]}}
    world.dataset("north", rows="won\nyes\nno\n", schema={"fields": [yes_or_no]})
    world.dataset("south", rows="won\ntrue\nunknown\n", schema={"fields": [listed]})
    stack(world.api(world.steward))
    view = Dataset.objects.get(slug="all")
    assert view.schema.field("won").categories == ("false", "true", "unknown")
    assert sorted(stored_tables.get(view.current.snapshot)["won"]) == ["false", "true", "true", "unknown"]
