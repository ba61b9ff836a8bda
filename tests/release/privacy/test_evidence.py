import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from gateway.messages import Message
from release.privacy import masked
from release.privacy.comparison import compare
from release.privacy.evidence import assess, risk
from release.privacy.evidence.attacks import Outcome
from release.privacy.filtered import with_filter
from release.privacy.registry import get_method
from release.tables.schema import Schema
from tests.release.privacy.extracts import EXPERTS, FREE, experts
from tests.release.privacy.tables import MIXED, category, correlated, frame, make_plan, mixed_table, number

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def examine(table, plan, method):
    return json.loads(json.dumps(assess(table, method(table), plan, method), allow_nan=False))


def through(method, plan):
    return lambda rows: method.run(rows, plan).rows


def text(messages):
    return " ".join(str(Message.from_json(stored)) for stored in messages)


def keyed(entries):
    return {entry["key"]: entry for entry in entries}


def without_names(rows):
    return rows.select(field.name for field in EXPERTS.attributes)


def shuffled(rows):
    random = np.random.default_rng(3)
    return pl.DataFrame([column.gather(random.permutation(rows.height)) for column in rows])


def test_every_attack_lights_up_on_a_copy_with_only_the_names_removed():
    table, plan = experts(1200), make_plan("laplace", EXPERTS)
    report = examine(table, plan, without_names)
    assert report.items() >= compare(table, table, plan.columns).items()
    assert (report["risk"], report["verdict"]["advice"]) == ("high", "reject")
    assert set(keyed(report["attacks"])) == {"linkage", "membership", "attribute"}
    for attack in report["attacks"]:
        assert attack["level"] == "high"
        assert 0.5 < attack["low"] <= attack["advantage"] <= attack["high"]
        assert attack["advantage"] == pytest.approx(attack["success"] - attack["control"], abs=2e-4)
        assert attack["copy"] == pytest.approx(attack["advantage"], abs=0.05)


@pytest.mark.parametrize("leak", ["jitter", "a fifth of the rows"])
def test_a_disguised_or_partial_copy_is_caught(leak):
    table, schema = correlated(3000, 6)

    def method(rows):
        if leak == "jitter":
            return rows + pl.DataFrame(np.random.default_rng(4).normal(0, 0.5, rows.shape), rows.columns)
        return pl.concat([rows[::5], shuffled(rows)[rows.height // 5 :]])

    report = examine(table, make_plan("laplace", schema), method)
    assert keyed(report["attacks"])["membership"]["low"] > 0.1
    assert report["verdict"]["advice"] != "publish"


def test_a_fresh_sample_of_the_population_is_fit_to_publish():
    both, schema = correlated(6000, 4)
    report = examine(both[:3000], make_plan("laplace", schema), lambda rows: both[3000:][: rows.height])
    assert (report["quality"], report["risk"], report["verdict"]["advice"]) == ("good", "low", "publish")


def test_the_attacks_stay_dark_on_independent_noise():
    table, schema = correlated(3000, 4)

    def noise(rows):
        return pl.DataFrame(np.random.default_rng(5).uniform(0, 100, rows.shape), rows.columns)

    report = examine(table, make_plan("laplace", schema), noise)
    assert (report["risk"], report["verdict"]["advice"]) == ("low", "reject")
    assert all(attack["copy"] > 0.5 for attack in report["attacks"])


def test_the_attacks_stay_dark_on_a_private_release():
    plan = make_plan("pca", EXPERTS)
    for attack in examine(experts(3000), plan, through(get_method("pca"), plan))["attacks"]:
        # Five standard errors, on 1,125 people a side.
        assert abs(attack["advantage"]) < 0.106 < 0.5 < attack["copy"]


def test_a_masked_extract_holds_linkage_to_one_in_k_and_is_never_plainly_fit():
    plan = masked.plan(EXPERTS, FREE, {})
    report = examine(experts(1500), plan, through(masked.METHOD, plan))
    attacks = keyed(report["attacks"])
    assert attacks["linkage"]["success"] <= 0.2 < 0.9 < attacks["linkage"]["copy"]
    assert attacks["membership"]["level"] == "high"
    assert report["verdict"]["advice"] == "caution"
    assert [column["name"] for column in report["columns"]] == [field.name for field in EXPERTS.attributes]
    assert max(column["distance"] for column in report["columns"]) < 0.2


def test_under_a_filter_a_star_stands_for_the_values_that_pass():
    method, cities = with_filter(masked.METHOD), ["遵义", "毕节"]
    plan = method.plan(EXPERTS, FREE, {"where": {"city": cities}, "columns": "city,income", "k": 150})
    table = experts(400).filter(pl.col("city").is_in(cities))
    city = examine(table, plan, through(method, plan))["columns"][0]
    assert [group["label"] for group in city["bins"] if group["released"]] == cities


def test_an_empty_extract_is_explained():
    plan = masked.plan(EXPERTS, FREE, {})
    report = examine(experts(100).with_columns(income=1.0), plan, through(masked.METHOD, plan))
    assert "“income” has fewer than 2" in text(report["sentences"])
    assert (report["risk"], report["verdict"]["advice"]) == ("unknown", "reject")


def test_the_rehearsal_runs_once_on_whole_people_within_the_limit(monkeypatch):
    monkeypatch.setattr(risk, "MAX_REHEARSED_ROWS", 300)
    table, seen = experts(2000, people=700), []
    assess(table, without_names(table), make_plan("laplace", EXPERTS), lambda rows: seen.append(rows) or rows)
    (rows,) = seen
    assert 280 < rows.height <= 300
    assert rows.equals(table.filter(pl.col("person").is_in(rows["person"].to_list())))


def test_a_failed_rehearsal_leaves_the_risk_unknown():
    table = experts(200)
    report = assess(table, without_names(table), make_plan("laplace", EXPERTS), lambda rows: 1 / 0)
    assert (report["risk"], report["attacks"], report["verdict"]["advice"]) == ("unknown", [], "caution")
    assert "ZeroDivisionError" in text(report["risk_sentences"])


def test_attacks_that_miss_even_the_copy_do_not_vouch_for_a_release():
    schema = Schema((category("only"),))
    report = examine(frame(schema, only=["a", "b"] * 1000), make_plan("laplace", schema), lambda rows: rows)
    assert report["risk"] == "unknown"
    assert "find nothing even in a copy" in text(report["risk_sentences"])


def test_the_interval_is_newcombes():
    outcome = Outcome.of((np.arange(70) < 56).astype(float), (np.arange(80) < 48).astype(float))
    assert (outcome.low, outcome.high) == pytest.approx((0.0524, 0.3339), abs=1e-4)


def test_a_wrong_spread_is_noticed_where_the_shares_look_right():
    schema = Schema((number("grant", 0, 1e6),))
    values = np.random.default_rng(6).exponential(2000, 2000)
    true, released = frame(schema, grant=values), frame(schema, grant=np.append(values[20:], [9e5] * 20))
    assert compare(true, released, schema.fields)["quality"] == "good"
    report = assess(true, released, make_plan("laplace", schema), lambda rows: released)
    assert (report["quality"], report["verdict"]["advice"]) == ("poor", "reject")
    assert "The total of “grant”" in text([report["verdict"]["sentence"]])
    assert "The spread of “grant”" in text(report["sentences"])


def test_lost_relations_show_in_correlations_pairs_and_the_model():
    table, schema = correlated(3000, 3, rank=1)
    table = table.with_columns(
        high=pl.when(pl.col("x0") > 50).then(pl.lit("a")).otherwise(pl.lit("b")).cast(category("high").dtype)
    )
    plan = make_plan("laplace", Schema((category("high"), *schema.fields)))
    kept, lost = (examine(table, plan, method) for method in (lambda rows: rows, shuffled))
    good, bad = (
        {key: float(entry["value"].rstrip("%")) for key, entry in keyed(report["utility"]).items()}
        for report in (kept, lost)
    )
    assert good["two_columns"] == good["correlations"] == bad["one_column"] == 0
    assert bad["two_columns"] > 10
    assert good["model"] > 90 > 75 > bad["model"]
    assert "The correlation of" in text(lost["sentences"])
    assert "“high”" in text([keyed(kept["utility"])["model"]["title"]])
    labelled = examine(table[:200], replace(plan, options={"label": "x1"}), shuffled)
    assert "“x1”" in text([keyed(labelled["utility"])["model"]["title"]])


def test_a_group_that_vanishes_suffers_most():
    def method(rows):
        return without_names(rows).filter(pl.col("city") != "安顺")

    worst = examine(experts(600), make_plan("laplace", EXPERTS), method)["groups"][0]
    assert (worst["column"], worst["label"], worst["released"], worst["distance"]) == ("city", "安顺", 0, 1)


@pytest.mark.parametrize("size", [0, 1, 3, 60])
@pytest.mark.parametrize("columns", [None, "income", "only", "fixed,funded"])
@pytest.mark.parametrize("name", ["laplace", "masked"])
def test_any_table_gets_a_report(name, columns, size):
    method = masked.METHOD if name == "masked" else get_method(name)
    options = {"columns": columns}
    plan = (
        masked.plan(MIXED, FREE, options | {"l": 1})
        if method is masked.METHOD
        else make_plan(name, MIXED, 50, **options)
    )
    table = mixed_table(size)
    for true in (table, table.with_columns(income=pl.lit(None, pl.Float64))):
        report = examine(true, plan, through(method, plan))
        assert report["true_rows"] == size
        assert report["verdict"]["advice"] != "publish"
        assert text([*report["sentences"], *report["risk_sentences"], report["verdict"]["sentence"]])
