"""Right values, shapes, prices and consistency."""

import itertools
from dataclasses import replace
from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from gateway.errors import Invalid
from release.privacy import queries, sql
from release.privacy.cost import Cost
from release.privacy.queries import batches, dummy
from release.tables.schema import Condition, Schema
from tests.release.privacy.queries.asking import EXACT, as_frame, ask, make_plan, run
from tests.release.privacy.tables import MIXED, PERSON, category, frame, integer, mixed_table, number

TABLE = mixed_table(600)
COUNT = {"statistic": "count"}
EVERY = [
    COUNT,
    {"statistic": "people"},
    {"statistic": "histogram", "column": "income"},
    {"statistic": "top", "column": "field", "k": 2},
    {"statistic": "quantile", "column": "joined", "q": 0.25},
    *(
        {"statistic": statistic, "column": column}
        for statistic in ("sum", "mean", "variance", "median")
        for column in ("age", "income", "constant", "fixed")
    ),
]
GROUPED = [spec | {"group_by": ["funded"]} for spec in EVERY]


@pytest.mark.parametrize(
    ("statistic", "truth"),
    [
        ("count", pl.col("income").count()),
        ("sum", pl.col("income").sum()),
        ("mean", pl.col("income").mean()),
        ("variance", pl.col("income").var(ddof=0)),
    ],
)
def test_with_hardly_any_noise_answers_are_those_of_polars(statistic, truth):
    answer = ask(TABLE, MIXED, statistic, column="income", group_by=["funded"], where="age>=30")
    true = dict(TABLE.filter(pl.col("age") >= 30).group_by("funded").agg(truth).rows())
    assert answer["funded"].to_list() == ["yes", "no", None]
    assert answer["value"].to_list() == pytest.approx([true[each] for each in answer["funded"]], rel=1e-3)


def test_with_hardly_any_noise_choices_are_the_true_ones():
    counts = TABLE["field"].drop_nulls().value_counts(sort=True).head(2).rows()
    assert ask(TABLE, MIXED, "top", column="field", k=2).select("field", "value").rows() == counts
    schema = Schema((number("x", 0, 1000),))
    table = frame(schema, x=np.arange(101) * 2.5)
    assert ask(table, schema, "quantile", column="x", q=0.9)["value"][0] == 225


def test_a_blank_is_in_neither_sum_nor_count_of_a_mean():
    schema = Schema((integer("x", 0, 10, required=False),))
    assert ask(frame(schema, x=[1, 2, None]), schema, "mean", column="x")["value"][0] == pytest.approx(
        1.5, abs=1e-3
    )


def test_the_median_of_many_rows_mostly_equal_is_their_value():
    schema = Schema((number("x", 0, 1000),))
    table = frame(schema, x=np.append(np.full(80_000, 12.5), np.linspace(0, 1000, 20_000)))
    assert ask(table, schema, "median", 1, column="x")["value"][0] == 12.5


def test_the_largest_bounds_do_not_overflow():
    schema = Schema((integer("x", 0, 10**15),))
    table = frame(schema, x=[4 * 10**18] * 20_000)
    assert ask(table, schema, "sum", column="x")["value"][0] == pytest.approx(2e19)


@pytest.mark.parametrize(
    ("group", "values", "expected"),
    [
        ({"width": 0.1}, [0.3, 0.29999, 1.0], ["0.2 ~ <0.3", "0.3 ~ <0.4", "0.9 ~ 1"]),
        ({"bins": [0.2, 0.5]}, [0.1, 0.5], ["0 ~ <0.2", "0.5 ~ 1"]),
        ({"part": "quarter"}, [date(2001, 3, 31), date(2001, 4, 1)], ["2001-Q1", "2001-Q2"]),
        ({"part": "month"}, [date(2024, 2, 29)], ["2024-02"]),
        ({"part": "week"}, [date(2024, 5, 1)], ["2024-04-29 ~ 2024-05-05"]),
        ({"part": "weekday"}, [date(2024, 5, 1)], ["3"]),
        ({"part": "quarter_of_year"}, [date(2024, 10, 1)], ["4"]),
    ],
)
def test_values_fall_in_the_group_that_names_them(group, values, expected):
    schema = Schema((replace(MIXED.field("joined"), name="x") if "part" in group else number("x"),))
    answer = ask(frame(schema, x=values), schema, "histogram", column="x", **group)
    assert answer.filter(pl.col("value") == 1)["x"].to_list() == expected


def test_groups_are_the_declared_ones_in_schema_order_and_never_clash():
    schema = Schema((category("value", "cab"), category("value_group", "x")))
    table = pl.DataFrame({"value": ["b", "secret", "c", "b"], "value_group": ["x"] * 4})
    for rows in (table, table.reverse()):
        answer = ask(rows, schema, "count", group_by=["value", "value_group"])
        assert answer.columns == ["value_group_group", "value_group", "value", "low", "high"]
        assert answer.select("value_group_group", "value").rows() == [("c", 1), ("a", 0), ("b", 2)]


@pytest.mark.slow
@pytest.mark.parametrize("epsilon", [0.001, EXACT])
def test_no_rows_odd_rows_and_dummy_rows_get_answers_of_the_same_shape(epsilon):
    plan = make_plan(MIXED, [spec | {"where": "field=医学"} for spec in GROUPED], epsilon)
    odd = frame(
        MIXED,
        person=["a", "b", None],
        field=["医学"] * 3,
        age=[2**63 - 1, -(2**63), None],
        income=[np.inf, -np.inf, np.nan],
        joined=[-(10**6), 10**6, None],
    )
    usual = run(TABLE, plan)
    tables = (
        TABLE.clear(),
        TABLE.filter(pl.col("field") != "医学"),
        pl.concat([TABLE.clear(), odd], how="diagonal"),
    )
    for answers in (*(run(table, plan) for table in tables), map(as_frame, dummy.answers(plan))):
        for answer, model in zip(answers, usual, strict=True):
            assert (answer.columns, answer["funded"].to_list()) == (model.columns, model["funded"].to_list())
            assert answer["high"].dtype.is_numeric() == model["high"].dtype.is_numeric()
            told = answer["value"].fill_null(answer["low"])
            assert told.is_between(answer["low"], answer["high"]).all(ignore_nulls=False)
            assert answer["high"].dtype == pl.String or answer["high"].is_finite().all()


@pytest.mark.parametrize("statistic", ["mean", "variance", "median"])
def test_a_group_that_is_all_but_empty_gets_no_value(statistic):
    names = ["full", *map(str, range(20))]
    schema = Schema((category("g", names), number("x", 0, 100)))
    table = frame(schema, g=["full"] * 2000 + names[1:11], x=[20.0] * 2010)
    full, *few = ask(table, schema, statistic, 1, column="x", group_by=["g"])["value"]
    assert full == pytest.approx(
        0 if statistic == "variance" else 20, abs=60 if statistic == "variance" else 2
    )
    assert few.count(None) >= 18


@pytest.mark.parametrize(
    ("group", "where", "labels"),
    [
        ("field", {"field": ["医学"]}, ["医学"]),
        ({"column": "age", "width": 10}, "age>=35;age<=50", ["30 ~ 39", "40 ~ 49", "50 ~ 59"]),
        ({"column": "age", "width": 10}, {"age": [25, 61]}, ["20 ~ 29", "60 ~ 69"]),
        ({"column": "joined", "part": "year"}, "joined>=2023-12-31", ["2023", "2024"]),
        ({"column": "joined", "part": "month_of_year"}, "joined>=2020-12-05;joined<=2021-01-05", ["1", "12"]),
    ],
)
def test_groups_that_the_filter_rules_out_are_left_out(group, where, labels):
    answer = ask(TABLE, MIXED, "count", group_by=[group], where=where)
    assert answer[:, 0].to_list() == labels
    assert answer["value"].sum() == ask(TABLE, MIXED, "count", where=where)["value"][0]


def test_top_ranks_only_what_the_filter_leaves():
    assert ask(TABLE, MIXED, "top", 0.01, column="field", where="field=医学")["field"].to_list() == ["医学"]


def test_dummy_rows_fit_the_schema():
    schema = replace(MIXED, impossible=((Condition("age", maximum=40), Condition("funded", ("yes",))),))
    rows = queries.dummy_rows(schema, 500)
    assert rows.schema == {field.name: field.dtype for field in MIXED.attributes}
    assert (rows.height, rows["age"].null_count()) == (500, 0)
    assert rows["age"].is_between(18, 90).all()
    assert rows.filter(funded="yes")["age"].min() > 40


@pytest.mark.parametrize("unit", [pl.String, pl.UInt32])
def test_people_count_once_in_a_group_and_losses_show_what_the_limit_takes(unit):
    schema = Schema((PERSON, category("g", "abc"), integer("x")), unit="person", max_rows=2)
    table = frame(schema, person=[1] * 8 + [4_000_000_000], g=list("aaaaaaaba"), x=[10] * 8 + [5])
    table = table.with_columns(pl.col("person").cast(unit))
    assert ask(table, schema, "people", group_by=["g"])["value"].to_list() == [2, 1, 0]
    assert ask(table, schema, "count", max_rows=1)["value"][0] == 2
    assert ask(table, schema, "count", max_rows=1, where="g=b")["value"][0] == 1
    plan = make_plan(schema, [COUNT, {"statistic": "sum", "column": "x"}])
    assert batches.losses(table, plan.queries) == [
        {"rows": 9, "rows_kept": 3},
        {"rows": 9, "rows_kept": 3, "sum": 85, "sum_kept": 25},
    ]


def test_gaussian_noise_is_used_and_charged_only_where_it_is_more_accurate():
    alone, many = make_plan(MIXED, [COUNT], 1, 1e-6), make_plan(MIXED, GROUPED, 1, 1e-6)
    assert (alone.cost, many.cost) == (Cost.parse(1), Cost.parse(1, 1e-6))
    assert many.margins[0] < make_plan(MIXED, GROUPED, 1).margins[0]
    for plan in (alone, many):
        assert batches.plan(sql.Source("t", MIXED), plan.queries, plan.cost).margins == plan.margins
        assert len([*map(str, plan.sentences)]) >= len(plan.queries)


def test_a_question_asked_twice_is_answered_and_priced_once():
    plan = make_plan(MIXED, [{"statistic": "sum", "column": "income"}] * 2)
    first, second = run(TABLE, plan)
    assert first.equals(second)
    assert plan.margins[0] == make_plan(MIXED, [{"statistic": "sum", "column": "income"}]).margins[0]


@pytest.mark.slow
@pytest.mark.parametrize(("specs", "delta"), [([COUNT], 0), (GROUPED[:4], 1e-3), (EVERY[10:11], 0)])
def test_accuracy_turns_into_the_least_epsilon(specs, delta):
    schema = replace(MIXED, approximate_rows=600)
    cost = batches.epsilon_for(
        sql.Source("t", schema), make_plan(schema, specs).queries, 50, Decimal(str(delta))
    )
    less = cost.epsilon - Decimal(1).scaleb(cost.epsilon.adjusted() - 2)
    enough, short = (max(make_plan(schema, specs, each, delta).margins) for each in (cost.epsilon, less))
    assert enough <= 50 < short


@pytest.mark.parametrize(
    ("statistic", "within"), [("median", 5), ("mean", 5), ("sum", 1e-9), ("sum", 0), ("sum", float("nan"))]
)
def test_an_accuracy_that_cannot_be_told_or_reached_is_refused(statistic, within):
    query = queries.parse(MIXED, {"statistic": statistic, "column": "income"})
    with pytest.raises(Invalid) as caught:
        batches.epsilon_for(sql.Source("t", MIXED), [query], within, Decimal(0))
    assert caught.value.field == "within"


@pytest.mark.parametrize(
    ("specs", "epsilon", "key"),
    [
        ([], 1, "queries"),
        ([COUNT] * 51, 1, "queries"),
        (EVERY, 1e-6, "epsilon"),
        (
            [{"statistic": "median", "column": "age", "group_by": ["joined", "income", "field"]}],
            1,
            "group_by",
        ),
    ],
)
def test_a_plan_that_cannot_be_run_is_refused(specs, epsilon, key):
    with pytest.raises(Invalid) as caught:
        make_plan(MIXED, specs, epsilon)
    assert caught.value.field == key


@pytest.mark.parametrize("total", [None, 600])
def test_cells_add_up_to_their_subtotals_and_the_official_total(total):
    names = ("age", "field", "funded")
    splits = [list(each) for size in range(4) for each in itertools.combinations(names, size)]
    plan = make_plan(MIXED, [COUNT | {"group_by": split} for split in splits], total=total)
    answers = run(TABLE, plan)
    for split, answer in zip(splits[1:], answers[1:], strict=True):
        summed = answers[-1].group_by(split, maintain_order=True).agg(pl.col("value").sum())
        assert summed.equals(answer.drop("low", "high"))
        assert answer["value"].is_between(answer["low"].clip(0), answer["high"]).all()
    assert answers[0]["value"][0] == answers[-1]["value"].sum() == (total or answers[0]["value"][0])


def test_tables_that_overlap_have_the_same_subtotals_after_rounding():
    splits = (["age", "field"], ["field", "funded"], ["field"], ["joined"])
    *wide, by_field, other = run(TABLE, make_plan(MIXED, [COUNT | {"group_by": each} for each in splits]))
    for answer in wide:
        summed = answer.group_by("field", maintain_order=True).agg(pl.col("value").sum())
        assert summed.equals(by_field.drop("low", "high"))
    assert other["value"].sum() == by_field["value"].sum()


def test_a_total_does_not_depend_on_loose_bounds_unless_the_limit_is_lowered():
    schema = Schema((PERSON, number("x", 0, 10**7)), unit="person", max_rows=50, approximate_rows=20_000)
    amounts = np.random.default_rng(0).lognormal(3, 1, 20_000)
    table = frame(schema, person=np.arange(20_000) // 2, x=amounts)
    assert ask(table, schema, "sum", 1, column="x")["value"][0] == pytest.approx(amounts.sum(), rel=0.1)
    halved = ask(table, schema, "sum", column="x", max_rows=1)["value"][0]
    assert halved == pytest.approx(amounts.sum() / 2, rel=0.01)


def test_a_figure_that_is_mostly_noise_is_marked():
    schema = Schema((category("g", "ab"),))
    plan = make_plan(schema, [COUNT | {"group_by": ["g"]}], 0.1)
    marks = [batches.run(frame(schema, g=["a"] * 2000), plan)[0]["noisy"] for _ in range(5)]
    assert [False, True] in marks


@pytest.mark.slow
def test_the_most_bins_and_values_that_a_query_may_have_are_answered():
    schema = Schema((number("x", 0, 1000), integer("n", 0, 10**9)))
    table = frame(schema, x=[0.25, 999.75, 5], n=[10**8, 10**8 + 2, 1])
    where = {"n": [10**8 + 2 * each for each in range(1000)]}
    answer = ask(table, schema, "histogram", column="x", width=0.5, where=where)
    assert answer.height == 2000
    assert answer.filter(value=1)["x"].to_list() == ["0 ~ <0.5", "999.5 ~ 1000"]


@pytest.mark.parametrize(
    ("table", "spec", "expected"),
    [
        (TABLE, {"where": "funded=yes"}, TABLE.filter(funded="yes").height),
        (TABLE, {"max_rows": 1}, 300),
        (TABLE.with_columns(person=pl.lit("one")), {}, 2),
        (TABLE, {"group_by": ["field"]}, TABLE["field"].count()),
    ],
    ids=["filter", "lowered limit", "truncated", "blanks"],
)
def test_the_official_total_is_not_forced_on_other_rows(table, spec, expected):
    (answer,) = run(table, make_plan(MIXED, [COUNT | spec], EXACT, total=600))
    assert answer["value"].sum() == expected != 600
