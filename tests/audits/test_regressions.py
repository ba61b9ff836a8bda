"""Each draw of a regression loses its own price to the worst unit, and no more. The prices are the charge."""

from dataclasses import replace

import numpy as np
import pytest

from release.privacy import regression, sql
from release.privacy.accountant import Accountant
from release.privacy.cost import Cost
from release.privacy.regression import newton, units
from release.tables.schema import Schema
from tests.audits.bounds import TooLittleNoise, assert_spends, charge_of
from tests.audits.replay import joined, person, replay
from tests.release.privacy.tables import PERSON, frame, number

pytestmark = pytest.mark.slow
SCHEMA = Schema((PERSON, number("y", -1e6, 1e6), number("x", -1e6, 1e6)), unit="person", max_rows=2)
# Rows, y and x. Far off or far too many, with a score that outweighs their curvature or one that cancels out.
PEOPLE = [(1, np.inf, -1e300), (1, 1e6, 1e6), (4096, -1e6, 0), (1, np.nan, 0)]
PEOPLE += [(4000, [1, -1], 0)]


class Booking(Accountant):
    def __init__(self, limit):
        super().__init__(limit)
        self.prices = []

    def spend(self, price, step=""):
        super().spend(price, step)
        self.prices.append(price.amount)


def assert_spent(formula, cost, schema=SCHEMA, shift=0, nearly=0.95):
    random = np.random.default_rng(0)
    x = random.normal(size=600)
    table = frame(schema, person=np.arange(600) // 2, x=x, y=shift + x + random.normal(size=600))
    plan = regression.plan(regression.parse(schema, formula), cost)

    def run(rows):
        accountant = Booking(plan.price)
        return regression.draw(sql.prepare(rows, schema), plan, accountant), accountant.prices

    people = [joined(table, person(schema, rows, y=y, x=x)) for rows, y, x in PEOPLE]
    found = replay(run, table, people)
    found.assert_kind(cost)
    group, prices = schema.max_units ** (2 if cost.delta else 1), found.result[1]
    for each, loss, price in zip(found.draws, found.losses.max(axis=0), prices, strict=True):
        # A logistic curvature cannot pass the top rung, and a weight on two rungs is shorter than on one.
        is_shared = cost.delta and plan.model.is_logistic and "_cut" in each.callers
        assert_spends(loss * group, price, nearly=nearly / 2 if is_shared else nearly)
    assert_spends(sum(prices), charge_of(cost), nearly=0.999)
    return found.draws


@pytest.mark.parametrize("delta", [0, "1e-6"])
@pytest.mark.parametrize("formula", ["y ~ x", "(y > 0) ~ x"])
def test_every_draw_is_held_to_its_price(formula, delta):
    assert_spent(formula, Cost.parse(40, delta))


@pytest.mark.parametrize("formula", ["y ~ x", "(y > 0) ~ x"])
def test_where_noise_hides_every_column(formula):
    """The frame is then a guess, in which other people would be the worst."""
    assert_spent(formula, Cost.parse(2), nearly=0)


def test_the_finer_histogram_of_a_column_far_from_zero():
    draws = assert_spent("y ~ x", Cost.parse(40), shift=300_000)
    assert sum("start" in each.callers for each in draws) == 2


@pytest.mark.parametrize("delta", [0, "1e-6"])
def test_a_person_who_may_be_several_units_pays_for_them_all(delta):
    assert_spent("y ~ x", Cost.parse(40, delta), replace(SCHEMA, max_units=2))


def test_rows_that_are_taken_for_units_of_their_own_are_caught(monkeypatch):
    alone = units.Units.of
    monkeypatch.setattr(newton.Units, "of", lambda model, table, owners: alone(model, table))
    with pytest.raises(TooLittleNoise):
        assert_spent("y ~ x", Cost.parse(40))
