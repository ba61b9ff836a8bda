"""The other audits take each sampler at its word, and these check it.

Each test raises a false alarm once in 10^8 runs, and has draws enough to miss noise that is 10% off about as
rarely. It tries both scales that are so far off, to show that.
"""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from release.privacy import noise
from tests.audits.bounds import TooLittleNoise, assert_within, delta_of

pytestmark = pytest.mark.slow
ALARM = 1e-8


def fits(counts, shares):
    return stats.chisquare(counts, np.array(shares) / np.sum(shares) * np.sum(counts)).pvalue > ALARM


def assert_fits(counts, shares):
    if not fits(counts, shares):
        raise TooLittleNoise("the draws do not have their distribution")


def assert_fits_only(counts, shares_at):
    """`shares_at` takes a multiple of the right scale."""
    assert_fits(counts, shares_at(1))
    assert not fits(counts, shares_at(0.9))
    assert not fits(counts, shares_at(1.1))


def binned(draws, edges):
    return np.bincount(np.searchsorted(edges, draws), minlength=len(edges) + 1)


@pytest.mark.parametrize("sensitivity", [1, 2**32])
def test_laplace_noise(sensitivity):
    draws = noise.laplace(np.full(30_000, 1000), sensitivity=sensitivity, epsilon=Fraction(1, 2)) - 1000
    edges = sensitivity * np.array([-7, -4, -2, -1, 0, 1, 3, 6])
    assert_fits_only(
        binned(draws, edges), lambda off: np.diff([0, *stats.dlaplace.cdf(edges, 0.5 / sensitivity / off), 1])
    )


def test_gaussian_noise():
    draws = noise.gaussian(np.full(15_000, 7), sensitivity=2, rho=Fraction(1, 50)) - 7
    support, edges = np.arange(-200, 201), [-21, -14, -7, 0, 6, 13, 20]
    bins = np.searchsorted(edges, support)
    assert_fits_only(binned(draws, edges), lambda off: np.bincount(bins, stats.norm.pdf(support / 10 / off)))


@pytest.mark.parametrize(
    ("concentrated", "charge", "chance"),
    [
        (True, Fraction(1, 2), lambda gap: 1 / (1 + 30 * math.exp(-gap))),
        (False, Fraction(2), lambda gap: (1 - (1 - math.exp(-gap)) ** 31) / (31 * math.exp(-gap))),
    ],
    ids=["softmax", "permute-and-flip"],
)
def test_a_choice(concentrated, charge, chance):
    """Of one high score and 30 low ones, so that a change of scale shows in few runs."""
    terms = {"sensitivity": 3, "charge": charge, "concentrated": concentrated}
    passed_over = [noise.choose([12] + [0] * 30, **terms) > 0 for _ in range(6000)]
    assert_fits_only(np.bincount(passed_over), lambda off: [chance(4 / off), 1 - chance(4 / off)])


@pytest.mark.parametrize("choices", [2, 5])
def test_randomized_response(choices):
    reports = noise.randomized_response(
        np.ones(200_000, dtype=np.int64), choices=choices, epsilon=Fraction(1)
    )
    assert_fits_only(np.bincount(reports), lambda off: np.exp((np.arange(choices) == 1) / off))


@pytest.mark.parametrize("heads", [Fraction(3, 10), Fraction(1, 200), Fraction(199, 200)], ids=str)
@pytest.mark.parametrize("name", ["coins", "chances"])
def test_coins(name, heads):
    """Within 1/256 of either end, `coins` needs more than its first byte."""
    size, rarer = 4_000_000, float(min(heads, 1 - heads))
    drawn = getattr(noise, name)(*[np.full(size, float(heads))] if name == "chances" else (heads, size))
    rare = np.count_nonzero(drawn == (heads < 0.5))
    assert_fits_only([rare, size - rare], lambda off: [rarer * off, 1 - rarer * off])


@pytest.mark.parametrize("heads", [0, 1])
def test_a_sure_coin_never_falls_otherwise(heads):
    assert (noise.coins(Fraction(heads), 100_000) == heads).all()
    assert (noise.chances(np.full(100_000, float(heads))) == heads).all()


def test_dice_have_no_bias_from_the_remainder():
    assert_fits(np.bincount(noise.uniform(7, 70_000), minlength=7), [1] * 7)
    # Taking the remainder alone would put three quarters, not two thirds, of these below 2^62.
    assert_fits(np.bincount(noise.uniform(3 * 2**61, 50_000) >= 2**62), [2, 1])


def test_every_order_is_equally_likely():
    orders = np.array([noise.permutation(3) for _ in range(3000)])
    assert_fits(np.bincount(2 * orders[:, 0] + (orders[:, 1] > orders[:, 2]), minlength=6), [1] * 6)


@pytest.mark.parametrize("epsilon", ["0.0002", "0.1", "1", "10", "1000000"])
@pytest.mark.parametrize("delta", ["1e-18", "1e-9", "0.001"])
def test_rho_converts_to_no_more_than_the_charge_and_wastes_little(epsilon, delta):
    rho = float(noise.concentrated_budget(Fraction(epsilon), Fraction(delta)))
    assert_within(delta_of(rho, float(epsilon)), float(delta), rounding=1e-6)
    assert delta_of(1.01 * rho, float(epsilon)) > float(delta)
