import json
import warnings

import numpy as np
import pytest
from scipy import optimize, special

from release.privacy import regression, sql
from release.privacy.accountant import Accountant
from release.privacy.cost import Cost
from release.privacy.regression import findings
from release.tables.schema import Schema
from tests.release.privacy.regression import samples
from tests.release.privacy.tables import MIXED, frame, mixed_table, number, release

TABLE, SCHEMA = samples.grants(2500)


def fit(formula, epsilon, delta=0, where=None, table=TABLE, schema=SCHEMA):
    model = regression.parse(schema, formula, None, where)
    plan = regression.plan(model, Cost.parse(epsilon, delta))
    with warnings.catch_warnings(action="error"):
        return regression.draw(sql.prepare(table, schema), plan, Accountant(plan.price))


def ordinary(formula, where=None):
    return samples.ordinary(regression.parse(SCHEMA, formula, None, where), TABLE)


def test_the_ordinary_fit_agrees_with_one_worked_out_apart():
    x = np.column_stack([np.ones(TABLE.height), np.log(TABLE["staff"])])
    amount, won = TABLE["amount"].to_numpy(), (TABLE["won"] == "yes").to_numpy()
    slopes, bread = np.linalg.lstsq(x, amount)[0], np.linalg.inv(x.T @ x)
    scores = np.zeros((2500, 2))
    np.add.at(scores, TABLE["person"].cast(int).to_numpy(), x * (amount - x @ slopes)[:, None])
    linear = ordinary("amount ~ log(staff)")
    assert linear.values == pytest.approx(slopes)
    assert linear.margins == pytest.approx(1.959964 * np.sqrt(np.diag(bread @ scores.T @ scores @ bread)))
    odds = optimize.root(lambda b: x.T @ (won - special.expit(x @ b)), [0, 0]).x
    assert ordinary("won ~ log(staff)").values == pytest.approx(odds)


@pytest.mark.parametrize("delta", [0, "1e-9"])
@pytest.mark.parametrize(
    "formula", ["amount ~ staff * field + year", "won ~ log(staff) + field + year + year^2"]
)
def test_with_hardly_any_noise_it_is_the_ordinary_fit(formula, delta):
    where = "field=farming|medicine|physics"
    found, true = fit(formula, 10**6, delta, where), ordinary(formula, where)
    assert np.abs(found.values - true.values) / true.margins == pytest.approx(0, abs=0.3)
    assert np.median(found.margins / true.margins) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(
    ("formula", "delta"), [("amount ~ log(staff) + year", "1e-9"), ("won ~ log(staff)", 0)]
)
def test_intervals_hold_the_ordinary_coefficients_and_are_of_use(formula, delta):
    """The benchmark holds them to 93%. This fails once in a million runs if they reach that."""
    true, found = ordinary(formula), [fit(formula, 1, delta) for _ in range(16)]
    assert sum(abs(each.values[1] - true.values[1]) <= each.margins[1] for each in found) >= 8
    assert np.nanmedian([each.margins[1] for each in found]) < 6 * true.margins[1]


def test_columns_that_fill_a_sliver_of_their_bounds_are_found():
    random, schema = np.random.default_rng(0), Schema((number("y", 0, 1000), number("x", -1e4, 1e4)))
    x = random.normal(3000, 60, 8000)
    table = frame(schema, x=x, y=400 + 0.05 * x + random.normal(0, 3, 8000))
    found = [fit("y ~ x", 2, table=table, schema=schema) for _ in range(5)]
    assert np.median([each.values[1] for each in found]) == pytest.approx(0.05, abs=0.005)


def test_an_empty_or_collinear_term_is_not_told_and_the_others_are():
    formula = "amount ~ log(staff) + field + (field != physics) + year"
    names, runs = regression.parse(SCHEMA, formula).names, [fit(formula, 20) for _ in range(5)]
    told = np.median([np.isfinite(each.values) for each in runs], axis=0)
    assert [name for name, is_told in zip(names[1:], told[1:], strict=True) if is_told] == [
        "log(staff)",
        "field[medicine]",
        "year",
    ]


@pytest.mark.parametrize("epsilon", ["0.001", 1, 10**6])
@pytest.mark.parametrize(
    "formula",
    [
        "income ~ constant + fixed + log(age) * field + joined^3",
        "funded ~ (age > 1000) + log(income)",
        "constant ~ age",
        "(age > 40) ~ (joined > '2012-01-01') + income",
    ],
)
def test_no_rows_cause_an_error(formula, epsilon):
    for rows in (0, 1, 300):
        found = fit(formula, epsilon, table=mixed_table(300)[:rows], schema=MIXED)
        assert (np.isnan(found.values) == np.isnan(found.margins)).all()
        json.dumps(findings.coefficients(regression.parse(MIXED, formula), found), allow_nan=False)


@pytest.mark.parametrize(
    ("true", "finding", "word"),
    [
        ((1, 3, 1), (5, None, None), "holds"),
        ((-3, -1, 1), (5, 4, 6), "reversed"),
        ((-1, 2, 1), (5, 4, 6), "does_not_hold"),
        ((-1, 6, 1), (5, 4, 6), "cannot_tell"),
        ((1, 3, 1), (1, -1, 3), "does_not_hold"),
        ((-1, 1, 1.5), (0, None, None), "holds"),
        ((-1, 1, 8), (1, -1, 3), "cannot_tell"),
        ((1, 3, 1), (None, None, None), None),
    ],
)
def test_verdicts(true, finding, word):
    low, high, widening = true
    figures = {"value": (low + high) / 2, "low": low, "high": high, "widening": widening}
    assert findings.verdict(figures, dict(zip(("value", "low", "high"), finding, strict=True))) == word


def test_a_trial_judges_ones_own_coefficients():
    options = {"formula": "log(amount) ~ log(staff) + year", "coefficients": "log(staff)=0.5;year=-0.2"}
    rows = release(regression.METHOD, TABLE, SCHEMA, 200, **options).document["coefficients"]
    assert [row["verdict"] for row in rows] == [None, "holds", "reversed"]
