"""Every method, on every kind of column, against people whose rows are at, beyond and without bounds."""

from dataclasses import replace

import numpy as np
import pytest

from release.privacy import rows
from release.privacy.registry import METHODS, is_exact
from release.tables.schema import Condition
from tests.audits.bounds import TooLittleNoise, assert_within, charge_of
from tests.audits.replay import joined, person, replay, truthfully
from tests.audits.test_records import STEPS
from tests.release.privacy.tables import MIXED, make_plan, method_of, mixed_table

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
}
PRIVATE = [name for name, method in METHODS.items() if not is_exact(method)]


def with_padding(draw):
    """So that the person's rows take the place of blank ones, and are not cut off."""
    return draw.exact + 10 if "noisy_count" in draw.callers else truthfully(draw)


def assert_hidden(method, epsilon, **options):
    plan, table = make_plan(method, SCHEMA, epsilon, **OPTIONS.get(method, {}) | options), mixed_table(200)
    neighbours = [joined(table, person(SCHEMA, 50, **values)) for values in PEOPLE]

    def run(given):
        progress = []
        return method_of(method).run(given, plan, progress.append), progress

    found = replay(run, table, neighbours, with_padding)
    assert_within(found.worst, charge_of(plan.cost))
    assert found.worst > 0
    if method in ("laplace", "pca", "lda"):
        found.assert_steps(plan.cost, found.result[0].facts["epsilon_split"], STEPS, nearly=0)


@pytest.mark.parametrize("epsilon", [1, 200])
@pytest.mark.parametrize("method", PRIVATE)
def test_nobody_loses_more_than_the_charge_and_nothing_else_reads_the_rows(method, epsilon):
    assert_hidden(method, epsilon)


@pytest.mark.parametrize("method", PRIVATE)
def test_a_filter_that_some_of_them_pass(method):
    assert_hidden(method, 1, where={"age": {"gte": 60}})


@pytest.mark.parametrize("epsilon", [1, 200])
def test_a_label_that_may_be_blank(epsilon):
    assert_hidden("lda", epsilon, label="funded")


@pytest.mark.parametrize("method", ["tables", "laplace", "pca", "bayes", "logistic"])
def test_a_missing_row_limit_is_caught(method, monkeypatch):
    monkeypatch.setattr(rows, "_within_limit", lambda units, *limit: np.arange(len(units)))
    with pytest.raises(TooLittleNoise):
        assert_hidden(method, 1)
