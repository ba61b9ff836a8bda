import json
import math
from dataclasses import replace
from datetime import date
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from scipy import stats

from gateway.errors import Invalid
from release.privacy import comparison, counts, filtered, noise
from release.privacy.cost import Cost
from release.privacy.method import Quality
from release.tables.schema import Field, Kind, Schema
from tests.release.privacy.tables import (
    MIXED,
    PERSON,
    category,
    frame,
    integer,
    make_plan,
    mixed_table,
    number,
    release,
)

EXACT = 1_000_000
SELECTING = filtered.with_filter(counts.METHOD)
PAIR = Schema((PERSON, category("c"), integer("n", 0, 1)), unit="person", max_rows=2)


def counted(table, schema, method=counts.METHOD, **options):
    return release(method, table, schema, EXACT, **options).rows.drop("low", "high").rows()


def test_every_declared_category_is_counted_and_missing_is_its_own():
    schema = Schema((category("c", "abc", required=False),))
    table = frame(schema, c=["a", "a", None, "c"])
    assert counted(table, schema) == [("c", "a", 2), ("c", "b", 0), ("c", "c", 1), ("c", None, 1)]


def test_numbers_fall_in_the_bins_that_their_labels_name():
    schema = Schema((number("x", required=False), integer("n", 18, 90)))
    table = frame(schema, x=[0.3, 0.2999, 1, 7, math.nan], n=[19, 20, 90, -5, None])
    assert [row[1:] for row in counted(table, schema) if row[2]] == [
        *[("0.2 ~ <0.3", 1), ("0.3 ~ <0.4", 1), ("0.9 ~ 1", 2), (None, 1)],
        *[("18 ~ 19", 2), ("20 ~ 29", 1), ("80 ~ 90", 1)],
    ]


@pytest.mark.parametrize(
    ("low", "high", "label"),
    [
        (date(2019, 6, 15), date(2026, 1, 1), "2024-01-01 ~ 2024-12-31"),
        (date(2024, 1, 1), date(2024, 12, 31), "2024-02-01 ~ 2024-02-29"),
        (date(2024, 2, 25), date(2024, 3, 2), "2024-02-29"),
        (date.min, date.max, "2000-01-01 ~ 2999-12-31"),
    ],
)
def test_dates_are_binned_by_the_calendar(low, high, label):
    schema = Schema((Field("day", Kind.DATE, minimum=low, maximum=high),))
    found = counted(frame(schema, day=[date(2024, 2, 29)]), schema)
    assert [row for row in found if row[2]] == [("day", label, 1)]


def test_by_splits_every_table_and_gets_none_of_its_own():
    table = frame(PAIR, person=range(4), c=["a", "b", "b", None], n=[0, 1, 1, 1])
    assert counted(table, PAIR, by="c") == [
        *[("n", "0", "a", 1), ("n", "0", "b", 0)],
        *[("n", "1", "a", 0), ("n", "1", "b", 2)],
    ]


def test_a_blank_in_a_required_column_still_counts_in_the_other_tables():
    table = frame(PAIR, person=range(3), c=["a", None, None], n=[0, 0, 1])
    assert counted(table, PAIR) == [("c", "a", 1), ("c", "b", 0), ("n", "0", 2), ("n", "1", 1)]


def test_the_tables_add_up_to_one_total():
    schema = Schema((category("c", required=False), integer("n", 0, 50, required=False)))
    released = release(counts.METHOD, frame(schema, c=["a"] * 500, n=[7] * 500), schema, "0.5").rows
    assert released.group_by("column").agg(pl.col("count").sum())["count"].n_unique() == 1


@pytest.mark.parametrize("size", [0, 300])
@pytest.mark.parametrize("epsilon", ["0.001", 1])
@pytest.mark.parametrize("by", [None, "funded", "joined"])
def test_the_plan_describes_the_output_whatever_the_rows(size, epsilon, by):
    plan = make_plan(counts.METHOD, MIXED, epsilon, "1e-9", by=by)
    result = counts.METHOD.run(mixed_table(300).head(size), plan)
    assert result.rows.columns == ["column", "value", *(["by"] if by else []), "count", "low", "high"]
    assert result.rows.dtypes == [field.dtype for field in plan.columns]
    assert result.rows.select((pl.col("low") >= 0) & pl.col("count").is_between("low", "high"))["low"].all()
    assert plan.cost == Cost.parse(epsilon)
    assert counts.plan(MIXED, plan.cost, plan.options).options == plan.options
    assert json.loads(json.dumps(result.facts))["count_margin"] == plan.margin


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"by": "person"}, "person"),
        ({"by": "nothing"}, "nothing"),
        ({"by": ["c"]}, "by"),
        ({"by": "c", "columns": "c"}, "“c”"),
        ({"columns": "remark"}, "remark"),
        ({"columns": "c", "by": "remark"}, "remark"),
        ({"columns": "n,code", "by": "c"}, "code"),
        ({"weights": "c:2"}, "weights"),
    ],
)
def test_refusals_name_the_cause(options, named):
    more = (Field("remark", Kind.TEXT), category("code", map(str, range(5000))))
    with pytest.raises(Invalid, match=named):
        make_plan(counts.METHOD, replace(PAIR, fields=PAIR.fields + more), **options)


def test_the_forecast_gives_the_margin_and_its_share_of_the_declared_size():
    def forecast(size):
        return make_plan(counts.METHOD, replace(PAIR, approximate_rows=size)).forecast

    # Measured apart, two tables and two rows a person would make the scale 4, and 4·ln(20) is 12.
    assert "within 10 " in str(forecast(800).sentences[0])
    assert "1.2% of the 800 rows" in str(forecast(800).sentences[1])
    assert [forecast(size).quality.value for size in (800, 50, 10, None)] == [
        "good",
        "fair",
        "poor",
        "unknown",
    ]


@pytest.mark.parametrize(
    ("where", "passes"),
    [
        ("field=农业", pl.col("field") == "农业"),
        ("field=工程|医学;age>=50", (pl.col("field") != "农业") & (pl.col("age") >= 50)),
        ("age=20|30|41", pl.col("age").is_in([20, 30, 41])),
        ("joined=2010-01-01|2011-01-01", pl.col("joined") == date(2010, 1, 1)),
        ("income=0.5|100", pl.col("income") == 0.5),
    ],
)
def test_a_filter_narrows_the_tables_and_the_review_follows(where, passes):
    table = mixed_table(600).drop_nulls(["age", "field", "joined"])
    table[0, "joined"], table[0, "income"] = date(2010, 1, 1), 0.5
    plan = make_plan(SELECTING, MIXED, EXACT, columns="age,joined,income", by="field", where=where)
    released, true = SELECTING.run(table, plan).rows, table.filter(passes)
    assert released.columns == [field.name for field in plan.columns]
    assert released.group_by("column").agg(pl.col("count").sum())["count"].to_list() == [true.height] * 3
    review = SELECTING.review(true, released, plan)
    assert review["released_rows"] == true.height > 0
    assert [column["distance"] for column in review["columns"]] == [0, 0, 0]


def test_the_review_has_the_shape_of_a_comparison_and_tells_good_from_poor():
    table, plan = mixed_table(2000), make_plan(counts.METHOD, MIXED, 20, columns="age,funded")
    released = counts.METHOD.run(table, plan).rows
    review, model = counts.review(table, released, plan), comparison.compare(table, table, MIXED.attributes)
    assert json.loads(json.dumps(review)).keys() == model.keys()
    assert review["columns"][0].keys() == model["columns"][0].keys()
    assert review["columns"][1]["bins"][2]["label"] is None
    assert review["columns"][1]["bins"][2]["true"] == table["funded"].null_count() / 2000
    assert review["quality"] == Quality.GOOD
    for wrong in (pl.col("count").reverse(), pl.col("count") // 2, pl.col("count") * 0):
        assert counts.review(table, released.with_columns(wrong), plan)["quality"] == Quality.POOR
    assert counts.review(table.clear(), released, plan)["quality"] == Quality.UNKNOWN


def weaken(monkeypatch, factor):
    scale = noise.laplace_scale
    monkeypatch.setattr(noise, "laplace_scale", lambda size, epsilon: scale(size, epsilon / factor))


def misses(true_count):
    """Of 10,000 intervals, how many miss."""
    schema = Schema(tuple(category(name, map(str, range(5000))) for name in "ab"))
    values = np.arange(5000 * true_count) % 5000
    table = pl.DataFrame({"a": values, "b": values}).cast(pl.String).cast(schema.fields[0].dtype)
    released = release(counts.METHOD, table, schema, "0.4").rows
    return ((released["low"] > true_count) | (released["high"] < true_count)).sum()


@pytest.mark.parametrize("true_count", [0, 3])
def test_intervals_cover_counts_near_zero(true_count):
    assert misses(true_count) <= stats.binom.isf(1e-6, 10_000, 0.05)


def test_intervals_cover_19_times_in_20_and_are_no_wider_than_that_takes():
    # Whole margins cannot hit 5% exactly. At this scale they miss 4.5% of the time.
    assert stats.binom.ppf(1e-6, 10_000, 0.04) <= misses(40) <= stats.binom.isf(1e-6, 10_000, 0.05)


def test_that_check_catches_noise_30_percent_short(monkeypatch):
    weaken(monkeypatch, Fraction(7, 10))
    assert misses(40) < stats.binom.ppf(1e-6, 10_000, 0.04)
