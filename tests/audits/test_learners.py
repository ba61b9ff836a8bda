"""The three learners under each perturbation. The arguments are in docs/privacy/training.md."""

import math
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest

from release.privacy.learning import convex, gradient, losses
from release.privacy.learning.examples import examples
from release.tables.schema import Schema
from tests.audits.bounds import assert_spends, assert_within, charge_of
from tests.audits.replay import ROUNDING, joined, person, record, replay, truthfully
from tests.release.privacy.tables import PERSON, category, frame, make_plan, method_of, number

pytestmark = pytest.mark.slow
SCHEMA = Schema(
    (PERSON, number("u"), number("v"), category("two"), category("three", "abc"), number("y")),
    unit="person",
    max_rows=2,
)
STEPS = {
    "noisy_size": "count",
    "label_scale": "label",
    "feature_means": "means",
    "descend": "training",
    "by_output": "training",
}
LEARNERS = [("logistic", "two"), ("svm", "two"), ("logistic", "three"), ("svm", "three"), ("linear", "y")]
every_learner = pytest.mark.parametrize(("method", "label"), LEARNERS)


def table_of(*groups):
    """Each group is a number of rows, where they lie in both columns, and whether their label is high."""
    sizes, places, high = map(np.array, zip(*groups, strict=True))
    places, high = places.repeat(sizes).astype(float), high.repeat(sizes)
    names = np.where(high, "b", "a")
    return frame(SCHEMA, person=range(len(high)), u=places, v=places, two=names, three=names, y=high / 100)


OUTLIER = person(SCHEMA, 9, u=1, v=1, two="b", three="b", y=1)


def runner(method, label, epsilon, delta=0, columns="u,v", **options):
    plan = make_plan(method, SCHEMA, epsilon, delta, label=label, columns=columns, pieces=1, **options)
    return plan, partial(method_of(method).run, plan=plan)


def stated(result):
    return result.facts.get("rho_split") or result.facts["epsilon_split"]


@pytest.mark.parametrize("accounting", ["uniform", "individual"])
@pytest.mark.parametrize("delta", [0, "1e-6"])
@every_learner
def test_gradient_perturbation(method, label, delta, accounting):
    """The sums are answered with 0, so the model never learns the outlier, who is clipped at every step."""
    plan, run = runner(method, label, 1, delta, steps=3, accounting=accounting)
    table = table_of((2000, 0, False))
    found = replay(
        run, table, [joined(table, OUTLIER)], lambda draw: draw.exact * ("descend" not in draw.callers)
    )
    found.assert_steps(plan.cost, stated(found.result), STEPS, nearly=0.98)


def test_a_record_of_little_influence_outlasts_one_of_much():
    encoding = runner("logistic", "two", 1, columns="u")[0].encoding
    data = examples(table_of((1, 0, False), (1, 1, True)), encoding, SCHEMA.field("two"))
    block = gradient.Block(data.features * 128, np.zeros(2, dtype=np.int64), data.targets, 2, 2 * 50_000**2)
    steps = np.array([block.gradient(np.full((2, 1), -3.0), losses.loss("log", 1), 50_000) for _ in range(5)])
    assert (steps[:, 0] > 0).all()
    assert (np.abs(steps[:, 1, 0]) > 40_000).tolist() == [True, True, False, False, False]
    assert (steps[:, 1] ** 2).sum() <= 2 * 50_000**2


def assert_output(plan, run, table, nearly):
    """A small noisy size gives a small penalty. A label's spread of 0 puts the outlier's label far out."""

    def answer(draw):
        if "noisy_size" in draw.callers:
            return [200 if plan.method == "linear" else 0]
        return draw.exact * ("by_output" in draw.callers)

    found = replay(run, table, [joined(table, OUTLIER)], answer)
    found.assert_steps(plan.cost, stated(found.result), STEPS, nearly=nearly)


@every_learner
def test_output_perturbation_with_gaussian_noise(method, label):
    """Many rows, each barely touching the outlier's knot, tilt it against them and hardly stiffen it."""
    plan, run = runner(method, label, 30, "1e-6", perturbation="output")
    table = table_of((6000, 0, True), (6000, 0.0015, False))
    assert_output(plan, run, table, 0.97)


@every_learner
def test_output_perturbation_with_laplace_noise(method, label):
    """The same rows, where they pin the weights so that the move is 22.5° off the outlier's own feature."""
    plan, run = runner(method, label, 30, perturbation="output")
    pinned = math.tan(math.pi / 8) / (1 + math.tan(math.pi / 8))
    table = table_of((6000, pinned, True), (6000, pinned + 0.0015, False))
    # The move cannot spread evenly over three classes, as the bound allows.
    assert_output(plan, run, table, 0.85 if label == "three" else 0.97)


def minimising(run, table, answer=truthfully):
    """The result, the draws, and the function that was minimised with its tilt."""
    with patch.object(convex, "objective", wraps=convex.objective) as objective:
        result, draws = record(run, table, answer)
    given = objective.call_args.args
    return result, draws, convex.objective(*given), given[-1]


@every_learner
def test_objective_perturbation_hides_the_minimum(method, label):
    """The density of a minimum w is that of the tilt that leads to w, times the Hessian's determinant."""
    _, run = runner(method, label, "0.2", perturbation="objective")

    def answer(draw):
        return draw.exact * 0 + (draw.callers[-2] == "by_objective")

    nobody = table_of((0, 0, False))
    result, draws, without, tilt = minimising(run, nobody, answer)
    outlier = OUTLIER.with_columns(y=0.0)
    present = minimising(run, joined(nobody, outlier), answer)[2]
    scale = draws[-2].scale * tilt.flat[0]

    def log_volume(at, point):
        nudges = np.eye(tilt.size) * 1e-5
        return np.linalg.slogdet([(at(point + nudge)[1] - at(point - nudge)[1]) / 2e-5 for nudge in nudges])[
            1
        ]

    spreads = np.repeat([0.3, 1, 100], 20)[:, None]
    points = np.random.default_rng(0).normal(size=(len(spreads), tilt.size)) * spreads
    tilts = max(np.abs(present(point)[1] - without(point)[1]).sum() for point in points) / scale
    volumes = max(log_volume(present, point) - log_volume(without, point) for point in points[:40])
    training, curvature = stated(result)["training"], result.facts["curvature_epsilon"]
    assert_within(tilts, 0.99 * training - curvature, rounding=ROUNDING)
    assert tilts > 0.999 * (0.99 * training - curvature)
    assert_spends(volumes, curvature, nearly=0.95)


@every_learner
def test_objective_perturbation_hides_where_the_optimiser_stopped(method, label):
    """Two runs stop on opposite sides of one minimum, as far out as their test and its rounding allow."""
    plan, run = runner(method, label, 1, perturbation="objective")

    def stopping(side, settle=convex.settle):
        def at_the_edge(at, start, *, penalty, tolerance, **terms):
            way = np.full(start.size, side * tolerance / math.sqrt(start.size))
            # With no rows the gradient is the penalty times the distance. Rounding may hide `tolerance` more.
            edge = start + (1.9999 * way - at(start)[1]) / penalty
            return settle(lambda w: (0, at(w)[1] - way), edge, penalty=penalty, tolerance=tolerance, **terms)

        with patch.object(convex, "settle", at_the_edge):
            return run(table_of((0, 0, False)))

    found = replay(stopping, 1, [-1])
    assert math.isclose(sum(stated(found.result).values()), charge_of(plan.cost))
    assert_spends(found.worst, stated(found.result)["training"] / 100, nearly=0.995)


def test_objective_perturbation_first_measures_a_number_within_its_parts():
    _, run = runner("linear", "y", 1, perturbation="objective")
    table = table_of((200, 0, False))
    found = replay(run, table, [joined(table, OUTLIER)])
    lost = found.by_step(STEPS | {"by_objective": "training"})
    for step in ("count", "label"):
        assert_spends(lost[step], stated(found.result)[step])
