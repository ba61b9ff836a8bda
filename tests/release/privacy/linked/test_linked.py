import json
import zipfile

import numpy as np
import polars as pl
import pytest
from django.core.management import CommandError, call_command

from gateway.errors import Invalid
from release.privacy import linked, noise
from release.privacy.accountant import Accountant
from release.privacy.cost import Cost
from release.privacy.linked import dealing, forecast, reviewing
from release.privacy.linked.recounting import recounted
from release.tables.packages import read_package
from release.tables.writing import linked_files
from tests.release.privacy.linked.packages import (
    category,
    hurry,
    key,
    link,
    number,
    panel,
    released,
    researchers,
    write,
)


@pytest.fixture
def hurried(monkeypatch):
    hurry(monkeypatch)


def read_back(folder, plan, release):
    """Reading a package checks each of its primary and foreign keys."""
    folder.mkdir()
    for path, content in linked_files("test", "Test", release.tables, plan.public, {}).items():
        (folder / path).write_bytes(content)
    return {name: each.rows for name, each in read_package(folder).items()}


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    folder = tmp_path_factory.mktemp("researchers")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dealing, "sweeps_for", lambda rows: 80)
        resources, plan, release = released(write(folder, researchers(2500, most=30)), 200)
    return (
        {name: each.rows for name, each in resources.items()},
        read_back(folder / "out", plan, release),
        plan,
    )


def figures(tables):
    counts = tables["grants"].group_by("person").len("grants")
    people = tables["people"].join(counts, "person", "left").fill_null(0).join(tables["institutes"], "所")
    grants = tables["grants"].join(people, "person")
    papers = tables["papers"].join(grants, "grant")
    siblings = grants.join(grants, "person").filter(pl.col("grant") != pl.col("grant_right"))

    def gap(rows, figure, condition):
        return rows.select(figure.filter(condition).mean() - figure.filter(~condition).mean()).item()

    senior, count = pl.col("rank") == "senior", pl.col("grants")
    return {
        "childless": (people["grants"] == 0).mean(),
        "grants by rank": gap(people, count, senior),
        "grants by the institute's region": gap(people, count, pl.col("地区") == "北"),
        "amount by rank": gap(grants, pl.col("amount").log1p(), senior),
        "tier by field": gap(papers, pl.col("tier") == "top", pl.col("field") == "d"),
        "same field": (siblings["field"] == siblings["field_right"]).mean(),
        "awards": tables["awards"].height / people.height,
    }


@pytest.mark.slow
def test_relations_are_kept_across_children_grandchildren_and_a_public_table(studied):
    true, made, _ = studied
    assert figures(made) == pytest.approx(figures(true), rel=0.3)
    assert not set(made["people"]["person"]) & set(true["people"]["person"])


@pytest.mark.slow
def test_the_review_notices_children_who_were_dealt_at_random(studied, hurried, monkeypatch):
    true, _, plan = studied
    monkeypatch.setattr(reviewing, "_rehearsed", lambda *given: 1 / 0)
    given = {node.name: linked.with_unit(true[node.name], node.schema.unit) for node in plan.tables}
    assert reviewing.review(given, true, plan)["sentences"][-1]["values"]["cause"]["template"].startswith(
        "The release is close"
    )
    shuffled = true["grants"].with_columns(pl.col("person").shuffle(0))
    report = reviewing.review(given, true | {"grants": shuffled}, plan)
    grants = next(each for each in report["links"] if each["table"] == "grants")
    assert [each["column"] for each in grants["likeness"] if each["off"]][:1] == ["field"]
    assert "as alike" in json.dumps(report["verdict"])

    everyone_once = true["grants"].with_columns(
        true["people"]["person"].sample(true["grants"].height, with_replacement=True, seed=0)
    )
    assert reviewing.review(given, true | {"grants": everyone_once}, plan)["links"][1]["distance"] > 0.05


@pytest.mark.slow
def test_a_panel_keeps_its_constants_and_has_each_year_once(tmp_path):
    resources, plan, release = released(write(tmp_path, panel(600)), 500)
    made = read_back(tmp_path / "out", plan, release)["visits"]
    assert made.height == pytest.approx(resources["visits"].rows.height, rel=0.015)
    assert made.group_by("person").agg(pl.col("sex").n_unique())["sex"].max() == 1
    within = made.select((pl.col("income") - pl.col("income").mean().over("person")).std()).item()
    assert within < 0.55 * made["income"].std()


@pytest.mark.parametrize(
    ("off", "deviation", "moved"), [(300, 1, 300), (-300, 1, -300), (300, 1e5, 0), (-9000, 1, -500)]
)
def test_the_largest_families_give_way_to_a_surer_number_of_rows(off, deviation, moved):
    counts = np.repeat([0, 1, 3, 10], [3000, 5000, 1900, 100])
    found = recounted(counts, 30, counts.sum() + off, deviation, 20, np.random.default_rng(0))
    assert found.sum() - counts.sum() == pytest.approx(moved, abs=5)
    assert set(counts[found != counts]) <= {10}


def test_a_recount_keeps_the_limit_and_makes_no_parent_of_the_childless():
    counts = np.repeat([0, 10], [9950, 50])
    assert (recounted(counts, 30, 5000, 1, 12, np.random.default_rng(0)) == counts * 12 // 10).all()


def test_amounts_get_more_of_the_budget_and_are_graded(tmp_path):
    sources = linked.sources_of(read_package(write(tmp_path, researchers(20))))

    def planned(columns):
        options = {"tables": "people,grants", "columns": {"people": ["age"], "grants": columns}}
        return linked.plan(sources, Cost.parse(1000), options)

    with_amount, without = (planned([each]).models["grants", ""].part for each in ("amount", "field"))
    assert with_amount > 1.5 * without
    plan = planned(["field", "amount"])
    node = plan.node("grants")
    grades = [forecast.on_sums(node, plan.models, units)[0] for units in (1, 5, 20)]
    assert grades == [["poor"], ["fair"], ["good"]]
    assert "rare category's mean" in (said := " ".join(map(str, plan.forecast.sentences)))
    assert "shuzha:" not in said


def shapes():
    people = (
        {"fields": [key("id"), category("sex", "fm")], "primaryKey": ["id"]},
        {"id": [1, 2], "sex": ["f", "m"]},
    )
    to_people = link(["id"], "people")
    towns = {
        "fields": [number("code", 1, 9), {"name": "name", "type": "string"}],
        "primaryKey": ["code"],
        "privacy": {"public": True},
    }
    town = {"name": "town", "type": "integer", "constraints": {"minimum": 0, "maximum": 99}}
    years = {
        "fields": [key("id"), number("year", 1, 3), number("x", 0, 9)],
        "primaryKey": ["id", "year"],
        "foreignKeys": [to_people],
        "privacy": {"maxRows": 3},
    }
    one_year = {"id": [1, 2], "year": [2, 2], "x": [3, 3]}
    return {
        "children with keys alone": {
            "people": people,
            "子 表/1": (
                {"fields": [key("id")], "foreignKeys": [to_people], "privacy": {"maxRows": 3}},
                {"id": [1, 1, 2, 2]},
            ),
        },
        "a key of two columns, and a link past the parent": {
            "people": people,
            "years": (years, one_year),
            "items": (
                {
                    "fields": [
                        key("id", constraints={"required": True}),
                        number("year", 1, 3),
                        number("x", 0, 9),
                    ],
                    "foreignKeys": [to_people, link(["id", "year"], "years")],
                    "privacy": {"maxRows": 4},
                },
                one_year,
            ),
        },
        "rows with no unit that may refer to a public number": {
            "towns": (towns, {"code": [3, 7], "name": ["=甲", "乙"]}),
            "rows": (
                {"fields": [town, number("x", 0, 9)], "foreignKeys": [link(["town"], "towns", ["code"])]},
                {"town": [3, None], "x": [1, 2]},
            ),
        },
        "a link to the same table": {
            "people": (
                {
                    "fields": [*people[0]["fields"], key("mentor")],
                    "primaryKey": ["id"],
                    "privacy": {"unit": "id"},
                    "foreignKeys": [link(["mentor"], "", ["id"])],
                },
                people[1] | {"mentor": [None, 1]},
            ),
            "years": (years, one_year),
        },
    }


@pytest.mark.parametrize("epsilon", ["0.2", 100_000])
@pytest.mark.parametrize("shape", shapes())
def test_keys_join_whatever_the_shape_and_the_noise(shape, epsilon, tmp_path, hurried):
    package = write(tmp_path, shapes()[shape])
    # A model of two people can leave a table empty, and an empty file cannot be read back.
    for _ in range(3):
        _, plan, release = released(package, epsilon)
        if all(rows.height for _, rows in release.tables.values()):
            assert read_back(tmp_path / "out", plan, release).keys() == shapes()[shape].keys()
            break
    else:
        assert epsilon == "0.2"
    assert any("is not kept" in str(note) for note in release.notes) == (shape == "a link to the same table")


def test_no_true_rows_and_blank_ones_take_the_path_of_any_others(tmp_path, hurried, monkeypatch):
    """Noise alone makes up the people here, and then the links of nobody are measured."""
    monkeypatch.setattr(
        noise, "laplace", lambda values, sensitivity, epsilon: np.asarray(values) + 9 * sensitivity
    )
    resources = read_package(write(tmp_path, researchers(20, most=3)))
    plan = linked.plan(linked.sources_of(resources), Cost.parse(500), {"tables": "people,grants"})
    for rows in (0, 3):
        tables = {}
        for node in plan.tables:
            table = resources[node.name].rows.head(rows)
            blank = (pl.lit(None, each.dtype).alias(each.name) for each in node.schema.attributes)
            tables[node.name] = linked.with_unit(table.with_columns(blank), "person")
        release = linked.draw(tables, plan, Accountant(plan.price))
        assert {"links", "likeness"} <= release.facts["epsilon_split"].keys()


def test_made_up_rows_never_refer_to_real_people(tmp_path, hurried):
    expert = key("身份证号", format="resident_id")
    numbers = {"身份证号": ["11010519491231002X"]}
    tables = {
        "experts": ({"fields": [expert], "primaryKey": ["身份证号"], "privacy": {"public": True}}, numbers),
        "reviews": (
            {
                "fields": [key("firm"), expert, number("x", 0, 9)],
                "foreignKeys": [link(["身份证号"], "experts")],
                "privacy": {"unit": "firm"},
            },
            numbers | {"firm": ["a"], "x": [1]},
        ),
    }
    release = released(write(tmp_path, tables))[2]
    assert {name: rows.columns for name, (_, rows) in release.tables.items()} == {"reviews": ["firm", "x"]}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tables": "grants,awards"}, "No foreign key"),
        ({"tables": "institutes"}, "no private table"),
        ({"columns": "amount"}, "table.column"),
        ({"tables": "people", "columns": {"grants": []}}, "not among"),
        ({"weights": "age:2"}, "no option"),
    ],
)
def test_options_are_refused_with_their_cause(options, cause, tmp_path):
    with pytest.raises(Invalid, match=cause):
        released(write(tmp_path, researchers(20)), **options)


def test_a_trial_writes_a_folder_or_a_zip_and_spares_other_files(tmp_path, hurried, capsys):
    package = write(tmp_path / "in", researchers(60, most=20))

    def trial(out, *more):
        options = ["--option", "tables=people,grants", "--option", "columns=grants.field,people.所"]
        call_command(
            "trial", package, "--method", "adaptive", "--epsilon", "500", *options, "--out", out, *more
        )
        return json.loads(capsys.readouterr().out)

    for _ in range(2):
        summary = trial(tmp_path / "out")
    tables = read_package(tmp_path / "out")
    assert tables["grants"].rows.columns == ["grant", "person", "field"]
    assert summary["rows"] == tables["grants"].rows.height + tables["people"].rows.height
    assert np.isclose(sum(summary["facts"]["epsilon_split"].values()), 500, rtol=1e-4)
    trial(tmp_path / "out.zip")
    assert set(zipfile.ZipFile(tmp_path / "out.zip").namelist()) == {
        path.name for path in (tmp_path / "out").iterdir()
    }
    for out, more in ((tmp_path / "in", ()), (package, ()), (tmp_path / "new", ("--method", "pca"))):
        with pytest.raises(CommandError):
            trial(out, *more)
    assert not (tmp_path / "new").exists()


def test_a_trial_of_one_table_makes_up_its_unit(tmp_path, hurried):
    schema, columns = panel(80)["visits"]
    file, described, out = (tmp_path / name for name in ("visits.csv", "schema.json", "out.csv"))
    pl.DataFrame(columns).write_csv(file)
    described.write_text(json.dumps(schema))
    call_command("trial", file, "--schema", described, "--method", "linked", "--epsilon", "900", "--out", out)
    assert pl.read_csv(out)["person"].n_unique() == pytest.approx(len(set(columns["person"])), abs=3)


def test_a_lone_table_is_charged_for_the_noise_that_its_model_draws(tmp_path):
    """Gaussian noise would suit so many columns, but too few rows leave the model few steps."""
    schema = {"fields": [category(name, "ab") for name in "uvwxyz"], "privacy": {"approximateRows": 100}}
    tables = {"lone": (schema, {name: ["a", "b"] * 50 for name in "uvwxyz"})}
    _, plan, release = released(write(tmp_path, tables), 1, "1e-9")
    assert (plan.cost, release.facts["noise"]) == (Cost.parse(1), "laplace")
