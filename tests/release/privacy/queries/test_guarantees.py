"""The size of each statistic's error, and the coverage of its intervals. tests/audits checks its privacy."""

import math
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from scipy import stats

from release.privacy import noise
from release.tables.schema import Schema
from tests.release.privacy.queries.asking import SPECS, ask, covered, make_plan
from tests.release.privacy.tables import PERSON, category, frame, integer, number

every_statistic = pytest.mark.parametrize("name", SPECS)


def weaken(monkeypatch, factor):
    for name in ("laplace_scale", "gaussian_scale", "choice_scale"):
        scale = getattr(noise, name)
        monkeypatch.setattr(noise, name, lambda *args, scale=scale, **kwargs: factor * scale(*args, **kwargs))


SCHEMA = Schema((PERSON, category("g", map(str, range(20))), number("x", 0, 100)), unit="person", max_rows=3)
BASE = frame(SCHEMA, person=range(200), g=[str(row % 20) for row in range(200)], x=np.arange(200) / 2)


def test_one_person_with_100_rows_in_20_groups_moves_the_table_by_3():
    outlier = frame(SCHEMA, person=["o"] * 100, g=[str(row % 20) for row in range(100)], x=[100] * 100)
    tables = (BASE, pl.concat([BASE, outlier]))
    without, with_outlier = (ask(table, SCHEMA, "count", group_by=["g"])["value"] for table in tables)
    assert (with_outlier - without).abs().sum() == 3


@pytest.mark.parametrize(("low", "high", "sensitivity"), [(0, 100, 100), (-500, 10, 500), (90, 100, 100)])
@pytest.mark.parametrize("kind", [integer, number])
def test_a_small_tables_sum_is_as_sensitive_as_its_larger_bound(kind, low, high, sensitivity):
    # Among so few, no radius is searched for.
    plan = make_plan(Schema((kind("x", low, high),), approximate_rows=100), [SPECS["sum"]])
    assert plan.margins[0] == pytest.approx(sensitivity * math.log(20), abs=1)


def test_count_error_equals_theory():
    schema = Schema((category("g", map(str, range(5000))),))
    table = frame(schema, g=[str(group) for group in range(5000)] * 40)
    errors = ask(table, schema, "count", 0.5, group_by=["g"])["value"].to_numpy() - 40
    # 8% is five standard errors.
    assert errors.std() == pytest.approx(noise.laplace_deviation(1, Fraction(1, 2)), rel=0.08)


def seems_to_cover(name):
    copies = 8 if name in ("median", "quantile") else 18 if name == "top" else 50
    held = covered(name, (0, 3, 50, 600), copies)[:, 1]
    return stats.binom.cdf(held.sum(), len(held), 0.95) > 1e-7


@pytest.mark.slow
@every_statistic
def test_intervals_hold_the_truth(name):
    assert seems_to_cover(name)


@every_statistic
def test_the_coverage_test_catches_noise_that_the_intervals_do_not_know_of(name, monkeypatch):
    # A quantile's interval has slack in rank, and rests on fewer groups.
    weaken(monkeypatch, 100 if name in ("median", "quantile") else 10)
    assert not seems_to_cover(name)
