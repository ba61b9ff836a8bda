"""Chooses how far one unit may move a table, and estimates what that cuts off.

The only charged step is a noisy histogram of the units' norms, on a ladder of doubling rungs. Each unit
shares its weight of 1 between the rungs around it, so that the histogram gives what any rung cuts off.
Above the last rung that stands clear of the noise, many possible tails are weighed by how well they fit.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from release.privacy.accountant import Mechanism, Price
from release.privacy.domain import Floats, Ints

# A weight of 1, or a radius, in whole steps.
STEPS = 2**32
# A unit is in two weighted entries at most, whose few products are each rounded down by under a step.
BOUND = STEPS + 16
LOSSES = 41
RUNGS, _ABOVE = 40, 6
_TAILS, _TAIL_RUNGS = 1500, 14
# Noise alone stands this high on a rung once in so many times.
_CHANCE = 1e-4
# And this high on three of the top few.
_WIDER_CHANCE, _LIKELY_RUNGS = 2e-3, 20
# The part of what was cut off that is put back into the wrong cells of a table.
_HARM = 0.6


@dataclass(frozen=True)
class Radius:
    length: float
    # What it cut off, as a share of what it kept: evenly spaced quantiles of that. Empty if it is not known.
    losses: tuple[float, ...] = ()


def share(size: float, spread: float) -> Fraction:
    """Of the price. `size` is the number of units for each one of noise."""
    return Fraction(
        round(100 * spread**-0.1 * min(max(0.35 - 0.12 * math.log10(size / 500), 0.08), 0.35)), 100
    )


def work(entries: float) -> float:
    """In nanoseconds."""
    return 2e6 + 6 * entries


def ladder(declared: float, *, whole: bool) -> Floats:
    """A count's rungs are the powers of 2, from 1. An amount's have its declared radius among them."""
    if whole:
        return np.ldexp(np.float64(1), np.arange(math.ceil(math.log2(declared)) + _ABOVE + 1))
    return np.ldexp(np.float64(declared), np.arange(_ABOVE + 1 - RUNGS, _ABOVE + 1))


def weighted(steps: Ints, weights: Ints | None) -> Ints:
    """`steps` from 0 to `STEPS`, times `weights` over `STEPS`, rounded down."""
    if weights is None:
        return steps
    parts = (weights & (STEPS - 1)).astype(np.uint64) * steps.astype(np.uint64)
    return (weights >> 32) * steps + (parts >> np.uint64(32)).astype(np.int64)


def histogram(norms: Floats, weights: Ints | None, rungs: Floats) -> Ints:
    """A double's exponent names the rung below it, and its other bits its part of the way to the next."""
    bits = (norms / rungs[0]).clip(0.5, rungs[-1] / rungs[0]).view(np.int64)
    lower, above = (bits >> 52) - 1022, (bits >> 20) & (STEPS - 1)
    # The first place is for what lies under the ladder, and the last takes nothing.
    counts = np.zeros(len(rungs) + 2, dtype=np.int64)
    np.add.at(counts, lower, weighted(STEPS - above, weights))
    np.add.at(counts[1:], lower, weighted(above, weights))
    return counts[1:-1]


def least_seen(price: Price) -> float:
    """How many units on three rungs a search can tell from none."""
    return price.reach(_WIDER_CHANCE) * (1.74 if price.concentrated else 1.4)


def _anchor(counts: Floats, allowed: int, price: Price) -> int | None:
    """The last rung that holds somebody for sure. Failing that, the middle of three that likely do."""
    if (clear := np.flatnonzero(counts > price.reach(_CHANCE))).size:
        return int(clear[-1])
    three = np.convolve(counts, np.ones(3), "same")[:allowed]
    three[:-_LIKELY_RUNGS] = 0
    return int(three.argmax()) if three.max() > least_seen(price) else None


def _tails(counts: Floats, anchor: int, allowed: int, price: Price, random: np.random.Generator) -> Floats:
    """Histograms that might be the true one, each as likely as the next. `allowed` rungs are declared."""
    seen = counts[anchor + 1 : anchor + 1 + _TAIL_RUNGS]
    steps = np.arange(1, len(seen) + 1)
    # A power law falls by one factor on each rung, and a lognormal by a growing one.
    heights = np.log(np.pad(counts[: anchor + 1], (3, 0))[-4:].clip(price.deviation()))
    falls = -np.diff(heights)
    bend = np.clip((falls[2] - falls[0]) / 4, 0.01, 0.3) * random.exponential(1.1, (_TAILS, 1))
    bend *= random.random((_TAILS, 1)) < 0.7
    slope = np.maximum(random.normal(max((falls[1] + 2 * falls[2]) / 3, 0.5), 0.4, (_TAILS, 1)), 0.3)
    logs = random.normal(0, 0.4, (_TAILS, len(seen))) - slope * steps - bend * steps * (steps + 1.7)
    # Amounts are often capped, and few units break their schema.
    ends = np.where(random.random((_TAILS, 1)) < 0.2, random.geometric(0.4, (_TAILS, 1)) - 1, _TAIL_RUNGS)
    if anchor < allowed:
        ends = np.where(random.random((_TAILS, 1)) < 0.98, np.minimum(ends, allowed - 1 - anchor), ends)
    rates = max(counts[anchor], 0) * np.exp(logs) * (steps <= ends)
    # No rung above the anchor stood clear of the noise.
    most = 1.5 * price.reach(_CHANCE)
    tails = random.poisson(2 * np.minimum(rates, most)) / 2
    misses = np.abs(tails - seen) / price.scale
    fit = -(misses**2 / 2 if price.concentrated else misses).sum(axis=1)
    weights = np.exp(fit - fit.max())
    chosen = random.choice(_TAILS, 400, p=weights / weights.sum())
    found = np.zeros((len(chosen), len(counts)))
    found[:, : anchor + 1] = counts[: anchor + 1] + random.normal(
        0, price.deviation(), (len(chosen), anchor + 1)
    )
    found[:, anchor + 1 : anchor + 1 + len(seen)] = tails[chosen]
    return found


def choose(
    counts: Floats, rungs: Floats, declared: float, price: Price, noise: float, cells: float
) -> Radius:
    """From the noisy histogram. A radius of 1 would put `noise` into `cells` cells in all."""
    allowed = int(np.searchsorted(rungs, declared * (1 - 1e-9))) + 1
    if (anchor := _anchor(counts, allowed, price)) is None:
        return Radius(declared)
    tails = _tails(counts, anchor, allowed, price, np.random.default_rng())
    lengths = np.unique(np.concatenate([rungs, rungs[:-1] * 1.5, [declared]]))
    kept = tails @ np.minimum.outer(rungs, lengths)
    lost = np.maximum(tails @ np.maximum(np.subtract.outer(rungs, lengths), 0), 0)
    low, middle, high = np.quantile(lost, [0.05, 0.5, 0.95], axis=0)
    # In a table, what was lost is put back into the wrong cells.
    errors = np.hypot(noise * lengths, (high - low) / 2.6 + _HARM * (1 - 1 / cells) * lost.mean(axis=0))
    # So low a radius would keep too little to be scaled up again.
    errors[(middle > np.median(kept, axis=0)) & (lengths < rungs[anchor])] = np.inf
    best = int(errors.argmin())
    shares = lost[:, best] / np.maximum(kept[:, best], np.median(kept[:, best]) / 2).clip(
        lengths[best] * 1e-6
    )
    return Radius(
        float(lengths[best]), tuple(np.quantile(shares, (np.arange(LOSSES) + 0.5) / LOSSES).tolist())
    )


def search(
    norms: Iterable[tuple[Floats, Ints | None]],
    mechanism: Mechanism,
    *,
    declared: float,
    whole: bool,
    noise: float,
    cells: float,
) -> Radius:
    """`norms` come in pieces, each with its weights."""
    rungs = ladder(declared, whole=whole)
    counts = mechanism.add_noise(sum(histogram(*each, rungs) for each in norms), BOUND) / STEPS
    return choose(counts, rungs, declared, mechanism, noise, cells)
