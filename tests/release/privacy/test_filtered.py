import json
from dataclasses import replace
from datetime import date
from decimal import Decimal

import polars as pl
import pytest

from gateway.errors import Invalid
from release.privacy import bayes, laplace, lda, masked, pca
from release.privacy.cost import Cost
from release.privacy.filtered import with_filter
from release.privacy.filters import apply, in_words, parse
from release.privacy.method import Forecast, Method, Plan, Quality, Result
from release.privacy.registry import METHODS
from release.tables.schema import Condition, Role, Schema
from tests.release.privacy.tables import MIXED, PERSON, category, frame, integer, mixed_table


def select(method, table, schema, epsilon=1, **options):
    wrapped = with_filter(method)
    plan = wrapped.plan(schema, Cost.parse(epsilon), options)
    return plan, wrapped.run(table, plan)


@pytest.mark.parametrize(
    ("asked", "spelled"),
    [
        (None, {}),
        (" ; ", {}),
        ("funded=no|null|yes", {}),
        ("field=工程|农业; age >= 30;age<51", {"age": {"gte": 30, "lte": 50}, "field": ["农业", "工程"]}),
        ('{"field": ["医学"], "funded": null}', {"field": "医学", "funded": None}),
        ("funded=|no", {"funded": ["no", None]}),
        ({"age": {"gt": 29.5, "lte": 1e300}}, {"age": {"gte": 30}}),
        ({"age": {"gte": 0}}, {"age": {"gte": 18}}),
        ({"age": {"gt": 39, "lt": 41}}, {"age": 40}),
        ({"age": [32, "30", 31.0]}, {"age": {"gte": 30, "lte": 32}}),
        ("age=60|20|40;age>20", {"age": [40, 60]}),
        ("income>0;income>=0;income<=99.5", {"income": {"gt": 0, "lte": 99.5}}),
        ("income>-500", {"income": {"gt": -500}}),
        ("joined>2023-12-31", {"joined": {"gte": "2024-01-01"}}),
        ({"joined": date(2020, 2, 29)}, {"joined": "2020-02-29"}),
    ],
)
def test_a_filter_has_one_spelling_that_parses_to_itself(asked, spelled):
    assert json.dumps(parse(MIXED, asked)) == json.dumps(spelled)
    assert parse(MIXED, spelled) == parse(MIXED, json.dumps(spelled)) == spelled


def test_names_and_categories_may_hold_signs_or_look_like_numbers():
    schema = Schema((category("pay>=50", ["<=50K", "a|b", "null", "2024"]),))
    for value in schema.fields[0].categories:
        assert parse(schema, f"pay>=50={value}") == {"pay>=50": value}
    assert parse(schema, {"pay>=50": 2024}) == {"pay>=50": "2024"}


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ("height=3", "no column “height”"),
        ({"person": "1"}, "person.*identifies"),
        ("field=law", "field.*no category “law”"),
        ({"field": [["农业"]]}, "field.*no category"),
        ("field>a", "field.*categories"),
        ({"field": []}, "No value.*field"),
        ("field=农业;field=医学", "No value.*field"),
        ("age>50;age<51", "No value.*age"),
        ("age>90", "No value.*age"),
        ("income>20000", "No value.*income"),
        ("age=17", "age.*cannot hold 17"),
        ("age=30.5", "age.*cannot hold"),
        ("age=", "age.*required"),
        ("age>nan", "not a number.*age"),
        ({"age": True}, "not a number.*age"),
        ({"age": {"gte": 10**400}}, "not a number.*age"),
        ({"age": {"gte": None}}, "not a number.*age"),
        ({"age": {}}, "age.*gte"),
        ({"age": {"min": 3}}, "age.*gte"),
        ({"income": list(range(1001))}, "too many.*income"),
        ("joined>=2024", "not a date.*joined"),
        ("age!=30", "cannot be read"),
        ('{"age": 30, "age": 40}', "cannot be read"),
        pytest.param('{"age":' + "[" * 100_000, "cannot be read", id="deep"),
        (["age"], "cannot be read"),
    ],
)
def test_bad_filters_are_refused_by_name(asked, cause):
    with pytest.raises(Invalid, match=cause):
        parse(MIXED, asked)


def test_apply_keeps_the_rows_that_pass_and_missing_passes_only_when_asked():
    table = frame(MIXED, age=[20, 30, 40, None], income=[0.0, 0.5, None, 7], funded=["yes", None, "no", "no"])
    for where, ages in {
        "age>=30": [30, 40],
        "income>0": [30, None],
        "income=0|": [20, 40],
        "funded=": [30],
        "funded=no;age<=90": [40],
        "": [20, 30, 40, None],
    }.items():
        assert apply(table, MIXED, where)["age"].to_list() == ages
    with pytest.raises(Invalid, match="joined"):
        apply(table, MIXED, "joined=2020-01-01")


def test_a_filter_in_words():
    assert in_words(MIXED, "age>=30;age<=50;income>0;field=农业|医学;funded=") == (
        "age is from 30 to 50, and income > 0, and field is one of 农业 / 医学, and funded is missing"
    )


@pytest.mark.parametrize("size", [0, 300])
@pytest.mark.parametrize(
    "where",
    [
        "age>=30;age<=50;field=工程|农业;income>0;joined<2010-01-01",
        "age=20|40|60;income=0.1|7|;joined=2001-01-01|2003-01-01;funded=no|",
        "age=40;field=unused;income=;funded=;joined=2020-02-29",
    ],
)
@pytest.mark.parametrize("method", [laplace.METHOD, pca.METHOD])
def test_every_released_row_passes_in_the_original_types_even_if_nobody_does(method, where, size):
    released = []
    while not sum(rows.height for rows in released):
        plan, result = select(method, mixed_table(size), MIXED, where=where)
        released.append(result.rows)
    rows = pl.concat(released)
    assert rows.schema == pl.Schema({field.name: field.dtype for field in MIXED.attributes})
    assert plan.columns == MIXED.attributes
    assert apply(rows, MIXED, where).height == rows.height
    assert in_words(MIXED, where) in str(result.notes[-1])
    again = with_filter(method).plan(MIXED, plan.cost, json.loads(json.dumps(plan.options)))
    assert again.options == plan.options


def test_with_little_noise_the_release_is_the_class():
    table, where = mixed_table(2000), "age=20|40|60;field=农业|医学;income=|0"
    table = table.with_columns(income=pl.when(pl.col("income") > 3000).then(0.0))
    rows = select(laplace.METHOD, table, MIXED, 1_000_000, where=where, columns="age,income,field")[1].rows
    true = apply(table, MIXED, where).select(rows.columns)
    assert true.height > 20
    assert rows.sort(rows.columns).equals(true.sort(rows.columns))


def test_fixed_columns_take_no_epsilon_and_the_declared_size_is_dropped():
    schema, table = replace(MIXED, approximate_rows=5000), mixed_table(100)
    options = {"columns": "age,field", "where": "field=医学"}
    plan, result = select(laplace.METHOD, table, schema, weights="age:2,field:3", **options)
    assert result.facts["column_epsilon"] == {"age": 0.97}
    assert plan.options["columns"] == ["age", "field"]
    plan, _ = select(pca.METHOD, table, schema, **options)
    assert "mixed_pairs" not in plan.narrowed.split
    assert plan.forecast.quality is Quality.UNKNOWN


def test_a_release_of_fixed_columns_alone_is_a_count():
    table = mixed_table(300)
    rows = select(pca.METHOD, table, MIXED, 1_000_000, columns="funded", where="funded=")[1].rows
    assert rows["funded"].to_list() == [None] * table["funded"].null_count()


def test_without_a_filter_the_plan_is_the_methods_own():
    cost = Cost.parse(1)
    assert repr(with_filter(pca.METHOD).plan(MIXED, cost, {"where": "{}"})) == repr(pca.plan(MIXED, cost, {}))


def test_a_label_must_still_vary():
    with pytest.raises(Invalid, match=r"field.*one value.*label"):
        with_filter(lda.METHOD).plan(MIXED, Cost.parse(1), {"label": "field", "where": "field=医学"})
    rows = select(lda.METHOD, mixed_table(300), MIXED, 5, label="field", where="field=医学|工程;funded=no")[
        1
    ].rows
    assert set(rows["field"]) <= {"医学", "工程"}


YOUNG, DOCTOR = Condition("age", minimum=18, maximum=25), Condition("field", ("医学",))
RULED = replace(MIXED, impossible=((YOUNG, DOCTOR),))


@pytest.mark.parametrize(
    ("where", "left"),
    [
        ("field=医学", ((YOUNG,),)),
        ("field=医学|工程", ((YOUNG, DOCTOR),)),
        ("field=工程", ()),
        ("age>25", ()),
        ("age<22", ((DOCTOR,),)),
        ("age>22", ((replace(YOUNG, minimum=23), DOCTOR),)),
        ("age=20|40", ((Condition("age", ("20",)), DOCTOR),)),
    ],
)
def test_impossible_combinations_are_restated_for_the_class(where, left):
    assert (
        with_filter(pca.METHOD).plan(RULED, Cost.parse(1), {"where": where}).inner.schema.impossible == left
    )


def test_a_fixed_column_still_rules_out_its_impossible_combinations():
    rows = select(bayes.METHOD, mixed_table(2000), RULED, 5, columns="age,field", where="field=医学")[1].rows
    assert rows["age"].min() > 25
    with pytest.raises(Invalid, match=r"age, field.*impossible"):
        with_filter(bayes.METHOD).plan(RULED, Cost.parse(1), {"where": "field=医学;age=20"})


def echo(**names):
    """A method that returns what it is given."""
    return Method(
        **dict.fromkeys(("name", "title", "summary"), "echo"),
        options=(),
        plan=lambda schema, cost, options: Plan(schema, cost, schema.fields, {}, Forecast(Quality.GOOD, ())),
        draw=lambda table, plan, accountant, progress, **given: Result(table, facts=given),
        **names,
    )


PANEL = Schema((PERSON, integer("n", 0, 1)), unit="person", max_rows=1)
VISITS = frame(PANEL, person=[*range(1000)] * 2, n=[0] * 1000 + [1] * 1000)


def yearly(people=1000):
    """Ten rows a person, one for each year, of which a release may use three."""
    fields = (PERSON, integer("year", 2016, 2025), integer("score", 0, 9), category("kind", "ab"))
    schema, size = Schema(fields, unit=PERSON.name, max_rows=3), 10 * people
    cells = {
        PERSON.name: [str(n // 10) for n in range(size)],
        "year": [2016 + n % 10 for n in range(size)],
        "score": [n // 10 % 7 for n in range(size)],
        "kind": ["ab"[n // 10 % 2] for n in range(size)],
    }
    return frame(schema, **cells), schema


@pytest.mark.parametrize("name", [name for name, method in METHODS.items() if not method.exact])
@pytest.mark.parametrize(("where", "each"), [("year=2020", 1), ("year>=2020", 3)])
def test_every_method_filters_and_then_truncates(name, where, each):
    labels = {"lda": "kind", "logistic": "kind", "svm": "kind", "linear": "score"}
    options = {"where": where, "columns": "score,kind"} | ({"label": labels[name]} if name in labels else {})
    (table, schema), method = yearly(), METHODS[name]
    size = method.run(table, method.plan(schema, Cost.parse(200), options)).size
    assert size.rows == pytest.approx(1000 * (1 if size.of_units else each), abs=20)
    assert size.margin < 10


@pytest.mark.parametrize("name", ["laplace", "pca", "adaptive", "bayes", "tables"])
def test_the_forecast_of_a_class_knows_that_the_dataset_has_a_size(name):
    method, schema = METHODS[name], replace(MIXED, approximate_rows=900_000)
    said = " ".join(map(str, method.plan(schema, Cost.parse(1), {"where": "age>=30"}).forecast.sentences))
    assert "declared" not in said
    assert "has about 900,000 rows" in said
    tiny = method.plan(replace(schema, approximate_rows=20), Cost.parse(1), {"where": "age>=30"})
    assert tiny.forecast.quality is Quality.POOR


def test_options_take_columns_by_their_titles_and_plan_them_by_name():
    titles = {"age": "年龄", "field": "领域、方向", "income": "收入"}
    fields = tuple(replace(field, title=titles.get(field.name, "")) for field in MIXED.fields)
    schema, cost = replace(MIXED, fields=fields), Cost.parse(1)
    for name, typed, named in (
        ("laplace", {"columns": "年龄，领域、方向"}, {"columns": "age,field"}),
        ("laplace", {"weights": {"年龄": 2}, "where": "收入>0"}, {"weights": "age:2", "where": "income>0"}),
        ("lda", {"label": "领域、方向", "where": {"年龄": 30}}, {"label": "field", "where": "age=30"}),
    ):
        assert (
            METHODS[name].plan(schema, cost, typed).options == METHODS[name].plan(schema, cost, named).options
        )
    with pytest.raises(Invalid, match="two weights"):
        METHODS["laplace"].plan(schema, cost, {"weights": {"年龄": 2, "age": 3}})
    with pytest.raises(Invalid, match="“年龄” cannot hold"):
        METHODS["laplace"].plan(schema, cost, {"where": "age=500"})


def test_an_exact_method_gets_every_row_its_identifiers_and_its_arguments():
    method = with_filter(echo(exact=True))
    result = method.run(VISITS, method.plan(PANEL, Cost.parse(1), {"where": "n=1"}), key="k")
    assert method.exact
    assert result.rows.equals(VISITS.tail(1000))
    assert result.facts == {"key": "k"}


def test_a_masked_extract_holds_the_class_and_warns_that_the_filter_shows():
    method, where = with_filter(masked.METHOD), "field=医学|工程;age>=40"
    fields = [replace(field, role=Role.QUASI) if field.name == "age" else field for field in MIXED.fields]
    schema = replace(MIXED, fields=tuple(fields))
    plan = method.plan(schema, Cost(Decimal(0)), {"columns": "age,field", "where": where})
    rows = method.run(mixed_table(600), plan).rows
    assert rows.schema == pl.Schema({field.name: field.dtype for field in plan.columns})
    assert set(rows["field"]) == {"医学", "工程"}
    assert rows["age"].str.extract(r"(\d+)").cast(pl.Int64).min() >= 40
    assert "recipient learns" in str(plan.forecast.sentences[-1])


def test_canonical_options_with_a_label_plan_the_same_again():
    method, cost = with_filter(lda.METHOD), Cost.parse(1)
    for options in ({"where": "age=30", "label": "field"}, {"where": "funded=", "label": "funded"}):
        with pytest.raises(Invalid):
            method.plan(MIXED, cost, options | {"columns": "age"})
    plan = method.plan(MIXED, cost, {"where": "age=30", "columns": "age,funded", "label": "field"})
    assert method.plan(MIXED, cost, plan.options).options == plan.options
