"""`adaptive` and `bayes`: the row limit, the count, histograms, radii, sums, order, choices and tables."""

import itertools
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np
import pytest

from release.privacy import adaptive
from release.privacy.synthetic import groups
from release.tables.schema import Field, Kind, Schema
from tests.audits.bounds import assert_spends, assert_within
from tests.audits.replay import CHOICES, ROUNDING, joined, person, replay, truthfully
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
    "Curator._weigh": "limit",
    "Curator.precedence": "order",
    "Curator.radii": "radii",
    "Curator._noised_sums": "sums",
    "Curator.worst_summed": "sum_choices",
    "Curator.most_settled": "tie_choices",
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
    return frame(SCHEMA, person=np.arange(size) // 2, **columns)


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


@pytest.mark.parametrize("price", [(4, 0), (1, "0.001")], ids=["laplace", "gaussian"])
def test_thinned_rows_the_order_of_dates_and_a_choice_of_sums(price, monkeypatch):
    monkeypatch.setattr(groups, "_MOST_TABLES", 1)
    monkeypatch.setattr(groups, "_MOST_LEFT_OUT", 0)
    days = [
        Field(name, Kind.DATE, required=True, minimum=date(1970, 1, 1), maximum=date(1970, 1, 2))
        for name in "se"
    ]
    schema = replace(SCHEMA, fields=(*SCHEMA.fields, *days), max_rows=16)
    # One person in 25 has five rows.
    people = np.where(np.arange(20_000) < 3400, np.arange(20_000) // 5, np.arange(20_000))
    table = rare_together().hstack(frame(schema, s=[0] * 20_000, e=[0, 1] * 10_000))
    table = table.with_columns(frame(schema, person=people))
    others = [person(schema, 20, n=500, c=c, d=d, s=0, e=int(e)) for c, d, e in ("aa1", "ab0", "ba0", "bb1")]
    plan = make_plan("adaptive", schema, *price)
    found = replay(
        partial(method_of("adaptive").run, plan=plan),
        table,
        [joined(table, each) for each in others],
        roughly,
    )
    facts = found.result.facts
    stated, lost = facts["rho_split" if plan.cost.delta else "epsilon_split"], found.by_step(STEPS)
    assert facts["row_limit"] < 16
    assert lost.keys() == stated.keys() == set(STEPS.values()) - {"tie_choices"}
    for step, part in stated.items():
        # Weights that differ keep a choice of tables short of its price.
        (assert_within if step == "choices" else assert_spends)(lost[step], part * (1 + ROUNDING))


@pytest.mark.parametrize("price", [(4, 0), (1, "0.001")], ids=["laplace", "gaussian"])
def test_the_choice_of_a_tie(price, monkeypatch):
    monkeypatch.setattr(adaptive, "_LEAST_TIE_ROUNDS", 1)
    schema = Schema((PERSON, *map(category, "cde")), unit="person", approximate_rows=4000)
    halves = ["a", "b"] * 2000
    table = frame(schema, person=range(4000), c=halves, d=halves, e=halves[::-1])
    plan = make_plan("adaptive", schema, *price)
    neighbour = joined(table, person(schema, 3, c="a", d="a", e="a"))
    found = replay(partial(method_of("adaptive").run, plan=plan), table, [neighbour])
    assert found.result.facts["ties"]
    stated = found.result.facts["rho_split" if plan.cost.delta else "epsilon_split"]
    assert_spends(found.by_step(STEPS)["tie_choices"], stated["tie_choices"] * (1 + ROUNDING))
