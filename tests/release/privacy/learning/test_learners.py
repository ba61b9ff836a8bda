import json
import runpy
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from gateway.errors import Invalid
from release.privacy.learning import convex, losses
from release.privacy.learning.model import from_document
from release.privacy.registry import get_method
from release.tables.schema import Schema
from tests.release.privacy.tables import MIXED, category, frame, integer, make_plan, mixed_table, number

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SCHEMA = Schema(
    (
        number("x", 0, 10),
        category("group", "abc", required=False),
        category("side", ["low", "high"]),
        category("band", ["first", "second", "third"]),
        number("y", -100, 100),
    )
)
WAYS = [("output", "0"), ("output", "1e-9"), ("objective", "0"), ("gradient", "0"), ("gradient", "1e-9")]


def people(size, seed=0):
    random = np.random.default_rng(seed)
    x, group = random.uniform(0, 10, size), random.integers(0, 3, size)
    y = 4 * x + 15 * (group == 1)
    return frame(
        SCHEMA,
        x=x,
        group=np.array([*"abc"])[group],
        side=np.where(y > 25, "high", "low"),
        band=np.array(["first", "second", "third"])[np.digitize(y, [18, 32])],
        y=y + random.normal(0, 2, size),
    )


def train(method, table, schema=SCHEMA, epsilon=4, delta="1e-9", **options):
    plan = make_plan(method, schema, epsilon, delta, **options)
    return get_method(method).run(table, plan), plan


@pytest.mark.parametrize(("perturbation", "delta"), WAYS)
@pytest.mark.parametrize(("method", "label"), [("logistic", "band"), ("svm", "side"), ("linear", "y")])
def test_every_way_learns_a_plain_pattern(method, label, perturbation, delta):
    options = {"label": label, "columns": "x,group", "perturbation": perturbation}
    result, _ = train(method, people(4000), epsilon=30, delta=delta, **options)
    fresh = people(500, seed=1)
    guess = from_document(json.loads(json.dumps(result.document))).predict(fresh)["prediction"]
    if method == "linear":
        assert ((guess - fresh["y"]) ** 2).mean() < 0.15 * fresh["y"].var()
    else:
        assert (guess == fresh[label].cast(pl.String)).mean() > 0.8


@pytest.mark.parametrize(("perturbation", "delta"), WAYS)
@pytest.mark.parametrize(("size", "epsilon"), [(0, 1), (1, 1_000_000), (60, "0.0002")])
def test_any_table_gives_a_model_and_the_same_progress(perturbation, delta, size, epsilon):
    options = {"perturbation": perturbation} | ({"steps": 4} if perturbation == "gradient" else {})
    for method, label in (("svm", "field"), ("linear", "income")):
        plan, seen = make_plan(method, MIXED, epsilon, delta, label=label, **options), []
        result = get_method(method).run(mixed_table(size), plan, seen.append)
        assert from_document(result.document).table().equals(result.rows)
        assert result.rows.columns == [field.name for field in plan.columns]
        json.dumps(result.facts, allow_nan=False)
        assert seen == ([0.25, 0.5, 0.75, 1, 1] if perturbation == "gradient" else [1])


@pytest.mark.parametrize(
    ("name", "scores"), [("log", 1), ("log", 4), ("smooth_hinge", 1), ("smooth_hinge", 4), ("huber", 1)]
)
def test_a_loss_has_the_slopes_and_the_bounds_that_the_proofs_use(name, scores):
    random, loss = np.random.default_rng(0), losses.loss(name, scores)
    points = random.normal(size=(4000, scores)) * random.choice([1, 30], (4000, 1))
    targets = random.integers(0, max(scores, 2), 4000)
    values, slopes = loss.at(points, targets)
    trace = 0
    for axis, nudge in enumerate(np.eye(scores) * 1e-6):
        moved, turned = loss.at(points + nudge, targets)
        assert (moved - values) / 1e-6 == pytest.approx(slopes[:, axis], abs=1e-4)
        trace += (turned - slopes)[:, axis] / 1e-6
    assert 0.95 < trace.max() / loss.curvature < 1.001
    assert 0.99 < np.linalg.norm(slopes, axis=1).max() / loss.length < 1 + 1e-12
    assert 0.99 < np.abs(slopes).sum(axis=1).max() / loss.total < 1 + 1e-12


def test_the_optimiser_stops_only_within_its_tolerance():
    bends = np.array([1.0, 400.0])
    found = convex.settle(
        lambda w: (0, bends * (w - 3)), np.zeros(2), penalty=1, smoothness=400, tolerance=1e-8
    )
    assert np.linalg.norm(found - 3) <= 1e-8


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [
        ("logistic", {}, "“label”"),
        ("logistic", {"label": "height"}, "height"),
        ("logistic", {"label": "person"}, "person.*identifies"),
        ("logistic", {"label": "age"}, "“age”.*linear"),
        ("svm", {"label": "only"}, "“only”.*from 2"),
        ("linear", {"label": "field"}, "“field”.*logistic"),
        ("linear", {"label": "joined"}, "“joined”"),
        ("linear", {"label": "age", "columns": "age,constant"}, "besides “age”"),
        ("linear", {"label": "age", "perturbation": "input"}, "perturbation.*gradient"),
        ("linear", {"label": "age", "perturbation": "output", "loss": "squared"}, "“output”.*“squared”"),
        ("svm", {"label": "field", "perturbation": "objective", "loss": "hinge"}, "“objective”.*“hinge”"),
        ("svm", {"label": "field", "perturbation": "output", "accounting": "individual"}, "“accounting”"),
        ("svm", {"label": "field", "steps": 0}, "steps"),
        ("svm", {"label": "field", "where": "field=农业"}, "“field”"),
    ],
)
def test_what_has_no_proof_or_no_sense_is_refused_by_name(method, options, cause):
    with pytest.raises(Invalid, match=cause) as refusal:
        make_plan(method, MIXED, **options)
    assert refusal.value.field == "options"


def test_too_many_weights_are_refused():
    schema = Schema((category("town", map(str, range(4000))), category("band", "abc")))
    with pytest.raises(Invalid, match=r"12,000.*town"):
        make_plan("logistic", schema, label="band")


@pytest.mark.parametrize(
    ("delta", "options", "perturbation", "charged"),
    [
        ("0", {}, "objective", "0"),
        ("0", {"loss": "hinge"}, "gradient", "0"),
        ("1e-9", {}, "gradient", "1e-9"),
        ("1e-9", {"perturbation": "objective"}, "objective", "0"),
    ],
)
def test_defaults_follow_delta_and_plan_the_same_again(delta, options, perturbation, charged):
    plan = make_plan("svm", MIXED, 1, delta, label="field", **options)
    assert (plan.options["perturbation"], plan.cost.delta) == (perturbation, Decimal(charged))
    again = make_plan("svm", MIXED, 1, charged, **json.loads(json.dumps(plan.options)))
    assert (again.options, again.prices) == (plan.options, plan.prices)


def test_the_forecast_follows_the_declared_size():
    plans = [
        make_plan("svm", replace(MIXED, approximate_rows=rows), label="funded") for rows in (None, 50, 10**5)
    ]
    assert [plan.forecast.quality for plan in plans] == ["unknown", "poor", "good"]


def test_the_review_of_a_filtered_model_sets_it_beside_one_without_noise():
    table = people(5000)
    result, plan = train("logistic", table, label="side", columns="x,group", where="group=a|b")
    seen = get_method("logistic").review(table.filter(pl.col("group") != "c"), result.document, plan)
    assert seen["quality"] == "good"
    assert seen["accuracy"]["plain"] > 0.95 > 0.7 > seen["accuracy"]["constant"]
    inversion = seen["model_attacks"][1]
    assert inversion["private"]["control"] > inversion["without_model"]
    assert get_method("logistic").review(table[:5], result.document, plan)["quality"] == "unknown"


def test_membership_inference_exposes_a_model_that_memorizes_and_not_its_private_twin():
    random, names = np.random.default_rng(0), [str(code) for code in range(60)]
    schema = Schema((*(category(f"c{n}", names) for n in range(25)), integer("y")))
    columns = {f"c{n}": random.choice(names, 1000) for n in range(25)}
    table = frame(schema, **columns, y=random.integers(0, 101, 1000))
    result, plan = train("linear", table, schema, 1, label="y", steps=5)
    seen = get_method("linear").review(table, result.document, plan)
    assert seen["verdict"]["advice"] == "reject"
    membership = seen["model_attacks"][0]
    assert membership["plain"]["advantage"] > 0.3 > membership["private"]["advantage"]


@pytest.mark.parametrize("label", ["side", "band"])
def test_the_documented_snippet_gives_the_same_answers_in_scikit_learn(label, tmp_path, monkeypatch):
    table = people(300).with_columns(group=pl.when(pl.col("x") > 1).then("group"))
    result, _ = train("logistic", table, label=label, columns="x,group", steps=5)
    monkeypatch.chdir(tmp_path)
    Path("model.json").write_text(json.dumps(result.document))
    table.write_csv("people.csv")
    names = runpy.run_path(Path(__file__).parents[4] / "docs/examples/predict.py")
    ours = from_document(result.document).predict(table)
    assert names["predictions"].tolist() == ours["prediction"].to_list()
    assert names["probabilities"].max(axis=1) == pytest.approx(ours["probability"].to_numpy(), abs=1e-6)
