"""Skewed columns, whose totals rest on a few rows that counts cannot see, are also measured as sums.

Each unit's values are scaled down to a radius, which is chosen as for a SQL question. The total then tilts
the column's cells, and sums by group are fitted by the model like any other table.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
from scipy.optimize import brentq

from release.privacy.domain import Floats
from release.privacy.sql.radius import Radius
from release.privacy.synthetic.curator import Amount, Curator
from release.privacy.synthetic.forecast import AMOUNT_CLAIM, rivals
from release.privacy.synthetic.histograms import Histogram
from release.privacy.synthetic.lattice import Lattice
from release.privacy.synthetic.planning import SyntheticPlan, portion

# An amount claims as much as the relations of this many columns, and all together no more than this share.
_LEAST_CLAIM, _MOST_CLAIM = 0.5, AMOUNT_CLAIM
_MOST_SHARE = Fraction(3, 4)
# What an amount's whole part should buy, as noise on its total.
_WANTED_NOISE = 0.0008
# Of an amount's part.
RECOUNT_SHARE = 0.15
_RADIUS_SHARE = 0.2
# The total gets up to so much of what those leave, to bring its noise down to so much of it.
_TOTAL_NEEDS = ((0, 0.08), (0.015, 0.25), (0.035, 0.8))
# It gets no more than this share if the rest would show sums by group, with the total this far above noise.
_BESIDE_GROUPS, _GROUP_SIGNAL = Fraction(2, 5), 30
# Under this signal rare groups are pooled, so their radius is shortened while it cuts off under so much.
_POOLING_SIGNAL, _MOST_GROUP_LOSS = 70, 0.3
# The ladder's doubts about a tail are made for intervals. For an estimate, noise counts this many times.
_CAUTION, _GROUP_CAUTION = 2, 2.7
# A radius whose noise passes the first share of the total is shortened, while it cuts off under the second.
_MOST_NOISE, _MOST_LOSS = 0.06, 0.2
# The claim of a skewed column whose every value has been counted. It gets a total alone.
_NARROW = 0.12
# The variance of the rows that noise may have hidden in a tail, in those of one cell.
_UNSEEN = 2
# What a unit's other rows add up to, in multiples of its mean: evenly spaced quantiles.
_OTHER_ROWS = -np.log((np.arange(8) + 0.5) / 8)


def middles(histogram: Histogram, lattice: Lattice) -> Floats:
    """Each cell's mean value. A blank adds nothing."""
    starts = histogram.starts
    return np.append((starts[:-1] + starts[1:] - 1) / 2 / 10.0**lattice.places, 0)


def skew(histogram: Histogram, lattice: Lattice) -> float:
    """From 0, where counts give the total well, to 1, where a few rows hold much of it."""
    if not lattice.quantity:
        return 0.0
    counts, sizes = histogram.counts[:-1], abs(middles(histogram, lattice)[:-1])
    total = counts @ sizes
    if not total:
        return float(lattice.wide)
    # One more than the square of the coefficient of variation.
    unevenness = counts.sum() * (counts @ (sizes / total) ** 2)
    # Far inside its bounds, a column may have large values that are too few to have shown.
    loose = lattice.wide and lattice.largest > 20 * total / counts.sum()
    found = float(np.clip(unevenness - 1.5, 0.4 * loose, 1))
    return found * (found >= 0.2) * (1 if lattice.wide else _NARROW)


def _carriers(histogram: Histogram, lattice: Lattice) -> float:
    """How many equal values would give as sure a total."""
    sizes = abs(middles(histogram, lattice))
    total = histogram.counts @ sizes
    return float(1 / (histogram.counts @ (sizes / total) ** 2)) if total else 0.0


def shares(curator: Curator, plan: SyntheticPlan, cleaned: Sequence[Histogram]) -> dict[int, Fraction]:
    """Of each amount: what its sums need, within what so many columns can spare."""
    weights = {column: plan.weights[column] for column, demand in enumerate(plan.demands) if demand}
    if len(weights) == 1:
        return {column: curator.left for column in weights if plan.lattices[column].wide}
    claims = {
        column: skew(cleaned[column], plan.lattices[column]) * weight / np.mean(list(weights.values()))
        for column, weight in weights.items()
    }
    found = {}
    for column, claim in claims.items():
        if claim:
            least, most = (
                curator.left * portion(each * claim / (each * sum(claims.values()) + rivals(len(weights))))
                for each in (_LEAST_CLAIM, _MOST_CLAIM)
            )
            noise = _WANTED_NOISE * _carriers(cleaned[column], plan.lattices[column])
            found[column] = min(max(curator.share_for(noise, curator.sum_deviation), least), most)
    spared = min(curator.left * _MOST_SHARE / Fraction(sum(found.values()) or 1), Fraction(1))
    return {column: share * spared for column, share in found.items()}


def measure(
    curator: Curator, column: int, lattice: Lattice, histogram: Histogram, share: Fraction, *, alone: bool
) -> tuple[Amount, Histogram] | None:
    """The radius and the total, and the cells tilted to that total. None if no radius can be found."""
    values, counts = middles(histogram, lattice), histogram.counts
    mean, whole = float(counts @ values / max(counts[:-1].sum(), 1e-9)), float(counts @ abs(values))
    # The fewer rows carry the total, the more it matters where they end.
    doubt = curator.sum_deviation(share) / max(_carriers(histogram, lattice), 1)
    searching = share * portion(float(np.clip(_RADIUS_SHARE * (100 * doubt) ** 0.6, 0.15, 0.4)))
    radius_for, left = curator.radii(column, mean, searching), share - searching
    if not (first := radius_for(_CAUTION * curator.sum_deviation(left / 3), 1)).losses:
        return None
    needs = (
        min(
            curator.share_for(noise * whole / first.length, curator.sum_deviation),
            left * portion(most),
        )
        for noise, most in _TOTAL_NEEDS
    )

    def for_groups(share: Fraction) -> Radius:
        """Sums by group bear the noise of many cells, so they are better off with a shorter radius."""
        noise = _GROUP_CAUTION * curator.sum_deviation(share / min(len(curator.plan.columns), 8))
        best = radius_for(noise, 1.5)
        for caution in (2, 4):
            if whole < _POOLING_SIGNAL * best.length * curator.sum_deviation(share):
                shorter = radius_for(caution * noise, 1.5)
                best = shorter if np.median(shorter.losses) < _MOST_GROUP_LOSS else best
        return best

    paid, rest = left if alone else max(needs), left * (1 - _BESIDE_GROUPS)
    if not alone and paid > left - rest:
        clear = whole > _GROUP_SIGNAL * for_groups(rest).length * curator.sum_deviation(rest)
        paid = left - rest if clear else paid
    found = radius_for(_CAUTION * curator.sum_deviation(paid), 1)
    for caution in _CAUTION * np.array([2, 4, 8]):
        if found.length * curator.sum_deviation(paid) > _MOST_NOISE * whole:
            shorter = radius_for(caution * curator.sum_deviation(paid), 1)
            found = shorter if np.median(shorter.losses) < _MOST_LOSS else found
    sides = curator.total(Amount(column, found.length, mean, paid), paid) * found.length
    noise = curator.sum_deviation(paid) * found.length
    histogram, measured, variance = _to_total(curator, histogram, values, found, sides, noise)
    # Cells count thinned rows, which leaves their total in some doubt even now.
    total = float(histogram.counts @ values)
    doubt = (curator.bias * total / 2) ** 2
    total += (measured - total) * doubt / (doubt + variance)

    short = for_groups(left - paid) if paid < left else found
    kept = _kept(values, histogram.counts, short.length, float(np.median(short.losses)), curator.has_units)
    worths = np.array([values, kept]) / short.length
    total, variance = total / short.length, variance / short.length**2
    return Amount(column, short.length, mean, left - paid, worths, total, variance), histogram


def _to_total(
    curator: Curator, histogram: Histogram, values: Floats, found: Radius, sides: Floats, noise: float
) -> tuple[Histogram, float, float]:
    """Tilts the cells on each side of zero to its noisy sum, plus its part of what the radius cut off."""
    counts, sizes = histogram.counts, abs(values)
    low, loss, high = np.quantile(found.losses, [0.16, 0.5, 0.84])
    if not curator.has_units and (capped := counts @ np.minimum(sizes, found.length)):
        # The fitted tail is a second opinion.
        loss = (loss + min(counts @ sizes / capped - 1, high)) / 2
    cut = counts * (sizes - abs(_kept(values, counts, found.length, loss, curator.has_units)))
    cut = cut if cut.any() else counts * sizes
    sums = {
        sign: max(side, 0)
        for sign, side in zip((1, -1), sides, strict=True)
        if counts[sign * values > 0].any()
    }
    total, variance = 0.0, 0.0 if sums else noise**2
    for sign, side in sums.items():
        basis = sum(sums.values()) * cut[sign * values > 0].sum() / cut.sum()
        doubt = noise**2 + (basis * (high - low) / 2) ** 2
        tilted = _tilted(
            histogram, np.maximum(sign * values, 0), side + basis * loss, doubt, found.length, curator.bias
        )
        histogram, variance = replace(histogram, counts=tilted), variance + doubt
        total += sign * (side + basis * loss)
    return histogram, total, variance


def _kept(values: Floats, counts: Floats, radius: float, loss: float, has_units: bool) -> Floats:
    """What is left of each value, on average, once its unit is scaled down. Other rows explain the loss."""

    def kept(others: float) -> Floats:
        norms = abs(values)[:, None] + others * radius * _OTHER_ROWS
        return np.asarray(values * (radius / np.maximum(norms, radius)).mean(axis=1))

    def excess(others: float) -> float:
        return float(counts @ (abs(kept(others)) * (1 + loss) - abs(values)))

    if not has_units or excess(0) <= 0:
        return kept(0)
    return kept(brentq(excess, 0, 1000) if excess(1000) < 0 else 1000)


def _tilted(
    histogram: Histogram, values: Floats, total: float, variance: float, radius: float, bias: float
) -> Floats:
    """Counts and total meet by their variances: the less sure and the larger a cell, the more it moves."""
    counts = histogram.counts
    doubts = histogram.variances + (bias * counts) ** 2
    play = doubts / np.maximum(counts, np.sqrt(doubts)) * radius * np.log1p(values / radius)
    unseen = _unseen(histogram, values, radius)
    growth = unseen * (unseen @ values) * _UNSEEN * histogram.variances[-1]
    gap = total - counts @ values

    def moved(part: float) -> Floats:
        pull = part * gap / variance
        found = counts * np.exp(np.clip(pull * play, -3, 3)) + max(pull, 0) * growth
        return np.asarray(found * counts.sum() / found.sum())

    def short(part: float) -> float:
        return float(total - moved(part) @ values - part * gap)

    return moved(brentq(short, 0, 1, xtol=1e-30, disp=False)) if short(0) * short(1) < 0 else counts


def _unseen(histogram: Histogram, values: Floats, radius: float) -> Floats:
    """Where rows would lie that noise has hidden: along a power law from the top values to the radius."""
    order = np.argsort(values)
    below = (histogram.counts * (values > 0))[order].cumsum()
    top = values[order[np.searchsorted(below, 0.99 * below[-1])]]
    within = (values > top) & (values <= radius)
    shares = (
        within * np.append(np.diff(histogram.starts), 0) * (radius / np.where(within, values, radius)) ** 2
    )
    return np.asarray(shares / (shares.sum() or 1))
