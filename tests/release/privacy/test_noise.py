"""The samplers' distributions are in tests/audits."""

import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from release.privacy import noise, sums

epsilons = st.decimals("0.000001", "1000000", places=6).map(Fraction)


def test_a_long_vector_is_noised_throughout_and_its_batches_differ(monkeypatch):
    monkeypatch.setattr(noise, "_BATCH", 700)
    exact = np.zeros((2000, 3), dtype=np.int64)
    draws = noise.laplace(exact, sensitivity=10**15, epsilon=Fraction(1))
    assert not exact.any()
    assert np.unique(draws[draws != 0]).size == exact.size
    assert stats.kstest(draws.ravel() / 10**15, "laplace").pvalue > 1e-8


def test_laplace_takes_only_integers():
    with pytest.raises(TypeError):
        noise.laplace([0.5], sensitivity=1, epsilon=Fraction(1))


def test_unsigned_counts_are_taken_and_saturate():
    counts = np.array([3, 2**64 - 1], dtype=np.uint64)
    assert noise.laplace(counts, sensitivity=1, epsilon=Fraction(1000)).tolist() == [3, 2**63 - 1]


def test_the_stated_deviation_is_that_of_the_distribution():
    assert noise.laplace_deviation(3, Fraction(2)) == pytest.approx(stats.dlaplace.std(2 / 3))


@settings(deadline=None, max_examples=50)
@given(st.integers(1, 2**53), epsilons)
def test_the_scale_is_within_the_charge_and_barely_more(sensitivity, epsilon):
    spent = sensitivity / Fraction(noise.laplace_scale(sensitivity, epsilon))
    assert epsilon * (1 - Fraction(1, 10**14)) <= spent <= epsilon


@given(epsilons, st.lists(st.floats(0.001, 1000), min_size=1, max_size=30))
def test_a_split_adds_up_exactly(epsilon, weights):
    assert sum(noise.split(epsilon, {str(n): weight for n, weight in enumerate(weights)}).values()) == epsilon


@given(st.integers(2, 10_000), epsilons)
def test_no_report_is_more_than_e_to_the_epsilon_likelier(choices, epsilon):
    truth = noise.truth_probability(choices, epsilon)
    assert math.log1p(truth * choices / (1 - truth)) <= epsilon


FORKS = """
import os
from fractions import Fraction
from release.privacy import noise

def draw():
    return [noise.laplace([0], sensitivity=10**15, epsilon=Fraction(1))[0], noise.uniform(2**62, 1)[0]]

draw()
for _ in range(2):
    if not os.fork():
        print(*draw(), flush=True)
        os._exit(0)
    os.wait()
print(*draw())
"""


def test_forked_workers_draw_different_noise(pytestconfig):
    done = subprocess.run(
        [sys.executable, "-c", FORKS], cwd=pytestconfig.rootpath, capture_output=True, check=True, text=True
    )
    assert len(set(done.stdout.split())) == 6


@given(st.lists(st.floats(), min_size=1, max_size=40), st.integers(1, 2**40))
def test_a_clipped_row_adds_no_more_than_its_bound(row, bound):
    def clipped(norm):
        return sums.clip(np.array([row]), norm, bound)[0].tolist()

    assert sum(map(abs, clipped(sums.ABSOLUTE))) <= bound
    assert sum(entry**2 for entry in clipped(sums.SQUARES)) <= bound
    entries = clipped(sums.PRODUCTS)
    assert sum(abs(a * b) for first, a in enumerate(entries) for b in entries[first:]) <= bound


def test_clipping_keeps_the_direction_and_leaves_small_rows_alone():
    assert sums.clip(np.array([[3000.0, -1000], [3, 4]]), sums.ABSOLUTE, 1000).tolist() == [
        [750, -250],
        [3, 4],
    ]


def test_ten_million_of_the_largest_products_add_up_exactly():
    entry = sums.MAX_ENTRY - 1
    chunk = np.full((sums.CHUNK, 1), entry)
    count = len(list(sums.chunks(10_000_000)))
    total = sums.saturate(sum([sums.products(chunk, chunk)] * count))
    assert int(total[0, 0]) == entry**2 * sums.CHUNK * count
