import itertools
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from release.privacy import accounting, cohorts, noise
from release.privacy.accounting import Load, Reach, Spend
from release.privacy.cost import Cost

COHORTS = range(5)
CHARGES = st.lists(st.tuples(st.sets(st.sampled_from(COHORTS), min_size=1), st.integers(1, 9)), max_size=12)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(CHARGES, st.integers(1, 3))
def test_no_unit_bears_more_than_was_counted_and_no_charge_counts_more_than_its_price(charges, limit):
    tally, counted = {}, Load()
    for reached, price in charges:
        load = Load(Decimal(price), Decimal(10 - price))
        tally, rise = accounting.in_parallel(tally, Reach("d", sorted(reached), limit), load)
        assert rise <= load
        counted += rise
    for unit in itertools.combinations(COHORTS, limit):
        borne = [price for reached, price in charges if reached & set(unit)]
        assert Load(Decimal(sum(borne)), Decimal(10 * len(borne) - sum(borne))) <= counted


@pytest.mark.parametrize("each", ["0.01", "0.1", "0.5"])
@pytest.mark.parametrize("order", [0, accounting.LEAST_ORDER])
def test_a_full_zcdp_budget_of_the_worst_pure_mechanism_keeps_its_promise(each, order):
    """Randomized response is the worst of all ε-DP mechanisms, and its composition is known exactly."""
    total = Cost.parse("5", "1e-6")
    delta = accounting.conversion_delta(total)
    rho = accounting.rho_limit(total.epsilon, delta, order)
    times = int(rho / Spend(Cost.parse(each)).load(in_rho=True, least_order=order).amount)

    def true_delta(times):
        step = float(each)
        truthful = stats.binom(times, 1 / (1 + math.exp(-step)))
        losses = {k: step * (2 * k - times) for k in range(times + 1)}
        return sum(truthful.pmf(k) * -math.expm1(5 - loss) for k, loss in losses.items() if loss > 5)

    assert true_delta(times) <= delta
    assert true_delta(4 * times) > delta
    assert abs(accounting.epsilon_of(rho, delta, order) - 5) <= Decimal("0.002")


@pytest.mark.parametrize("epsilon", [5, 10, 18, 40])
@pytest.mark.parametrize("each", ["0.2", "0.5", "1", "2"])
def test_a_renyi_budget_keeps_its_promise_however_pure_and_gaussian_noise_share_it(epsilon, each):
    order, delta, step = accounting.LEAST_ORDER, Decimal("5e-7"), float(each)
    limit = accounting.rho_limit(Decimal(epsilon), delta, order)
    price = Spend(Cost.parse(each)).load(in_rho=True, least_order=order).amount

    def true_delta(times, rho):
        """Of randomized responses followed by one Gaussian, whose own δ at each ε is known exactly."""
        truthful, spread = np.arange(times + 1), math.sqrt(2 * rho)
        left = epsilon - step * (2 * truthful - times)
        own = stats.norm.cdf((rho - left) / spread) - np.exp(left) * stats.norm.cdf((-rho - left) / spread)
        return stats.binom.pmf(truthful, times, 1 / (1 + math.exp(-step))) @ own

    for times in range(int(limit / price) + 1):
        assert true_delta(times, float(limit - times * price)) <= delta
    if epsilon == 5:  # Where the conversion is at its best order, noise that is 10% short must show.
        assert true_delta(0, float(limit) / 0.9**2) > delta


@pytest.mark.parametrize("amount", ["0.001", "0.05", "0.06", "1.2"])
def test_the_dearest_charge_that_is_offered_fits_and_no_dearer_one(amount):
    terms, room = {"in_rho": True, "least_order": accounting.LEAST_ORDER}, Load(Decimal(amount))
    most = accounting.largest_cost(room, **terms).epsilon
    assert Spend(Cost(most)).load(**terms) <= room
    assert not Spend(Cost(most + Decimal("0.0001"))).load(**terms) <= room


def test_gaussian_noise_is_charged_its_own_rho_and_a_threshold_its_delta():
    cost = Cost.parse("1", "1e-9")
    gaussian = Spend(cost, concentrated=True).load(in_rho=True)
    assert (
        0 <= Fraction(gaussian.amount) - noise.concentrated_budget(Fraction(1), Fraction(cost.delta)) < 1e-12
    )
    assert gaussian.delta == 0
    assert Spend(cost).load(in_rho=True) == Load(Decimal("0.5"), cost.delta)
    assert Spend(Cost.parse("1"), concentrated=True).load(in_rho=True) == Load(Decimal("0.5"))
    assert Spend(Cost.parse("0.000001")).load(in_rho=True).amount > 0


def placed(pairs):
    return pl.DataFrame(pairs, schema={"unit": pl.String, "cohort": pl.Int32}, orient="row")


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(COHORTS))), max_size=3),
    st.integers(1, 3),
)
def test_a_unit_never_joins_too_many_cohorts_whoever_else_is_there(versions, limit):
    def members_after(units):
        members = placed([])
        for rows in versions:
            own = placed([row for row in rows if row[0] in units])
            members = pl.concat([members, cohorts.admit(members, own, limit)])
        return sorted(members.rows())

    together = members_after("abc")
    for unit in "abc":
        own = [row for row in together if row[0] == unit]
        assert own == members_after(unit)
        assert len(own) == min(limit, len({row for rows in versions for row in rows if row[0] == unit}))
