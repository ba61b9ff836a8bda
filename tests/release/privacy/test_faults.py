"""The review against releases that are spoiled in one way each, and against faithful ones."""

import json
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

from gateway.messages import Message
from release.privacy.evidence import judge
from release.tables.schema import Field, Kind, Schema
from tests.release.privacy.tables import category, frame, integer, number

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
GRANTS = Schema((category("kind", "abcdef"), category("city", "ghijk"), number("amount", 0, 100_000)))
DAY = Field("start", Kind.DATE, minimum=date(2015, 1, 1), maximum=date(2030, 12, 31))
SUBSIDIES = Schema((number("subsidy", 0, 1000), DAY, replace(DAY, name="end")))
VISITS = Schema((integer("visits", 0, 60), number("income", 0, 20), category("married"), integer("age")))


def grants(size=6000):
    random = np.random.default_rng(1)
    kind = random.choice(6, size, p=[0.45, 0.3, 0.13, 0.08, 0.03, 0.01])
    amount = np.array([20, 45, 60, 150, 400, 1000])[kind] * random.lognormal(-0.1, 0.45, size)
    city = random.choice(list("ghijk"), size)
    return frame(GRANTS, kind=np.array(list("abcdef"))[kind], city=city, amount=amount)


def subsidies(size=5000):
    random = np.random.default_rng(2)
    start = random.integers(17_000, 20_000, size)
    subsidy = (random.lognormal(2.8, 1.1, size) * (random.random(size) < 0.12)).clip(0, 1000)
    return frame(SUBSIDIES, subsidy=subsidy, start=start, end=start + random.integers(30, 900, size))


def visits(size=20_000, *, income=-0.04, married=0.0):
    random = np.random.default_rng(3)
    earned, wed, age = random.gamma(4, 0.8, size), random.random(size) < 0.7, random.integers(25, 65, size)
    rate = np.exp(0.3 + 0.02 * age + income * (earned - 3.2) + married * (wed - 0.7))
    count = random.poisson(rate * random.gamma(1, 1, size)).clip(0, 60)
    return frame(VISITS, visits=count, income=earned.clip(0, 20), married=np.where(wed, "b", "a"), age=age)


def resample(table, seed=0):
    return table[np.random.default_rng(seed).integers(0, table.height, table.height)]


def review(true, released, schema):
    report = json.loads(json.dumps(judge(true, released, list(schema.fields), schema), allow_nan=False))
    return report | {"text": " ".join(str(Message.from_json(each)) for each in report["sentences"])}


@pytest.mark.parametrize("size", [150, 3000])
@pytest.mark.parametrize(("make", "schema"), [(grants, GRANTS), (subsidies, SUBSIDIES), (visits, VISITS)])
def test_a_resample_has_no_faults(make, schema, size):
    table = make(size)
    assert [review(table, resample(table, seed), schema)["faults"] for seed in range(4)] == [[]] * 4


def test_a_small_best_funded_category_that_is_levelled_misleads():
    true = grants()
    released = resample(true).with_columns(pl.when(kind="f").then(61.0).otherwise("amount").alias("amount"))
    report, mean = review(true, released, GRANTS), true.filter(kind="f")["amount"].mean()
    assert report["quality"] == "poor"
    assert f"“kind” is “f”, “amount” averages 61 in the release but {mean:,.0f} in" in report["text"]
    worst = report["group_means"][0]
    assert (worst["label"], worst["rows"], worst["mean"]["off"]) == ("f", true.filter(kind="f").height, True)


def test_a_relation_under_loose_bounds_is_seen_and_missed():
    true = grants()
    report = review(true, true.with_columns(pl.col("amount").shuffle(seed=1)), GRANTS)
    assert report["quality"] == "poor"
    assert "no clear relations" not in report["text"]
    assert "“kind” explains" in report["text"]
    assert max(group["true"] for group in report["columns"][2]["bins"]) < 0.3


def test_a_relation_under_a_tail_with_no_variance_is_missed_in_logarithms():
    luck = 1 + np.random.default_rng(4).pareto(0.8, 6000)
    true = grants().with_columns((pl.col("amount") * luck / 100).clip(0, 100_000))
    assert review(true, resample(true), GRANTS)["faults"] == []
    shuffled = true.with_columns(pl.col("amount").shuffle(seed=1))
    assert "“kind” explains" in review(true, shuffled, GRANTS)["text"]


@pytest.mark.parametrize(("times", "quality"), [(0.4, "poor"), (0.65, "fair"), (1.5, "fair"), (5, "poor")])
def test_a_total_that_is_off_turns_the_verdict(times, quality):
    true = subsidies()
    report = review(true, true.with_columns((pl.col("subsidy") * times).clip(0, 1000)), SUBSIDIES)
    assert report["quality"] == quality
    assert f"but {true['subsidy'].sum():,.0f} in the true data" in report["text"]
    assert report["amounts"][0]["total"]["off"]


def test_one_stray_row_outside_the_sample_is_in_the_total(monkeypatch):
    monkeypatch.setattr("release.privacy.evidence._SAMPLED_ROWS", 50)
    true = grants(3000)
    released = true.with_columns(true["amount"].clone().scatter(7, 100_000))
    assert "The total of “amount”" in review(true, released, GRANTS)["text"]


def test_a_tail_that_is_cut_off_is_noticed_under_a_right_total():
    true = visits(5000)
    cut = pl.col("visits").clip(0, 11)
    report = review(true, true.with_columns(cut + (pl.int_range(pl.len()) % 4 == 0)), VISITS)
    assert "The most extreme 1.0% of “visits”" in report["text"]
    assert not any(each["total"]["off"] for each in report["amounts"])


def test_projects_that_end_before_they_start_are_counted():
    true = subsidies()
    early = pl.when(pl.int_range(pl.len()) % 50 < 3).then(pl.col("start") - pl.duration(days=9))
    report = review(true, true.with_columns(end=early.otherwise("end")), SUBSIDIES)
    assert report["quality"] == "fair"
    assert "“end” is earlier or less than “start” in 6.0% of the released rows" in report["text"]


def test_a_declared_order_counts_where_the_true_rows_break_it_too():
    schema = Schema((*SUBSIDIES.fields[:2], replace(DAY, name="end", not_below="start")))
    early = [pl.when(pl.int_range(pl.len()) % each == 0).then(date(2015, 1, 1)) for each in (100, 20)]
    true, released = (subsidies().with_columns(end=each.otherwise("end")) for each in early)
    assert "in 5.0% of the released rows, but in 1.0%" in review(true, released, schema)["text"]
    assert "is earlier" not in review(true, released, SUBSIDIES)["text"]


@pytest.mark.parametrize(
    ("spoiled", "kind", "cause"),
    [({"income": 0.025}, "reversed", "income"), ({"married": 0.2}, "false", "married = a")],
)
def test_a_wrong_conclusion_turns_the_verdict(spoiled, kind, cause):
    report = review(visits(), visits(**spoiled), VISITS)
    assert report["quality"] == "fair"
    worst = report["conclusions"][0]
    assert (worst["kind"], {worst["outcome"], worst["cause"]}) == (kind, {"visits", cause})
    assert "Regressing" in report["text"]


def test_small_groups_among_ten_thousand_condemn_nothing_and_hide_no_large_one():
    names, random = np.array([f"v{each}" for each in range(10_000)]), np.random.default_rng(5)
    schema = Schema((category("village", names.tolist()), number("amount", 0, 1e6)))
    village = np.append(random.integers(1, 10_000, 9900), [0] * 100)
    true = frame(schema, village=names[village], amount=random.lognormal(3 + 3 * (village == 0), 0.5))
    assert review(true, resample(true), schema)["faults"] == []
    assert "“village” is “v0”" in review(true, true.with_columns(pl.col("amount").reverse()), schema)["text"]
