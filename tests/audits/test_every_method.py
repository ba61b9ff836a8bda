"""Every registered method, on every kind of column, against people at, beyond and without bounds.

What they lose is within what the method's accountant booked, and that is within the charge. Each flag that
the ledger relies on is checked too.
"""

import importlib
from dataclasses import replace

import numpy as np
import pytest

from release.privacy import rows
from release.privacy.accountant import Accountant, Overspent
from release.privacy.accounting import Spend
from release.privacy.method import Method
from release.privacy.registry import METHODS, REHEARSALS
from release.tables.schema import Condition
from tests.audits import calls
from tests.audits.bounds import TooLittleNoise, assert_within, charge_of
from tests.audits.replay import joined, person, replay, truthfully
from tests.audits.test_records import STEPS
from tests.release.privacy.tables import MIXED, make_plan, mixed_table

pytestmark = pytest.mark.slow
SCHEMA = replace(MIXED, impossible=((Condition("age", maximum=25), Condition("funded", ("yes",))),))
PEOPLE = [
    {"age": 90, "income": 20_000, "joined": 20_088, "field": "unused", "funded": "no"},
    {"age": 18, "income": -500, "joined": 10_957, "field": "医学", "fixed": 2.5, "only": "one"},
    {"age": 10**18, "income": np.inf, "joined": -100_000, "field": "农业", "fixed": np.nan},
    {},
]
OPTIONS = {
    "lda": {"label": "field"},
    "logistic": {"label": "field", "steps": 3},
    "svm": {"label": "funded", "perturbation": "output"},
    "linear": {"label": "income", "steps": 3},
    "rules": {"columns": "field,funded"},
    "federated": {"label": "funded", "parties": "field", "rounds": 1},
    "regression": {"formula": "income ~ log(age) * field + joined + funded"},
}
ALL = METHODS | REHEARSALS
# Their promises are of other kinds, which test_records.py and test_local.py audit.
NOT_REPLAYED = {"masked", "survey"}
REPLAYED = [name for name in ALL if name not in NOT_REPLAYED]
NEEDS_DELTA = {"federated"}


def with_padding(draw):
    """So that the person's rows take the place of blank ones, and are not cut off."""
    return draw.exact + 10 if "noisy_count" in draw.callers else truthfully(draw)


def plan_of(name, epsilon, delta=0, schema=SCHEMA, **options):
    delta = delta or ("1e-6" if name in NEEDS_DELTA else 0)
    return make_plan(ALL[name], schema, epsilon, delta, **OPTIONS.get(name, {}) | options)


def assert_hidden(name, epsilon, delta=0, units=1, **options):
    schema = replace(SCHEMA, max_units=units, max_rows=SCHEMA.max_rows * units)
    method, plan, table = ALL[name], plan_of(name, epsilon, delta, schema, **options), mixed_table(200)
    # Stacking cuts each source to its own limit, so only a lone unit can pass it.
    people = [person(SCHEMA, 50 if units == 1 else SCHEMA.max_rows, **values) for values in PEOPLE]
    neighbours = [
        joined(table, *(each.with_columns(person=each["person"] + str(unit)) for unit in range(units)))
        for each in people
    ]

    def run(given):
        progress, accountant = [], Accountant.of(Spend(plan.cost, method.concentrated))
        result = method.draw(given, plan, accountant, progress.append)
        return result, progress, accountant.limit.amount - accountant.left

    found = replay(run, table, neighbours, with_padding)
    booked = found.result[2]
    found.assert_kind(plan.cost)
    assert found.worst > 0
    assert_within(found.worst, booked)
    assert_within(booked, charge_of(plan.cost))
    if name in ("laplace", "pca", "lda"):
        found.assert_steps(plan.cost, found.result[0].facts["epsilon_split"], STEPS, nearly=0)


def test_every_method_in_the_source_is_registered():
    modules = [importlib.import_module(name) for name, _, _ in calls.sources()]
    defined = {each.name for module in modules for each in vars(module).values() if isinstance(each, Method)}
    assert defined <= ALL.keys()


@pytest.mark.parametrize(("epsilon", "delta"), [(1, 0), (200, 0), (1, "0.001")])
@pytest.mark.parametrize("name", REPLAYED)
def test_nobody_loses_more_than_the_charge_and_nothing_else_reads_the_rows(name, epsilon, delta):
    assert_hidden(name, epsilon, delta)


@pytest.mark.parametrize("name", [name for name in REPLAYED if name in METHODS])
def test_a_filter_that_some_of_them_pass(name):
    assert_hidden(name, 1, where={"age": {"gte": 60}})


@pytest.mark.parametrize("name", [name for name in REPLAYED if ALL[name].across_units])
def test_a_person_who_is_several_units(name):
    assert_hidden(name, 1, units=2)


@pytest.mark.parametrize("name", [name for name, method in ALL.items() if not method.exact])
def test_a_plan_dearer_than_its_charge_is_stopped(name):
    plan = plan_of(name, 2)
    paid = Spend(replace(plan.cost, epsilon=plan.cost.epsilon * 9 / 10), ALL[name].concentrated)
    with pytest.raises(Overspent):
        ALL[name].run(mixed_table(200), plan, paid=paid)


@pytest.mark.parametrize("epsilon", [1, 200])
def test_a_label_that_may_be_blank(epsilon):
    assert_hidden("lda", epsilon, label="funded")


@pytest.mark.parametrize("method", ["tables", "laplace", "pca", "bayes", "logistic"])
def test_a_missing_row_limit_is_caught(method, monkeypatch):
    monkeypatch.setattr(rows, "_within_limit", lambda units, *limit: np.arange(len(units)))
    with pytest.raises(TooLittleNoise):
        assert_hidden(method, 1)
