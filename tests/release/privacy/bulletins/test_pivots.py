import json

import polars as pl
import pytest

from gateway.errors import Invalid
from release.privacy import sql
from release.privacy.bulletins import evidence, proposals, results, spec
from release.privacy.cost import Cost
from release.privacy.sql.rehearsal import Package
from release.tables.packages import read_package
from tests.release.privacy.bulletins.grants import CITIES, FIELDS, JOINED, SCHEMAS, bulletin, csv


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder, resources = tmp_path_factory.mktemp("grants"), []
    for name, schema in SCHEMAS.items():
        (folder / f"{name}.csv").write_text(csv(name))
        public = {"privacy": {"public": True}} if name == "places" else {}
        resources.append({"name": name, "path": f"{name}.csv", "schema": schema | public})
    (folder / "datapackage.json").write_text(json.dumps({"resources": resources}))
    return Package(read_package(folder))


@pytest.fixture(scope="module")
def schemas(package):
    return {name: package.catalogue[name].schema for name in reversed(SCHEMAS)}


@pytest.fixture(scope="module")
def made(package, schemas):
    def make(options, *, noisy=False):
        read = spec.read(options, schemas)
        texts = read.statements(schemas)
        statements = [sql.read(text, package.catalogue) for text in texts]
        plan = sql.plan(statements, Cost.parse("1", "1e-9"))
        answers = (sql.run if noisy else sql.truth)(package.tables(statements), plan)
        described = [
            answer.to_json() | {"sql": text, "figures": list(statement.figures), "hidden": None}
            for answer, statement, text in zip(answers, statements, texts, strict=True)
        ]
        return results.document(read, described, schemas)

    return make


def money(**where):
    return JOINED.filter(**where)["money"].sum() if where else JOINED["money"].sum()


def test_a_crossed_table_is_in_the_schemas_order_and_tells_totals_from_missing_values(made):
    pivot = {"rows": ["领域"], "columns": ["places.city"], "measure": "sum", "of": "money", "shares": True}
    (table,) = made(bulletin(pivot))["tables"]
    assert [row[:2] for row in table["rows"]] == [
        [a, b] for a in [*FIELDS, None, None] for b in [*CITIES, None, None]
    ]
    assert table["totals"][-7:] == [[], [1], *[[0]] * 4, [0, 1]]
    cell = money(field="农业", city="O'Brien")
    assert table["rows"][2][2:] == pytest.approx([cell, 100 * cell / money()])
    assert table["rows"][-6][2] == JOINED.filter(pl.col("field").is_null())["money"].sum()
    assert table["rows"][-1][2:] == pytest.approx([money(), 100])
    assert (table["across"], table["roles"]) == (["city"], ["label", "label", "value", "share"])


@pytest.mark.parametrize("period", ["year", "begun"])
def test_growth_is_on_the_year_before_which_is_not_itself_shown(made, period):
    summed = {"measure": "sum", "of": "money", "period": period, "growth": True}
    document = made(
        bulletin(summed | {"rows": [period], "years": 3}, summed | {"rows": ["field"], "shares": True})
    )
    trend, fields = (table["rows"] for table in document["tables"])
    for row, year in zip(trend, (2022, 2023, 2024), strict=True):
        assert row == pytest.approx(
            [year, money(year=year), 100 * (money(year=year) / money(year=year - 1) - 1)]
        )
    now, before = (money(year=year, field="信息") for year in (2024, 2023))
    assert fields[1][1:] == pytest.approx([now, 100 * now / money(year=2024), 100 * (now / before - 1)])
    assert (document["title"], len(fields)) == ("2024年公报", 5)


def test_bins_merged_categories_filters_and_other_measures(made):
    ages = {"rows": [{"column": "leaders.age", "bins": [50, 30, 31]}], "measure": "units"}
    merged = {"rows": [{"column": "field", "merge": {"其他": ["医药", "农业"]}}], "subtotals": False}
    where = {"key": True, "begun": {"gte": "2022-01-01"}, "field": ["农业", None], "places.city": "O'Brien"}
    mean = {"measure": "mean", "of": "money", "divide_by": 10, "where": where}
    pooled = {"rows": ["key"], "period": "year", "years": 2}
    ages, merged, mean, pooled = (
        each["rows"] for each in made(bulletin(ages, merged, mean, pooled))["tables"]
    )
    assert [row[0] for row in ages[:4]] == ["<30", "30", "31–49", "≥50"]
    assert (ages[2][1], ages[-1][1]) == (
        JOINED.filter(pl.col("age").is_between(31, 49))["leader"].n_unique(),
        600,
    )
    assert merged[0] == ["其他", JOINED["field"].is_in(["农业", "医药"]).sum()]
    assert [row[0] for row in merged] == ["其他", "信息", None]
    kept = JOINED.filter(
        pl.col("year") >= 2022, pl.col("field").fill_null("农业") == "农业", key=True, city="O'Brien"
    )
    assert mean[0][-1] == pytest.approx(kept["money"].mean() / 10)
    assert dict(pooled[:2])["Yes"] == JOINED.filter(pl.col("year").is_between(2023, 2024), key=True).height


@pytest.mark.slow
def test_the_proposed_bulletin_adds_up_across_its_tables_and_the_evidence_measures_it(made, schemas):
    proposed = proposals.yearly("grant-list", schemas, 2030)
    assert (proposed["year"], len(proposed["tables"])) == (2025, 20)
    noisy, true = made(proposed, noisy=True)["tables"], made(proposed)["tables"]
    totals = [table["rows"][-1][table["roles"].index("value")] for table in noisy if table["unit"] == "万元"]
    assert totals == pytest.approx([totals[0]] * 10)
    assert totals[0] != money(year=2025) == true[1]["rows"][-1][1]
    report = evidence.compare(noisy, true)
    misses = [abs(mine[1] - real[1]) for mine, real in zip(noisy[1]["rows"], true[1]["rows"], strict=True)]
    assert report["tables"][1]["error"] == pytest.approx(sum(misses) / (money() - money(year=2020)))
    assert {each["error"] for each in evidence.compare(true, true)["tables"]} == {0}


def test_the_ready_bulletin_has_every_table_of_up_to_three_columns(schemas):
    columns = ["year", "field", "key", "places.city", {"column": "leaders.age", "bins": [40]}]
    read = spec.read(proposals.ready("grant-list", schemas, columns), schemas)
    chosen = {frozenset(axis.column for axis in table.pivot.axes) for table in read.tables}
    assert (len(chosen), len(read.tables), max(map(len, chosen))) == (26, 26, 3)


def test_the_stored_spelling_reads_back_as_it_is(schemas):
    stored = spec.read(proposals.yearly("grant-list", schemas, 2024), schemas).to_json()
    assert spec.read(json.loads(json.dumps(stored, sort_keys=True)), schemas).to_json() == stored


def test_the_long_table_names_totals_and_marks_hidden_figures(made):
    document = made(bulletin({"rows": ["field"]}))
    (table,) = document["tables"]
    table["hidden"] = [[False, at == 0] for at in range(5)]
    long = results.long_table(document)
    assert long["group"].to_list() == [*FIELDS, "(missing)", "Total"]
    assert (long["mark"].to_list(), long["value"][-1]) == (["hidden", *[None] * 4], 1200)


@pytest.mark.parametrize(
    ("pivot", "cause"),
    [
        ({"rows": ["leader"]}, "no column “leader”"),
        ({"rows": ["money"]}, "Put them in bins"),
        ({"rows": ["field"], "columns": ["领域"]}, "only once"),
        ({"rows": [{"column": "field", "bins": [1]}]}, "Only numbers go in bins"),
        ({"rows": [{"column": "leaders.age", "bins": [float("nan")]}]}, "from 20 to 80"),
        ({"rows": [{"column": "field", "merge": {"a": ["农业"], "b": ["农业"]}}]}, "none twice"),
        ({"rows": [{"column": "field", "merge": {"a": [["农业"]]}}]}, "none twice"),
        ({"measure": "sum", "of": "field"}, "a column of numbers"),
        ({"measure": "max"}, "one of: count"),
        ({"measure": "mean", "of": "money", "rows": ["field"], "shares": True}, "Shares need"),
        ({"growth": True}, "Growth needs a period"),
        ({"period": "money"}, "neither years nor dates"),
        ({"period": "year", "growth": True, "years": 2}, "among the rows or columns"),
        ({"where": {"field": "矿业"}}, "no category “矿业”"),
        ({"dataset": "elsewhere"}, "not a dataset"),
        ({"colums": []}, "no keys but"),
        ({"subtotals": "no"}, "true or false"),
    ],
)
def test_a_wrong_table_is_refused_by_its_number_and_cause(schemas, pivot, cause):
    with pytest.raises(Invalid, match=f"Table 2, “T1”: .*{cause}") as refused:
        spec.read(bulletin({}, pivot), schemas)
    assert refused.value.field == "tables.1"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"year": None}, "needs the bulletin's year"),
        ({"year": 2026}, "needs the year 2026, but “year” runs from 2020 to 2025"),
        ({"year": 2020}, "needs the year 2019"),
        ({"title": " "}, "“title” must be text"),
        ({"notes": "\0"}, "“notes” must be text"),
        ({"tables": []}, "1 to 200 items"),
        ({"tables": [{"title": "T"}]}, "either SQL or a pivot"),
        ({"tables": [{"title": "T", "sql": "SELECT {year-1}"}], "year": None}, "needs a year"),
        ({"tables": [{"title": "T", "sql": "SELECT 1", "weight": 0}]}, "from 0.01 to 100"),
    ],
)
def test_a_wrong_bulletin_is_refused_by_its_cause(schemas, change, cause):
    with pytest.raises(Invalid, match=cause):
        spec.read(bulletin({"period": "year", "growth": True}) | change, schemas)


def spoiled(value):
    """Each way to put something else in one place."""
    yield from (None, True, -1, 10**400, float("inf"), "", "\ud800", "'; --", [[]], {"": {}})
    if isinstance(value, dict):
        yield from (value | {key: other} for key, each in value.items() for other in spoiled(each))
    elif isinstance(value, list):
        yield from ([other, *value[1:]] for other in spoiled(value[0]))


def test_spoiled_options_are_refused_or_can_be_stored(schemas):
    rows = [{"column": "field", "merge": {"其他": ["农业"]}}]
    pivot = {"dataset": "grant-list", "rows": rows, "columns": [{"column": "money", "bins": [5]}], "years": 1}
    pivot |= {"measure": "sum", "of": "money", "divide_by": 2, "period": "year", "growth": True}
    whole = bulletin(pivot | {"where": {"money": {"gt": 1}, "field": ["农业"]}}, notes="注", language="en")
    outcomes = []
    for options in spoiled(whole):
        try:
            read = spec.read(options, schemas)
            outcomes.append(
                json.dumps(
                    [read.to_json(), read.statements(schemas)], allow_nan=False, ensure_ascii=False
                ).encode()
            )
        except Invalid:
            outcomes.append(None)
    assert 0 < sum(map(bool, outcomes)) < outcomes.count(None)
