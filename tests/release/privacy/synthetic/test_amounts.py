"""Totals, tails and group means of skewed columns under loose bounds, and the private row limit."""

from dataclasses import replace

import numpy as np
import pytest

from release.privacy.accountant import Price
from release.privacy.cost import Cost
from release.privacy.synthetic import curator, tails
from release.privacy.synthetic.histograms import Histogram
from release.tables.schema import Schema
from tests.release.privacy.synthetic.measures import amounts, sums_error
from tests.release.privacy.tables import PERSON, category, frame, make_plan, number, release

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
both = pytest.mark.parametrize("method", ["bayes", "adaptive"])


@pytest.mark.parametrize("shape", ["lognormal", "mostly zero", "signed", "bell"])
def test_a_total_and_its_tail_are_kept_far_inside_the_bounds(shape):
    table, schema = amounts(shape, 20_000)
    true, released = table["amount"], release("bayes", table, schema, 3, columns="kind,amount").rows["amount"]
    assert released.sum() == pytest.approx(true.sum(), rel=0.12)
    assert released.quantile(0.99) == pytest.approx(true.quantile(0.99), rel=0.3)
    assert released.max() < 20 * true.max()


@both
def test_a_small_rich_group_keeps_its_mean(method):
    table, schema = amounts("by kind", 20_000)
    result = release(method, table, schema, 4, columns="kind,amount,sex")
    assert sums_error(table, result.rows, "amount", "kind") < 0.2
    true, released = (each.filter(kind="f")["amount"].mean() for each in (table, result.rows))
    assert released == pytest.approx(true, rel=0.35)
    assert any("The total of “amount” was measured" in str(note) for note in result.notes)


def test_noise_in_a_far_cell_is_no_row():
    starts = np.array([0, 10, 20, 50, 100, 200, 500, 1000, 10_000, 500_000, 1_000_000])
    counts = np.array([3000.0, 2500, 2000, 800, 250, 60, -20, 25, -10, 110, 0])
    noisy = Histogram(starts, counts, np.full(len(counts), 30.0**2))
    found = tails.shaped(noisy, np.maximum(counts, 0), Price.of(Cost.parse(1, "1e-9")))
    assert found.counts[found.starts >= 10_000].sum() == 0
    assert 20 < found.counts[found.starts >= 200].sum() < 150


@both
def test_a_loose_row_limit_is_lowered_and_the_thinned_rows_come_back(method, monkeypatch):
    """Half the rows of kind b belong to people with six, and would be cut to a fraction."""
    monkeypatch.setattr(curator, "_USUAL_CELLS", 3000)
    schema = Schema((PERSON, category("kind"), category("sex")), "person", 1000, approximate_rows=30_000)
    places = np.arange(30_000)
    table = frame(
        schema,
        person=np.where(places < 3000, places // 6, places),
        kind=np.where(places < 6000, "b", "a").tolist(),
        sex=["a", "b"] * 15_000,
    )
    result = release(method, table, schema, 3)
    assert result.facts["row_limit"] <= 4
    assert result.rows.height == pytest.approx(30_000, rel=0.03)
    assert (result.rows["kind"] == "b").mean() == pytest.approx(0.2, abs=0.025)


def test_the_forecast_is_not_good_where_a_total_may_be_far_off():
    shares = Schema((category("kind"), number("amount", 0, 1)), approximate_rows=1200)
    few_values = replace(shares, fields=(category("kind"), replace(shares.fields[1], decimals=1)))
    assert make_plan("adaptive", few_values).forecast.quality == "good"
    forecast = make_plan("adaptive", shares).forecast
    said = " ".join(map(str, forecast.sentences))
    assert forecast.quality == "fair"
    assert all(words in said for words in ("total may be off", "largest values of amount", "change its sign"))
