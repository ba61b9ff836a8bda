"""Noisy supports for a public list of itemsets, with long baskets cut to a privately chosen length.

A basket's length is the number of listed itemsets that it holds. One of length m beyond the limit L adds
L/m to each of its counts, which is what keeping L of them at random would add on average. So it adds at most
L in all.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from release.privacy.accountant import Mechanism
from release.privacy.domain import Ints
from release.privacy.rules.baskets import Baskets, Itemset

# The weight of a whole basket, since noise is added to integers.
WHOLE = 4096
# A lift rests on four counts, and its interval is to hold 19 times in 20.
RISK = 0.05 / 4
# For one draw, both ways. An interval can miss by three tails: two of its count, and one of what was cut.
_EACH_RISK = 2 * RISK / 3
_MOST_CUT = 0.15
_TILT = 3
# How long a cut basket is taken to be, in limits. It moves estimates, and never an interval's guarantee.
_TYPICAL_EXCESS = 1.75


@dataclass(frozen=True)
class Support:
    count: float
    low: float
    high: float


@dataclass(frozen=True)
class Counted:
    supports: dict[Itemset, Support]
    length: int


def count_baskets(baskets: Baskets, mechanism: Mechanism) -> Support:
    noisy, margin = int(mechanism.add_noise([baskets.size])[0]), mechanism.margin(risk=RISK)
    return Support(max(noisy, 1), max(noisy - margin, 0), max(noisy + margin, 1))


def choose_length(lengths: Ints, longest: int, target: int, mechanism: Mechanism) -> int:
    """A limit that about `target` baskets exceed. A basket moves each score by at most 1."""
    limits = np.unique(np.geomspace(1, longest, 2 + int(6 * math.log(longest))).round().astype(np.int64))
    longer = len(lengths) - np.bincount(lengths, minlength=longest + 1).cumsum()
    too_many, too_few = longer[limits] - target, target - longer[np.r_[0, limits[:-1]]]
    # All limits beyond the longest basket score alike, so a public tilt keeps chance from picking a far one.
    tilt = (np.log(limits) * min(_TILT * mechanism.scale, 2.0**50)).astype(np.int64)
    scores = -np.maximum(too_many, too_few).clip(0) - tilt
    return int(limits[mechanism.choose(scores)])


def weigh(lengths: Ints, limit: int) -> Ints:
    return WHOLE * limit // np.maximum(lengths, limit)


def count(
    baskets: Baskets,
    itemsets: Sequence[Itemset],
    whole: Mechanism,
    *,
    longest: int,
    size: float,
    epsilon: Fraction,
    cutting: Fraction,
) -> Counted:
    """Spends `epsilon`. Of that, `cutting` chooses the limit, and as much again measures what was cut.

    No basket is longer than `longest`, which is public. With no `cutting`, that is the limit.
    """
    lengths = np.zeros(baskets.size, dtype=np.int64)
    for itemset in itemsets:
        lengths[baskets.holders(itemset)] += 1
    limit, lost, most_lost, cutter = longest, 0.0, 0.0, whole.with_per_row(cutting)
    if cutting:
        epsilon -= cutting
        # Raising the limit by 1 adds this much noise in all, and saves 1 for each longer basket. The second
        # term keeps the target far enough from 0 for the choice to tell them apart.
        target = max(len(itemsets) / epsilon, 8 / cutting)
        limit = choose_length(lengths, longest, int(min(float(target), _MOST_CUT * size)), cutter)
    weights = weigh(lengths, limit)
    if cutting and limit < longest:
        epsilon -= cutting
        # No one itemset can lose more than all the weight that was taken off.
        taken = float(cutter.add_noise([(WHOLE - weights).sum()], WHOLE)[0])
        lost = max(taken, 0) / WHOLE
        most_lost = max(taken + cutter.margin(WHOLE, _EACH_RISK), 0) / WHOLE
    exact = [weights[baskets.holders(itemset)].sum() for itemset in itemsets]
    counter = whole.with_per_row(epsilon)
    noisy = counter.add_noise(exact, WHOLE * limit) / WHOLE
    margin = counter.margin(WHOLE * limit, _EACH_RISK) / WHOLE

    kept = noisy.clip(0)
    spread = lost * min(_TYPICAL_EXCESS * limit, longest) * kept / max(kept.sum(), 1)
    estimates = kept + np.minimum(spread, lost)
    supports = {
        itemset: Support(estimate, measured - margin, measured + margin + most_lost)
        for itemset, estimate, measured in zip(itemsets, estimates.tolist(), noisy.tolist(), strict=True)
    }
    return Counted(supports, limit)
