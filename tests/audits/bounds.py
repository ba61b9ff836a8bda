"""What an audit asserts: a loss is within its charge, and so near it that less noise would not be."""

import math
from functools import cache

from scipy import optimize


class TooLittleNoise(AssertionError):
    """The only failure that counts as catching weakened noise."""


def assert_within(loss, charge, *, rounding=1e-9):
    if not loss <= charge * (1 + rounding):
        raise TooLittleNoise(f"{float(loss):.6g} is lost and {float(charge):.6g} is charged")


def assert_spends(loss, charge, *, nearly=0.99):
    assert_within(loss, charge)
    assert loss >= nearly * charge, f"only {float(loss / charge):.1%} of the charge is reached"


def delta_of(rho, epsilon):
    """The bound of Canonne, Kamath and Steinke, worked out apart from OpenDP."""

    def log_delta(log_excess):
        excess = math.exp(log_excess)
        order = 1 + excess
        return excess * (order * rho - epsilon) - log_excess + order * math.log1p(-1 / order)

    return math.exp(optimize.minimize_scalar(log_delta, bounds=(-15, 25), method="bounded").fun)


@cache
def charge_of(cost):
    """ε, or with a δ the largest ρ of zCDP that implies (ε, δ)."""
    epsilon, delta = float(cost.epsilon), float(cost.delta)
    if not delta:
        return epsilon
    return optimize.brentq(lambda rho: delta_of(rho, epsilon) - delta, 1e-9, epsilon, xtol=1e-18)
