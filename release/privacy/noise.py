"""The one source of the randomness that protects people.

Laplace noise, Gaussian noise and private choices are OpenDP's exact samplers on the integers. Coins, dice and
shuffles are cut exactly from `os.urandom`. Nothing here has a seed or keeps state that a fork could copy.
ε and the ρ of zCDP are `Fraction`s, so that their parts add up to the whole with no rounding.

Methods draw through `accountant`. Only dice and shuffles, which have no price, are theirs to call.
"""

import math
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Not its prelude, which loads scikit-learn wherever that is installed.
from opendp import combinators, domains, measurements, measures, metrics, mod

from release.privacy.domain import Ints

mod.enable_features("contrib")

Part = TypeVar("Part")

_WORD = 2**64
_BATCH = 50_000
_THREADS = 4


def split(epsilon: Fraction, weights: Mapping[Part, float]) -> dict[Part, Fraction]:
    """Parts in proportion to `weights` that add up to exactly `epsilon`."""
    total = sum(map(Fraction, weights.values()))
    return {name: epsilon * Fraction(weight) / total for name, weight in weights.items()}


def _integers() -> Any:
    return domains.vector_domain(domains.atom_domain(T="i64"))


# A measurement holds a scale and no random state. Building one takes longer than a small draw.
@lru_cache(maxsize=256)
def _laplace(scale: float) -> Any:
    return measurements.make_laplace(_integers(), metrics.l1_distance(T="i64"), scale)


def _new_gaussian(scale: float) -> Any:
    return measurements.make_gaussian(_integers(), metrics.l2_distance(T="i64"), scale)


_gaussian = lru_cache(maxsize=256)(_new_gaussian)


@lru_cache(maxsize=256)
def _permute_and_flip(scale: float) -> Any:
    return measurements.make_noisy_max(
        _integers(), metrics.linf_distance(T="i64"), measures.max_divergence(), scale
    )


@lru_cache(maxsize=256)
def _softmax(scale: float) -> Any:
    return measurements.make_noisy_max(
        _integers(), metrics.linf_distance(T="i64"), measures.zero_concentrated_divergence(), scale
    )


def _within(build: Callable[[float], Any], scale: float, sensitivity: int, charge: Fraction) -> float:
    """A scale that OpenDP's own privacy map puts within `charge`. The map rounds up, so step past it."""
    while Fraction(build(scale).map(sensitivity)) > charge:
        scale = math.nextafter(scale, math.inf)
    return scale


def laplace_scale(sensitivity: int, epsilon: Fraction) -> float:
    return _within(_laplace, float(sensitivity / epsilon), sensitivity, epsilon)


def laplace(values: ArrayLike, *, sensitivity: int, epsilon: Fraction) -> Ints:
    """ε-DP for integers that one person moves by at most `sensitivity` in all. Saturates at 64 bits."""
    return _add(_laplace(laplace_scale(sensitivity, epsilon)), values)


def gaussian_scale(sensitivity: int, rho: Fraction) -> float:
    return _within(_gaussian, sensitivity / math.sqrt(2 * rho), sensitivity, rho)


def gaussian(values: ArrayLike, *, sensitivity: int, rho: Fraction) -> Ints:
    """ρ-zCDP for integers that one person moves by at most `sensitivity` in Euclidean length."""
    return _add(_gaussian(gaussian_scale(sensitivity, rho)), values)


@lru_cache(maxsize=256)
def concentrated_budget(epsilon: Fraction, delta: Fraction) -> Fraction:
    """Nearly the largest ρ for which OpenDP's conversion shows that ρ-zCDP implies (ε, δ)-DP."""
    below_delta = math.nextafter(float(delta), 0)

    def fits(scale: float) -> bool:
        profile = combinators.make_zCDP_to_approxDP(_new_gaussian(scale)).map(1)
        try:
            return bool(profile.delta(math.nextafter(float(epsilon), 0)) <= below_delta)
        except mod.OpenDPException:
            # Its δ overflows where ρ is far beyond a huge ε.
            return False

    # The textbook bound, ε = ρ + 2·√(ρ·ln(1/δ)), is looser, so the search starts just on its safe side.
    tail = -math.log(below_delta)
    safe = 1.001 * (math.sqrt(tail + epsilon) + math.sqrt(tail)) / (math.sqrt(2) * float(epsilon))
    unsafe = safe / 4096
    for _ in range(18):
        middle = math.sqrt(safe * unsafe)
        safe, unsafe = (middle, unsafe) if fits(middle) else (safe, middle)
    return 1 / (2 * Fraction(safe) ** 2)


def choice_scale(sensitivity: int, charge: Fraction, *, concentrated: bool) -> float:
    if concentrated:
        return _within(_softmax, sensitivity / math.sqrt(2 * charge), sensitivity, charge)
    return _within(_permute_and_flip, float(2 * sensitivity / charge), sensitivity, charge)


def choose(scores: ArrayLike, *, sensitivity: int, charge: Fraction, concentrated: bool) -> int:
    """The position of a high score, where one person moves each score by at most `sensitivity`, either way.

    `charge` is the ρ of the exponential mechanism if `concentrated`. Otherwise it is the ε of
    permute-and-flip, the form of that mechanism that is never less accurate under pure DP.
    """
    scale = choice_scale(sensitivity, charge, concentrated=concentrated)
    measurement = (_softmax if concentrated else _permute_and_flip)(scale)
    return int(measurement(_signed(scores)))


def _signed(values: ArrayLike) -> Ints:
    """Refuses floats. Some builds of Polars count in unsigned 64 bits, which saturate here."""
    given = np.asarray(values)
    if given.dtype == np.uint64:
        return np.minimum(given, 2**63 - 1).astype(np.int64)
    return given.astype(np.int64, casting="safe")


def _add(measurement: Any, values: ArrayLike) -> Ints:
    exact = _signed(values)
    flat = exact.flatten()

    def draw(start: int) -> None:
        flat[start : start + _BATCH] = measurement(flat[start : start + _BATCH].copy())

    starts = range(0, flat.size, _BATCH)
    if len(starts) > 1:
        # OpenDP samples outside the interpreter lock.
        with ThreadPoolExecutor(min(_THREADS, os.cpu_count() or 1)) as pool:
            list(pool.map(draw, starts))
    elif starts:
        draw(0)
    return flat.reshape(exact.shape)


def laplace_deviation(sensitivity: int, epsilon: Fraction) -> float:
    """The standard deviation of what `laplace` adds."""
    if sensitivity == 0:
        return 0.0
    rate = float(epsilon / sensitivity)
    return math.sqrt(2 * math.exp(-rate)) / -math.expm1(-rate)


def _words(size: int) -> NDArray[np.uint64]:
    return np.frombuffer(os.urandom(8 * size), dtype=np.uint64)


def coins(probability: Fraction, size: int) -> NDArray[np.bool_]:
    """With `probability` rounded down to a multiple of 2^-64. The first byte settles all but a tie."""
    first, rest = divmod(probability * 256, 1)
    drawn = np.frombuffer(os.urandom(size), dtype=np.uint8)
    heads, ties = drawn < first, np.flatnonzero(drawn == first)
    heads[ties] = _words(ties.size) >> np.uint64(8) < math.floor(rest * 2**56)
    return heads


def chances(probabilities: NDArray[np.float64]) -> NDArray[np.bool_]:
    """One coin for each probability, rounded down to a multiple of 2^-53."""
    drawn = _words(probabilities.size).reshape(probabilities.shape) >> np.uint64(11)
    return drawn < (probabilities * 2**53).astype(np.uint64)


def uniform(bound: int, size: int) -> Ints:
    """Integers from 0 to `bound` - 1. Words past the last whole multiple of `bound` are drawn again."""
    limit = _WORD - _WORD % bound
    words = _words(size).copy()
    while (again := np.flatnonzero(words >= limit)).size:
        words[again] = _words(again.size)
    return (words % np.uint64(bound)).astype(np.int64)


def permutation(size: int) -> Ints:
    """Every order is equally likely: sort random keys, and start again after a tie."""
    while True:
        keys = _words(size)
        order = np.argsort(keys)
        if np.diff(keys[order]).all():
            return order


def truth_probability(choices: int, epsilon: Fraction) -> Fraction:
    """How often `randomized_response` skips the dice.

    With probability p of that, a report is 1 + p·choices/(1 - p) times likelier under one answer than
    under another. That is e^ε at p = g/(g + choices), where g = e^ε - 1. Every rounding lowers p.
    """
    gain = Fraction(math.expm1(min(float(epsilon), 60))) * (1 - Fraction(1, 2**40))
    return gain / (gain + choices)


def randomized_response(answers: Ints, *, choices: int, epsilon: Fraction) -> Ints:
    """ε-DP for each answer in 0 to `choices` - 1: it stays, or gives way to a uniform draw."""
    truthful = coins(truth_probability(choices, epsilon), answers.size)
    return np.where(truthful, answers, uniform(choices, answers.size))
