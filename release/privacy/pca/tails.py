"""Amounts that crowd near zero under loose bounds, counted again on a ladder. Never sees a true row.

The rungs lie in geometric steps from zero. A row shares its weight of 1 between the two around its value, so
the rungs' counts hold the column's total exactly. One row of noise on a far rung could outweigh that total,
so a far count is believed only if noise could hardly have made it, and a faint tail is fitted, not read.
"""

import itertools
import math
from dataclasses import replace

import numpy as np

from release.privacy import domain
from release.privacy.domain import Floats
from release.privacy.pca.encoding import Column, Scale, pivot
from release.privacy.pca.model import TINY, Noisy, rough_spread
from release.tables.schema import Field

# A column is crowded if half its rows lie within this much of its range from zero.
_NEAR = 1 / 7
_MOST_DOUBLINGS = 32
# The bins that rows are drawn from, for each doubling.
_BINS = 4
# In deviations of the noise, which passes this on a rung less than once in 2,000 times.
_FIRM = 5
# Ways in which a tail may fall: its first height, and in each doubling its slope and how that steepens.
_LEVELS, _SLOPES, _BENDS = np.array(
    [*itertools.product((-0.5, 0, 0.4), np.linspace(0, 3.6, 13), (0.01, 0.05, 0.15, 0.4, 1.2, 5))]
).T[:, :, None]
_UNFOLDING_STEPS = 60
_MOST_REACH = 6


def is_crowded(column: Column, histogram: Noisy) -> bool:
    zero, counts = pivot(column.field), histogram.value[:-1]
    if zero is None:
        return False
    near = np.abs((column.starts + column.ends) / 2 - zero) <= _NEAR * domain.width(column.field)
    return bool(counts[near].sum() > max(1 - histogram.value[-1], 0) / 2)


def density(error: float) -> int:
    """Rungs for each doubling, where noise of `error` falls on each one's share."""
    return 1 if error > 0.002 else 2 if error > 0.0003 else _BINS


def ladder(field: Field, density: int) -> Floats:
    """Offsets. Values heap at zero and at the bounds, so a close neighbour gives each a rung of its own."""
    zero, width = pivot(field) or 0.0, domain.width(field)
    # Doubles must tell the first step from zero, and from either bound.
    least = max(10.0 ** -domain.places(field), width / 2**_MOST_DOUBLINGS)
    steps = least * 2 ** (np.arange(math.ceil(density * math.log2(width / least))) / density)
    steps = steps.round() if domain.is_whole(field) else steps
    rungs = np.concatenate([[0, least, zero, width - least, width], zero - steps, zero + steps])
    return np.unique(rungs.clip(0, width))


def _clearness(counts: Floats, error: float, density: int) -> Floats:
    """In deviations of the noise: of each rung alone, or with its neighbours if it adds to them."""
    window = 2 * density + 1
    around = np.convolve(counts, np.ones(window))[density:-density] / math.sqrt(window)
    return np.maximum(counts / 1.15, np.where(counts > error, around, 0)) / error


def _fade(counts: Floats, distances: Floats, anchor: int, error: float) -> Floats:
    """The rungs past `anchor`, from the tails that fit their noisy counts."""
    seen, steps = counts[anchor + 1 :], np.abs(np.log2(distances / distances[anchor]))
    before = np.argmin(np.abs(steps[: anchor + 1] - 1))
    fall = math.log(max(counts[before], error) / counts[anchor]) / max(steps[before], 0.5)
    steps = steps[anchor + 1 :]
    # Rungs that stand close together share what one would hold.
    room = np.diff(steps, prepend=0)
    room = np.minimum(room / max(room.max(initial=0), TINY), 1)
    rates = counts[anchor] * room * np.exp(_LEVELS - _SLOPES * steps - _BENDS * steps**2)
    doubt = error / math.sqrt(2) + 0.15 * rates
    fit = -(np.abs(rates - seen) / doubt + np.log(doubt)).sum(axis=1)
    fit -= ((_SLOPES[:, 0] - np.clip(fall, 0.6, 3)) / 0.6) ** 2 / 2
    # Of tails that fit alike, the heavier would do more harm if it were wrong.
    totals = counts[: anchor + 1].clip(0) @ distances[: anchor + 1] + rates @ distances[anchor + 1 :]
    weights = np.exp(fit - fit.max() - 1.5 * (totals / totals.min() - 1))
    rate = weights @ rates / weights.sum()
    return (rate + (seen - rate) * rate**2 / (rate**2 + 4 * error**2)).clip(0)


def _clean(counts: Floats, rungs: Floats, zero: int, error: float, density: int) -> Floats:
    """The likely true counts."""
    distances = np.abs(rungs - rungs[zero])
    sides = [side for side in (np.arange(zero + 1, len(rungs)), np.arange(zero)[::-1]) if side.size]
    clearness = np.zeros(len(rungs))
    for side in sides:
        clearness[side] = _clearness(counts[side], error, density)
    # The more a rung's noise would add to what the clearest holds, the clearer it must be.
    peak = clearness.argmax()
    harm = _FIRM * error * distances / max(counts[peak] * distances[peak], 1e-300)
    needed = _FIRM + np.log1p(2 * harm) / 1.2
    needed[[0, -1]] -= 1
    cleaned = np.zeros(len(rungs))
    cleaned[zero] = counts[zero] * (counts[zero] > 2 * error)
    for side in sides:
        own, firm = counts[side], clearness[side] > needed[side]
        if not firm.any():
            continue
        held = np.flatnonzero(firm & (own >= min(3 * error, own[firm].max())))
        first, last = held[0], held[-1]
        found = own.clip(0) * np.where(firm, 1, -np.expm1(-((own / error) ** 2) / 8))
        found[last + 1 :] = _fade(own, distances[side], last, error)
        found[:first] = _fade(own[::-1], distances[side][::-1], len(own) - 1 - first, error)[::-1]
        cleaned[side] = found
    return cleaned


def _unfold(column: Column, rungs: Floats, counts: Floats) -> Floats:
    """Shares of the column's bins that would put `counts` on the rungs, by Richardson and Lucy's steps."""
    middles = (column.starts + column.ends) / 2
    shared = np.array([np.interp(middles, rungs, row) for row in np.eye(len(rungs))])
    shares = (counts / np.maximum(shared.sum(axis=1), TINY)) @ shared
    for _ in range(_UNFOLDING_STEPS):
        shares *= (counts / np.maximum(shared @ shares, 1e-300)) @ shared
    return shares / shares.sum()


def refit(
    column: Column, rungs: Floats, counted: Noisy, density: int, size: int
) -> tuple[Column, Noisy] | None:
    """The column on the scale of its own values, and its histogram there. None if noise hides them all."""
    field, zero = column.field, pivot(column.field) or 0.0
    at = int(np.searchsorted(rungs, zero))
    counts = _clean(counted.value[:-1], rungs, at, counted.error, density)
    if not counts.any():
        return None
    missing = 0 if field.required else float(np.clip(counted.value[-1], 0, 1))
    missing *= missing > counted.error
    missing /= missing + counts.sum()
    counts /= counts.sum()

    pairs = counts[:-1] + counts[1:]
    if pairs[fullest := int(pairs.argmax())] > 0.97 and not at - 1 <= fullest <= at:
        # Too narrow for the ladder. Within this window, measured means and variances close in on it.
        low, high = rungs[max(fullest - 1, 0)], rungs[min(fullest + 2, len(rungs) - 1)]
        window = replace(column, starts=np.array([low, high]), scale=Scale(low, high))
        return window, Noisy(np.array([1 - missing, 0, missing]), TINY)

    starts = np.union1d(rungs, ladder(field, max(_BINS, 2 * density)))
    # Zero has a bin to itself, so that it stays exactly zero.
    after = zero if domain.is_whole(field) else np.nextafter(zero, starts[-1])
    fine = replace(column, starts=np.union1d(starts, after))
    shares = _unfold(fine, rungs, counts)
    # No bin is kept for less than a tenth of a row beyond it.
    faint = min(0.1 / max(size, 1), 0.01)
    kept = np.flatnonzero((shares.cumsum() > faint) & (shares[::-1].cumsum()[::-1] > faint))
    kept = np.arange(kept[0], min(kept[-1] + 2, len(shares)))
    starts, shares = fine.starts[kept], shares[kept] / shares[kept].sum()
    # Logarithmic past the median size. Among many zeros the knee moves up the tail, or the feature would tell
    # little but who has any.
    sizes = np.abs(starts - zero) * (starts != after)
    order = np.argsort(sizes)[np.sort(sizes) > 0]
    ranks = (shares * sizes ** (2 * shares[sizes == 0].sum()))[order].cumsum()
    knee = sizes[order[np.searchsorted(ranks, ranks[-1] / 2)]] if order.size else domain.width(field)
    fitted = replace(column, starts=starts, scale=Scale(starts[0], starts[-1], zero, float(knee)))
    return fitted, Noisy(np.append(shares * (1 - missing), missing), TINY)


def reach(column: Column, histogram: Noisy) -> float:
    """How many deviations out its feature lies in the rows that hold the last fifth of a column's total."""
    spread = rough_spread(column, histogram)
    far = np.abs(column.middles - spread.mean) / max(math.sqrt(spread.variance), TINY)
    order = np.argsort(far)
    held = (histogram.value[:-1] * np.abs(column.starts - column.scale.zero))[order].cumsum()
    return min(float(far[order[np.searchsorted(held, 0.8 * held[-1])]]), _MOST_REACH)
