"""Statements that share a price, and questions that follow from their measurements."""

import itertools
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from gateway.errors import Conflict, Invalid
from release.privacy import sql
from release.privacy.cost import Cost
from release.privacy.sql import fitting, strategy
from tests.release.privacy.sql.grants import by, grants, last, measured, planned, rehearse, true

SETS = ["", "year", "kind", "place", "year, kind", "place, kind", "year, place"]
BULLETIN = [by(figure, "grants", keys) for figure in ("COUNT(*)", "SUM(amount)") for keys in SETS]


@cache
def published(epsilon=1):
    return measured(grants(), *BULLETIN, cost=Cost.parse(epsilon))


def free(text, stored=None):
    return sql.answer(sql.read(text, grants().catalogue), stored or published())


def test_every_table_adds_up_to_every_other_from_zero_up():
    total = free(by("SUM(amount)", "grants")).rows[0][0]
    for keys in SETS[4:]:
        table = free(by("SUM(amount)", "grants", keys)).rows
        assert min(row[-1] for row in table) >= 0
        assert sum(row[-1] for row in table) == pytest.approx(total)
        for place, key in enumerate(keys.split(", ")):
            for label, margin in free(by("SUM(amount)", "grants", key)).rows:
                assert sum(row[-1] for row in table if row[place] == label) == pytest.approx(margin, abs=1e-6)
    assert len({last(free(by("COUNT(*)", "grants", keys)).rows).sum() for keys in SETS}) == 1


@pytest.mark.parametrize(
    "text",
    [
        "SELECT kind, COUNT(*) FROM grants WHERE year BETWEEN 2013 AND 2016 GROUP BY kind",
        "SELECT FLOOR(g.year / 5) * 5, AVG(g.amount) FROM grants AS g WHERE kind IN ('a', 'c') GROUP BY 1",
        "SELECT place, SUM(amount) / SUM(SUM(amount)) OVER () FROM grants GROUP BY place",
        "SELECT year, COUNT(*) / LAG(COUNT(*), 1, 1) OVER (ORDER BY year) FROM grants GROUP BY year",
        "SELECT kind, SUM(CASE WHEN year = 2016 THEN amount ELSE 0 END) FROM grants GROUP BY kind",
        "SELECT COUNT(*) FILTER (WHERE kind = 'b' OR place = 'p1') FROM grants",
        "SELECT year, kind, COUNT(*) FROM grants GROUP BY CUBE (year, kind)",
    ],
)
def test_what_follows_from_a_bulletin_is_answered_from_it(text):
    assert last(free(text, published(10**6)).rows) == pytest.approx(
        last(true(grants(), text).rows), rel=1e-3, abs=1e-4
    )


@pytest.mark.parametrize(
    "text",
    [
        by("COUNT(*)", "grants", "year, kind, place"),
        "SELECT year, kind, COUNT(*) FROM grants WHERE place = 'p0' GROUP BY 1, 2",
        "SELECT COUNT(*) FROM grants WHERE amount > 10",
        "SELECT COUNT(DISTINCT person) FROM grants",
        "SELECT SUM(year) FROM grants",
        "SELECT MEDIAN(amount) FROM grants",
    ],
)
def test_what_does_not_follow_is_not_made_up(text):
    assert sql.serving(sql.read(text, grants().catalogue), published()) is None
    with pytest.raises(Conflict):
        free(text)


def test_a_measurement_serves_only_its_own_version_and_filter():
    newer = {"grants": replace(grants().catalogue["grants"], stamp="2")}
    assert sql.serving(sql.read(BULLETIN[0], newer), published()) is None
    narrow = measured(grants(), "SELECT year, COUNT(*) FROM grants WHERE kind = 'a' GROUP BY year")
    assert sql.serving(sql.read(BULLETIN[1], grants().catalogue), narrow) is None


def test_units_and_medians_are_sliced_but_never_added_up():
    stored = measured(grants(), by("COUNT(DISTINCT person), MEDIAN(amount)", "grants", "year"))
    for figure in ("COUNT(DISTINCT person)", "MEDIAN(amount)"):
        assert free(f"SELECT {figure} FROM grants WHERE year = 2016", stored).rows == [
            free(by(figure, "grants", "year"), stored).rows[5][1:]
        ]
        assert sql.serving(sql.read(by(figure, "grants"), grants().catalogue), stored) is None


def test_only_measurements_that_were_bounded_alike_are_averaged():
    for figure, used in (("COUNT(*)", 2), ("SUM(amount)", 1)):
        text = by(figure, "grants")
        twice = measured(grants(), text) + measured(grants(), text)
        assert len(sql.serving(sql.read(text, grants().catalogue), twice)) == used


def test_more_accuracy_than_is_there_must_be_paid_for():
    assert sql.suffices(planned(grants(), BULLETIN[4], cost=Cost.parse(0.02)), published())
    assert not sql.suffices(planned(grants(), BULLETIN[4], cost=Cost.parse(1)), published())


@pytest.mark.slow
def test_intervals_of_a_bulletin_hold_the_truth():
    found = rehearse(grants(), BULLETIN, 6)
    assert np.mean([each.covered for each in found]) > 0.85
    assert np.mean([each.errors for each in found]) < 0.2


def test_an_official_total_is_honoured():
    catalogue = {"grants": replace(grants().catalogue["grants"], official_rows=20_000)}
    plan = sql.plan([sql.read(text, catalogue) for text in BULLETIN[:7]], Cost.parse(1))
    answers = sql.run(grants().tables(plan.statements), plan)
    assert {last(each.rows).sum() for each in answers} == {20_000}
    assert answers[0].low == answers[0].high == [[20_000]]


def test_a_weight_buys_its_table_accuracy():
    texts = BULLETIN[1:4]
    even, weighted = (planned(grants(), *texts, weights=each).forecasts for each in ([1, 1, 1], [20, 1, 1]))
    assert weighted[0].relative < even[0].relative
    assert weighted[2].relative > even[2].relative


def test_the_strategy_nearly_reaches_the_best_unbiased_one():
    """For all tables of up to three of these columns, that has 29.1 where an equal split has 55.7."""
    shape = (9, 16, 7, 15, 6, 5, 2, 2)
    tables = [axes for size in range(4) for axes in itertools.combinations(range(8), size)]
    shares, _ = strategy.choose(shape, dict.fromkeys(tables, 1), concentrated=True, signal=1e12)
    deviations = {axes: 55.7 / (93 * share) ** 0.5 for axes, share in shares.items()}
    variances = [strategy.deviation(shape, deviations, axes) ** 2 for axes in tables]
    assert np.average(variances, weights=[strategy.size(shape, axes) for axes in tables]) ** 0.5 < 31


def test_least_squares_and_its_error_are_those_of_the_textbook():
    shape, deviations, random = (3, 4, 2), {(0, 1): 1.0, (1, 2): 2.0, (0,): 0.5}, np.random.default_rng(0)
    noisy = {axes: random.normal(size=[shape[axis] for axis in axes]) for axes in deviations}
    sums = {
        axes: fitting.summed(np.eye(24).reshape(24, *shape), (0, 1, 2), axes, 1).reshape(24, -1).T
        for axes in noisy
    }
    inverse = sums[0, 1] @ np.linalg.pinv(np.vstack([sums[axes] / each for axes, each in deviations.items()]))
    expected = inverse @ np.concatenate([noisy[axes].ravel() / each for axes, each in deviations.items()])
    assert fitting.unbiased(shape, noisy, deviations)[0, 1].ravel() == pytest.approx(expected)
    assert strategy.deviation(shape, deviations, (0, 1)) == pytest.approx(np.linalg.norm(inverse[0]))


def test_an_oversized_workload_is_refused():
    texts = [by("MEDIAN(amount)", "grants", "year, place, kind")]
    with pytest.raises(Invalid, match="noisy figures"):
        planned(grants(), *texts)
    with pytest.raises(Invalid, match="questions at a time"):
        planned(grants(), *[BULLETIN[0]] * 501)
