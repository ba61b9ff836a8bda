"""Figures, intervals and forecasts for one statement. The noise is real, so each limit is very wide."""

import numpy as np
import pytest

from release.privacy import sql
from release.privacy.cost import Cost
from release.privacy.sql import radius
from release.tables.schema import Schema
from tests.release.privacy.sql.grants import by, grants, last, measured, planned, rehearse, true
from tests.release.privacy.tables import category, frame, number

EXACT = Cost.parse(10**6)


def ask(text, package=None, cost=Cost.parse(1)):  # noqa: B008
    package = package or grants()
    return sql.answer(sql.read(text, package.catalogue), measured(package, text, cost=cost))


def test_the_truth_is_the_plain_sum():
    rows = grants()._resources["grants"].rows
    assert true(grants(), "SELECT SUM(amount), COUNT(*) FROM grants").rows == [
        [pytest.approx(rows["amount"].sum()), 20_000]
    ]
    assert true(grants(), "SELECT MEDIAN(amount) FROM grants").rows == [[rows["amount"].median()]]


@pytest.mark.slow
@pytest.mark.parametrize("keys", ["", "year"])
def test_a_sum_does_not_suffer_from_loose_bounds(keys):
    """At the declared radius the error would be twenty times the total."""
    (found,) = rehearse(grants(), [by("SUM(amount)", "grants", keys)], 40)
    assert np.median(found.errors) < 0.08
    assert found.covered > 0.75
    assert found.width < 12


@pytest.mark.slow
@pytest.mark.parametrize(
    "figure",
    ["COUNT(*)", "AVG(amount)", "MEDIAN(amount)", "STDDEV(year)", "COUNT(*) / SUM(COUNT(*)) OVER ()"],
)
def test_intervals_hold_the_truth(figure):
    (found,) = rehearse(grants(), [by(figure, "grants", "place")], 15)
    assert found.covered > 0.85
    assert np.median(found.errors) < 0.4


def test_a_median_does_not_suffer_from_loose_bounds():
    text = "SELECT MEDIAN(amount) FROM grants"
    assert ask(text).rows[0][0] == pytest.approx(true(grants(), text).rows[0][0], rel=0.05)


def test_the_histogram_gives_what_each_rung_cuts_off():
    norms, rungs = np.random.default_rng(0).lognormal(3, 2, 1000), radius.ladder(1e6, whole=False)
    counts = radius.histogram(norms, None, rungs) / radius.STEPS
    for rung in rungs[15:25]:
        assert counts @ (rungs - rung).clip(0) == pytest.approx((norms - rung).clip(0).sum())


@pytest.mark.parametrize("rows", [None, 10**6], ids=["one by one", "tallied"])
def test_lone_rows_with_blanks_come_out_exact_at_a_huge_epsilon(rows):
    schema = Schema(
        (category("g", required=False), number("x", 0, 900, required=False)), approximate_rows=rows
    )
    table = frame(schema, g=["a", "a", "a", "b", None], x=[0.013, 899.5, None, 0, 7])
    text = "SELECT g, COUNT(*), COUNT(x), SUM(x) FROM t GROUP BY g"
    plan = sql.plan([sql.read(text, {"t": sql.Source("t", schema, most_rows=rows or 10)})], EXACT)
    assert bool(plan.blocks[0].tallied) == bool(rows)
    expected = [["a", 3, 2, 899.513], ["b", 1, 1, 0], [None, 1, 1, 7]]
    assert sql.run({"t": sql.prepare(table, schema)}, plan)[0].rows == [
        pytest.approx(row, abs=0.05) for row in expected
    ]


def test_nothing_is_negative_and_a_rollup_adds_up():
    found = ask(
        "SELECT kind, place, COUNT(*) FROM grants GROUP BY ROLLUP (kind, place)", cost=Cost.parse(0.1)
    )
    cells = [count for _, place, count in found.rows if place]
    assert min(cells) >= 0
    assert found.rows[-1] == [None, None, sum(cells)]
    assert all(
        low[2] <= row[2] <= high[2] for low, row, high in zip(found.low, found.rows, found.high, strict=True)
    )


def test_a_figure_that_is_mostly_noise_is_marked_and_a_mean_of_nobody_is_null():
    found = ask(
        "SELECT amount > 900000 AS huge, COUNT(*), AVG(year) FROM grants GROUP BY 1", cost=Cost.parse(100)
    )
    assert found.noisy[0] == [False, False, False]
    assert found.noisy[1][2]
    drowned = ask(by("SUM(amount)", "grants", "place, kind, year"), cost=Cost.parse(0.01))
    assert np.mean([row[-1] for row in drowned.noisy]) > 0.9


@pytest.mark.slow
def test_the_intervals_of_the_largest_allow_for_their_having_been_chosen():
    nobody = by("COUNT(DISTINCT person) AS n", "grants WHERE amount > 900000", "place, year")
    lows = np.concatenate([last(ask(f"{nobody} ORDER BY n DESC LIMIT 4").low) for _ in range(15)])
    assert np.mean(lows == 0) > 0.7


def test_noise_that_passes_a_bound_leaves_an_interval_and_a_mark():
    found = ask(by("SUM(year)", "grants WHERE amount > 900000", "place, year"))
    assert min(last(found.high) - last(found.low)) > 0
    assert all(noisy[-1] for row, noisy in zip(found.rows, found.noisy, strict=True) if not row[-1])


def test_asking_again_shows_the_same_intervals():
    text = by("AVG(amount)", "grants", "kind")
    statement, stored = sql.read(text, grants().catalogue), measured(grants(), text)
    assert sql.answer(statement, stored) == sql.answer(statement, stored)


@pytest.mark.parametrize(
    ("text", "hopeless"),
    [
        (by("SUM(amount)", "grants", "year"), False),
        (by("SUM(amount)", "grants", "year, place, kind"), True),
        ("SELECT COUNT(*) FROM grants WHERE kind = 'misspelled'", True),
    ],
)
def test_a_forecast_warns_of_a_hopeless_question(text, hopeless):
    assert planned(grants(), text, cost=Cost.parse(0.5)).forecasts[0].hopeless == hopeless


def test_an_accuracy_buys_about_the_least_epsilon():
    statement = sql.read("SELECT COUNT(DISTINCT person) FROM grants", grants().catalogue)
    assert float(sql.epsilon_for([statement], 300).epsilon) == pytest.approx(np.log(20) / 300, rel=0.05)
