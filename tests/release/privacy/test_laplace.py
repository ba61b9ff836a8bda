from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

from gateway.errors import Invalid
from release.privacy import laplace, rows
from release.privacy.accounting import Spend
from release.privacy.cost import Cost
from release.privacy.method import Quality
from release.tables.schema import Schema
from tests.release.privacy.tables import (
    MIXED,
    category,
    frame,
    integer,
    make_plan,
    mixed_table,
    number,
    release,
)


def test_a_huge_epsilon_returns_the_records():
    names = ["age", "joined", "field", "funded", "fixed"]
    table = mixed_table(300).drop_nulls(["age", "joined", "field"])
    released = release("laplace", table, MIXED, 1_000_000, columns=names, weights="joined:10").rows
    assert_frame_equal(released, table.select(names), check_row_order=False)


def test_the_label_states_the_noise_that_was_added():
    schema = Schema((number("x", -100, 100), category("c", "abcdefghij")), max_rows=2)
    table = frame(schema, x=[0.0] * 10_000, c=["a"] * 10_000)
    result = release("laplace", table, schema, 62, weights="x:9")
    split = result.facts["column_epsilon"]
    assert split["x"] == pytest.approx(9 * split["c"])
    assert split["x"] + split["c"] + result.facts["epsilon_split"]["count"] == pytest.approx(62)
    assert result.facts["noise_deviation"]["x"] == pytest.approx(2**0.5 * 200 * 2 / split["x"], rel=1e-4)
    assert result.rows["x"].std() == pytest.approx(result.facts["noise_deviation"]["x"], rel=0.1)
    assert (result.rows["c"] != "a").mean() == pytest.approx(
        result.facts["change_probability"]["c"], abs=0.03
    )


def test_weights_have_one_spelling():
    expected = {"age": 2.0, "field": 1.0}
    for weights in ("age:2", "age:1, field:0.5", {"age": 4, "field": "2"}):
        assert (
            make_plan("laplace", MIXED, columns="age,field", weights=weights).options["weights"] == expected
        )


@pytest.mark.parametrize(
    "weights",
    ["age", "age:0", "age:-1", "age:nan", "age:inf", "age:x", "age:1e9", "person:1", {"age": True}, [1]],
)
def test_bad_weights_are_refused(weights):
    with pytest.raises(Invalid, match="weight") as refusal:
        make_plan("laplace", MIXED, weights=weights)
    assert refusal.value.field == "options"


def test_the_forecast_warns_of_random_rows_and_recommends_another_method():
    forecast = make_plan("laplace", MIXED, 1).forecast
    assert forecast.quality is Quality.POOR
    assert "close to random" in str(forecast.sentences[0])
    assert "adaptive" in str(forecast.sentences[1])


SCHEMA = Schema(
    (integer("n", 0, 9), number("x", 10, 20, required=False), category("c", "abc", required=False))
)
TABLE = frame(SCHEMA, n=[9, 9, 9, 5] * 50, x=[19.0, None, 17.0, 18.0] * 50, c=["a", "a", "a", None] * 50)
TRUTH = np.array([8, 18, 0.25, 0.75, 0, 0, 0.25])


def estimates(plan, runs):
    # Enough for a plan whose count was made dearer.
    paid = Spend(Cost(100 * plan.cost.epsilon))
    found = [
        laplace.METHOD.run(TABLE, plan, paid=paid).extras["estimates"].select("value", "low", "high")
        for _ in range(runs)
    ]
    return np.array([table.to_numpy() for table in found]).transpose(2, 0, 1)


def covers(low, high):
    misses = ((low > TRUTH + 1e-9) | (high < TRUTH - 1e-9)).sum(axis=0)
    return (misses <= stats.binom.isf(1e-8, len(low), 0.05)).all()


@pytest.mark.slow
def test_estimates_are_unbiased_and_their_intervals_cover_without_being_idle():
    plan = make_plan("laplace", SCHEMA, 9)
    value, low, high = estimates(replace(plan, count_epsilon=plan.count_epsilon * 100), 200)
    assert covers(low, high)
    assert not covers(value - (value - low) / 3, value + (high - value) / 3)
    assert value.mean(axis=0) == pytest.approx(TRUTH, rel=0.03, abs=0.025)


@pytest.mark.slow
def test_intervals_allow_for_padding(monkeypatch):
    plan = make_plan("laplace", SCHEMA, 300)
    plan = replace(plan, count_epsilon=plan.count_epsilon / 200)
    assert covers(*estimates(plan, 100)[1:])
    monkeypatch.setattr(rows, "count_margin", lambda *args, **kwargs: 0)
    assert not covers(*estimates(plan, 60)[1:])


def test_estimates_name_every_declared_category_in_schema_order():
    found = (
        release("laplace", mixed_table(100), MIXED).extras["estimates"].filter(pl.col("column") == "field")
    )
    assert tuple(found["category"]) == MIXED.field("field").categories
