"""What the rows look like: shapes, spikes, rare values, blanks and relations."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

from gateway.errors import Invalid
from release.privacy.registry import get_method
from release.tables.schema import Field, Kind, Schema
from tests.release.privacy.synthetic.measures import distance, independent_columns
from tests.release.privacy.tables import category, frame, integer, make_plan, number, release

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
both = pytest.mark.parametrize("method", ["bayes", "adaptive"])

AWKWARD = Schema(
    (
        number("income", -1000, 1e9),
        integer("award", 0, 1_000_000),
        Field("joined", Kind.DATE, minimum=date(1900, 1, 1), maximum=date(2100, 1, 1)),
        category("trade", [f"t{code}" for code in range(10_000)]),
    )
)


@pytest.fixture(scope="module", params=["bayes", "adaptive"])
def awkward(request):
    """True and released rows, where the bounds and the list of categories are far too wide."""
    random, size = np.random.default_rng(0), 20_000
    working = random.random(size) < 0.7
    table = frame(
        AWKWARD,
        income=working * random.lognormal(10, 0.6, size).round(2),
        award=np.where(random.random(size) < 0.2, 7688, random.integers(0, 50_000, size)),
        joined=random.integers(18_262, 18_628, size),
        trade=[f"t{code}" for code in np.where(working, random.integers(1, 6, size), 0)[:-200]]
        + ["t9000"] * 200,
    )
    return table, release(request.param, table, AWKWARD, 2).rows


@pytest.mark.slow
def test_a_spike_at_zero_stays_exactly_at_zero(awkward):
    assert (awkward[1]["income"] == 0).mean() == pytest.approx(0.3, abs=0.03)


def test_a_spike_at_an_odd_value_is_found(awkward):
    assert (awkward[1]["award"] == 7688).mean() == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("share", [0.5, 0.75, 0.9])
def test_skewed_values_keep_their_quantiles_within_loose_bounds(awkward, share):
    true, released = (table["income"].quantile(share) for table in awkward)
    assert released == pytest.approx(true, rel=0.15)


def test_dates_stay_in_their_one_year_of_two_hundred(awkward):
    assert (
        awkward[1]["joined"].is_between(date(2019, 12, 1), date(2021, 2, 1)).sum() > 0.93 * awkward[1].height
    )


def test_a_rare_category_is_kept_and_thousands_of_empty_ones_stay_empty(awkward):
    trades = awkward[1]["trade"]
    assert 80 < (trades == "t9000").sum() < 320
    assert trades.is_in(awkward[0]["trade"].unique().to_list()).mean() > 0.93


def test_a_spike_keeps_its_relation_to_a_category(awkward):
    assert (awkward[1].filter(trade="t0")["income"] == 0).mean() > 0.85


@both
def test_a_column_blank_in_990_of_1000_rows_is_mostly_blank(method):
    schema = Schema(
        (number("bonus", 0, 1e6, required=False), category("prize", required=False), category("sex"))
    )
    table = frame(
        schema, bonus=[None] * 990 + [5.0] * 10, prize=[None] * 990 + ["a"] * 10, sex=["a", "b"] * 500
    )
    rows = release(method, table, schema).rows
    assert min(rows["bonus"].null_count(), rows["prize"].null_count()) > 0.7 * rows.height


@both
def test_blanks_in_a_required_column_follow_its_other_values(method):
    schema = Schema((integer("age"), category("sex")))
    rows = release(method, frame(schema, age=[None, 30] * 500, sex=["a", "b"] * 500), schema, 50).rows
    assert rows.height == pytest.approx(1000, abs=20)
    assert (rows["age"] == 30).mean() > 0.95


@both
def test_a_relation_that_shows_only_in_three_columns_together_is_kept(method):
    schema = Schema((category("x"), category("y"), category("same")))
    x, y = np.random.default_rng(0).choice(["a", "b"], (2, 4000))
    table = frame(schema, x=x.tolist(), y=y.tolist(), same=np.where(x == y, "a", "b").tolist())
    rows = release(method, table, schema, 4).rows
    assert ((rows["x"] == rows["y"]) == (rows["same"] == "a")).mean() > 0.85


def chain(size):
    """Each column mostly repeats the one before."""
    random = np.random.default_rng(0)
    columns = [random.integers(0, 6, size)]
    for _ in range(5):
        columns.append(np.where(random.random(size) < 0.7, columns[-1], random.integers(0, 6, size)))
    schema = Schema(tuple(integer(f"c{each}", 0, 5) for each in range(6)), approximate_rows=size)
    return frame(schema, **{f"c{each}": column for each, column in enumerate(columns)}), schema


@both
@pytest.mark.parametrize("delta", [0, "1e-6"])
def test_a_good_forecast_is_far_better_than_independent_columns(method, delta):
    table, schema = chain(6000)
    plan = make_plan(method, schema, 1, delta)
    assert plan.forecast.quality == "good"
    found = distance(table, get_method(method).run(table, plan).rows, schema.fields, 2)
    assert found < 0.4 * distance(table, independent_columns(table, schema, 1), schema.fields, 2)


@both
def test_a_small_table_at_a_small_epsilon_is_told_the_truth(method):
    table, schema = chain(800)
    plan = make_plan(method, schema, "0.02")
    assert plan.forecast.quality == "poor"
    assert "no better than columns drawn independently" in str(plan.forecast.sentences[0])
    found = distance(table, get_method(method).run(table, plan).rows, schema.fields, 2)
    assert found > distance(table, independent_columns(table, schema, 1), schema.fields, 2)


@both
def test_without_a_declared_size_the_forecast_names_the_rows_needed(method):
    forecast = make_plan(method, replace(chain(10)[1], approximate_rows=None)).forecast
    assert forecast.quality == "unknown"
    assert "a fair result takes about 250 rows" in str(forecast.sentences[1])


def test_the_network_lists_every_column_after_its_parents_and_finds_a_chain():
    table, schema = chain(6000)
    schema = replace(schema, fields=(*schema.fields, integer("constant", 7, 7)))
    network = release("bayes", table.with_columns(constant=pl.lit(7, pl.Int64)), schema, 4).facts["network"]
    order = [node["column"] for node in network]
    assert sorted(order) == sorted(field.name for field in schema.fields)
    assert all(set(node["parents"]) <= set(order[:place]) for place, node in enumerate(network))
    edges = {frozenset((node["column"], parent)) for node in network for parent in node["parents"]}
    assert sum(frozenset((f"c{each}", f"c{each + 1}")) in edges for each in range(5)) >= 4


@both
def test_a_heavy_column_is_measured_first(method):
    table, schema = chain(3000)
    tables = release(method, table, schema, 4, weights="c5:100").facts["tables"]
    assert "c5" in tables[0]["columns"]


@both
def test_a_heavy_column_gets_a_greater_part_of_the_histograms_budget(method):
    first, second, *_ = make_plan(method, chain(10)[1], weights="c0:9").demands
    assert first / second == pytest.approx(9)


@both
def test_delta_is_charged_only_where_gaussian_noise_is_quieter(method):
    schema = Schema(tuple(category(f"c{each}") for each in range(12)))
    wide, narrow = (make_plan(method, schema, 1, "1e-9", columns=names) for names in (None, "c0,c1"))
    assert (wide.price.concentrated, float(wide.cost.delta)) == (True, 1e-9)
    assert (narrow.price.concentrated, narrow.cost.delta) == (False, 0)
    # What is charged is planned again when the release is drawn.
    assert (
        make_plan(method, schema, narrow.cost.epsilon, narrow.cost.delta, **narrow.options).price
        == narrow.price
    )


@both
def test_the_first_column_too_many_is_refused_by_name(method):
    with pytest.raises(Invalid, match="c100"):
        make_plan(method, Schema(tuple(category(f"c{each}") for each in range(101))))


def test_a_column_that_another_settles_follows_it_and_takes_no_budget():
    table, schema = chain(20_000)
    city = np.random.default_rng(1).integers(0, 12, 20_000) // 2 * 2 + (table["c0"] > 2).to_numpy()
    places = category("city", "abcdefghijkl"), category("province", "wxyz")
    schema = replace(schema, fields=(*schema.fields[:4], *places))
    names = {"city": np.array(list("abcdefghijkl"))[city], "province": np.array(list("wxyz"))[city % 4]}
    table = table.hstack(frame(schema, **{name: each.tolist() for name, each in names.items()}))
    result = release("adaptive", table, schema, 4)
    assert result.facts["ties"] == {"province": "city"}
    assert sum("province" in each["columns"] for each in result.facts["tables"]) == 1
    assert (result.rows["city"].to_physical() % 4 == result.rows["province"].to_physical()).mean() > 0.995
    assert distance(table, result.rows, schema.fields, 2) < 0.03
