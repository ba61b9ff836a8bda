from dataclasses import replace
from importlib import import_module

import polars as pl
import pytest
from django.apps import apps

from release.data import stored_tables
from release.data.datasets import cohorts, snapshots
from release.data.datasets.members import OWNER
from release.data.datasets.models import Dataset, Version
from release.data.drafts import findings
from release.data.drafts.columns import Use
from release.data.joins import actions as joins
from release.ledger.models import Charge
from release.operations.demo.records import credit_code, resident_id
from release.operations.management import files
from release.privacy.cost import Cost
from release.tables import persons
from release.tables.descriptor import parse_schema
from tests.release.data.datasets.people import BY_PROJECT, BY_ROW, FIELDS, ONE, add_version, charge, projects
from tests.world import fresh, run_jobs

OTHERS = range(100, 400)
SHARED = projects(OTHERS, of_one=40)


def last_import(world, slug="people"):
    return world.api(world.steward).get(f"/api/v1/datasets/{slug}").json()["last_import"]


def most_rows_of_one(world, dataset):
    """Of the 40 in 信息, how many a method may keep, and in how many units."""
    rows, schema = snapshots.read_rows(charge(world, dataset)), dataset.schema
    sizes = rows.filter(field="信息")[schema.unit].unique_counts()
    return sizes.clip(0, schema.max_rows).sum(), len(sizes)


def promise(world):
    return world.api(world.person(id_number=ONE)).get("/api/v1/subjects/me").json()["loss"]["epsilon"]


@pytest.mark.parametrize("fields", [FIELDS[1:], FIELDS[2:]], ids=["declared", "left out of the schema"])
def test_with_no_unit_a_repeated_id_refuses_the_first_version_and_any_later(world, fields):
    schema = {"fields": fields}
    assert world.dataset(rows=SHARED, schema=schema).current is None
    error = last_import(world)["error"]
    assert error["code"] == "repeated_identifier"
    assert "Rows 302, 303, 304, 305, 306, …" in error["detail"]
    assert ONE not in str(error)
    dataset = world.dataset(rows=projects(OTHERS), schema=schema)
    assert add_version(world, dataset, SHARED).problem["code"] == "repeated_identifier"
    assert fresh(dataset).current.number == 1


@pytest.mark.parametrize(
    ("heading", "cells", "repeats"),
    [
        ("身份证号", [ONE, ONE], True),
        ("备注", [ONE, ONE], True),
        ("专家编号", ["A1", "A1"], True),
        ("统一社会信用代码", [credit_code(1)] * 2, True),
        ("姓名", ["王芳", "王芳"], False),
        ("身份证号", ["无", "无"], False),
        ("身份证号", ["5201**********1234"] * 2, False),
    ],
)
def test_which_repeats_show_one_subject(heading, cells, repeats):
    schema = parse_schema({"fields": [{"name": heading, "role": "identifier"}, FIELDS[2]]})
    assert persons.repeats(pl.DataFrame({heading: cells}), schema).to_list() == [False, repeats]


def test_a_person_in_many_units_counts_as_one_and_their_page_is_true(world):
    dataset = world.dataset(rows=SHARED, schema=BY_PROJECT)
    assert last_import(world)["report"]["people_in_several_units"] == 1
    asked = {"statistic": "count", "where": {"field": "信息"}, "epsilon": "2"}
    answer = world.api(world.steward).post("/api/v1/datasets/people/queries", asked).json()
    assert answer["rows"][0]["value"] < 15
    assert most_rows_of_one(world, dataset) == (1, 1)
    assert promise(world) == "2.5"


def test_a_person_who_shares_a_unit_is_promised_twice_the_epsilon(world):
    rows = projects(OTHERS) + f"P0,{ONE},信息\n"
    charge(world, world.dataset(rows=rows, schema=BY_PROJECT))
    assert promise(world) == "1"


def test_a_rehearsal_bounds_people_as_the_gateway_does(tmp_path):
    (path := tmp_path / "rows.csv").write_text(SHARED)
    assert files.load(path, parse_schema(BY_PROJECT), None, None)["project"].n_unique() == 301


@pytest.mark.parametrize("use", [Use.RESIDENT_ID, Use.SKIP])
def test_with_no_unit_a_private_search_does_not_find_what_one_person_repeats(world, use):
    draft = world.draft(projects(OTHERS, of_one=200))
    uses = {"project": Use.SKIP, "number": use, "field": Use.CATEGORY}
    draft.columns, draft.unit = [replace(column, use=uses[column.name]) for column in draft.columns], ""
    draft.save()
    findings.discover(actor=world.steward, draft=draft, names=["field"], cost=Cost.parse("1", "1e-7"))
    run_jobs()
    assert draft.findings.get().domains == {"field": {"enum": ["农业", "其他"]}}


def as_released(dataset, schema):
    """The earlier code took such a file, and its charges bounded nobody by person."""
    Dataset.objects.filter(id=dataset.id).update(descriptor=schema)
    version = dataset.current
    rows = stored_tables.get(version.snapshot)
    if "privacy" not in schema:
        version.snapshot = stored_tables.put(version.folder, rows.drop("project"))
        identities = stored_tables.get(version.identities).drop("project")
        version.identities = stored_tables.put(version.folder, identities)
    version.report = {name: version.report[name] for name in ("rows", "columns", "header_row", "skipped")}
    version.save()
    import_module("release.data.datasets.migrations.0003_earlier_versions").mark(apps, None)
    return fresh(dataset)


@pytest.mark.parametrize("schema", [BY_ROW, BY_PROJECT], ids=["no unit", "project"])
def test_a_version_stored_earlier_is_bounded_as_it_is_read_and_its_page_owns_up(world, schema):
    dataset = as_released(world.dataset(rows=SHARED, schema=BY_PROJECT), schema)
    rows = snapshots.read_rows(charge(world, dataset, "0.1")).filter(field="信息")
    assert (rows["project"].n_unique() if dataset.schema.unit else rows.height) == 1
    api = world.api(world.person(id_number=ONE))
    assert api.get("/api/v1/subjects/me").json()["loss"]["epsilon"] == "0.1"
    Charge.objects.update(neighbour="")
    assert api.get("/api/v1/subjects/me").json()["loss"]["epsilon"] == "4"


def view_of(world, base, **how):
    view = joins.create_view(actor=world.steward, base=base, slug="view", title="View", **how)
    run_jobs()
    return fresh(view)


@pytest.mark.parametrize(("common_unit", "units"), [(True, 1), (False, 2)])
def test_a_stack_takes_from_a_person_no_more_than_its_limit(world, common_unit, units):
    north, south = (world.dataset(slug, rows=SHARED, schema=BY_PROJECT) for slug in ("north", "south"))
    view = view_of(world, north, stack=[south], common_unit=common_unit)
    assert most_rows_of_one(world, view) == (view.schema.max_rows, units)
    assert stored_tables.get(view.current.snapshot).height == 602
    assert fresh(north).population.budget.epsilon_spent == 0.5


def test_a_stack_built_earlier_serves_without_those_it_cannot_bound_until_it_is_rebuilt(world):
    north, south = (world.dataset(slug, rows=SHARED, schema=BY_PROJECT) for slug in ("north", "south"))
    view = view_of(world, north, stack=[south])
    source = stored_tables.get(north.current.snapshot)
    unbounded = pl.concat(source.with_columns(project=f"{n}:" + pl.col("project")) for n in (0, 1))
    snapshot = stored_tables.put(view.current.folder, unbounded)
    Version.objects.filter(id=view.current_id).update(snapshot=snapshot, by_person=False)
    assert snapshots.read_rows(charge(world, view))["field"].to_list() == ["农业"] * 600
    import_module("release.data.joins.migrations.0002_rebuild_by_person").rebuild(apps, None)
    run_jobs()
    assert most_rows_of_one(world, fresh(view)) == (2, 2)


@pytest.mark.parametrize("people_first", [True, False])
def test_a_join_bounds_a_person_on_either_side_and_keeps_their_rows(world, people_first):
    fields = [
        FIELDS[0],
        {"name": "项目名称", "role": "identifier"},
        {"name": "级别", "constraints": {"enum": ["省"]}},
    ]
    rows = "project,项目名称,级别\n" + "".join(f"P{n},某项目,省\n" for n in range(340))
    sides = [
        world.dataset(rows=SHARED, schema=BY_PROJECT),
        world.dataset("levels", rows=rows, schema=BY_PROJECT | {"fields": fields}),
    ]
    base, other = sides if people_first else sides[::-1]
    view = view_of(world, base, other=other)
    assert most_rows_of_one(world, view) == (1, 1)
    assert stored_tables.get(view.current.snapshot)[OWNER].n_unique() == 301


def test_a_join_of_two_lists_of_people_pairs_one_who_spans_units_with_nobody_else(world):
    neighbour = resident_id(2, 1980)
    left = world.dataset(rows=f"project,number,field\nA,{ONE},信息\nB,{neighbour},农业\n", schema=BY_PROJECT)
    rows = f"project,number,field\nA,{ONE},信息\nB,{ONE},信息\n"
    view = view_of(world, left, other=world.dataset("paid", rows=rows, schema=BY_PROJECT))
    assert "农业" not in stored_tables.get(view.current.snapshot)["field"]
    assert view.schema.label("paid.field") == "Paid.领域"


def test_a_person_who_moves_to_another_unit_stays_in_their_cohort(world):
    dataset = world.dataset(rows=f"project,number,field\nA,{ONE},信息\n", schema=BY_PROJECT)
    cohorts.declare(actor=world.steward, dataset=dataset, column="field", limit=1)
    add_version(world, dataset, f"project,number,field\nB,{ONE},农业\nC,{resident_id(2, 1980)},农业\n")
    dataset = fresh(dataset)
    reach = cohorts.reach_of(dataset, [{"field": ["农业"]}])
    assert cohorts.paid_for(reach, dataset.current).to_list() == [False, True]
