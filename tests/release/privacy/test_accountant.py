from fractions import Fraction

import numpy as np
import pytest

from release.privacy import noise
from release.privacy.accountant import Accountant, Overspent, Price
from release.privacy.accounting import Spend
from release.privacy.cost import Cost

COST = Cost.parse(1, "1e-6")
THIRD = Fraction(1, 3)
DRAWS = {
    "laplace": lambda mechanism: mechanism.add_noise([0]),
    "choose": lambda mechanism: mechanism.choose_each([[0, 1], [1, 0]]),
    "randomized_response": lambda mechanism: mechanism.respond(np.array([0]), 2),
}


@pytest.mark.parametrize("name", DRAWS)
def test_draws_add_up_exactly_and_the_next_is_refused_before_it_is_made(name, monkeypatch):
    accountant = Accountant.of(Spend(COST))
    for step in ("first", "rest", "rest"):
        DRAWS[name](accountant.at(Price(THIRD, rows=5), step))
    monkeypatch.delattr(noise, name)
    with pytest.raises(Overspent):
        DRAWS[name](accountant.at(Price(Fraction(1, 10**30))))
    assert (accountant.spent, accountant.left) == ({"first": THIRD, "rest": 2 * THIRD}, 0)


@pytest.mark.parametrize(
    ("concentrated", "price"),
    [
        (False, Price(Fraction(-1))),
        (False, Price(THIRD, delta=Fraction(2, 10**6))),
        (False, Price.of(COST).part(THIRD)),
        (True, Price(Fraction(1))),
        (True, Price(Fraction(0), delta=Fraction(1, 10**9))),
    ],
    ids=["a refund", "too much delta", "rho of an epsilon", "epsilon of a rho", "delta of a rho"],
)
def test_what_the_ledger_did_not_count_is_refused(concentrated, price):
    with pytest.raises(Overspent):
        Accountant.of(Spend(COST, concentrated)).spend(price)


def test_deltas_add_up():
    accountant, price = Accountant.of(Spend(COST)), Price(THIRD, delta=Fraction(6, 10**7))
    accountant.spend(price)
    with pytest.raises(Overspent):
        accountant.spend(price)


def test_a_pure_draw_under_zcdp_costs_half_its_square():
    accountant = Accountant(Price(Fraction(1), concentrated=True))
    accountant.at(Price(THIRD)).add_noise([0])
    assert accountant.left == 1 - Fraction(1, 18)


def test_a_series_is_paid_at_once_and_ends_after_its_draws():
    accountant = Accountant(Price(Fraction(1)))
    each = accountant.at(Price(Fraction(1))).series(3, paid=2)
    assert (accountant.left, each.amount) == (0, Fraction(1, 2))
    for _ in range(3):
        each.add_noise([0])
    with pytest.raises(Overspent):
        each.add_noise([0])
