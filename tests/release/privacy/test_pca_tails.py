"""Skewed amounts under loose bounds, in `pca` and the methods that share its parts."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from release.privacy.pca import tails
from release.privacy.pca.encoding import Encoding
from release.privacy.pca.model import Noisy
from release.tables.schema import Schema
from tests.release.privacy.tables import PERSON, category, frame, integer, make_plan, number, release
from tests.release.privacy.test_faults import DAY, GRANTS, grants, subsidies

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SHAPES = {
    "lognormal": lambda random: random.lognormal(3, 1, 5000),
    "pareto": lambda random: 10 + 10 * random.pareto(3, 5000),
    "mostly zero": lambda random: random.lognormal(3, 0.7, 5000) * (random.random(5000) < 0.2),
    "fixed sums": lambda random: random.choice([0, 10, 50, 300], 5000, p=[0.5, 0.3, 0.15, 0.05]),
    "losses": lambda random: random.lognormal(3, 1, 5000) * random.choice([-1, 1], 5000, p=[0.2, 0.8]),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", [number, integer])
def test_total_zeros_and_tail_are_kept(shape, kind):
    schema = Schema((kind("x", -(10**7) * (shape == "losses"), 10**7),))
    true = frame(schema, x=SHAPES[shape](np.random.default_rng(1)))["x"]
    released = release("pca", true.to_frame(), schema, 10).rows["x"]
    assert released.sum() == pytest.approx(true.sum(), rel=0.1)
    assert (released == 0).mean() == pytest.approx((true == 0).mean(), abs=0.02)
    assert released.top_k(100).mean() == pytest.approx(true.top_k(100).mean(), rel=0.4)


def test_noise_on_far_rungs_puts_no_row_there():
    random, field = np.random.default_rng(2), number("x", 0, 1e9)
    (column,), rungs = Encoding([field], 8).columns, tails.ladder(field, 1)
    shares = np.append(np.exp(-(np.log(rungs.clip(1e-9) / 30) ** 2) / 2), 0)
    for _ in range(100):
        counted = Noisy(shares / shares.sum() + random.laplace(0, 0.002, shares.size), 0.002 * 2**0.5)
        fitted, histogram = tails.refit(column, rungs, counted, 1, 5000)
        mean = histogram.value[:-1] @ (fitted.starts + fitted.ends) / 2
        assert mean == pytest.approx(shares[:-1] @ rungs / shares.sum(), rel=0.2)


def test_a_narrow_column_far_inside_its_bounds_keeps_its_spread():
    schema = Schema((number("x", 0, 1e7),))
    true = frame(schema, x=np.random.default_rng(3).normal(2000, 40, 10_000))
    released = release("pca", true, schema, 10).rows["x"]
    assert (released.mean(), released.std()) == pytest.approx((2000, 40), abs=12)


@pytest.mark.parametrize(("method", "options"), [("pca", {}), ("lda", {"label": "kind"})])
def test_a_small_category_keeps_its_large_amounts(method, options):
    true = grants(10_000)
    result = release(method, true, GRANTS, 10, **options)
    for kind in "ade":
        before, after = (side.filter(kind=kind)["amount"].mean() for side in (true, result.rows))
        assert after == pytest.approx(before, rel=0.3)
    assert result.rows.filter(kind="f")["amount"].median() > 450
    assert any("values of amount follow" in str(note) for note in result.notes)


def test_the_shipped_axes_define_a_long_amounts_coordinate():
    true = grants(1000).select("amount")
    extras = release("pca", true, GRANTS, 1_000_000, columns="amount").extras
    (axis,) = extras["axes"].to_dicts()
    feature = np.arcsinh((true["amount"].to_numpy() - axis["origin"]) / axis["knee"])
    expected = axis["axis_1"] * (feature - axis["centre"]) / axis["scale"]
    assert np.sort(extras["coordinates"]["axis_1"]) == pytest.approx(np.sort(expected), abs=0.02)


@pytest.mark.parametrize(("method", "options"), [("pca", {}), ("lda", {"label": "kind"}), ("laplace", {})])
def test_declared_order_and_decimals_hold(method, options):
    subsidy, end = (
        replace(number("subsidy", 0, 1000), decimals=1),
        replace(DAY, name="end", not_below="start"),
    )
    schema = Schema((subsidy, DAY, end, category("kind")))
    true = subsidies(1500).with_columns(kind=pl.lit("a", category("kind").dtype))
    rows = release(method, true, schema, **options).rows
    assert not (rows["end"] < rows["start"]).any()
    assert rows["subsidy"].equals(rows["subsidy"].round(1))


def test_the_model_lowers_a_limit_on_rows_only_where_units_do_not_need_it():
    schema = Schema((PERSON, *GRANTS.fields), unit="person", max_rows=8)
    people = np.arange(6000) // 8
    result = release("pca", grants().with_columns(person=pl.Series(people).cast(pl.String)), schema, 100)
    assert result.facts["model_row_limit"] == 8
    true = grants().with_columns(person=pl.int_range(pl.len()).cast(pl.String))
    result = release("pca", true, schema, 10)
    assert result.facts["model_row_limit"] <= 2
    assert any("the model counts at most" in str(note) for note in result.notes)


def test_the_forecast_says_what_is_not_kept_of_amounts():
    said = " ".join(map(str, make_plan("pca", replace(GRANTS, approximate_rows=8000)).forecast.sentences))
    assert "largest values are estimated" in said
    assert "not kept for categories of fewer than" in said
