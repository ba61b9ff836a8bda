"""`adaptive` and `bayes`: the count, the histograms, each choice of a table, and each table."""

import itertools
from functools import partial

import numpy as np
import pytest

from release.tables.schema import Schema
from tests.audits.replay import CHOICES, joined, person, replay, truthfully
from tests.release.privacy.tables import PERSON, category, frame, integer, make_plan, method_of

pytestmark = pytest.mark.slow
# The number is wide enough to be counted twice.
SCHEMA = Schema(
    (PERSON, integer("n", 0, 500), category("c"), category("d")),
    unit="person",
    max_rows=2,
    approximate_rows=20_000,
)
VALUES = {"n": [0, 500], "c": ["a", "b"], "d": ["a", "b"]}
STEPS = {
    "Curator.count": "count",
    "Curator.histogram": "histograms",
    "Curator._choose": "choices",
    "Curator.measure": "tables",
}


def rare_together(size=20_000):
    """A row with rare values then takes some tables further from independence, and others nearer to it."""
    random = np.random.default_rng(0)
    rare = (random.random(size) < 0.01) | (random.random((3, size)) < 0.005)
    columns = {
        name: np.array(values)[each.astype(int)]
        for (name, values), each in zip(VALUES.items(), rare, strict=True)
    }
    return frame(SCHEMA, person=range(size), **columns)


def roughly(draw):
    """Tables are off by a little, so that the model never fits them exactly."""
    if draw.kind in CHOICES or "Curator.measure" not in draw.callers:
        return truthfully(draw)
    return draw.exact + np.random.default_rng(0).integers(-40, 40, draw.exact.shape)


@pytest.mark.parametrize("price", [(4, 0), (1, "0.001")], ids=["laplace", "gaussian"])
@pytest.mark.parametrize("method", ["adaptive", "bayes"])
def test_each_step(method, price):
    plan, table = make_plan(method, SCHEMA, *price), rare_together()
    assert bool(plan.cost.delta) == bool(price[1])
    people = [
        person(SCHEMA, 9, **dict(zip(VALUES, row, strict=True)))
        for row in itertools.product(*VALUES.values())
    ]
    run = partial(method_of(method).run, plan=plan)
    found = replay(run, table, [joined(table, each) for each in people], roughly)
    stated = found.result.facts["rho_split" if plan.cost.delta else "epsilon_split"]
    found.assert_steps(plan.cost, stated, STEPS, nearly=0.999)
